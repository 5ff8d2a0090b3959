"""Writing safetensors files with a checksum inside, and checking them. Imports no torch.

The checksum is the header's `xxh3` metadata: the XXH3-64 hash of the whole file, with zeros in
the place of its own 16 hex digits.
"""

import json
import math
import mmap
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash

from extsum.common.errors import UserError

_BLANK = "0" * 16
_CHECKSUM = re.compile(rb'"xxh3":"([0-9a-f]{16})"')
_NOT_ZERO = re.compile(rb"[^\0]")
_HEADER_START = 8  # after the header's length


def _header_end(content: mmap.mmap) -> int:
    return _HEADER_START + int.from_bytes(content[:_HEADER_START], "little")


def _checksum(content: mmap.mmap) -> tuple[slice, bytes] | None:
    """Where the file keeps its checksum, if it has one, and what that should be."""
    found = _CHECKSUM.search(content, _HEADER_START, _header_end(content))
    if not found:
        return None
    start, end = found.span(1)
    total = xxhash.xxh3_64(content[:start] + _BLANK.encode())
    total.update(memoryview(content)[end:])
    return slice(start, end), total.hexdigest().encode()


def save_checked(
    save: Callable[[Any, Path, dict[str, str]], None],
    tensors: Mapping[str, Any],
    path: Path,
    metadata: dict[str, str] | None = None,
) -> None:
    """`save` is safetensors' `save_file` for this type of tensor."""
    path.touch()
    mode = path.stat().st_mode  # safetensors would leave the file private to its owner
    save(tensors, path, (metadata or {}) | {"xxh3": _BLANK})
    path.chmod(mode)
    with path.open("r+b") as file:
        checksum = _checksum(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        assert checksum
        place, digits = checksum
        file.seek(place.start)
        file.write(digits)


def _zeroed_matrix(content: mmap.mmap) -> str | None:
    """A matrix with a whole eighth of zeros, which no training leaves.

    A bias may be zero, and so may a row or two, such as the padding token's vector.
    """
    data = _header_end(content)
    for name, entry in json.loads(content[_HEADER_START:data]).items():
        if name == "__metadata__" or "F" not in entry["dtype"]:
            continue
        rows = math.prod(entry["shape"][:-1])
        start, end = entry["data_offsets"]
        if rows < 32 or end - start < 2048 or "token_type" in name:
            continue
        eighths = pairwise(np.linspace(data + start, data + end, 9, dtype=int))
        if not all(_NOT_ZERO.search(content, *eighth) for eighth in eighths):
            return name
    return None


def check(path: Path) -> None:
    """Refuse a damaged file. Without a checksum, as in formats 1 and 2, only plain damage shows."""
    try:
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if checksum := _checksum(content):
            place, digits = checksum
            if content[place] != digits:
                raise ValueError("its checksum is wrong")
        elif name := _zeroed_matrix(content):
            raise ValueError(f"a long run of {name} is zeros")
    except (OSError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise UserError(f"{path} is missing or damaged ({error}); fetch it again") from None


def save_arrays(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    save_checked(safetensors.numpy.save_file, contiguous, path)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    check(path)
    return safetensors.numpy.load_file(path)
