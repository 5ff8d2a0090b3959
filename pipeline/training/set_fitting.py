"""Fitting the set scorer.

It learns from the validation split, because the model's scores on its own training documents are
better than any it will give again. Each of its networks leaves out every fourth document, so that
every document can still be judged by one that never saw it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F

from pipeline.chunks import by_budget
from pipeline.corpus.prepared import Example
from pipeline.text.grams import Grams, Habits, count_habits
from pipeline.text.selection import pool_of, ranking
from pipeline.text.sets import Pool, SetScorer

_NETWORKS, _WIDTH = 4, 32
_STEPS, _BATCH, _RATE, _DECAY = 1500, 512, 0.01, 0.05
_FEWEST_DOCUMENTS = 12  # with fewer, a win on validation may well be luck
_MOST_TOKENS, _MOST_ROWS = 10_000_000, 1_000_000  # these bound time and memory
_POOL_FACTOR = 4

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, targets, and the network left out


def _rows(
    examples: Sequence[Example], logits: Sequence[np.ndarray], habits: Habits, least: int
) -> Iterator[Rows]:
    for number, (example, scores) in enumerate(zip(examples, logits, strict=True)):
        sentences = example.sentences
        if members := pool_of(sentences, ranking(sentences, scores), least):
            pool = Pool(sentences, scores, members, habits)
            used = Grams(example.references[0]).count(pool.keys) > pool.earlier
            yield pool.features, used.astype(np.float32), np.full(len(used), number % _NETWORKS)


def _train(features: np.ndarray, targets: np.ndarray, left_out: np.ndarray) -> list[np.ndarray]:
    """The layers of all the networks, which learn side by side."""
    x, y, skip = map(torch.from_numpy, (features, targets, left_out))
    mean, spread = x.mean(0), x.std(0).clamp(min=0.05)
    random = torch.Generator().manual_seed(0)

    def matrix(inputs: int, outputs: int) -> torch.Tensor:
        return torch.randn(_NETWORKS, inputs, outputs, generator=random) / (2 * inputs**0.5)

    layers = [
        matrix(x.shape[1], _WIDTH),
        torch.zeros(_NETWORKS, 1, _WIDTH),
        matrix(_WIDTH, 1),
        torch.full((_NETWORKS, 1, 1), -2.0),
    ]
    inner, inner_bias, outer, outer_bias = (layer.requires_grad_() for layer in layers)
    optimizer = torch.optim.AdamW(layers, weight_decay=_DECAY, fused=True)
    for step in range(_STEPS):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        rows = torch.randint(len(x), (_BATCH,), generator=random)
        logits = ((x[rows] - mean) / spread @ inner + inner_bias).relu() @ outer + outer_bias
        counted = (skip[rows] != torch.arange(_NETWORKS)[:, None]).float()
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(
            logits[..., 0], y[rows].expand_as(counted), counted
        ).backward()
        optimizer.step()
    # The scaling of the features goes into the first layer.
    scaled = inner / spread[:, None]
    final = (scaled, inner_bias - mean[None] @ scaled, outer, outer_bias)
    return [layer.detach().contiguous().numpy() for layer in final]


def fit_sets(
    training: Sequence[Example],
    validation: Sequence[Example],
    logits: Sequence[np.ndarray],
    summary_size: int,
) -> SetScorer | None:
    """None if there are too few validation documents."""
    if len(validation) < _FEWEST_DOCUMENTS:
        return None
    counted = next(by_budget(training, lambda example: len(example.tokens.ids), _MOST_TOKENS))
    habits = count_habits((example.sentences, example.references[0]) for example in counted)
    least = _POOL_FACTOR * summary_size
    rows = next(
        by_budget(_rows(validation, logits, habits, least), lambda r: len(r[1]), _MOST_ROWS)
    )
    features, targets, left_out = map(np.concatenate, zip(*rows, strict=True))
    bounds = np.stack([features.min(0), features.max(0)])
    return SetScorer(habits, np.array(least), bounds, *_train(features, targets, left_out))
