"""A bounded store on disk, keyed by content. The entries unused for longest go first."""

import sqlite3
import time
from pathlib import Path

from extsum.common.errors import UserError

_SCHEMA = """
PRAGMA page_size = 16384;
CREATE TABLE IF NOT EXISTS blobs (key BLOB PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, used REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_age ON uses (used);
"""


class Cache:
    def __init__(self, path: Path, limit_bytes: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._limit = limit_bytes
        self._db = sqlite3.connect(path, timeout=600, isolation_level="IMMEDIATE")
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise UserError(f"{path} cannot be used ({error}); it is safe to delete") from None

    def get(self, key: bytes) -> bytes | None:
        row = self._db.execute("SELECT value FROM blobs WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def update(self, new: dict[bytes, bytes], used: list[bytes]) -> None:
        """Store entries and mark keys as just used: all of it, or after a kill none of it."""
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", new.items())
            db.executemany("REPLACE INTO uses VALUES (?, ?)", [(key, time.time()) for key in used])
            while self._size() > self._limit:
                oldest = db.execute("SELECT key FROM uses ORDER BY used LIMIT 1").fetchone()
                if oldest is None:
                    break
                db.execute("DELETE FROM blobs WHERE key = ?", oldest)
                db.execute("DELETE FROM uses WHERE key = ?", oldest)

    def _size(self) -> int:
        pages, free, size = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * size
