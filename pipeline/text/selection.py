"""Choosing a summary from scored sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pipeline.params import SelectParams
from pipeline.text.words import count_words, is_unspaced, words

Unit = Literal["sentences", "words", "ratio"]
_MARKUP = re.compile(r"#{1,6} \S|```|[-=_*~]{3,}$").match


@dataclass(frozen=True)
class Policy:
    unit: Unit
    length: float
    block_trigrams: bool

    def __str__(self) -> str:
        size = f"{self.length:g} {self.unit.removesuffix('s' * (self.length == 1))}"
        if self.unit == "ratio":
            size = f"{100 * self.length:g}% of the sentences"
        return f"{size}, trigram blocking {'on' if self.block_trigrams else 'off'}"


@dataclass(frozen=True)
class Selection:
    ranked: list[int]  # the chosen sentences, best first
    blocked: list[int]  # those that scored well enough, but repeated a chosen one

    @property
    def chosen(self) -> list[int]:
        return sorted(self.ranked)


def length_unit(params: SelectParams) -> Unit:
    return "words" if params.words else "ratio" if params.ratio else "sentences"


def resolve(params: SelectParams, tuned: Policy) -> Policy:
    """The params' policy, with each `auto` taken from the one that validation tuned."""
    unit = length_unit(params)
    size, block = getattr(params, unit), params.block_trigrams
    blocking = tuned.block_trigrams if block == "auto" else block
    if size == "auto":
        return Policy(tuned.unit, tuned.length, blocking)
    return Policy(unit, size, blocking)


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


def select(sentences: Sequence[str], scores: np.ndarray, policy: Policy) -> Selection:
    """Take sentences by falling score until the length is reached, and always at least one.

    A tie goes to the earlier sentence. A score of NaN marks one that the model did not read.
    Markdown headings and rules are passed over, unless there is nothing else.
    """
    budget = policy.length
    if policy.unit == "ratio":
        budget = max(1, int(policy.length * len(sentences) + 0.5))
    ranked: list[int] = []
    blocked: list[int] = []
    seen: set[tuple[str, ...]] = set()
    used = 0
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))].tolist()
    for index in [i for i in order if not _MARKUP(sentences[i])] or order:
        if used >= budget:
            break
        runs = trigrams(sentences[index]) if policy.block_trigrams else set()
        if not seen.isdisjoint(runs):
            blocked.append(index)
            continue
        used += count_words(sentences[index]) if policy.unit == "words" else 1
        if ranked and used > budget:
            break
        ranked.append(index)
        seen |= runs
    return Selection(ranked, blocked)
