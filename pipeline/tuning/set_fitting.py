"""Fitting the set scorer.

It learns from the validation split, because the model's scores on its own training documents are
better than any it will give again. Where that split is small, training documents are added and
marked as such. Each network leaves out every fourth validation document, so that each of those can
still be judged by a network that never saw it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from extsum.common.chunks import by_budget
from extsum.common.errors import note
from extsum.scoring.passage import Scores
from extsum.selection.reading import Reading
from extsum.selection.select import pool_of, ranking
from extsum.sets.pool import COUNTED_FEATURES, PREDICTED_FEATURES, Pool
from extsum.sets.scorer import LAYERS, SetDesign, SetScorer
from extsum.text.ngrams import Ngrams
from pipeline.stage.prepared import Example
from pipeline.stage.word_counts import count_words_of, distinct, without

_NETWORKS = 4
_WIDTH, _QUICK_WIDTH = 32, 12
_STEPS, _BATCH, _RATE, _DECAY = 1500, 512, 0.01, 0.05
_FEWEST_DOCUMENTS = 12  # with fewer, a win on validation may well be luck
_MOST_TOKENS, _MOST_WORDS, _MOST_ROWS = 10_000_000, 1 << 16, 1_000_000  # bound time and memory
_ENOUGH_TOKENS = 300_000  # about 400 news articles; more brought nothing
_POOL_FACTOR = 4
_LEAST_MIX_POOL = 10  # it grows with the length of the summary

Rows = tuple[np.ndarray, ...]  # (U, F + 1) features, targets, network left out
_size = attrgetter("size")
Scored = Sequence[tuple[Example, Scores]]


def _reference_words(example: Example) -> int:
    return max(1, len(Ngrams(example.references[0]).stems))


def _rows(scored: Scored, design: SetDesign, seen: bool) -> Iterator[Rows]:
    """`seen` says that these are training documents. It is the last feature."""
    for number, (example, scores) in enumerate(scored):
        passage, reference = example.passage, Ngrams(example.references[0])
        order = ranking(passage, scores.logits)
        length = design.reference_words(0, max(1, len(reference.stems)))
        is_served = (passage.query is not None) == design.for_queries
        if is_served and (
            members := pool_of(Reading(passage, order, False), order, design.pool_size(length))
        ):
            known = design.vocabulary
            known = without(known, example) if known and seen else known
            pool = Pool(passage.ngrams, scores, np.array(members), known, length)
            in_reference = reference.count(passage.ngrams.keys[pool.places]) > pool.earlier
            yield (
                np.pad(pool.features(design.features), ((0, 0), (0, 1)), constant_values=seen),
                in_reference.astype(np.float32),
                np.full(len(pool.places), -1 if seen else number % _NETWORKS),
            )


def _train(rows: Rows, width: int) -> list[np.ndarray]:
    """The layers of all the networks, which learn side by side."""
    x, y, skip = map(torch.from_numpy, rows)
    mean, spread = x.mean(0), x.std(0).clamp(min=0.05)
    random = torch.Generator().manual_seed(0)

    def matrix(inputs: int, outputs: int) -> torch.Tensor:
        return torch.randn(_NETWORKS, inputs, outputs, generator=random) / (2 * inputs**0.5)

    layers = [
        matrix(x.shape[1], width),
        torch.zeros(_NETWORKS, 1, width),
        matrix(width, 1),
        torch.full((_NETWORKS, 1, 1), -2.0),
    ]
    inner, inner_bias, outer, outer_bias = (layer.requires_grad_() for layer in layers)
    optimizer = torch.optim.AdamW(layers, weight_decay=_DECAY, fused=True)
    for step in range(_STEPS):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        drawn = torch.randint(len(x), (_BATCH,), generator=random)
        hidden = (
            (x[drawn] - mean) / spread @ inner + inner_bias
        ).relu()  # (networks, batch, width)
        logits = (hidden @ outer + outer_bias)[..., 0]
        counted = (skip[drawn] != torch.arange(_NETWORKS)[:, None]).float()
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(logits, y[drawn].expand_as(counted), counted).backward()
        optimizer.step()
    # The scaling of the features goes into the first layer. From here on `seen` is always 0.
    scaled = inner / spread[:, None]
    final = (scaled[:, :-1], inner_bias - mean[None] @ scaled, outer, outer_bias)
    return [layer.detach().contiguous().numpy() for layer in final]


def top_up(training: Sequence[Example], validation: Sequence[Example]) -> Sequence[Example]:
    """The training documents to learn from too."""
    lacking = _ENOUGH_TOKENS - sum(map(_size, validation))
    return next(by_budget(distinct(training), _size, lacking)) if lacking > 0 else []


def _length_law(examples: Sequence[Example]) -> tuple[float, float] | None:
    """For a mix, the power law from a document's words to its reference's. Parts weigh alike."""
    parts = Counter(example.part for example in examples)
    if len(parts) < 2:
        return None
    sizes = np.log([[max(1, len(e.passage.ngrams.stems)), _reference_words(e)] for e in examples])
    weights = [parts[example.part] ** -0.5 for example in examples]  # polyfit squares them
    power, scale = np.polyfit(sizes[:, 0], sizes[:, 1], 1, w=weights)
    return float(np.exp(scale)), float(power)


def fit_sets(
    training: Sequence[Example], added: Scored, validation: Scored, summary_size: int, quick: bool
) -> SetScorer | None:
    """`added` are the documents that `top_up` gives, with their scores.

    A `quick` scorer does without counts of its own, which would double a light model's time.
    """
    if len(validation) < _FEWEST_DOCUMENTS:
        note(f"select.sets needs {_FEWEST_DOCUMENTS} validation documents, so it is left off.")
        return None
    counted = next(by_budget(distinct(training), _size, _MOST_TOKENS))
    predicted = validation[0][1].ngram_logits is not None
    general = [example for example, _ in validation if example.query is None]
    features = COUNTED_FEATURES * (not quick) + PREDICTED_FEATURES * predicted
    law = _length_law(general)
    design = SetDesign(
        features=tuple(dict.fromkeys(features)),
        vocabulary=None if quick else count_words_of(counted, _MOST_WORDS),
        least_pool=_LEAST_MIX_POOL if law else _POOL_FACTOR * summary_size,
        mean_reference=float(np.mean([_reference_words(example) for example, _ in validation])),
        length_law=law,
        for_queries=not general,
    )
    every = chain(_rows(validation, design, seen=False), _rows(added, design, seen=True))
    taken = next(by_budget(every, lambda own: len(own[1]), _MOST_ROWS), None)
    if taken is None:
        return None  # no document has a word
    rows = tuple(map(np.concatenate, zip(*taken, strict=True)))
    bounds = np.stack([rows[0].min(0), rows[0].max(0)])[:, :-1].copy()
    fitted = _train(rows, _QUICK_WIDTH if quick else _WIDTH)
    layers: dict[str, Any] = dict(zip(LAYERS, fitted, strict=True))
    return SetScorer(**vars(design), bounds=bounds, **layers)
