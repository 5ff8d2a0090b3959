"""Sentences that repeat one another: in three words running, or in what they say."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from extsum.scoring.passage import Passage
from extsum.selection.cues import cues_of
from extsum.text.ngrams import Groups

# A sentence repeats another if the words that they share carry this much of its weight.
SAME_SHARE = 0.6
COPY_SHARE = 0.85  # with this much, it is not even worth room that is left over


def shared_trigrams(passage: Passage, members: np.ndarray) -> np.ndarray:
    """(N, N) whether two of these sentences have three words running in common."""
    runs, owners = passage.ngrams.trigrams
    numbers = np.full(len(passage.sentences), -1)
    numbers[members] = np.arange(len(members))
    numbers = numbers.take(owners)
    groups, numbers = Groups(runs[numbers >= 0]), numbers[numbers >= 0]
    has = np.zeros((len(members), len(groups.sizes)), np.float32)
    has[numbers, groups.kinds] = 1
    has = has[:, groups.sizes > 1]
    return has @ has.T > 0


class Repeats:
    """Remembers the sentences taken so far."""

    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self._runs: set[int] = set()
        self._unlisted: list[int] = []  # not yet in `_runs`, which many summaries never need
        self._by_word: dict[int, list[int]] = defaultdict(list)
        self._weighed: dict[int, dict[int, float]] = {}

    @cached_property
    def _run_starts(self) -> list[int]:
        owners = self._passage.ngrams.trigrams[1]
        return owners.searchsorted(np.arange(len(self._passage.sentences) + 1)).tolist()

    def _trigrams(self, index: int) -> list[int]:
        start, end = self._run_starts[index : index + 2]
        return self._passage.ngrams.trigrams[0][start:end].tolist() or [0]

    @cached_property
    def _weights(self) -> np.ndarray:
        """(W,) Words that the whole document uses, and short ones, say little of one sentence."""
        ngrams = self._passage.ngrams
        uses = ngrams.groups.sizes.take(ngrams.groups.kinds[::2])
        is_telling = (ngrams.ends - ngrams.starts > 3) | ngrams.is_number | ngrams.is_unspaced
        return np.log1p(len(ngrams.lengths) / uses) * np.where(is_telling, 1, 0.3)

    def _words(self, index: int) -> dict[int, float]:
        if index not in self._weighed:
            own = slice(*self._passage.ngrams.offsets[index : index + 2])
            stems, weights = self._passage.ngrams.stems[own], self._weights[own]
            self._weighed[index] = dict(zip(stems.tolist(), weights.tolist(), strict=True))
        return self._weighed[index]

    def add(self, index: int) -> None:
        self._unlisted.append(index)
        for word in self._words(index) or [0]:
            self._by_word[word].append(index)

    def shares_trigram(self, index: int) -> bool:
        while self._unlisted:
            self._runs.update(self._trigrams(self._unlisted.pop()))
        return not self._runs.isdisjoint(self._trigrams(index))

    def _differs_in_fact(self, index: int, other: int) -> bool:
        """A new number or a denial makes another statement of the same words."""
        passage, own = self._passage, slice(*self._passage.ngrams.offsets[index : index + 2])
        numbers = passage.ngrams.stems[own][passage.ngrams.is_number[own]]
        denies = {
            cues_of(passage.language_of(i)).denies(passage.sentences[i]) for i in (index, other)
        }
        return len(denies) > 1 or not self._words(other).keys() >= set(numbers.tolist())

    def says_the_same(self, index: int, share: float = SAME_SHARE) -> bool:
        words = self._words(index)
        if not words:
            return 0 in self._by_word
        left = sum(words.values())
        needed, seen = share * left, set()
        # A repeat shares more weight than the commonest words have, so it has one of the others.
        for word in sorted(words, key=words.__getitem__, reverse=True):
            if left < needed:
                break
            left -= words[word]
            for other in self._by_word.get(word, ()):
                if other not in seen:
                    seen.add(other)
                    shared = sum(words[w] for w in words.keys() & self._words(other).keys())
                    if shared >= needed and not self._differs_in_fact(index, other):
                        return True
        return False
