"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")


def _quotas() -> Iterator[float]:
    """In cores, of this process's control group and those above it. A container's is the root."""
    folders = [_GROUPS]
    with suppress(OSError):
        own = _GROUPS / _OWN_GROUPS.read_text().splitlines()[-1].partition(":/")[2]
        folders += [own, *(parent for parent in own.parents if _GROUPS in parent.parents)]
    sources = [[folder / "cpu.max"] for folder in folders]
    sources.append([_GROUPS / "cpu/cpu.cfs_quota_us", _GROUPS / "cpu/cpu.cfs_period_us"])  # v1
    for files in sources:
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = map(int, " ".join(map(Path.read_text, files)).split())
            if quota > 0:
                yield quota / period


def usable_cores() -> int:
    """More threads than a container's quota pays for are throttled, and wait for each other."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min([visible or 1, *_quotas()]))


def allowed_threads() -> int:
    """What `limit_threads`, or whoever started this process, has left it."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else usable_cores()


def limit_threads(count: int) -> None:
    """For the libraries that this process, or a child of it, has yet to load."""
    for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):  # torch and BLAS; tokenizers
        os.environ[name] = str(count)
