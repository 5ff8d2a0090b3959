"""Exporting the chosen model, and deciding whether `auto` may run it in int8."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from extsum.common.chunks import by_budget
from extsum.common.errors import note
from extsum.networks.export import NotExportable, arrays_of, export
from extsum.networks.network import EncoderModel
from extsum.scoring.cache import Cache
from extsum.scoring.encoded import EncoderScorer
from extsum.scoring.graph import GraphEngine
from extsum.scoring.passage import Scores, probabilities
from pipeline.stage.prepared import Example

_TRIED_TOKENS = 100_000  # of validation documents
_MOST_SHIFT = 0.02


def score_shift(exact: Sequence[Scores], rounded: Sequence[Scores], count: int) -> float:
    """The mean change in the scores that can reach a summary: the `count` best of either side."""
    changes = []
    for pair in zip(exact, rounded, strict=True):
        scores = np.nan_to_num(probabilities(np.array([own.logits for own in pair])))  # (2, S)
        best = np.unique(np.argsort(-scores, kind="stable")[:, :count])
        changes.append(np.abs(scores[0, best] - scores[1, best]))
    return float(np.concatenate(changes).mean())


def save_graphs(
    model: EncoderModel,
    examples: Sequence[Example],
    scores: Sequence[Scores],
    cache: Cache | None,
    folder: Path,
) -> dict[str, Any]:
    """`scores` are the model's own for `examples`. Returns what run.json should say of this."""
    try:
        graphs = export(model)
    except NotExportable as error:
        note(f"This model will need the train extra to run: {error}.")
        return {}
    tried = next(by_budget(examples, lambda example: example.size, _TRIED_TOKENS))
    engine = GraphEngine(graphs, arrays_of(model), "int8", torch.get_num_threads(), cache)
    rounded = list(EncoderScorer(model.layout, engine).score([e.passage for e in tried]))
    shift = score_shift(scores[: len(tried)], rounded, model.setup.summary_size)
    auto = "int8" if shift <= _MOST_SHIFT else "fp32"
    replace(graphs, auto=auto).save(folder)
    return {"graphs": {"auto": auto, "int8_score_shift": round(shift, 4)}}
