"""The uses of n-grams in a document's best sentences, and the features of each use.

Shapes are for a pool of N sentences with U uses, in a document of K distinct n-grams. A stored set
scorer names its features, so a name keeps its meaning for good.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from extsum.scoring.passage import LOGIT_LIMIT, Scores, probabilities
from extsum.text.ngrams import GAP, STEM_LETTERS, Ngrams
from extsum.text.vocabulary import Vocabulary


class Pool:
    """An n-gram's uses lie together, in the order of `members`:

    kinds     7 7 7 9 12 12     which n-gram
    owners    0 0 2 1  0  1     which member has this use
    earlier   0 1 2 0  0  1     uses of it before this one
    """

    def __init__(
        self,
        ngrams: Ngrams,
        scores: Scores,
        members: np.ndarray,
        vocabulary: Vocabulary | None,
        reference_words: float,
    ) -> None:
        self.ngrams, self.scores, self.members = ngrams, scores, members
        self.vocabulary, self.reference_words = vocabulary, reference_words
        self.lengths = ngrams.lengths.take(members)  # (N,), in words
        self.sizes = 2 * self.lengths - 1  # (N,) uses in each; its closing gap is none
        self.firsts = self.sizes.cumsum() - self.sizes
        count = int(self.firsts[-1] + self.sizes[-1])
        counting = np.arange(count)
        places = (2 * ngrams.offsets.take(members) - self.firsts).repeat(self.sizes) + counting

        # As a use's number is part of what is sorted, this is a stable argsort.
        packed = ngrams.groups.kinds.take(places) << 32 | counting
        packed.sort()
        self.kinds, self.order = packed >> 32, packed & 0xFFFFFFFF  # (U,)
        self.places = places.take(self.order)  # in `ngrams.keys`
        self.owners = np.arange(len(members)).repeat(self.sizes).take(self.order)
        self.starts = _run_starts(self.kinds)  # the first use of each use's n-gram
        self.earlier = counting - self.starts

    @property
    def earlier_in_sentence(self) -> np.ndarray:
        return np.arange(len(self.kinds)) - _run_starts(self.kinds << 32 | self.owners)

    def features(self, names: Sequence[str]) -> np.ndarray:
        """(U, len(names))"""
        table = np.empty((len(names), len(self.kinds)), np.float32)
        for row, name in zip(table, names, strict=True):
            side, _, own = name.rpartition(".")
            row[:] = self._of_neighbour(own, _SIDES[side]) if side else _OF_USE[name](self)
        return table.T

    def _of_neighbour(self, name: str, step: int) -> np.ndarray:
        if name not in self._described:
            self._described[name] = np.where(self._is_gap, 0, _OF_NGRAM[name](self))
        return self._described[name].take(self._neighbours[step])

    @cached_property
    def _described(self) -> dict[str, np.ndarray]:
        return {}

    @cached_property
    def _neighbours(self) -> dict[int, np.ndarray]:
        kinds = self.ngrams.groups.kinds
        return {step: kinds.take(self.places + step, mode="wrap") for step in _SIDES.values()}

    @cached_property
    def _is_gap(self) -> np.ndarray:
        return self.ngrams.keys.take(self.ngrams.groups.first) == GAP

    @cached_property
    def logits(self) -> np.ndarray:
        """(S,), with an unread sentence at the lowest."""
        return np.minimum(np.fmax(self.scores.logits, -LOGIT_LIMIT), LOGIT_LIMIT)

    @cached_property
    def sentence_probabilities(self) -> np.ndarray:
        """(2W,) for each place in the document, its sentence's."""
        return probabilities(self.logits).repeat(2 * self.ngrams.lengths)

    def total(self, values: np.ndarray) -> np.ndarray:
        """(K,) sums over each n-gram's places."""
        return np.bincount(self.ngrams.groups.kinds, values)

    def highest(self, values: np.ndarray) -> np.ndarray:
        highest = np.full(len(self.ngrams.groups.sizes), values.min())
        np.maximum.at(highest, self.ngrams.groups.kinds, values)
        return highest

    @cached_property
    def counts(self) -> np.ndarray:
        """(4, K) each n-gram's columns of `Vocabulary.counts`."""
        assert self.vocabulary is not None
        rows = self.vocabulary.rows(self.ngrams.keys.take(self.ngrams.groups.first))
        return self.vocabulary.counts.take(rows, axis=0).T

    def corpus_share(self, column: int, prior: float) -> np.ndarray:
        assert self.vocabulary is not None
        return np.log((self.counts[column] + prior) / self.vocabulary.documents)

    def kept_share(self, column: int) -> np.ndarray:
        """How often references took an n-gram over. A rare one gets the usual share of its kind."""
        usual = np.where(self.ngrams.groups.first & 1, 0.1, 0.3)
        return np.log((self.counts[column + 1] + usual) / (self.counts[column] + 3))

    def of_first_word(self, values: np.ndarray) -> np.ndarray:
        return values.take(self.ngrams.groups.first >> 1)

    @property
    def ngram_logits(self) -> np.ndarray:
        """(2W,) what the model expects of a reference of this length."""
        assert self.scores.ngram_logits is not None
        return self.scores.ngram_logits + np.float32(np.log(self.reference_words))


