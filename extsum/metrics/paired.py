"""Whether two systems differ on the same documents: the sign-flip test, and its interval.

If the two are alike, each document's difference is as likely to have the other sign. That holds
for any number of documents or ties, where a bootstrap finds too many winners.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from extsum.common.chunks import by_budget

LEVEL = 0.05
_FLIPS = 9999
_CELLS = 1 << 21  # of flips times documents, held at once


@dataclass(frozen=True)
class Difference:
    p: float  # two-sided
    low: float  # the shifts that the same test would not reject; unbounded on very few documents
    high: float


def sign_flip_test(differences: np.ndarray, sets: Sequence[str]) -> list[Difference]:
    """For each column of `differences` [documents, columns]. Each test set weighs the same."""
    sizes = Counter(sets)
    weights = np.array([1 / sizes[name] for name in sets])
    random = np.random.default_rng(0)
    parts = []
    for chunk in by_budget(range(_FLIPS), lambda _: len(sets), _CELLS):
        flipped = random.integers(2, size=(len(chunk), len(sets)), dtype=bool) * weights
        with np.errstate(invalid="ignore"):  # NaN where no document is flipped
            parts.append(flipped @ differences / flipped.sum(1, keepdims=True))
    # A flip does not lower the total just when the flipped documents' mean is at most zero. So
    # the spread of those means gives both the test and its interval (Hartigan, 1969).
    means = np.concatenate([*parts, np.full((1, differences.shape[1]), np.nan)]).round(9)
    lows = np.sort(np.where(np.isnan(means), -np.inf, means), axis=0)  # [flips + 1, columns]
    highs = np.sort(np.where(np.isnan(means), np.inf, means), axis=0)
    p = np.minimum(1, 2 * np.minimum((lows <= 0).mean(0), (highs >= 0).mean(0)))
    tail = round(len(means) * LEVEL / 2)
    return list(map(Difference, p.tolist(), lows[tail].tolist(), highs[-1 - tail].tolist()))
