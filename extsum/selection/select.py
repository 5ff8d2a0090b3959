"""Choosing a summary from scored sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from extsum.sets.scorer import Pool, SetScorer, best_set
from extsum.text.words import count_words, is_markup, is_unspaced, words

Unit = Literal["sentences", "words", "ratio"]
_POOL_SHARE, _MAX_POOL = 8, 256
_FRAGMENT_WORDS = 5
_MAX_POOLED_WORDS = 400  # bounds memory where a list of sentences holds a whole text as one


@dataclass(frozen=True)
class Policy:
    unit: Unit
    length: float
    block_trigrams: bool
    sets: SetScorer | None = None  # without it, sentences are taken by score alone
    varying: bool = False  # with `sets`, the best set is the summary, whatever `length` is

    def by_score(self) -> "Policy":
        return replace(self, sets=None, varying=False)

    def __str__(self) -> str:
        size = f"{self.length:g} {self.unit.removesuffix('s' * (self.length == 1))}"
        if self.unit == "ratio":
            size = f"{100 * self.length:g}% of the sentences"
        if self.sets:
            size = "the best set of sentences" if self.varying else f"{size}, chosen as a set"
        return f"{size}, trigram blocking {'on' if self.block_trigrams else 'off'}"


@dataclass(frozen=True)
class Selection:
    ranked: list[int]  # the chosen sentences: the set's, then the others, each best first
    blocked: list[int]  # those that scored well enough, but repeated a chosen one

    @property
    def chosen(self) -> list[int]:
        return sorted(self.ranked)


def trigrams(sentence: str) -> set[tuple[str, ...]]:
    """Runs of three words. A shorter sentence is one run, so that it blocks its own copies."""
    found = words(sentence)
    if sentence.isascii() or not any(map(is_unspaced, found)):
        return set(zip(found, found[1:], found[2:], strict=False)) or {tuple(found)}
    # Three characters are often one word, so in unspaced scripts two count as a word.
    halves = [1 if is_unspaced(word) else 2 for word in found]
    runs = set()
    for start in range(len(found)):
        for end in range(start + 3, min(start + 6, len(found)) + 1):
            if sum(halves[start:end]) >= 6:
                runs.add(tuple(found[start:end]))
                break
    return runs or {tuple(found)}


def ranking(sentences: Sequence[str], scores: np.ndarray) -> list[int]:
    """By falling score, with a tie going to the earlier. NaN marks a sentence that was not read.

    Headings and rules are passed over, unless there is nothing else.
    """
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))].tolist()
    return [index for index in order if not is_markup(sentences[index])] or order


def pool_of(sentences: Sequence[str], order: list[int], least: int) -> list[int]:
    """The sentences that a set may be drawn from."""
    size = max(least, min(len(order) // _POOL_SHARE, _MAX_POOL))
    lengths = np.array([len(words(sentence)) for sentence in sentences])
    # A fragment's few words would pay their way in ROUGE and tell a reader nothing, unless short
    # sentences are how the document is written.
    terse = 2 * lengths[lengths <= _FRAGMENT_WORDS].sum() >= lengths.sum()
    fewest = 1 if terse else _FRAGMENT_WORDS + 1
    return [index for index in order[:size] if fewest <= lengths[index] < _MAX_POOLED_WORDS]


def select(sentences: Sequence[str], scores: np.ndarray, policy: Policy) -> Selection:
    """Take the best set that fits the length, then fill it up by score. At least one is taken."""
    budget = policy.length
    if policy.unit == "ratio":
        budget = max(1, int(policy.length * len(sentences) + 0.5))

    @cache
    def runs(index: int) -> set[tuple[str, ...]]:
        return trigrams(sentences[index]) if policy.block_trigrams else set()

    @cache
    def size(index: int) -> int:
        return count_words(sentences[index]) if policy.unit == "words" else 1

    order = ranking(sentences, scores)
    ranked: list[int] = []
    if policy.sets and (members := pool_of(sentences, order, int(policy.sets.pool))):

        def allowed(taken: list[int], index: int) -> bool:
            fits = policy.varying or sum(map(size, [*taken, index])) <= budget
            return fits and all(runs(index).isdisjoint(runs(other)) for other in taken)

        pool = Pool(sentences, scores, members, policy.sets.habits)
        ranked = best_set(pool, policy.sets, allowed)
        budget = max(1, len(ranked)) if policy.varying else budget

    blocked: list[int] = []
    seen = set().union(*map(runs, ranked))
    used, waiting = sum(map(size, ranked)), set(ranked)
    for index in order:
        if index in waiting:
            waiting.remove(index)
        elif used >= budget and not waiting:
            break
        elif not seen.isdisjoint(runs(index)):
            blocked.append(index)
        elif used < budget:
            used += size(index)
            if used <= budget or not ranked:
                ranked.append(index)
                seen |= runs(index)
    return Selection(ranked, blocked)