def _run_starts(values: np.ndarray) -> np.ndarray:
    """For each of some sorted values, the place of the first that equals it."""
    starts = np.arange(len(values))
    starts[1:] *= values[1:] != values[:-1]
    return np.maximum.accumulate(starts)


Feature = Callable[[Pool], np.ndarray | float]

# A pair lies between its two words, and a word between the pairs that it is in.
_SIDES = {"before": -1, "own": 0, "after": 1}
_OF_NGRAM: dict[str, Feature] = {
    "uses": lambda p: np.log(p.ngrams.groups.sizes),
    "expected_uses": lambda p: np.log(p.total(p.sentence_probabilities) + 1e-3),
    "flattened_uses": lambda p: np.log(p.total(np.sqrt(p.sentence_probabilities)) + 1e-3),
    "expected_density": lambda p: np.log(
        p.total(p.sentence_probabilities / (p.ngrams.lengths + 3).repeat(2 * p.ngrams.lengths))
        + 1e-4
    ),
    "best_sentence": lambda p: np.log(p.highest(p.sentence_probabilities) + 1e-3),
    "first_sentence": lambda p: np.log(p.of_first_word(p.ngrams.owners) + 1),
    "document_frequency": lambda p: p.corpus_share(0, 0.5),
    "documents_kept": lambda p: p.kept_share(0),
    "uses_kept": lambda p: p.kept_share(2),
    "reference_frequency": lambda p: p.corpus_share(3, 0.3),
    "letters": lambda p: np.log(
        np.minimum(p.of_first_word(p.ngrams.ends - p.ngrams.starts), STEM_LETTERS)
    ),
    "is_number": lambda p: p.of_first_word(p.ngrams.is_number),
}
_OF_USE: dict[str, Feature] = {
    "is_pair": lambda p: p.places & 1,
    "is_first_use": lambda p: p.earlier == 0,
    "earlier_uses": lambda p: np.log(p.earlier + np.float32(1)),
    "place_in_sentence": lambda p: (p.order - p.firsts.take(p.owners)) / p.sizes.take(p.owners),
    "sentence_length": lambda p: np.log(p.sizes).take(p.owners),
    "sentence_logit": lambda p: p.logits.take(p.members).take(p.owners),
    "sentence_position": lambda p: (p.members / len(p.logits)).take(p.owners),
    "document_length": lambda p: np.log(len(p.ngrams.keys)),
    "document_logit": lambda p: np.logaddexp.reduce(p.logits),
    "reference_length": lambda p: np.log(p.reference_words),
    "document_uses": lambda p: np.log(p.ngrams.groups.sizes.take(p.kinds), dtype=np.float32),
    "logit": lambda p: p.ngram_logits.take(p.places),
    "mean_logit": lambda p: (p.total(p.ngram_logits) / p.ngrams.groups.sizes).take(p.kinds),
}

# With these the set scorer judges the n-grams itself.
COUNTED_FEATURES = (
    *(f"{side}.{name}" for side in _SIDES for name in _OF_NGRAM),
    *("is_pair", "is_first_use", "earlier_uses", "place_in_sentence", "sentence_length"),
    *("sentence_logit", "sentence_position", "document_length", "document_logit"),
)
# These need a light model's logits for n-grams, and leave it to judge repeats and length.
PREDICTED_FEATURES = (
    *("logit", "mean_logit", "document_uses", "is_pair", "is_first_use", "earlier_uses"),
    *("sentence_logit", "reference_length"),
)
