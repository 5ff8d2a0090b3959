"""A bounded queue in front of worker processes. Requests that wait are summarized together."""

import asyncio
from collections import deque
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from fastapi import HTTPException

from extsum.batch.sources import CHUNK_SIZE
from extsum.batch.workers import Workers
from extsum.server.orders import Answering, Order

_RETRY = {"Retry-After": "1"}


class Lane:
    """Its workers start with its first request, and start again if one is killed."""

    def __init__(self, work: Answering, count: int, threads: int, room: int) -> None:
        self._work, self._count, self._threads, self._room = work, count, threads, room
        self._workers: Workers | None = None
        self._waiting: deque[tuple[Order, int, asyncio.Future[bytes | Exception]]] = deque()
        self._feeders: set[asyncio.Task[None]] = set()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """From before a body is read until it is answered, so that memory is bounded too."""
        if not self._room:
            raise HTTPException(503, "the server is busy; try again shortly", _RETRY)
        self._room -= 1
        try:
            yield
        finally:
            self._room += 1

    async def answer(self, order: Order, size: int) -> bytes:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((order, size, future))
        # Two batches for each worker, so that it has the next at hand.
        if sum(not feeder.done() for feeder in self._feeders) < 2 * self._count:
            feeder = asyncio.create_task(self._feed())
            self._feeders.add(feeder)
            feeder.add_done_callback(self._feeders.discard)
        answer = await future
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def _feed(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            total = batch[0][1]
            while self._waiting and (total := total + self._waiting[0][1]) <= CHUNK_SIZE // 4:
                batch.append(self._waiting.popleft())
            workers = self.workers()
            try:
                answers = await asyncio.wrap_future(workers.submit([order for order, *_ in batch]))
            except BrokenProcessPool:
                if self._workers is workers:
                    self.close()
                lost = "a worker was killed, perhaps for want of memory; try again"
                answers = [HTTPException(503, lost, _RETRY) for _ in batch]
            except Exception as error:  # the model no longer loads
                answers = [RuntimeError(str(error)) for _ in batch]
            for (*_, future), answer in zip(batch, answers, strict=True):
                if not future.cancelled():
                    future.set_result(answer)

    def workers(self) -> Workers:
        self._workers = self._workers or Workers(self._work, self._count, self._threads)
        return self._workers

    def start(self) -> None:
        """Load the model now, or raise the reason why not."""
        for loading in [self.workers().submit([]) for _ in range(self._count)]:
            loading.result()

    def close(self) -> None:
        if self._workers:
            self._workers.close()
        self._workers = None
