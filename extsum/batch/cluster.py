"""Running a job on Ray Data, which schedules its chunks and retries those of a lost node."""

import logging
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from unittest import mock

from extsum.batch.sources import Position, Source, is_stream
from extsum.batch.work import Job, Results
from extsum.common.chunks import by_budget
from extsum.common.cores import limit_threads, usable_cores
from extsum.common.errors import UserError, unwind_on_sigterm

# Ray leaves a core idle for about 0.1 s between tasks, so a light model's must last a few seconds.
_LIGHT_CHUNKS, _ENCODER_CHUNKS = 32, 4
_LOCAL_STORE_BYTES = 300 << 20

Block = dict[str, Any]  # one row, whose one cell is a pickled list: sources, chunks or results


def _block(items: list[Any]) -> Block:
    import numpy as np

    return {"items": np.array([pickle.dumps(items)], object)}


def _items(block: Block) -> list[Any]:
    """These come only from this job's own tasks. An error travels in their place."""
    items = [item for cell in block["items"] for item in pickle.loads(cell)]
    for item in items:
        if isinstance(item, UserError):
            raise item
    return items


def _check_shared(*paths: Path) -> None:
    for path in paths:
        if not path.exists():
            raise UserError(f"a node of the cluster has no {path}; every node needs the same files")


def _read(block: Block, start: Position, folder: Path, size: int) -> Iterator[Block]:
    sources: list[Source] = _items(block)
    try:
        _check_shared(folder, *(folder / source.files.root for source in sources))
    except UserError as error:
        yield _block([error])
        return
    with chdir(folder):
        chunks = (chunk for source in sources for chunk in source.chunks(start))
        yield from map(_block, by_budget(chunks, lambda _: 1, size))


@lru_cache(1)
def _job(pickled: bytes) -> Job:
    """Ray keeps a worker for task after task, and so the job keeps its model."""
    limit_threads(1)
    return pickle.loads(pickled)


def _summarize(block: Block, job: bytes, folder: Path) -> Block:
    try:
        _check_shared(folder)
        with chdir(folder):
            return _block(list(map(_job(job), _items(block))))
    except UserError as error:
        return _block([error])


class _Summarize:
    """As an actor, which unlike a task stays on its GPU."""

    __call__ = staticmethod(_summarize)


@contextmanager
def private_start() -> Iterator[None]:
    """Around the start of a cluster that keeps to loopback and contacts nobody."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite its name, on Linux too
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray._private.node

    # That server asks cloud metadata addresses where it runs, even with usage reports off.
    with mock.patch.object(ray._private.node.Node, "start_api_server"):
        yield


def _connect(address: str, workers: int | None) -> None:
    quiet: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        with private_start():
            import ray

            cpus = workers or usable_cores()
            ray.init("local", num_cpus=cpus, object_store_memory=_LOCAL_STORE_BYTES, **quiet)
    else:
        import ray

        try:
            ray.init(address, **quiet)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise UserError(f"--ray: cannot join {address}: {error}") from None
    unwind_on_sigterm()  # Ray has put in a handler of its own


def _dataset(job: Job, sources: Sequence[Source], start: Position, workers: int | None) -> Any:
    import ray
    from ray.data import ActorPoolStrategy, DataContext, TaskPoolStrategy

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    context.target_max_block_size = 1  # so that whatever is yielded moves on at once

    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0)) if job.model.may_use_gpu else 0
    options: dict[str, Any] = {"fn_args": (pickle.dumps(job), Path.cwd()), "batch_size": 1}
    if gpus:
        pool = ActorPoolStrategy(size=min(gpus, workers or gpus))
        options |= {"fn": _Summarize, "compute": pool, "num_gpus": 1}
    else:
        tasks = TaskPoolStrategy(size=workers)  # unlike actors, any node that is left can take them
        options |= {"fn": _summarize, "compute": tasks, "num_cpus": 1}

    size = _LIGHT_CHUNKS if job.model.saved.is_light else _ENCODER_CHUNKS
    shards = list(by_budget(sources[start[0] :], lambda _: 1, size))
    rows = [{"items": pickle.dumps(shard)} for shard in shards]
    # A reader mostly waits for the workers, so it takes none of their cores.
    readers = TaskPoolStrategy(size=1 + int(resources.get("CPU", 0)) // 8)
    return (
        ray.data.from_items(rows, override_num_blocks=len(rows))
        .map_batches(_read, fn_args=(start, Path.cwd(), size), compute=readers, num_cpus=0)
        .map_batches(**options)
    )


def run_on_ray(
    address: str, workers: int | None, job: Job, sources: Sequence[Source], start: Position
) -> Results:
    if any(is_stream(path) for source in sources for path in source.files.paths):
        raise UserError("--ray needs files, since every node reads the input for itself")
    if not sources:
        return
    _connect(address, workers)
    import ray

    limit = None if address == "local" else workers  # a local cluster has just that many cores
    try:
        for block in _dataset(job, sources, start, limit).iter_batches(batch_size=None):
            yield from _items(block)
    except ray.exceptions.RayTaskError:
        raise  # a fault of ours, with its traceback
    except ray.exceptions.RayError as error:
        raise UserError(f"Ray gave up, so run again to carry on. It says: {error}") from None
    finally:
        ray.shutdown()
