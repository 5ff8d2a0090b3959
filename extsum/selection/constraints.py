"""What selection asks of a set scorer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from extsum.scoring.passage import Passage, Scores


@dataclass(frozen=True)
class Constraints:
    """Which sets of N sentences may be a summary."""

    members: np.ndarray  # (N,) their places in the document
    sizes: np.ndarray  # (N,) what each takes of the budget
    weights: np.ndarray  # (N,) what each one's expected matches are multiplied by
    budget: float
    recall_weight: float  # against precision; at 1 a set is worth its expected ROUGE F1
    conflicts: np.ndarray  # (N, N) pairs that may not both be taken, and the diagonal
    needs: np.ndarray  # (N,) the member that must be taken first, or -1


class SetChooser(Protocol):
    @property
    def for_queries(self) -> bool:
        """Whether it serves summaries that answer a question, or general ones."""

    def reference_words(self, document_words: int, asked_words: float | None) -> float:
        """The length of the reference to aim at."""

    def pool_size(self, reference_words: float) -> int:
        """The fewest sentences that a set is drawn from."""

    def choose(
        self, passage: Passage, scores: Scores, constraints: Constraints, reference_words: float
    ) -> list[int]: ...
