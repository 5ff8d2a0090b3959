"""Scoring a model on prepared documents, and judging it on the validation split."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from extsum.metrics.rouge import F1, KINDS, by_kind, rouge
from extsum.networks.engine import TorchEngine
from extsum.networks.hardware import Hardware
from extsum.networks.light import LightModel
from extsum.networks.network import EncoderModel
from extsum.networks.trainable import Trainable
from extsum.scoring.cache import Cache
from extsum.scoring.encoded import EncoderScorer
from extsum.scoring.passage import Passage, Scorer, Scores
from extsum.selection.policy import Policy
from extsum.selection.select import select
from pipeline.stage.prepared import Example
from pipeline.stage.processes import ProcessGroup

R = TypeVar("R")

# ROUGE-Lsum costs ten times as much as these two, and follows ROUGE-1 closely.
WATCHED = KINDS[:2]


def scorer_of(model: Trainable, hardware: Hardware, cache: Cache | None) -> Scorer:
    """It holds a copy of the weights, so make another when they change."""
    if isinstance(model, LightModel):
        return model.scorer()
    assert isinstance(model, EncoderModel)
    return EncoderScorer(model.layout, TorchEngine(model, hardware, cache))


def interleaved(examples: Sequence[Example]) -> list[Example]:
    """The parts of a mix in turn, so that any first few documents speak for all of them."""
    seen: Counter[str] = Counter()

    def turn(example: Example) -> int:
        seen[example.part] += 1
        return seen[example.part]

    return sorted(examples, key=turn)


def score_examples(
    scorer: Scorer,
    examples: Sequence[Example],
    group: ProcessGroup,
    judge: Callable[[Example, Passage, Scores], R],
) -> Iterator[R]:
    """What `judge` makes of each example's scores, in order, shared among the processes."""

    def work(mine: Sequence[Example]) -> list[R]:
        passages = [example.passage for example in mine]
        return list(map(judge, mine, passages, scorer.score(passages)))

    results = group.map(work, examples, lambda example: example.size + 1, scorer.chunk_tokens)
    hidden = None if group.leader else True
    yield from tqdm(results, "scoring", len(examples), leave=False, unit=" docs", disable=hidden)


def scores_of(scorer: Scorer, examples: Sequence[Example], group: ProcessGroup) -> Iterator[Scores]:
    return score_examples(scorer, examples, group, lambda example, passage, scores: scores)


def mean_rouge(
    examples: Sequence[Example],
    scores: Sequence[Scores],
    policies: Sequence[Policy],
    kinds: tuple[str, ...] = WATCHED,
) -> np.ndarray:
    """F1 of each kind. The documents take the policies in turn."""
    total = np.zeros(len(kinds))
    for example, own, policy in zip(examples, scores, cycle(policies), strict=False):
        passage = example.passage
        summary = [passage.sentences[i] for i in select(passage, own, policy).chosen]
        total += rouge(summary, example.references, passage.language, kinds)[:, F1]
    return total / len(examples)


def mean_loss(examples: Sequence[Example], scores: Sequence[Scores]) -> float:
    logits = np.concatenate([own.logits for own in scores]).astype(float)
    labels = np.concatenate([example.labels for example in examples])
    read = ~np.isnan(logits)
    return float(np.mean(np.logaddexp(0, logits[read]) - labels[read] * logits[read]))


def measure(
    examples: Sequence[Example],
    scores: Sequence[Scores],
    policies: Sequence[Policy],
    kinds: tuple[str, ...] = WATCHED,
) -> dict[str, float]:
    """The mean loss of a sentence, ROUGE F1, and `rouge`: the mean of the watched kinds."""
    f1 = mean_rouge(examples, scores, policies, kinds)
    watched = round(float(f1[: len(WATCHED)].mean()), 4)
    return {"loss": round(mean_loss(examples, scores), 6), "rouge": watched, **by_kind(f1)}


def merit(metrics: dict[str, float], metric: str) -> float:
    """Higher is better."""
    return -metrics["loss"] if metric == "loss" else metrics["rouge"]
