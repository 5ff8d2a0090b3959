"""What sentences share with the references, and so what a set of them is worth.

A set of sentences is worth its ROUGE-1 F1 plus its ROUGE-2 F1 against the reference it matches
best. No bigram spans two sentences, so a set's counts are the sum of its sentences' counts.
A "gram" is a number for one of the references' unigrams or bigrams; its order is 0 or 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

Words = Sequence[Sequence[str]]  # the words of each sentence


def worth(matched: np.ndarray, sizes: np.ndarray, reference_sizes: np.ndarray) -> np.ndarray:
    """(sets,), from grams counted by order: (references, sets, 2), (sets, 2), (references, 2)."""
    f1 = 2 * matched / np.maximum(sizes + reference_sizes[:, None], 1)
    return (f1[..., 0] + f1[..., 1]).max(0, initial=0)


@dataclass(frozen=True)
class Pool:
    """A few sentences as dense rows, which add up quickly, over just the grams that they have."""

    counts: np.ndarray  # (sentences, grams + 2): the last two are its size in each order
    orders: np.ndarray  # (grams + 2, 2): one-hot, and zeros for those two
    limits: np.ndarray  # (references, grams + 2)
    reference_sizes: np.ndarray

    def worth(self, counts: np.ndarray) -> np.ndarray:
        """The worth of each set, given as a row of summed counts."""
        matched = np.minimum(counts, self.limits[:, None]) @ self.orders
        return worth(matched.astype(float), counts[:, -2:], self.reference_sizes)


class Overlap:
    """A sparse table of counts, with an entry for each gram of each sentence, sorted by gram."""

    def __init__(self, sentences: Words, references: Sequence[Words]) -> None:
        targets = list(chain.from_iterable(references))
        rows = [*sentences, *targets]
        known = {word: i for i, word in enumerate(dict.fromkeys(chain.from_iterable(targets)))}
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        ids = np.fromiter(map(known.get, chain.from_iterable(rows), repeat(-1)), np.int64)
        # Whose each row is: a sentence's own, or after those a whole reference's.
        spans = [1] * len(sentences) + [len(reference) for reference in references]
        owners = np.repeat(np.arange(len(spans)), spans)
        row = np.repeat(np.arange(len(rows)), lengths)  # (words,), as are `ids`

        paired = (row[:-1] == row[1:]) & (ids[:-1] >= 0) & (ids[1:] >= 0)
        pairs, pair_row = (ids[:-1] * len(known) + ids[1:])[paired], row[:-1][paired]
        # The last entry is past every pair, so that each search lands on something.
        # A pair that repeats is always found at its first place.
        wanted = np.sort(np.append(pairs[pair_row >= len(sentences)], len(known) ** 2))
        place = np.searchsorted(wanted, pairs)
        hit = wanted[place] == pairs

        grams = np.concatenate([ids[ids >= 0], len(known) + place[hit]])
        owner = owners[np.concatenate([row[ids >= 0], pair_row[hit]])]
        cells, counts = np.unique(grams * len(spans) + owner, return_counts=True)
        grams, owner = np.divmod(cells, len(spans))
        own = owner < len(sentences)
        self.grams, self.sentences, self.counts = grams[own], owner[own], counts[own]  # (entries,)
        self._cells = 2 * self.sentences + (self.grams >= len(known))  # in (sentences, 2), flat
        self._unigrams = len(known)
        self.limits = np.zeros((len(references), len(known) + len(wanted)))
        self.limits[owner[~own] - len(sentences), grams[~own]] = counts[~own]
        self._most = np.zeros(self.limits.shape[1], np.int64)  # of each gram in one sentence
        np.maximum.at(self._most, self.grams, self.counts)
        self._frequency = np.bincount(self.grams, minlength=len(self._most))  # entries of each
        self._starts = self._frequency.cumsum() - self._frequency

        sizes = np.empty((len(spans), 2))
        sizes[:, 0] = np.bincount(owners, lengths, len(spans))
        sizes[:, 1] = np.bincount(owners, np.maximum(lengths - 1, 0), len(spans))
        self.sizes, self.reference_sizes = sizes[: len(sentences)], sizes[len(sentences) :]
        self.matched = self.matches(self.limits, slice(None))  # by each sentence alone

    def __len__(self) -> int:
        return len(self.sizes)

    def matches(self, limits: np.ndarray, entries: np.ndarray | slice) -> np.ndarray:
        """(references, sentences, 2): what these entries match of (references, grams) counts."""
        cells = self._cells[entries]
        found = np.minimum(self.counts[entries], limits.take(self.grams[entries], 1))
        sums = [np.bincount(cells, row, 2 * len(self)) for row in found]
        return np.array(sums, float).reshape(len(limits), len(self), 2)

    def alone(self) -> np.ndarray:
        """The worth of each sentence by itself."""
        return worth(self.matched, self.sizes, self.reference_sizes)

    def taking(self, sentence: int, left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is left of (references, grams) counts after a sentence, and the entries that may
        now match less. Looking at those alone keeps a long search quick."""
        own = self.sentences == sentence
        used = np.bincount(self.grams[own], self.counts[own], len(self._most))
        after = np.maximum(left - used, 0)
        scarce = (after < np.minimum(left, self._most)).any(0)
        starts, lengths = self._starts[scarce], self._frequency[scarce]
        # Each gram's run of entries, end to end.
        offsets = (starts - lengths.cumsum() + lengths).repeat(lengths)
        return after, offsets + np.arange(len(offsets))

    def pool(self, sentences: np.ndarray) -> Pool:
        places = np.full(len(self), -1)
        places[sentences] = np.arange(len(sentences))
        entries = np.flatnonzero(places[self.sentences] >= 0)
        grams = np.flatnonzero(np.bincount(self.grams[entries]))
        counts = np.zeros((len(sentences), len(grams) + 2), np.float32)
        columns = np.searchsorted(grams, self.grams[entries])
        counts[places[self.sentences[entries]], columns] = self.counts[entries]
        counts[:, -2:] = self.sizes[sentences]
        orders = np.zeros((len(grams) + 2, 2), np.float32)
        orders[:-2, 0], orders[:-2, 1] = grams < self._unigrams, grams >= self._unigrams
        limits = np.zeros((len(self.limits), len(grams) + 2), np.float32)
        limits[:, :-2] = self.limits[:, grams]
        return Pool(counts, orders, limits, self.reference_sizes)
