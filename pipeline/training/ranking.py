"""The rules that follow from the validations so far: what to keep, and when to decay or stop."""

from dataclasses import dataclass, field


@dataclass
class Ranking:
    keep: int  # 0 keeps all
    history: list[tuple[int, float]] = field(default_factory=list)  # step and score; high is good

    @property
    def kept(self) -> list[int]:
        """The best steps, best first. A tie goes to the earlier."""
        ranked = sorted(self.history, key=lambda entry: (-entry[1], entry[0]))
        return [step for step, _ in ranked[: self.keep or None]]

    def _waits(self) -> list[int]:
        """After each validation, how many had passed since the best score was last beaten."""
        best, waits = -float("inf"), [0]
        for _, score in self.history:
            waits.append(0 if score > best else waits[-1] + 1)
            best = max(best, score)
        return waits

    def patience_left(self, patience: int | None) -> int | None:
        return None if patience is None else patience - self._waits()[-1]

    def plateaus(self, patience: int) -> int:
        """How often `patience` validations in a row have brought no gain."""
        return sum(wait > 0 and wait % patience == 0 for wait in self._waits())
