"""Finding the best value for each `auto` under `select`, on the validation split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from extsum.scoring.passage import Scores
from extsum.selection.policy import Policy
from extsum.sets.scorer import SetScorer
from extsum.summarizer.request import SelectParams
from extsum.text.words import count_words
from pipeline.stage.prepared import Example
from pipeline.stage.validation import mean_rouge

_DOCUMENTS = 2000


def _lengths(params: SelectParams, examples: Sequence[Example]) -> list[float]:
    """The lengths to try, rising: around what the references and the oracle suggest."""
    unit = params.unit
    if (fixed := getattr(params, unit)) != "auto":
        return [fixed]
    usual = {
        "sentences": lambda e: max(len(e.references[0]), len(e.oracle)),
        "words": lambda e: sum(map(count_words, e.references[0])),
        "ratio": lambda e: len(e.references[0]) / max(1, len(e.selectable)),
    }[unit]
    grid = np.median([usual(example) for example in examples]) * 1.15 ** np.arange(-12, 10)
    if unit == "ratio":
        return sorted({min(1.0, float(f"{value:.2g}")) for value in grid})
    return sorted({max(1, round(value)) for value in grid.tolist()})


def held_out(policy: Policy) -> list[Policy]:
    """For the validation documents in turn, each with the set scorer that was not fitted to it."""
    if not isinstance(policy.sets, SetScorer):
        return [policy]
    return [replace(policy, sets=network) for network in policy.sets.each_network()]


def tune(
    params: SelectParams,
    examples: Sequence[Example],
    scores: Sequence[Scores],
    sets: SetScorer | None = None,
) -> Policy:
    """The policy that `select` asks for. It uses `sets` only if that beats the scores alone."""
    examples, scores = examples[:_DOCUMENTS], scores[:_DOCUMENTS]
    blocks = [True, False] if params.block_trigrams == "auto" else [params.block_trigrams]
    unit, lengths = params.unit, _lengths(params, examples)
    base = Policy(unit, lengths[0], blocks[0], reader_rules=params.reader_rules)
    if len(blocks) == len(lengths) == 1 and not sets:
        return base
    tried: dict[Policy, float] = {}

    def attempt(policy: Policy) -> float:
        tried[policy] = float(mean_rouge(examples, scores, held_out(policy)).mean())
        return tried[policy]

    for block in blocks:
        curve: list[float] = []
        for length in lengths:
            curve.append(attempt(replace(base, length=length, block_trigrams=block)))
            # The shortest budgets can mislead: the best sentence is kept if none fits them.
            is_falling = len(curve) > 2 and curve[-3] > curve[-2] > curve[-1] < 0.97 * max(curve)
            if is_falling and 2 * len(curve) > len(lengths):
                break  # F1 rises with length to one peak, and this is well past it
    if sets:
        varying = unit == "sentences" and params.sentences == "auto"
        plain = max(tried, key=tried.__getitem__)
        for block in blocks:
            attempt(replace(plain, block_trigrams=block, sets=sets, varying=varying))
    return max(tried, key=tried.__getitem__)
