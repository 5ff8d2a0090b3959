"""A run's folder under .resume/: its lock, its saved state and the checkpoints kept so far.

DVC deletes a stage's outputs before it runs, so nothing that must outlive a kill can be one.
"""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from torch import Tensor

from extsum.common.disk import remove, replacing, write_json
from extsum.common.errors import UserError, note
from extsum.networks.saved import save_weights
from extsum.scoring.passage import probabilities
from extsum.scoring.saved import CHECKPOINT_FILE, WEIGHTS_FILE
from extsum.scoring.tensor_files import check
from pipeline.stage.stage import project_root

RUN_FILE = "run.json"
_PUBLISHED = "published"
_LOCK_SECONDS = 8  # time for a run that was just stopped to finish saving

Saved = tuple[dict[str, Any], dict[str, Tensor]]


def checkpoint_name(step: int) -> str:
    return f"step-{step:06d}"


class RunFolder:
    def __init__(self, fingerprint: str) -> None:
        self.path = project_root() / ".resume" / fingerprint
        self.checkpoints = self.path / "checkpoints"
        self._state = self.path / "state.safetensors"
        self._lock = FileLock(self.path / "lock")

    @contextmanager
    def held(self) -> Iterator[None]:
        """The system drops the lock when its process ends, however that happens."""
        self.path.mkdir(parents=True, exist_ok=True)
        holder = self.path / "holder"
        try:
            self._lock.acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            raise UserError(
                f"this run is already training in {holder.read_text()}, which holds {self.path}. "
                "Wait for it, or stop it and run again."
            ) from None
        try:
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
            yield
        finally:
            self._lock.release()

    @classmethod
    def sweep(cls) -> None:
        """Delete the folders of finished runs whose outputs DVC has since recorded."""
        lock = Path("dvc.lock")
        for marker in project_root().glob(f".resume/*/{_PUBLISHED}"):
            with suppress(FileNotFoundError):  # no lock yet, or another experiment swept first
                if (
                    marker.stat().st_mtime < lock.stat().st_mtime
                    and cls(marker.parent.name)._idle()
                ):
                    remove(marker.parent)

    def finish(self) -> None:
        if "DVC_STAGE" in os.environ:
            # DVC has yet to record the outputs, and a kill before it has would lose the run.
            (self.path / _PUBLISHED).touch()
        else:
            remove(self.path)

    def _idle(self) -> bool:
        try:
            with self._lock.acquire(blocking=False):
                return True
        except Timeout:
            return False

    def mention_others(self) -> None:
        for path in sorted(self.path.parent.iterdir()):
            if path != self.path and path.is_dir() and RunFolder(path.name)._idle():
                size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
                note(
                    f"{path} ({size / 1e6:,.0f} MB) holds a stopped run with other params, data "
                    "or code. Delete it unless you will go back to that run."
                )

    def save(self, plain: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        """One file, so that one rename replaces all of the state or none."""
        with replacing(self._state) as draft:
            save_weights(tensors, draft, {"state": json.dumps(plain)})

    def load(self) -> Saved | None:
        if not self._state.exists():
            return None
        try:
            check(self._state)
            with safe_open(self._state, "pt") as file:
                names = file.keys()
                return json.loads(file.metadata()["state"]), {n: file.get_tensor(n) for n in names}
        except (SafetensorError, UserError):
            raise UserError(f"{self._state} is damaged; delete {self.path} to start over") from None

    def add_checkpoint(
        self,
        row: dict[str, Any],
        weights: dict[str, Tensor],
        predictions: Iterator[tuple[list[int], np.ndarray]],
    ) -> None:
        """`predictions` has each validation document's chosen sentences and logits."""
        with replacing(self.checkpoints / checkpoint_name(row["step"]), folder=True) as folder:
            save_weights(weights, folder / WEIGHTS_FILE)
            write_json(folder / CHECKPOINT_FILE, row)
            with (folder / "predictions.jsonl").open("w") as file:
                for number, (chosen, logits) in enumerate(predictions):
                    rounded = probabilities(logits).round(4).tolist()
                    scores = [None if np.isnan(score) else score for score in rounded]
                    entry = {"document": number, "chosen": chosen, "scores": scores}
                    file.write(json.dumps(entry) + "\n")

    def keep_only(self, steps: list[int]) -> None:
        """Call this only once the saved state names these steps."""
        names = set(map(checkpoint_name, steps))
        for path in self.checkpoints.glob("*"):
            if (path.is_dir() and path.name not in names) or path.name.startswith("."):
                remove(path)
