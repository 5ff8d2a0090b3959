"""Which documents each step sees. The seed fixes it, so a run resumes from a step number."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from extsum.common.chunks import by_budget
from pipeline.training.params import TrainParams

_AUTO_EPOCHS, _AUTO_STEPS = 3, 300
_MOST_PASSES = 2  # over a small part in one epoch; it would be learned by heart
_SORTED_TOGETHER = 100  # steps; sorting a whole epoch would give the same steps in each


def _passes(costs: Sequence[int], parts: Sequence[str]) -> np.ndarray:
    """How often an epoch of a mix takes each document.

    A part's share of the tokens grows only with the square root of its size.
    """
    _, part_of = np.unique(parts, return_inverse=True)
    sizes = np.bincount(part_of, costs)
    passes = sizes.sum() / np.sqrt(sizes).sum() / np.sqrt(sizes)
    return np.minimum(passes, _MOST_PASSES)[part_of]


class Plan:
    """Steps and epochs count from 1."""

    def __init__(
        self, costs: Sequence[int], params: TrainParams, parts: Sequence[str] = ()
    ) -> None:
        """`parts` names each document's part of a mix."""
        self._costs, self._params, self.seed = costs, params, params.seed
        self._passes = _passes(costs, parts) if len(set(parts)) > 1 else None
        self._current: tuple[int, list[list[int]]] = (0, [])
        self._ends = [0]  # the last step of each epoch
        while self._needs_another_epoch():
            self._ends.append(self._ends[-1] + len(self._steps(len(self._ends))))
        self.steps = params.steps or self._ends[-1]

    def _needs_another_epoch(self) -> bool:
        params, epochs, steps = self._params, len(self._ends) - 1, self._ends[-1]
        if params.steps:
            return steps < params.steps
        if params.epochs == "auto":
            return epochs < _AUTO_EPOCHS and steps < _AUTO_STEPS
        return epochs < params.epochs

    def _steps(self, epoch: int) -> list[list[int]]:
        params, cost = self._params, self._costs.__getitem__
        random = np.random.default_rng([params.seed, epoch])
        order = list(range(len(self._costs)))
        if self._passes is not None:
            times = self._passes + random.random(len(order))  # 0.4 passes: once, 40% of the time
            order = np.repeat(order, times.astype(int)).tolist() or order
        if params.order != "file":
            random.shuffle(order)
        if params.order == "length":
            pools = by_budget(order, cost, _SORTED_TOGETHER * params.batch_tokens)
            order = [index for pool in pools for index in sorted(pool, key=cost)]
        steps = list(by_budget(order, cost, params.batch_tokens))
        if params.order == "length":
            random.shuffle(steps)
        return steps

    def epoch(self, step: int) -> int:
        return bisect_left(self._ends, step)

    def ends_epoch(self, step: int) -> bool:
        return self._ends[self.epoch(step)] == step

    def documents(self, step: int) -> list[int]:
        epoch = self.epoch(step)
        if self._current[0] != epoch:
            self._current = (epoch, self._steps(epoch))
        return self._current[1][step - self._ends[epoch - 1] - 1]
