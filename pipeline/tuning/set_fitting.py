"""Fitting the set scorer.

It learns from the validation split, because the model's scores on its own training documents are
better than any it will give again. Where that split is small, training documents are added and
marked as such. Each network leaves out every fourth validation document, so that each of those can
still be judged by a network that never saw it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import torch
import torch.nn.functional as F

from extsum.common.chunks import by_budget
from extsum.common.errors import note
from extsum.selection.select import pool_of, ranking
from extsum.sets.ngrams import Grams, Habits, count_habits
from extsum.sets.scorer import Pool, SetScorer
from pipeline.stage.prepared import Example

_NETWORKS, _WIDTH = 4, 32
_STEPS, _BATCH, _RATE, _DECAY = 1500, 512, 0.01, 0.05
_FEWEST_DOCUMENTS = 12  # with fewer, a win on validation may well be luck
_MOST_TOKENS, _MOST_ROWS = 10_000_000, 1_000_000  # these bound time and memory
_ENOUGH_TOKENS = 300_000  # about 400 news articles; more brought nothing
_POOL_FACTOR = 4

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, targets, and the network left out


def _size(example: Example) -> int:
    return len(example.tokens.ids)


def _rows(
    examples: Sequence[Example],
    logits: Iterable[np.ndarray],
    habits: Habits,
    least: int,
    seen: bool,
) -> Iterator[Rows]:
    """`seen` says that these are training documents. It is the last feature."""
    for number, (example, scores) in enumerate(zip(examples, logits, strict=True)):
        sentences, reference = example.sentences, Grams(example.references[0])
        if members := pool_of(sentences, ranking(sentences, scores), least):
            known = habits.without(Grams(sentences), reference) if seen else habits
            pool = Pool(sentences, scores, members, known)
            yield (
                np.pad(pool.features, ((0, 0), (0, 1)), constant_values=seen),
                (reference.count(pool.keys) > pool.earlier).astype(np.float32),
                np.full(len(pool.keys), -1 if seen else number % _NETWORKS),
            )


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
    # The scaling of the features goes into the first layer. From here on `seen` is always 0.
    scaled = inner / spread[:, None]
    final = (scaled[:, :-1], inner_bias - mean[None] @ scaled, outer, outer_bias)
    return [layer.detach().contiguous().numpy() for layer in final]


def top_up(training: Sequence[Example], validation: Sequence[Example]) -> Sequence[Example]:
    """The training documents to learn from too."""
    lacking = _ENOUGH_TOKENS - sum(map(_size, validation))
    return next(by_budget(training, _size, lacking)) if lacking > 0 else []


def fit_sets(
    training: Sequence[Example],
    training_logits: Sequence[np.ndarray],
    validation: Sequence[Example],
    logits: Sequence[np.ndarray],
    summary_size: int,
) -> SetScorer | None:
    """`training_logits` are those of the documents that `top_up` gives."""
    if len(validation) < _FEWEST_DOCUMENTS:
        note(f"select.sets needs {_FEWEST_DOCUMENTS} validation documents, so it is left off.")
        return None
    counted = next(by_budget(training, _size, _MOST_TOKENS))
    habits = count_habits((example.sentences, example.references[0]) for example in counted)
    least = _POOL_FACTOR * summary_size
    rows = chain(
        _rows(validation, logits, habits, least, seen=False),
        _rows(training[: len(training_logits)], training_logits, habits, least, seen=True),
    )
    taken = next(by_budget(rows, lambda own: len(own[1]), _MOST_ROWS), None)
    if taken is None:
        return None  # no document has a word
    features, targets, left_out = map(np.concatenate, zip(*taken, strict=True))
    bounds = np.stack([features.min(0), features.max(0)])[:, :-1].copy()
    return SetScorer(habits, np.array(least), bounds, *_train(features, targets, left_out))
