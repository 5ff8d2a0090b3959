"""The set scorer: how likely a reference is to have each use of each n-gram of a pool."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from extsum.scoring.passage import Passage, Scores, probabilities
from extsum.selection.constraints import Constraints
from extsum.sets.pool import Pool
from extsum.sets.search import best_set
from extsum.text.vocabulary import Vocabulary

LAYERS = ("inner", "inner_bias", "outer", "outer_bias")
_LEAST_BEAM, _BEAM_SHARE = 12, 3  # a larger pool needs a wider beam
_LONGEST_OWN, _LONGEST_ASKED = 350, 600  # words; room past the second is filled by score
_WORDS_A_MEMBER = 5  # of the reference; so the pool is about four times the summary


@dataclass(frozen=True, eq=False, kw_only=True)
class SetDesign:
    """What is settled before the fit: the features, the pool and the reference's length."""

    features: tuple[str, ...]
    vocabulary: Vocabulary | None  # for the features that need it
    least_pool: int
    mean_reference: float  # in words
    # For a mix: a reference has scale * (the document's words) ** power words.
    length_law: tuple[float, float] | None = None
    for_queries: bool = False  # whether its summaries answer a question

    def reference_words(self, document_words: int, asked_words: float | None) -> float:
        if self.length_law is None:
            return self.mean_reference
        if asked_words is not None:
            return min(asked_words, _LONGEST_ASKED)
        scale, power = self.length_law
        return min(scale * document_words**power, _LONGEST_OWN)

    def pool_size(self, reference_words: float) -> int:
        grown = int(reference_words) // _WORDS_A_MEMBER if self.length_law else 0
        return max(self.least_pool, grown)


@dataclass(frozen=True, eq=False, kw_only=True)
class SetScorer(SetDesign):
    """M small networks with H hidden units over F features. Their probabilities are averaged."""

    bounds: np.ndarray  # (2, F) of the features in the fit, past which it would only guess
    inner: np.ndarray  # (M, F, H)
    inner_bias: np.ndarray  # (M, 1, H)
    outer: np.ndarray  # (M, H, 1)
    outer_bias: np.ndarray  # (M, 1, 1)

    def each_network(self) -> list["SetScorer"]:
        return [
            replace(self, **{name: getattr(self, name)[[index]] for name in LAYERS})
            for index in range(len(self.inner))
        ]

    @cached_property
    def _layers(self) -> tuple[np.ndarray, np.ndarray]:
        """All the networks as one, (M * H, F) and (M, M * H), with the uses along the last axis."""
        networks = len(self.inner)
        outer = np.eye(networks, dtype=np.float32)[:, :, None] * self.outer[:, :, 0]
        return np.concatenate(list(self.inner), axis=1).T.copy(), outer.reshape(networks, -1)

    def probabilities(self, pool: Pool) -> np.ndarray:
        """(U,)"""
        (inner, outer), (low, high) = self._layers, self.bounds[:, :, None]
        hidden = inner @ np.minimum(np.maximum(pool.features(self.features).T, low), high)
        # relu(x + b) is max(x, -b) + b, which saves a pass over the largest array here.
        bias = self.inner_bias.reshape(-1, 1)
        logits = outer @ np.maximum(hidden, -bias, out=hidden) + (
            outer @ bias + self.outer_bias[:, 0]
        )
        return probabilities(logits).sum(0) / len(logits)

    def choose(
        self, passage: Passage, scores: Scores, constraints: Constraints, reference_words: float
    ) -> list[int]:
        members = constraints.members
        pool = Pool(passage.ngrams, scores, members, self.vocabulary, reference_words)
        width = max(_LEAST_BEAM, len(members) // _BEAM_SHARE)
        return best_set(pool, self.probabilities(pool), constraints, width)
