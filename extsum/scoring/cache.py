"""An encoder's vectors in a bounded store on disk, by content. Those unused for longest go first.

Damage costs only time: a file found to be bad is replaced by an empty one.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import xxhash

from extsum.scoring.windows import Windowed

V = TypeVar("V")

# A commit waits for no disk: what a power cut spoils is mended like any other damage.
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA page_size = 16384;
CREATE TABLE IF NOT EXISTS blobs (key BLOB PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, used REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_age ON uses (used);
"""
_CHECKSUM_BYTES = 8
_NOT_DAMAGE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY)


def _checksum(key: bytes, value: bytes) -> bytes:
    return xxhash.xxh3_64_digest(value, xxhash.xxh3_64_intdigest(key))


class Cache:
    def __init__(self, path: Path, limit_bytes: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._limit = path, limit_bytes
        self._connect()
        with self._mending():
            self._db.executescript(_SCHEMA)

    def _connect(self) -> None:
        self._path.touch()
        self._inode = self._path.stat().st_ino
        self._db = sqlite3.connect(self._path, timeout=600, isolation_level="IMMEDIATE")

    @contextmanager
    def _mending(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorcode", None) in _NOT_DAMAGE:
                raise
            with suppress(FileNotFoundError):
                # Another process may have replaced the file already.
                if self._path.stat().st_ino == self._inode:
                    self._path.unlink()
            self._db.close()
            self._connect()
            self._db.executescript(_SCHEMA)

    def get(self, key: bytes) -> bytes | None:
        with self._mending():
            row = self._db.execute("SELECT value FROM blobs WHERE key = ?", (key,)).fetchone()
            if row:
                stored = row[0] if isinstance(row[0], bytes) else b""
                if stored[:_CHECKSUM_BYTES] != _checksum(key, stored[_CHECKSUM_BYTES:]):
                    raise sqlite3.DatabaseError("an entry's checksum is wrong")
                return stored[_CHECKSUM_BYTES:]
        return None

    def update(self, new: dict[bytes, bytes], used: list[bytes]) -> None:
        """Store entries and mark keys as just used: all of it, or after a kill none of it."""
        entries = ((key, _checksum(key, value) + value) for key, value in new.items())
        with self._mending(), self._db as db:
            db.executemany("REPLACE INTO blobs VALUES (?, ?)", entries)
            db.executemany("REPLACE INTO uses VALUES (?, ?)", [(key, time.time()) for key in used])
            while self._size() > self._limit:
                oldest = db.execute("SELECT key FROM uses ORDER BY used LIMIT 1").fetchone()
                if oldest is None:
                    break
                db.execute("DELETE FROM blobs WHERE key = ?", oldest)
                if not db.execute("DELETE FROM uses WHERE key = ?", oldest).rowcount:
                    raise sqlite3.DatabaseError("the index names a row that is not there")

    def _size(self) -> int:
        pages, free, size = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * size


def identity(facts: object, weights: Iterable[np.ndarray]) -> bytes:
    """A hash of everything but the document that shapes a sentence's vector."""
    total = hashlib.sha256(json.dumps(facts).encode())
    for weight in weights:
        total.update(weight.data)
    return total.digest()


def _key(encoder: bytes, document: Windowed) -> bytes:
    parts = (document.ids, document.segments, document.owners, np.array(document.windows))
    return hashlib.sha256(encoder + np.concatenate(parts).tobytes()).digest()


class Lookup:
    """What a cache has of some documents' vectors. `new` is an array for each missing one."""

    def __init__(
        self, cache: Cache | None, encoder: Callable[[], bytes], documents: Sequence[Windowed]
    ) -> None:
        """`encoder` gives its identity, which takes too long to find where there is no cache."""
        self._cache = cache
        self._keys = [_key(encoder(), document) for document in documents] if cache else []
        self._found = list(map(cache.get, self._keys)) if cache else [None] * len(documents)
        self.missing = [d for d, found in zip(documents, self._found, strict=True) if not found]

    def merged(self, new: Iterable[V], convert: Callable[[np.ndarray], V]) -> list[V]:
        """Every document's. `convert` is given each stored one's bytes."""
        fresh = iter(new)
        return [
            convert(np.frombuffer(bytearray(found), np.uint8)) if found else next(fresh)
            for found in self._found
        ]

    def keep(self, new: Sequence[np.ndarray]) -> None:
        if self._cache:
            keys = [key for key, found in zip(self._keys, self._found, strict=True) if not found]
            entries = {key: array.tobytes() for key, array in zip(keys, new, strict=True)}
            self._cache.update(entries, used=self._keys)
