"""How a summary is to be chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from extsum.selection.constraints import SetChooser

Unit = Literal["sentences", "words", "ratio", "tokens"]


@dataclass(frozen=True)
class Policy:
    unit: Unit
    length: float
    block_trigrams: bool
    sets: SetChooser | None = None  # without it, sentences are taken by score alone
    varying: bool = False  # with `sets`, the best set is the summary, whatever `length` is
    reader_rules: bool = False
    count_tokens: Callable[[str], int] | None = None  # for the unit `tokens`

    def settings(self) -> dict[str, object]:
        """What a model stores of it, under the names that stored files use."""
        names = ("unit", "length", "block_trigrams", "varying", "reader_rules")
        return {name: getattr(self, name) for name in names} | {"sets": bool(self.sets)}

    def by_score(self) -> "Policy":
        return replace(self, sets=None, varying=False)

    def __str__(self) -> str:
        size = f"{self.length:g} {self.unit.removesuffix('s' * (self.length == 1))}"
        if self.unit == "ratio":
            size = f"{100 * self.length:g}% of the sentences"
        if self.sets:
            size = "the best set of sentences" if self.varying else f"{size}, chosen as a set"
        return f"{size}, trigram blocking {'on' if self.block_trigrams else 'off'}"
