"""Sentences that repeat one another: in three words running, or in what they say."""

from collections import defaultdict
from functools import cache, cached_property

import numpy as np

from extsum.scoring.passage import Passage
from extsum.selection.cues import cues_of
from extsum.text.ngrams import Groups, Ngrams

# A sentence repeats another if the words that they share carry this much of its weight.
SAME_SHARE = 0.6
COPY_SHARE = 0.95  # with this much, it is not even worth room that is left over
_LONG_SENTENCES, _TERM_USES = 200, 10


class Trigrams:
    """Trigram blocking. It remembers the sentences taken so far."""

    def __init__(self, passage: Passage, spare_terms: bool) -> None:
        """`spare_terms` lets a long document's own terms recur, such as "the standing trustee"."""
        runs, owners = passage.ngrams.trigrams
        self._count = len(passage.sentences)
        self._wordless = (passage.ngrams.lengths == 0).tolist()
        if spare_terms and self._count >= _LONG_SENTENCES and len(runs):
            groups = Groups(runs)
            rare = groups.sizes.take(groups.kinds) < _TERM_USES
            runs, owners = runs[rare], owners[rare]
        self._runs, self._owners = runs, owners
        self._starts = owners.searchsorted(np.arange(self._count + 1)).tolist()
        self._taken: set[int] = set()

    def _of(self, index: int) -> list[int]:
        start, end = self._starts[index : index + 2]
        return [0] if self._wordless[index] else self._runs[start:end].tolist()

    def add(self, index: int) -> None:
        self._taken.update(self._of(index))

    def blocks(self, index: int) -> bool:
        return not self._taken.isdisjoint(self._of(index))

    def shared(self, members: np.ndarray) -> np.ndarray:
        """(N, N) whether two of these sentences have three words running in common."""
        numbers = np.full(self._count, -1)
        numbers[members] = np.arange(len(members))
        numbers = numbers.take(self._owners)
        groups, numbers = Groups(self._runs[numbers >= 0]), numbers[numbers >= 0]
        has = np.zeros((len(members), len(groups.sizes)), np.float32)
        has[numbers, groups.kinds] = 1
        has = has[:, groups.sizes > 1]
        return has @ has.T > 0


def _is_telling(ngrams: Ngrams) -> np.ndarray:
    return (ngrams.ends - ngrams.starts > 3) | ngrams.is_number | ngrams.is_unspaced


@cache
def _number_words(language: str) -> list[int]:
    return Ngrams(cues_of(language).numbers).stems.tolist()


class Repeats:
    """Sentences that say the same. It remembers those taken so far."""

    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self._by_word: dict[int, list[int]] = defaultdict(list)
        self._weighed: dict[int, dict[int, float]] = {}

    @cached_property
    def _asked(self) -> list[int]:
        """The stems of the question's longer words."""
        if not self._passage.query:
            return []
        query = Ngrams([self._passage.query])
        return query.stems[_is_telling(query)].tolist()

    @cached_property
    def _weights(self) -> np.ndarray:
        """(W,) Words that the whole document uses, and short ones, say little of one sentence."""
        ngrams = self._passage.ngrams
        uses = ngrams.groups.sizes.take(ngrams.groups.kinds[::2])
        is_telling = _is_telling(ngrams)
        # Whatever answers a question has the question's words.
        for stem in self._asked:
            is_telling &= ngrams.stems != stem
        return np.log1p(len(ngrams.lengths) / uses) * np.where(is_telling, 1, 0.3)

    def _words(self, index: int) -> dict[int, float]:
        if index not in self._weighed:
            own = slice(*self._passage.ngrams.offsets[index : index + 2])
            stems, weights = self._passage.ngrams.stems[own], self._weights[own]
            self._weighed[index] = dict(zip(stems.tolist(), weights.tolist(), strict=True))
        return self._weighed[index]

    def add(self, index: int) -> None:
        for word in self._words(index) or [0]:
            self._by_word[word].append(index)

    def _differs_in_fact(self, index: int, other: int) -> bool:
        """A new number, a word that was asked for or a denial makes another statement."""
        passage, own = self._passage, slice(*self._passage.ngrams.offsets[index : index + 2])
        numbers = passage.ngrams.stems[own][passage.ngrams.is_number[own]]
        denies = {
            cues_of(passage.language_of(i)).denies(passage.sentences[i]) for i in (index, other)
        }
        facts = [*numbers.tolist(), *_number_words(passage.language_of(index)), *self._asked]
        new = self._words(index).keys() - self._words(other).keys()
        return len(denies) > 1 or not new.isdisjoint(facts)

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
