"""Choosing a summary from scored sentences. Every interface comes through `select`."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from extsum.scoring.passage import Passage, Scores, probabilities
from extsum.selection.constraints import Constraints
from extsum.selection.policy import Policy
from extsum.selection.reading import Reading
from extsum.selection.repeats import COPY_SHARE, SAME_SHARE, Repeats, Trigrams
from extsum.text.sentences import one_line
from extsum.text.words import count_words

_POOL_SHARE, _MAX_POOL = 8, 256
_MAX_POOLED_WORDS = 400  # bounds memory where a list of sentences holds a whole text as one
_WORDS_A_TOKEN = 0.75
_LENGTH_POWER = 0.5
_SCORE_POWER = 0.1  # a sentence with a tenth of the score needs a quarter more matches
_FULL_WORDS = 12  # a shorter sentence is seldom more than filler, so its matches count for less
# Discounting weak sentences would end a short summary one early. A long one needs no more.
_FREE_RECALL, _SHORT_REFERENCE = 1.15, 60
_COUNTED_RECALL = 2.5  # where the number of sentences is given
_USUAL_SENTENCES, _MOST_POWER = 300, 0.5
# Past this share of a budget, what little room is left would only take in a weak short sentence.
_FULL_ENOUGH = 0.7


@dataclass(frozen=True)
class Selection:
    ranked: list[int]  # the chosen sentences: the set's, then the others, each best first
    blocked: list[int]  # those that scored well enough, but repeated a chosen one

    @property
    def chosen(self) -> list[int]:
        return sorted(self.ranked)


def ranking(passage: Passage, logits: np.ndarray) -> list[int]:
    """The prose that was read, by falling score, with a tie going to the earlier."""
    read = logits == logits  # NaN marks a sentence that was not
    prose = read & passage.selectable
    order = (-logits).argsort(kind="stable")
    return order[(prose if prose.any() else read).take(order)].tolist()


def pool_of(reading: Reading, order: list[int], least: int) -> list[int]:
    """The sentences that a set may be drawn from: the best, and those that they need."""
    lengths = reading.passage.ngrams.lengths
    members: dict[int, None] = {}
    size = max(least, min(len(order) // _POOL_SHARE, _MAX_POOL))
    for rank, index in enumerate(order[: 3 * size]):
        # Where the rules bar most of the best, as in speech, the pool reaches further down.
        if rank >= size and (not reading.rules or 3 * len(members) >= 2 * size):
            break
        unit = reading.with_context(index)
        if not any(
            reading.is_fragment(i) or reading.is_filler(i) or lengths[i] >= _MAX_POOLED_WORDS
            for i in unit
        ):
            members |= dict.fromkeys(unit)
    return list(members)


class _Summary:
    """A summary as it is filled."""

    def __init__(self, passage: Passage, scores: Scores, policy: Policy) -> None:
        self.passage, self.scores, self.policy = passage, scores, policy
        self.prominence = passage.prominence if policy.reader_rules and not passage.query else 0.0
        self.logits = scores.logits + self.prominence
        self.order = ranking(passage, self.logits)
        self.reading = Reading(passage, self.order, policy.reader_rules)
        self.repeats = Repeats(passage)
        self.trigrams = Trigrams(passage, policy.reader_rules) if policy.block_trigrams else None
        count = policy.count_tokens
        self._line_break = max(0, count("a.\nA") - count("a.") - count("A")) if count else 0
        self.budget = policy.length + self._line_break  # the last line has none
        if policy.unit == "ratio":
            self.budget = max(1, int(policy.length * len(self.order) + 0.5))
        self.taken: dict[int, None] = {}
        self.blocked: dict[int, None] = {}
        self.used = 0
        self._sizes: dict[int, int] = {}

    def _measured(self, sentence: str) -> int:
        if self.policy.count_tokens:
            return self.policy.count_tokens(one_line(sentence)) + self._line_break
        return count_words(sentence) if self.policy.unit == "words" else 1

    def size(self, index: int) -> int:
        if index not in self._sizes:
            self._sizes[index] = self._measured(self.passage.sentences[index])
        return self._sizes[index]

    def fits(self, indices: list[int]) -> bool:
        return self.used + sum(map(self.size, indices)) <= self.budget

    def best_set(self) -> list[int]:
        policy, ngrams = self.policy, self.passage.ngrams
        if policy.sets is None or not len(ngrams.stems) or not self.order:
            return []
        asked = None
        if not policy.varying:
            asked = self.budget * {"words": 1, "tokens": _WORDS_A_TOKEN}.get(policy.unit, 0)
            asked = asked or self.budget * max(1, ngrams.lengths.take(self.order[:8]).mean())
        reference_words = policy.sets.reference_words(len(ngrams.stems), asked)
        pool = pool_of(self.reading, self.order, policy.sets.pool_size(reference_words))
        if not pool:
            return []
        members = np.array(pool)
        numbers: dict[int | None, int] = {index: number for number, index in enumerate(pool)}
        conflicts = np.eye(len(pool), dtype=bool)
        if self.trigrams:
            conflicts |= self.trigrams.shared(members)
        constraints = Constraints(
            members=members,
            sizes=np.array(list(map(self.size, pool))),
            weights=self._weights(members),
            budget=math.inf if policy.varying else self.budget,
            recall_weight=self._recall_weight(asked, reference_words),
            conflicts=conflicts,
            needs=np.array([numbers.get(self.reading.needs(index), -1) for index in pool]),
        )
        return policy.sets.choose(self.passage, self.scores, constraints, reference_words)

    def _recall_weight(self, asked_words: float | None, reference_words: float) -> float:
        """F1 spends a number of sentences on short ones. Whoever asked for three wants the news."""
        if not self.policy.reader_rules or self.policy.unit in ("words", "tokens"):
            return 1
        if asked_words is None:
            return _FREE_RECALL if reference_words <= _SHORT_REFERENCE else 1
        return max(1, _COUNTED_RECALL * asked_words / reference_words)

    def _weights(self, members: np.ndarray) -> np.ndarray:
        """ROUGE pays for likely words in any sentence. A reader wants the sentences that matter."""
        if not self.policy.reader_rules:
            return np.ones(len(members))
        logs = -np.logaddexp(0, -self.logits.take(members))
        power = _SCORE_POWER
        if np.any(self.prominence):  # in a book, many a sentence has likely words by chance
            power = min(power * max(1, len(self.order) / _USUAL_SENTENCES), _MOST_POWER)
        fullness = np.minimum(self.passage.ngrams.lengths.take(members) / _FULL_WORDS, 1)
        return np.exp(power * (logs - logs[:3].mean())) * np.sqrt(fullness)

    def is_repeat(self, index: int, strict: bool) -> bool:
        if not self.taken:
            return False
        if strict and self.trigrams and self.trigrams.blocks(index):
            return True
        share = SAME_SHARE if strict else COPY_SHARE
        return self.policy.reader_rules and self.repeats.says_the_same(index, share)

    def take(self, index: int) -> None:
        self.taken[index] = None
        self.blocked.pop(index, None)
        self.used += self.size(index)
        self.repeats.add(index)
        if self.trigrams:
            self.trigrams.add(index)

    def fill(self, strict: bool) -> bool:
        """Take what fits, best first, and say whether there is room for more.

        Unless `strict`, filler may come in, and a sentence that is like another but no copy.
        """
        worths = probabilities(self.logits)
        is_asked, by_size = self.passage.query is not None, self.policy.unit in ("words", "tokens")
        if is_asked and by_size:  # two short sentences are likelier to hold an answer than one long
            worths = worths / (self.passage.ngrams.lengths + 5.0) ** _LENGTH_POWER
        worths = worths.tolist()
        # Any statement may hold an answer.
        is_filler = self.reading.is_idle_question if is_asked else self.reading.is_filler
        queue = [(-worths[index], rank, index) for rank, index in enumerate(self.order)]
        heapq.heapify(queue)
        while queue and self.used < self.budget:
            priority, rank, index = heapq.heappop(queue)
            is_full = by_size and not is_asked and self.used > _FULL_ENOUGH * self.budget
            if not is_full and self.used + self.size(index) > self.budget:
                continue
            unit = [] if index in self.taken else self.reading.with_context(index, self.taken)
            if not unit or (strict and any(map(is_filler, unit))):
                continue
            # A sentence that brings others along is worth what they are worth on average.
            worth = sum(worths[i] for i in unit) / len(unit)
            if is_asked:  # but an answer that lacks context beats none
                worth, unit = worths[index], unit if self.fits(unit) else [index]
            if worth < -priority:
                heapq.heappush(queue, (-worth, rank, index))
            elif any(self.is_repeat(i, strict) for i in unit):
                self.blocked[index] = None
            elif self.fits(unit):
                for i in unit:
                    self.take(i)
            elif is_full:
                return False
        return self.used < self.budget

    def least_bad(self) -> int:
        """A sentence that breaks a rule, or even the budget, beats none."""
        reading = self.reading

        def faults(index: int) -> tuple[bool, ...]:
            return (
                reading.is_furniture(index),
                not self.fits([index]),
                reading.lacks_context(index, ()),
            )

        return min(self.order, key=faults)

    def trim(self, count_tokens: Callable[[str], int]) -> None:
        """Lines may take more tokens together than apart. Nothing needs the one taken last."""
        lines = {index: one_line(self.passage.sentences[index]) for index in self.taken}
        while self.taken:
            if (
                count_tokens("\n".join(map(lines.__getitem__, sorted(self.taken))))
                <= self.policy.length
            ):
                break
            self.taken.popitem()


def select(passage: Passage, scores: Scores, policy: Policy) -> Selection:
    """Take the best set that fits the length, then fill it up by score."""
    if policy.sets and policy.sets.for_queries != (passage.query is not None):
        policy = policy.by_score()
    summary = _Summary(passage, scores, policy)
    order, best = summary.order, summary.best_set()
    for index in best:
        has_context = not summary.reading.lacks_context(index, summary.taken)
        if has_context and not (policy.reader_rules and summary.repeats.says_the_same(index)):
            summary.take(index)
    if policy.varying:
        summary.budget = summary.used or 1
    if summary.used < summary.budget and summary.fill(strict=True) and policy.reader_rules:
        summary.fill(strict=False)

    if order and not summary.taken:
        summary.take(summary.least_bad())
    if policy.count_tokens:
        summary.trim(policy.count_tokens)
    if best and summary.trigrams:
        passed_over = order[: max(map(order.index, summary.taken), default=0)]
        summary.blocked |= dict.fromkeys(
            i for i in passed_over if i not in summary.taken and summary.trigrams.blocks(i)
        )
    return Selection(list(summary.taken), list(summary.blocked))
