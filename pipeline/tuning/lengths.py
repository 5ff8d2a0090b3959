"""Finding the best value for each `auto` under `select`, on the validation split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from extsum.selection.select import Policy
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
        "ratio": lambda e: len(e.references[0]) / max(1, len(e.tokens.lengths)),
    }[unit]
    grid = np.median([usual(example) for example in examples]) * 1.15 ** np.arange(-12, 10)
    if unit == "ratio":
        return sorted({min(1.0, float(f"{value:.2g}")) for value in grid})
    return sorted({max(1, round(value)) for value in grid.tolist()})


def tune(
    params: SelectParams,
    examples: Sequence[Example],
    logits: Sequence[np.ndarray],
    language: str,
    sets: SetScorer | None = None,
) -> Policy:
    """The policy that `select` asks for. It uses `sets` only if that beats the scores alone."""
    examples, logits = examples[:_DOCUMENTS], logits[:_DOCUMENTS]
    blocks = [True, False] if params.block_trigrams == "auto" else [params.block_trigrams]
    unit, lengths = params.unit, _lengths(params, examples)
    if len(blocks) == len(lengths) == 1 and not sets:
        return Policy(unit, lengths[0], blocks[0])
    scores: dict[Policy, float] = {}

    def score(policy: Policy) -> float:
        scores[policy] = float(mean_rouge(examples, logits, policy, language).mean())
        return scores[policy]

    for block in blocks:
        curve: list[float] = []
        for length in lengths:
            curve.append(score(Policy(unit, length, block)))
            if len(curve) > 2 and curve[-3] > curve[-2] > curve[-1] < 0.97 * max(curve):
                break  # F1 rises with length to one peak, and this is well past it
    if sets:
        varying = unit == "sentences" and params.sentences == "auto"
        plain = max(scores, key=scores.__getitem__)
        for block in blocks:
            score(replace(plain, block_trigrams=block, sets=sets, varying=varying))
    return max(scores, key=scores.__getitem__)
