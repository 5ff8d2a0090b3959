"""Worker processes on this machine, each with its own copy of the model."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from extsum.batch.sources import Position, Source
from extsum.batch.work import Job, Result, Results
from extsum.common.cores import limit_threads
from extsum.common.errors import UserError
from extsum.common.gpus import visible_gpus
from extsum.common.orphans import die_with_parent

_AHEAD = 4  # chunks on their way for each worker: none waits, and memory does not grow

_work: Callable[[Any], Any]  # in a worker


def _start(work: Callable[[Any], Any], gpus: list[str], started: Any) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; the parent ends the others
    die_with_parent()
    if gpus:
        with started.get_lock():
            os.environ["CUDA_VISIBLE_DEVICES"] = gpus[started.value % len(gpus)]
            started.value += 1


def _call(argument: Any) -> Any:
    return _work(argument)


class Workers:
    """Each keeps its copy of `work` between calls, and with it the model that `work` has loaded."""

    def __init__(self, work: Callable[[Any], Any], count: int, threads: int) -> None:
        limit_threads(max(1, threads // count))
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        given = (work, visible_gpus(), context.Value("i"))
        self._pool = ProcessPoolExecutor(count, context, _start, given)

    def submit(self, argument: Any) -> Future[Any]:
        return self._pool.submit(_call, argument)

    def close(self) -> None:
        """At once: a chunk can take minutes, and nobody waits for its result."""
        for process in list((self._pool._processes or {}).values()):
            process.kill()
        self._pool.shutdown(cancel_futures=True)


def run_on_workers(
    count: int, threads: int, job: Job, sources: Sequence[Source], start: Position
) -> Results:
    workers = Workers(job, count, threads)
    running: deque[Future[Result]] = deque()
    try:
        for chunk in (chunk for source in sources for chunk in source.chunks(start)):
            running.append(workers.submit(chunk))
            if len(running) > _AHEAD * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise UserError(
            "a worker was killed, perhaps for want of memory. Run again, with fewer if so."
        ) from None
    finally:
        workers.close()
