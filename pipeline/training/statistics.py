"""Training statistics, and where they go: the terminal, a log file, TensorBoard and the curves."""

import math
import time
from dataclasses import astuple, dataclass
from pathlib import Path

from torch import nn
from tqdm import tqdm

from extsum.common.errors import note


@dataclass(frozen=True)
class Totals:
    """Sums over steps and processes. Means are taken only at the end, so they weigh rightly."""

    loss: float = 0
    correct: float = 0
    sentences: float = 0
    documents: float = 0
    tokens: float = 0
    gradient_norm: float = 0
    steps: float = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def means(self) -> dict[str, float]:
        loss = self.loss / self.sentences
        return {
            "loss": loss,
            "cross_entropy": self.loss / self.documents,
            "perplexity": math.exp(min(loss, 100)),
            "accuracy": self.correct / self.sentences,
            "gradient_norm": self.gradient_norm / self.steps,
        }


_SHORT = {
    "cross_entropy": "xent", "perplexity": "ppl", "accuracy": "acc", "learning_rate": "lr",
    "gradient_norm": "norm", "documents_per_second": "docs/s", "tokens_per_second": "tok/s",
    "patience_left": "patience", "elapsed_seconds": "seconds",
}  # fmt: skip


def _line(values: dict[str, float]) -> str:
    shown = {k: f"{v:.0f}" if v >= 1000 else f"{v:.4g}" for k, v in values.items() if k != "step"}
    return " ".join(f"{_SHORT.get(name, name)}={value}" for name, value in shown.items())


class Reporter:
    """The only holder of timings, which must stay out of DVC's outputs."""

    def __init__(self, folder: Path, step: int, steps: int, elapsed: float) -> None:
        from torch.utils.tensorboard import SummaryWriter

        # Purging hides what a killed run logged after its last save.
        self._board = SummaryWriter(str(folder), purge_step=step + 1)
        self._log = (folder / "train.log").open("a", encoding="utf-8", buffering=1)
        self._bar = tqdm(desc="train", total=steps, initial=step, unit="step", disable=None)
        self._steps, self._began = steps, time.monotonic() - elapsed
        self._work, self._busy = Totals(), 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def say(self, message: str) -> None:
        self._log.write(message + "\n")
        with tqdm.external_write_mode():
            note(message)

    def stepped(self, totals: Totals, seconds: float) -> None:
        self._bar.update()
        self._work, self._busy = self._work + totals, self._busy + seconds

    def training(self, row: dict[str, float], patience_left: int | None) -> None:
        values = row | {
            "documents_per_second": self._work.documents / self._busy,
            "tokens_per_second": self._work.tokens / self._busy,
            "elapsed_seconds": round(self.elapsed),
        }
        if patience_left is not None:
            values["patience_left"] = patience_left
        self._work, self._busy = Totals(), 0.0
        self._scalars("train", values)
        line = f"step {row['step']}/{self._steps} {_line(values)}"
        if self._bar.disable:
            self.say(line)
        else:
            self._log.write(line + "\n")
            self._bar.set_postfix_str(_line(values))

    def validation(self, row: dict[str, float]) -> None:
        self._scalars("validation", row)
        self.say(f"step {row['step']}/{self._steps} validation {_line(row)}")

    def parameters(self, model: nn.Module, step: int) -> None:
        means = {name: weight.detach().mean().item() for name, weight in model.named_parameters()}
        self._scalars("parameters", means | {"step": step})

    def _scalars(self, section: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            if name != "step":
                self._board.add_scalar(f"{section}/{name}", value, values["step"])

    def flush(self) -> None:
        self._board.flush()

    def close(self) -> None:
        self._bar.close()
        self._board.close()
        self._log.close()
