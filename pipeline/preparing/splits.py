"""Which split each row goes to, and which rows are dropped."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from extsum.common.errors import UserError
from extsum.documents.columns import is_blank
from extsum.documents.document import Document, joined, split_of, text_hash
from extsum.text.words import count_words
from pipeline.preparing.params import DataParams
from pipeline.preparing.sources import Corpus

SPLITS = ("train", "validation", "test")


def _named(document: Document) -> str | None:
    if document.split is None:
        return None
    split = next(filter(None, map(split_of, document.split.split("/"))), None)
    if split is None:
        raise UserError(
            f"{document.where}: the split '{document.split}' is not train, validation "
            "(or valid, val, dev) or test"
        )
    return split


def set_name(document: Document) -> str:
    """Which test set a test document is in."""
    name = (document.split or "").strip().lower()
    return name if _named(document) == "test" else "test"


class Splits:
    """Reads the corpus once on creation, so that a bad row is found before any work."""

    def __init__(self, corpus: Corpus, data: DataParams) -> None:
        self._corpus, self._data = corpus, data
        self._held_out: set[bytes] = set()
        first: dict[str | None, str] = {}
        for document in corpus:
            split = _named(document)
            first.setdefault(split, document.where)
            if split in ("validation", "test"):
                self._held_out.add(text_hash(document.text))
        if not first:
            raise UserError(f"data.corpus: {data.corpus} holds no documents")
        if None in first and len(first) > 1:
            raise UserError(
                f"{first[None]} belongs to no split, though other rows do. Put train, validation "
                "or test in its file's name, its folder's name or its split column."
            )
        self._made = [split for split in ("test", "validation") if split not in first]
        self._taken: Counter[tuple[str, str]] = Counter()  # by split and test set
        self.dropped: Counter[str] = Counter()

    @property
    def kept(self) -> dict[str, int]:
        return {
            name: sum(n for (own, _), n in self._taken.items() if own == name) for name in SPLITS
        }

    def _by_ratio(self, key: bytes) -> str:
        # From opposite ends, so that changing one share moves no row of the other split.
        point = int.from_bytes(key) / 2**64
        if "test" in self._made and point < self._data.split.test:
            return "test"
        if "validation" in self._made and point >= 1 - self._data.split.validation:
            return "validation"
        return "train"

    def _place(self, document: Document) -> tuple[str, str | None]:
        """A row's split, and the reason to drop it if there is one."""
        data, split = self._data, _named(document) or "train"
        if split != "test":  # before a test split is made, or these rows would count as failures
            if is_blank(document.text):
                return split, "empty_text"
            if is_blank(document.references):
                return split, "no_reference"
        if split == "train":
            key = text_hash(document.text)
            if key in self._held_out:
                return split, "repeats_held_out"
            split = self._by_ratio(key)
        if split == "train" and (data.min_words or data.max_words):
            size = count_words(joined(document.text))
            if size < (data.min_words or 0):
                return split, "under_min_words"
            if size > (data.max_words or size):
                return split, "over_max_words"
        taken = self._taken[split, set_name(document)]
        return split, "over_limit" if taken == getattr(data.limit, split) else None

    def __iter__(self) -> Iterator[tuple[str, Document]]:
        self._taken, self.dropped = Counter(), Counter()
        for document in self._corpus:
            split, reason = self._place(document)
            if reason:
                self.dropped[reason] += 1
            else:
                self._taken[split, set_name(document)] += 1
                yield split, document
        self.dropped += self._corpus.skipped
        for split in SPLITS:
            if not self.kept[split]:
                raise UserError(self._why_empty(split))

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

    def report(self) -> dict[str, Any]:
        return {
            "read": self._taken.total() + self.dropped.total(),
            "kept": self.kept,
            "dropped": dict(sorted(self.dropped.items())),
        }
