"""The common words of a corpus, under a lossy hash."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from extsum.text.ngrams import scrambled

# One in this many of all other words falls on a common word's slot too.
SLOTS_A_WORD = 32


def slots_of(keys: np.ndarray, slot_count: np.ndarray) -> np.ndarray:
    return (scrambled(keys) >> 32).astype(np.uint32) % slot_count


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """V words have a row each, and all others share row V."""

    slot_count: np.ndarray  # ()
    slots: np.ndarray  # (V + 1,), rising; the last is `slot_count`, which no word has
    # (V + 1, 4): documents with the word, their references with it, and its uses in each
    counts: np.ndarray
    documents: np.ndarray  # (): how many were counted

    def arrays(self) -> dict[str, np.ndarray]:
        """Under the names that stored files use."""
        names = ("slot_count", "slots", "counts", "documents")
        return {name: getattr(self, name) for name in names}

    @cached_property
    def _rows(self) -> np.ndarray:
        last = len(self.slots) - 1
        rows = np.full(self.slot_count + 1, last, np.min_scalar_type(last))
        rows[self.slots] = np.arange(len(self.slots))
        return rows

    def rows(self, keys: np.ndarray) -> np.ndarray:
        return self._rows.take(slots_of(keys, self.slot_count))

    @cached_property
    def rarity(self) -> np.ndarray:
        """(V + 1,) inverse document frequency, from 0 for the commonest to 1 for the unknown."""
        frequency = np.maximum(self.counts[:, 0] / self.documents, 1e-3)
        return (np.log(frequency) / np.log(1e-3)).astype(np.float32)
