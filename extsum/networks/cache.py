"""A bounded store on disk, keyed by content. The entries unused for longest go first.

Damage costs only time: a bad entry is a miss, and a bad file is replaced by an empty one.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

_SCHEMA = """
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
            if row and isinstance(row[0], bytes):
                value = row[0][_CHECKSUM_BYTES:]
                if row[0][:_CHECKSUM_BYTES] == _checksum(key, value):
                    return value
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
