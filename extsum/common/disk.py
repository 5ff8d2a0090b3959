"""Writing files so that a crash never leaves half of one, and hashing them."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# What Python, file managers and editors leave in a folder. .dvcignore has the same.
_CLUTTER = re.compile(r"\..*|~\$.*|__pycache__|Thumbs\.db|desktop\.ini")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(target: Path, folder: bool = False) -> Iterator[Path]:
    """A path to write to, which takes the target's place only once it is whole and on disk."""
    draft = target.with_name(f".{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(draft)
    if folder:
        draft.mkdir()
    try:
        yield draft
        for path in [*draft.rglob("*"), draft]:
            _sync(path)
        if folder:
            remove(target)
        draft.replace(target)
        _sync(target.parent)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(path: Path) -> str:
    """A hash of a file's content, or of the names and content of a folder's files."""
    total = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file() and not any(map(_CLUTTER.fullmatch, file.relative_to(path).parts)):
            total.update(os.fsencode(file.relative_to(path)))
            with file.open("rb") as stream:
                total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()
