"""A model's policy on disk: the `select` part of its settings, and its set scorer."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from extsum.scoring.saved import SETTINGS_FILE, SavedModel, opening
from extsum.scoring.tensor_files import load_arrays, save_arrays
from extsum.selection.policy import Policy
from extsum.sets.pool import COUNTED_FEATURES
from extsum.sets.scorer import SetScorer
from extsum.text.vocabulary import Vocabulary

SETS_FILE = "sets.safetensors"


def save_sets(sets: SetScorer, folder: Path) -> None:
    arrays = {
        "features": np.frombuffer(" ".join(sets.features).encode(), np.uint8),
        "bounds": sets.bounds,
        "inner": sets.inner,
        "inner_bias": sets.inner_bias,
        "outer": sets.outer,
        "outer_bias": sets.outer_bias,
        "pool": np.array(sets.least_pool),
        "reference_words": np.array(sets.mean_reference),
    }
    if sets.length_law:
        arrays["length_law"] = np.array(sets.length_law)
    if sets.for_queries:
        arrays["for_queries"] = np.array(True)
    save_arrays(arrays | (sets.vocabulary.arrays() if sets.vocabulary else {}), folder / SETS_FILE)


def _load_sets(path: Path, format: int) -> SetScorer:
    arrays = load_arrays(path)
    # Format 2 had only these features, and its vocabulary holds pairs too.
    features = COUNTED_FEATURES if format == 2 else arrays["features"].tobytes().decode().split()
    words = {f.name: arrays[f.name] for f in fields(Vocabulary) if f.name in arrays}
    return SetScorer(
        features=tuple(features),
        bounds=arrays["bounds"],
        inner=arrays["inner"],
        inner_bias=arrays["inner_bias"],
        outer=arrays["outer"],
        outer_bias=arrays["outer_bias"],
        vocabulary=Vocabulary(**words) if words else None,
        least_pool=int(arrays["pool"]),
        mean_reference=float(arrays["reference_words"]),
        length_law=tuple(arrays["length_law"].tolist()) if "length_law" in arrays else None,
        for_queries="for_queries" in arrays,
    )


def load_policy(saved: SavedModel) -> Policy:
    with opening(saved.shared / SETTINGS_FILE):
        policy = Policy(**saved.select)
    if saved.format < 3:
        policy = replace(policy, reader_rules=True)
    with opening(saved.shared / SETS_FILE) as path:
        return replace(policy, sets=_load_sets(path, saved.format) if policy.sets else None)
