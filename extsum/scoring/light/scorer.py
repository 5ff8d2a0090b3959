"""Scoring with a light model's weights, in numpy."""

from collections.abc import Mapping, Sequence

import numpy as np

from extsum.scoring.light.features import light_inputs
from extsum.scoring.light.network import NumpyOps, forward, shapes
from extsum.scoring.passage import LOGIT_LIMIT, Passage, Scores, check_finite
from extsum.text.vocabulary import Vocabulary


class LightScorer:
    chunk_tokens = 65_536  # documents are scored one by one, so this only sets how results stream

    def __init__(self, weights: Mapping[str, np.ndarray], vocabulary: Vocabulary) -> None:
        if {name: array.shape for name, array in weights.items()} != shapes(len(vocabulary.slots)):
            raise ValueError("these are not the weights of this light model")
        self.weights, self.vocabulary = weights, vocabulary

    def score(self, passages: Sequence[Passage]) -> list[Scores]:
        return list(map(self._score, passages))

    def _score(self, passage: Passage) -> Scores:
        ngrams = passage.ngrams
        logits = np.full(len(passage.sentences), -LOGIT_LIMIT, np.float32)
        if not len(ngrams.stems):
            return Scores(logits, np.zeros(0, np.float32))
        inputs = light_inputs(ngrams, self.vocabulary, passage.query)
        logits[ngrams.lengths > 0], ngram_logits = forward(self.weights, inputs, NumpyOps)
        return Scores(check_finite(logits), ngram_logits.ravel())
