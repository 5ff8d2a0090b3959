"""Means over documents with bootstrap intervals. Each test set weighs the same."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 2000


def _by_set(values: np.ndarray, sets: Sequence[str]) -> list[np.ndarray]:
    names = np.array(sets)
    return [values[names == name] for name in dict.fromkeys(sets)]


def mean(values: np.ndarray, sets: Sequence[str]) -> np.ndarray:
    """`values` has a row for each document, and `sets` names its test set."""
    return np.mean([part.mean(0) for part in _by_set(values, sets)], 0)


def interval(values: np.ndarray, sets: Sequence[str]) -> np.ndarray:
    """The two ends of each column's 95% interval, the same on every call."""
    random = np.random.default_rng(0)
    parts = _by_set(values, sets)
    means = np.zeros((RESAMPLES, values.shape[1]))
    for part in parts:
        for row in means:
            drawn = np.bincount(random.integers(len(part), size=len(part)), minlength=len(part))
            row += drawn @ part / len(part) / len(parts)
    return np.percentile(means, [2.5, 97.5], axis=0).T
