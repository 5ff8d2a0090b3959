"""Scoring a model on prepared documents, and judging it on the validation split."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from extsum.metrics.rouge import F1, KINDS, by_kind, rouge
from extsum.networks.scorer import Scorer
from extsum.scoring.windows import Windowed, cost
from extsum.selection.select import Policy, select
from pipeline.stage.prepared import Example
from pipeline.stage.processes import ProcessGroup

R = TypeVar("R")

# ROUGE-Lsum costs ten times as much as these two, and follows ROUGE-1 closely.
WATCHED = KINDS[:2]


def score_examples(
    scorer: Scorer,
    examples: Sequence[Example],
    group: ProcessGroup,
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


def logits_of(
    scorer: Scorer, examples: Sequence[Example], group: ProcessGroup
) -> Iterator[np.ndarray]:
    return score_examples(scorer, examples, group, lambda example, document, logits: logits)


def mean_rouge(
    examples: Sequence[Example],
    logits: Sequence[np.ndarray],
    policy: Policy,
    language: str,
    kinds: tuple[str, ...] = WATCHED,
) -> np.ndarray:
    """Over the first validation documents, each with the set scorer that was not fitted to it."""
    total, policies = np.zeros(len(kinds)), [policy]
    if policy.sets:
        policies = [replace(policy, sets=one) for one in policy.sets.each_network()]
    for example, scores, own in zip(examples, logits, cycle(policies), strict=False):
        sentences = example.sentences
        summary = [sentences[i] for i in select(sentences, scores, own).chosen]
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


def merit(metrics: dict[str, float], metric: str) -> float:
    """Higher is better."""
    return -metrics["loss"] if metric == "loss" else metrics["rouge"]
