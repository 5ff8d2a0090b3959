"""A job's rows so far, kept so that it can be killed at any moment and carry on."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from extsum.batch.progress import Tally
from extsum.batch.work import Results
from extsum.common.disk import read_json, remove, write_json
from extsum.common.errors import UserError, note

_SAVE_SECONDS = 1


class Journal:
    """`rows` only grows. The state says how much of it is whole and on disk; the rest is redone."""

    def __init__(self, folder: Path, identity: dict[str, Any]) -> None:
        self.rows, self._state = folder / "rows", folder / "state.json"
        self._identity = identity
        self.tally, self._size = Tally(), 0
        if self._state.exists():
            self._resume()

    def _resume(self) -> None:
        folder = self._state.parent
        try:
            state = read_json(self._state)
            differing = [key for key in self._identity if state["job"][key] != self._identity[key]]
            tally = Tally(**state["tally"])
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self._state} is damaged; delete {folder} to start over") from None
        if differing:
            raise UserError(
                f"a stopped job has done {tally.documents:,} documents of this output, and differs "
                f"in: {', '.join(differing)}. Run that job again to finish it, or delete {folder} "
                "to start over."
            )
        if self.rows.exists() and self.rows.stat().st_size >= state["size"]:
            self.tally, self._size = tally, state["size"]
            note(f"Resuming after {tally.documents:,} documents.")

    def record(self, results: Results, resumable: bool) -> None:
        with self.rows.open("ab") as rows:
            rows.truncate(self._size)

            def save() -> None:
                rows.flush()
                os.fsync(rows.fileno())
                state = {"job": self._identity, "tally": asdict(self.tally), "size": self._size}
                write_json(self._state, state)

            saved = 0.0
            for result in results:
                self._size += rows.write(result.output)
                self.tally.add(result)
                if resumable and time.monotonic() > saved + _SAVE_SECONDS:
                    save()
                    saved = time.monotonic()
            if resumable and self.tally.documents:
                save()


@contextmanager
def journal_in(folder: Path, identity: dict[str, Any]) -> Iterator[Journal]:
    """The folder goes once the block has run to its end, or if there is nothing to resume."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")  # the system drops it when this process ends, in any way
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"another job is writing this output, and holds {folder}") from None
    try:
        yield Journal(folder, identity)
        remove(folder / "state.json")
    finally:
        if not (folder / "state.json").exists():
            remove(folder)
        lock.release()
