"""Running a stage as one process or as many, on one machine or several."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from extsum.common.chunks import by_budget
from extsum.common.errors import UserError
from extsum.networks.hardware import Hardware, choose, keep_freed_memory
from extsum.scoring.cache import Cache
from pipeline.stage.runtime import RuntimeParams
from pipeline.stage.stage import Stage, cores, project_root, run_stage

T = TypeVar("T")
R = TypeVar("R")


class ProcessGroup:
    """The processes that share a stage. All run the same code; only the leader writes."""

    def __init__(self, runtime: RuntimeParams) -> None:
        self._runtime = runtime
        self.rank, self.size = int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
        self.leader = self.rank == 0
        keep_freed_memory()
        self.threads = max(1, cores(runtime) // int(os.getenv("LOCAL_WORLD_SIZE", "1")))
        torch.set_num_threads(self.threads)
        if self.size > 1:
            on_gpu = choose(runtime.device, "auto").device.type == "cuda"
            if on_gpu:
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
            dist.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo")

    @classmethod
    def alone(cls) -> "ProcessGroup":
        """For work that this process does by itself, whatever others there are."""
        group = cls.__new__(cls)
        group.rank, group.size, group.leader = 0, 1, True
        return group

    def hardware(self, precision: str) -> Hardware:
        return choose(self._runtime.device, precision, self._runtime.pass_tokens)

    def cache(self) -> Cache | None:
        limit = int(self._runtime.cache_gb * 1e9)
        return Cache(project_root() / ".cache" / "vectors.db", limit) if limit else None

    def gather(self, value: T) -> list[T]:
        """Each process's value, in rank order."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def from_leader(self, value: T) -> T:
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box)
        return box[0]

    def sum(self, values: torch.Tensor) -> list[float]:
        if self.size > 1:
            dist.all_reduce(values)
        return values.tolist()

    def share(self, items: Sequence[T], size: Callable[[T], int]) -> Sequence[T]:
        """This process's run of the items, of about equal size with the others'. May be empty."""
        sizes = [size(item) + 1 for item in items]
        total, before, mine = sum(sizes), 0, []
        for item, own in zip(items, sizes, strict=True):
            if (2 * before + own) * self.size // (2 * total) == self.rank:
                mine.append(item)
            before += own
        return mine

    def map(
        self,
        work: Callable[[Sequence[T]], list[R]],
        items: Iterable[T],
        size: Callable[[T], int],
        budget: int,
    ) -> Iterator[R]:
        """Divide the items among the processes. Each gets every result, in the items' order."""
        for chunk in by_budget(items, size, budget * self.size):
            yield from chain.from_iterable(self.gather(work(self.share(chunk, size))))


def _launch(name: str, count: int) -> None:
    from torch.distributed import run
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    # A worker that fails has said why; torchrun would bury that under its own report.
    logging.disable(logging.ERROR)
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={count}"]
    try:
        run.main([*options, "-m", f"pipeline.{name}"])
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise UserError(
            f"worker {rank} ended with status {failure.exitcode}. Run again to carry on; if the "
            "status is -9, the system may have run out of memory: lower runtime.pass_tokens."
        ) from None
    except SignalException:
        raise UserError("stopped by a signal; run again to carry on") from None


def run_group(name: str, work: Callable[[Stage, ProcessGroup], None]) -> None:
    """Run a stage, starting torchrun workers if `runtime.processes` asks for more than one."""

    def start(stage: Stage) -> None:
        on_gpu = choose(stage.runtime.device, "auto").device.type == "cuda"
        gpus = torch.cuda.device_count() if on_gpu else 0
        count = max(1, gpus) if stage.runtime.processes == "auto" else stage.runtime.processes
        if count > 1 and "RANK" not in os.environ:
            if on_gpu and count > gpus:
                raise UserError(f"runtime.processes must be at most {gpus}, the number of GPUs")
            return _launch(name, count)
        group = ProcessGroup(stage.runtime)
        try:
            if len(set(group.gather(stage.fingerprint()))) > 1:
                raise UserError("the nodes differ in params, data or code; give each the same")
            work(stage, group)
            group.gather(None)  # no process leaves while the leader still writes
        except RuntimeError as error:
            if group.size > 1 and (isinstance(error, dist.DistError) or "gloo" in str(error)):
                raise UserError("lost contact with another worker; run again to carry on") from None
            raise
        if group.size > 1:
            dist.destroy_process_group()
        return None

    run_stage(name, start)
