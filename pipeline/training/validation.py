"""Scoring a model on prepared documents, and judging and tuning it there."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from pipeline.corpus.prepared import Example
from pipeline.model.scoring import Scorer
from pipeline.model.windows import Windowed, cost
from pipeline.params import Metric, SelectParams
from pipeline.text.rouge import F1, KINDS, by_kind, rouge
from pipeline.text.selection import Policy, length_unit, select
from pipeline.text.words import count_words
from pipeline.training.processes import Group

R = TypeVar("R")

# ROUGE-Lsum costs ten times as much as these two, and follows ROUGE-1 closely.
WATCHED = KINDS[:2]
_TUNING_DOCUMENTS = 2000


def score_examples(
    scorer: Scorer,
    examples: Sequence[Example],
    group: Group,
    judge: Callable[[Example, Windowed, np.ndarray], R],
) -> Iterator[R]:
    """What `judge` makes of each example's logits, in order, shared among the processes."""

    def work(mine: Sequence[Example]) -> list[R]:
        documents = [scorer.model.lay_out(example.tokens) for example in mine]
        return list(map(judge, mine, documents, scorer.score(documents)))

    def size(example: Example) -> int:
        return cost(example.tokens, scorer.model.params) + 1

    results = group.map(work, examples, size, scorer.chunk_tokens)
    hidden = None if group.leader else True
    yield from tqdm(results, "scoring", len(examples), leave=False, unit=" docs", disable=hidden)


def logits_of(scorer: Scorer, examples: Sequence[Example], group: Group) -> Iterator[np.ndarray]:
    return score_examples(scorer, examples, group, lambda example, document, logits: logits)


def mean_rouge(
    examples: Sequence[Example],
    logits: Sequence[np.ndarray],
    policy: Policy,
    language: str,
    kinds: tuple[str, ...] = WATCHED,
) -> np.ndarray:
    total = np.zeros(len(kinds))
    for example, scores in zip(examples, logits, strict=True):
        sentences = example.sentences
        summary = [sentences[i] for i in select(sentences, scores, policy).chosen]
        total += rouge(summary, example.references, language, kinds)[:, F1]
    return total / len(examples)


def measure(
    examples: Sequence[Example],
    logits: Sequence[np.ndarray],
    policy: Policy,
    language: str,
    kinds: tuple[str, ...] = WATCHED,
) -> dict[str, float]:
    """The mean loss of a sentence, ROUGE F1, and `rouge`: the mean of the watched kinds."""
    scores = np.concatenate(logits).astype(float)
    labels = np.concatenate([example.labels for example in examples])
    read = ~np.isnan(scores)
    losses = np.logaddexp(0, scores[read]) - labels[read] * scores[read]
    f1 = mean_rouge(examples, logits, policy, language, kinds)
    watched = round(float(f1[: len(WATCHED)].mean()), 4)
    return {"loss": round(float(losses.mean()), 6), "rouge": watched, **by_kind(f1)}


def merit(metrics: dict[str, float], metric: Metric) -> float:
    """Higher is better."""
    return -metrics["loss"] if metric == "loss" else metrics["rouge"]


def _lengths(params: SelectParams, examples: Sequence[Example]) -> list[float]:
    """The lengths to try, rising: around what the references and the oracle suggest."""
    unit = length_unit(params)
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
    params: SelectParams, examples: Sequence[Example], logits: Sequence[np.ndarray], language: str
) -> Policy:
    """The policy that `select` asks for, with the best value for each `auto`."""
    examples, logits = examples[:_TUNING_DOCUMENTS], logits[:_TUNING_DOCUMENTS]
    blocks = [True, False] if params.block_trigrams == "auto" else [params.block_trigrams]
    lengths = _lengths(params, examples)
    if len(blocks) == len(lengths) == 1:
        return Policy(length_unit(params), lengths[0], blocks[0])
    scores: dict[Policy, float] = {}
    for block in blocks:
        curve: list[float] = []
        for length in lengths:
            policy = Policy(length_unit(params), length, block)
            scores[policy] = float(mean_rouge(examples, logits, policy, language).mean())
            curve.append(scores[policy])
            if len(curve) > 2 and curve[-3] > curve[-2] > curve[-1] < 0.97 * max(curve):
                break  # F1 rises with length to one peak, and this is well past it
    return max(scores, key=scores.__getitem__)
