"""A text as its words and word pairs, and how often references repeat each of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from extsum.common.chunks import by_budget
from extsum.text.words import words

# A word's first letters stand for its stem: as good here as a stemmer, and in any language.
LETTERS = 6
_MIX = np.uint64(0x9E3779B97F4A7C15)
_LETTER_WEIGHTS = np.cumprod(np.full(LETTERS, _MIX))
GAP = 0  # the key between two sentences, where there is no pair

_MIN_DOCUMENTS, _MAX_GRAMS = 10, 1 << 18
_MERGED_AT_ONCE = 2_000_000
# Habits are saved with the model, so they hold only common grams, each as a slot that one in
# this many of all other grams also falls on. No list of words can be read back from them.
_SLOTS_A_GRAM = 32


class Grams:
    """Places run word, pair, word, pair, so that a gram's neighbours lie beside it."""

    def __init__(self, sentences: Sequence[str]) -> None:
        found = list(map(words, sentences))
        self.lengths = np.fromiter(map(len, found), np.int64, len(found))
        stems = np.array(list(chain.from_iterable(found)), f"U{LETTERS}")
        self.letters = stems.view(np.uint32).reshape(-1, LETTERS)
        single = self.letters @ _LETTER_WEIGHTS
        self.keys = np.repeat(single, 2)
        self.keys[1:-1:2] = (single[:-1] ^ single[:-1] >> 29) * _MIX + single[1:]
        self.ends = 2 * np.cumsum(self.lengths)
        self.keys[self.ends[self.lengths > 0] - 1] = GAP

    def count(self, keys: np.ndarray) -> np.ndarray:
        own = np.sort(self.keys)
        return np.searchsorted(own, keys, "right") - np.searchsorted(own, keys)


def _slots(keys: np.ndarray, count: np.ndarray) -> np.ndarray:
    return (((keys ^ keys >> 29) * _MIX >> 32) % count).astype(np.uint32)


@dataclass(frozen=True)
class Habits:
    """What the training references did with each common gram of their documents."""

    slot_count: np.ndarray
    slots: np.ndarray  # rising; the last is past them all
    counts: np.ndarray  # documents with the gram, their references with it, and its uses in each
    documents: np.ndarray
    reference_words: np.ndarray  # the mean

    def _find(self, keys: np.ndarray) -> np.ndarray:
        """Each gram's row. The last row, of zeros, is for those that were not common."""
        slots = _slots(keys, self.slot_count)
        places = np.searchsorted(self.slots, slots)
        return np.where(self.slots[places] == slots, places, -1)

    def of(self, keys: np.ndarray) -> np.ndarray:
        return self.counts[self._find(keys)]

    def without(self, document: Grams, reference: Grams) -> "Habits":
        """As if a document had not been counted, which would give its reference away."""
        keys, own = _table(document, reference)
        counts = self.counts.copy()
        counts[self._find(keys)] -= own
        return replace(self, counts=counts.clip(min=0))


def _table(document: Grams, reference: Grams) -> tuple[np.ndarray, np.ndarray]:
    keys, uses = np.unique(document.keys[document.keys != GAP], return_counts=True)
    repeats = reference.count(keys)
    return keys, np.stack([uses > 0, repeats > 0, uses, repeats], 1, dtype=np.float32)


def _merged(tables: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    keys, counts = map(np.concatenate, zip(*tables, strict=True))
    distinct, kinds = np.unique(keys, return_inverse=True)
    sums = [np.bincount(kinds, column) for column in counts.T]
    return distinct, np.stack(sums, 1, dtype=np.float32)


def count_habits(examples: Iterable[tuple[Sequence[str], Sequence[str]]]) -> Habits:
    """From each document's sentences and its reference's."""
    lengths: list[int] = []

    def table(example: tuple[Sequence[str], Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        document, reference = map(Grams, example)
        lengths.append(reference.lengths.sum())
        return _table(document, reference)

    chunks = by_budget(map(table, examples), lambda table: len(table[0]), _MERGED_AT_ONCE)
    keys, counts = _merged(map(_merged, chunks))
    # A rare gram says little about other documents, and too much about its own.
    common = np.argsort(-counts[:, 0], kind="stable")[:_MAX_GRAMS]
    common = common[counts[common, 0] >= _MIN_DOCUMENTS]
    slot_count = np.array(_SLOTS_A_GRAM * len(common) + 1, np.uint32)
    slots, commonest = np.unique(_slots(keys[common], slot_count), return_index=True)
    return Habits(
        slot_count=slot_count,
        slots=np.append(slots, slot_count),
        counts=np.pad(counts[common[commonest]], ((0, 1), (0, 0))),
        documents=np.array(len(lengths)),
        reference_words=np.array(np.mean(lengths)),
    )
