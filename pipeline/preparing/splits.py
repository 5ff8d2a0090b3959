"""Which split each row goes to, and which rows are dropped."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np

from extsum.common.errors import UserError
from extsum.documents.document import Document
from pipeline.preparing.copies import mixed
from pipeline.preparing.params import DataParams
from pipeline.preparing.sources import Part
from pipeline.preparing.survey import SPLITS, TEST, TRAIN, VALIDATION, Drop, Survey


@dataclass(frozen=True)
class Placed:
    """A row that is kept."""

    document: Document
    split: str
    test_set: str  # empty outside the test split
    part: str
    language: str
    group: int


class Splits:
    """Reads the corpus once on creation, so that a bad row is found before any work."""

    def __init__(self, parts: list[Part], data: DataParams) -> None:
        self.parts, self._data = parts, data
        survey = Survey(parts, data)
        self._rows, self._test_sets = survey.rows, survey.test_sets()
        self._copies, self._groups = survey.copies()
        # Views, with an entry for each row, that the steps below write to.
        self._split, self._drop = self._rows["split"], self._rows["drop"]
        self._made: set[str] = set()

        self.overlap = self._overlap()
        self._drop_repeats()
        for number in range(len(parts)):
            self._make_missing(self._rows["part"] == number)
        self._drop_repeats()  # of what another part has just held out
        self._drop_by_length()
        self._drop_over_limits()

        self.kept = {name: int(self._in(split).sum()) for split, name in enumerate(SPLITS)}
        self.dropped = Counter(Drop(drop).name for drop in self._drop.tolist() if drop)
        for part in parts:
            self.dropped += part.corpus.skipped
        for name in SPLITS:
            if not self.kept[name]:
                raise UserError(self._why_empty(name))

    def _in(self, split: int) -> np.ndarray:
        return (self._split == split) & (self._drop == Drop.none)

    def _overlap(self) -> dict[str, int]:
        """How many rows of each of the corpus's own splits have a near-copy in an earlier one."""
        found = {}
        for earlier, later in combinations((TRAIN, VALIDATION, TEST), 2):
            shared = np.isin(self._copies[self._in(later)], self._copies[self._in(earlier)])
            if shared.any():
                found[f"{SPLITS[later]}_in_{SPLITS[earlier]}"] = int(shared.sum())
        return found

    def _drop_repeats(self) -> None:
        repeats = np.isin(self._copies, self._copies[self._split != TRAIN])
        self._drop[self._in(TRAIN) & repeats] = Drop.repeats_held_out

    def _make_missing(self, part: np.ndarray) -> None:
        # From opposite ends, so that changing one share moves no row of the other split.
        point, shares = self._copies / 2**64, self._data.split
        taken = {TEST: point < shares.test, VALIDATION: point >= 1 - shares.validation}
        for split, share in taken.items():
            if split not in self._split[part]:
                self._made.add(SPLITS[split])
                self._split[part & self._in(TRAIN) & share] = split

    def _drop_by_length(self) -> None:
        words, data = self._rows["words"], self._data
        self._drop[self._in(TRAIN) & (words < (data.min_words or 0))] = Drop.under_min_words
        self._drop[self._in(TRAIN) & (words > (data.max_words or words))] = Drop.over_max_words

    def _drop_over_limits(self) -> None:
        rows, limits = self._rows, self._data.limit
        order = np.arange(len(rows))
        if limits.take == "sample":  # hashed again, since the key itself chose the split
            order = np.lexsort((rows["reference_key"], mixed(rows["key"])))
        # A limit counts within a part or a test set, and no row has both.
        set_of_source = np.unique(self._test_sets, return_inverse=True)[1]
        units = rows["part"] + set_of_source[rows["source"]]
        for split, name in enumerate(SPLITS):
            if limit := getattr(limits, name):
                waiting = order[self._in(split)[order]]
                for unit in np.unique(units[waiting]):
                    self._drop[waiting[units[waiting] == unit][limit:]] = Drop.over_limit

    def _why_empty(self, split: str) -> str:
        advice = "Check data.corpus and data.columns"
        if split in self._made:
            advice = f"Raise data.split.{split}, or give the corpus a {split} split"
        elif split == "train":
            advice = "Check data.corpus, data.split, data.min_words and data.max_words"
        return (
            f"the {split} split is empty (kept: {self.kept}; "
            f"dropped: {dict(self.dropped)}). {advice}."
        )

    def of_part(self, number: int) -> Iterator[Placed]:
        part = self.parts[number]
        # The stage itself notices a corpus that changed since the first reading.
        rows = zip(np.flatnonzero(self._rows["part"] == number), part.corpus, strict=False)
        for row, document in rows:
            if not self._drop[row]:
                test_set = part.name or self._test_sets[self._rows["source"][row]]
                yield Placed(
                    document,
                    split=SPLITS[self._split[row]],
                    test_set=test_set if self._split[row] == TEST else "",
                    part=part.name,
                    language=document.language or part.language,
                    group=int(self._groups.view(np.int64)[row]),
                )

    def __iter__(self) -> Iterator[Placed]:
        for number in range(len(self.parts)):
            yield from self.of_part(number)

    def counts(self, split: str) -> list[int]:
        """How many rows each part has in a split."""
        parts = self._rows["part"][self._in(SPLITS.index(split))]
        return np.bincount(parts, minlength=len(self.parts)).tolist()

    def queries(self) -> Literal["none", "some", "all"]:
        """Which training rows have a question."""
        asked = self._rows["asked"][self._in(TRAIN)]
        return "all" if asked.all() else "some" if asked.any() else "none"

    def report(self) -> dict[str, Any]:
        return {
            "read": sum(self.kept.values()) + self.dropped.total(),
            "kept": self.kept,
            "dropped": dict(sorted(self.dropped.items())),
        } | ({"overlap": self.overlap} if self.overlap else {})
