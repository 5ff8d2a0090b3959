"""Choosing a summary as a set: the one with the highest expected ROUGE.

A small network gives the chance that a reference uses each word and word pair of the best
sentences once, twice and so on. A set is credited with each use once, so a repeat earns only as
much as the reference is likely to repeat it, and every word lengthens the summary.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from extsum.sets.ngrams import GAP, Grams, Habits

_LEAST_BEAM, _BEAM_SHARE = 12, 3  # a larger pool needs a wider beam
_MOST_REFERENCES = 3  # a set of more words than this many references is not tried
_NEIGHBOURS = (-1, 0, 1)


def probabilities(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits.astype(float) / 2)


def _describe(grams: Grams, kinds: np.ndarray, logits: np.ndarray, habits: Habits) -> np.ndarray:
    """A row for each distinct gram of a document."""
    owners = np.repeat(np.arange(len(logits)), 2 * grams.lengths)
    first = np.full(kinds.max() + 1, len(kinds))
    np.minimum.at(first, kinds, np.arange(len(kinds)))
    chances, best = probabilities(logits)[owners], np.zeros(len(first))
    np.maximum.at(best, kinds, chances)
    documents, kept, uses, repeats = habits.of(grams.keys[first]).T
    usual = np.where(first % 2, 0.1, 0.3)  # pulls the share of a rare pair or word to a plain one
    letters = grams.letters[first // 2]
    amounts = [
        np.bincount(kinds),
        np.bincount(kinds, chances) + 1e-3,
        np.bincount(kinds, np.sqrt(chances)) + 1e-3,
        np.bincount(kinds, chances / (grams.lengths[owners] + 3)) + 1e-4,
        best + 1e-3,
        owners[first] + 1,
        (documents + 0.5) / habits.documents,
        (kept + usual) / (documents + 3),
        (repeats + usual) / (uses + 3),
        (repeats + 0.3) / habits.documents,
        np.count_nonzero(letters, axis=1),
    ]
    rows = np.column_stack([*np.log(amounts), letters[:, 0] <= ord("9")]).astype(np.float32)
    rows[grams.keys[first] == GAP] = 0
    return rows


class Pool:
    """The uses of grams in some sentences of a document. A gram's uses lie together, in order."""

    def __init__(
        self, sentences: Sequence[str], logits: np.ndarray, members: list[int], habits: Habits
    ) -> None:
        grams = Grams(sentences)
        logits = np.nan_to_num(logits.astype(float), nan=-12).clip(-12, 12)
        _, kinds = np.unique(grams.keys, return_inverse=True)
        self.members, self.lengths = members, grams.lengths[members]
        sizes = 2 * self.lengths - 1
        owners = np.repeat(np.arange(len(members)), sizes)
        offsets = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
        places = (grams.ends[members] - sizes - 1)[owners] + offsets
        order = np.argsort(kinds[places], kind="stable")
        places, offsets, self.owners = places[order], offsets[order], owners[order]

        self.keys, self.is_pair = grams.keys[places], places % 2
        self.starts = np.searchsorted(kinds[places], kinds[places])
        self.earlier = np.arange(len(places)) - self.starts  # uses of the gram before this one
        own = self.starts * len(members) + self.owners
        self.earlier_in_sentence = np.arange(len(places)) - np.searchsorted(own, own)

        described = _describe(grams, kinds, logits, habits)
        sentence = np.array(members)[self.owners]
        columns = [
            *(described[kinds.take(places + step, mode="wrap")] for step in _NEIGHBOURS),
            self.is_pair,
            self.earlier == 0,
            np.log1p(self.earlier),
            offsets / sizes[self.owners],
            np.log(sizes[self.owners]),
            logits[sentence],
            sentence / len(sentences),
            np.full(len(places), np.log(len(kinds))),
            np.full(len(places), np.logaddexp.reduce(logits)),
        ]
        self.features = np.column_stack([column.astype(np.float32) for column in columns])


@dataclass(frozen=True, eq=False)
class SetScorer:
    """Its weights' first axis is over several networks, whose chances are averaged."""

    habits: Habits
    pool: np.ndarray  # the fewest sentences that a set is drawn from
    bounds: np.ndarray  # of the features in the fit, past which its chances mean nothing
    inner: np.ndarray
    inner_bias: np.ndarray
    outer: np.ndarray
    outer_bias: np.ndarray

    def each_network(self) -> list["SetScorer"]:
        layers = ("inner", "inner_bias", "outer", "outer_bias")
        return [
            replace(self, **{name: getattr(self, name)[[index]] for name in layers})
            for index in range(len(self.inner))
        ]

    def chances(self, pool: Pool) -> np.ndarray:
        hidden = np.maximum(pool.features.clip(*self.bounds) @ self.inner + self.inner_bias, 0)
        return probabilities(hidden @ self.outer + self.outer_bias).mean(0)[:, 0]


def best_set(pool: Pool, scorer: SetScorer, allowed: Callable[[list[int], int], bool]) -> list[int]:
    """A beam search, by expected matches over the words of the set and the reference.

    `allowed` says whether some sentences may be joined by another.
    """
    chances, reference = scorer.chances(pool), scorer.habits.reference_words
    count, members = len(pool.members), np.array(pool.members)
    width = max(_LEAST_BEAM, count // _BEAM_SHARE)
    beam = [(np.zeros(count, bool), 0.0)]  # each set, with its expected matches
    best, highest = beam[0][0], 0.0
    while beam:
        matches, worth = np.zeros((2, len(beam), count))
        for row, (inside, matched) in enumerate(beam):
            used = np.bincount(pool.starts[inside[pool.owners]], minlength=len(chances))
            next_use = pool.starts + used[pool.starts] + pool.earlier_in_sentence
            matches[row] = matched + np.bincount(pool.owners, chances.take(next_use, mode="clip"))
            words = pool.lengths[inside].sum() + pool.lengths
            barred = inside | (inside.any() & (words > _MOST_REFERENCES * reference))
            worth[row] = np.where(barred, 0, matches[row] / (words + reference))
        grown: dict[bytes, tuple[np.ndarray, float]] = {}
        before = highest
        for flat in np.argsort(-worth, axis=None, kind="stable")[: np.count_nonzero(worth)]:
            row, added = divmod(int(flat), count)
            if len(grown) == width or (not grown and worth[row, added] <= before):
                break
            if allowed(members[beam[row][0]].tolist(), pool.members[added]):
                inside = beam[row][0].copy()
                inside[added] = True
                grown.setdefault(inside.tobytes(), (inside, matches[row, added]))
                if worth[row, added] > highest:
                    best, highest = inside, worth[row, added]
        beam = list(grown.values())
    return members[best].tolist()
