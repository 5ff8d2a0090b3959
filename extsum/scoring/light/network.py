"""The light network, written once for numpy arrays and for torch tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from extsum.scoring.light.features import (
    PUNCTUATION_KINDS,
    SENTENCE_FEATURES,
    WORD_FEATURES,
    LightInputs,
)
from extsum.scoring.light.query import QUERY_ROWS, QUERY_SENTENCE_FEATURES, QUERY_WORD_FEATURES

EMBEDDING, WIDTH, NGRAM_WIDTH = 16, 48, 32
_DISTANCES = (1, 2)  # of the neighbours that each layer mixes into a sentence

Array = Any  # a numpy array or a torch tensor


class NumpyOps:
    """The few operations that numpy and torch spell differently. Indices are always numpy's."""

    @staticmethod
    def array(values: np.ndarray) -> Array:
        return values

    @staticmethod
    def take(x: Array, rows: np.ndarray) -> Array:
        return x.take(rows, axis=0)

    @staticmethod
    def relu(x: Array) -> Array:
        return np.maximum(x, 0, out=x)

    @staticmethod
    def mean(x: Array, sizes: np.ndarray) -> Array:
        """Of each run of rows."""
        return np.add.reduceat(x, sizes.cumsum() - sizes) / sizes[:, None].astype(np.float32)


def shapes(vocabulary_rows: int) -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {
        "encoder.embeddings": (vocabulary_rows, EMBEDDING),
        "encoder.embedded": (EMBEDDING, WIDTH),
        "encoder.punctuation": (PUNCTUATION_KINDS, WIDTH),
        "encoder.features": (WORD_FEATURES, WIDTH),
        "head.mean": (WIDTH, WIDTH),
        "head.first": (WIDTH, WIDTH),
        "head.last": (WIDTH, WIDTH),
        "head.features": (SENTENCE_FEATURES, WIDTH),
        "head.bias": (WIDTH,),
        "head.score": (WIDTH, 1),
        "head.score_bias": (1,),
        "head.ngram_word": (WIDTH, NGRAM_WIDTH),
        "head.ngram_next": (WIDTH, NGRAM_WIDTH),
        "head.ngram_sentence": (WIDTH, NGRAM_WIDTH),
        "head.ngram_score": (NGRAM_WIDTH, 2),
        "head.ngram_score_bias": (2,),
        "encoder.query_features": (QUERY_WORD_FEATURES, WIDTH),
        "encoder.query_kind": (QUERY_ROWS * EMBEDDING, WIDTH),
        "head.query_features": (QUERY_SENTENCE_FEATURES, WIDTH),
        "head.query_bias": (WIDTH,),
    }
    for layer in range(len(_DISTANCES)):
        found[f"head.layer{layer}_neighbours"] = (3 * WIDTH, WIDTH)
        found[f"head.layer{layer}_document"] = found[f"head.layer{layer}_out"] = (WIDTH, WIDTH)
        found[f"head.layer{layer}_bias"] = (WIDTH,)
    return found


def forward(weights: Mapping[str, Array], inputs: LightInputs, ops: Any) -> tuple[Array, Array]:
    """Logits of the S sentences, (S,), and of each word and the pair that it starts, (W, 2).

    An n-gram's logit is the log of the rate at which a word of the reference is that n-gram.
    """
    w, lengths, sizes = weights, inputs.lengths, inputs.sizes
    places = np.arange(len(lengths))
    sentence_of, document_of = places.repeat(lengths), np.arange(len(sizes)).repeat(sizes)
    last_word, last_sentence = lengths.cumsum() - 1, (sizes.cumsum() - 1).take(document_of)
    first_sentence = last_sentence + 1 - sizes.take(document_of)

    words = ops.take(w["encoder.embeddings"], inputs.rows) @ w["encoder.embedded"]  # (W, WIDTH)
    words += ops.array(inputs.words) @ w["encoder.features"]
    words += ops.take(w["encoder.punctuation"], inputs.punctuation)
    x = ops.array(inputs.sentences) @ w["head.features"] + w["head.bias"]  # (S, WIDTH)
    if inputs.query_rows is not None:
        kind = ops.take(w["encoder.embeddings"], inputs.query_rows).reshape(len(sizes), -1)
        words += ops.take(kind @ w["encoder.query_kind"], document_of.take(sentence_of))
        words += ops.array(inputs.query_words) @ w["encoder.query_features"]
        x += ops.array(inputs.query_sentences) @ w["head.query_features"] + w["head.query_bias"]
    words = ops.relu(words)

    x += ops.mean(words, lengths) @ w["head.mean"]
    x += ops.take(words, last_word + 1 - lengths) @ w["head.first"]
    x += ops.take(words, last_word) @ w["head.last"]
    x = ops.relu(x)
    for layer, distance in enumerate(_DISTANCES):
        before = np.maximum(places - distance, first_sentence)
        after = np.minimum(places + distance, last_sentence)
        three = ops.take(x, np.array([before, places, after]).T.ravel()).reshape(len(places), -1)
        context = (
            ops.mean(x, sizes) @ w[f"head.layer{layer}_document"] + w[f"head.layer{layer}_bias"]
        )
        mixed = three @ w[f"head.layer{layer}_neighbours"] + ops.take(context, document_of)
        x = x + ops.relu(mixed) @ w[f"head.layer{layer}_out"]

    following = np.arange(1, len(sentence_of) + 1)
    following[last_word] = last_word
    ngrams = words @ w["head.ngram_word"]  # (W, NGRAM_WIDTH)
    ngrams += ops.take(words @ w["head.ngram_next"], following)
    ngrams += ops.take(x @ w["head.ngram_sentence"], sentence_of)
    return (
        (x @ w["head.score"] + w["head.score_bias"])[:, 0],
        ops.relu(ngrams) @ w["head.ngram_score"] + w["head.ngram_score_bias"],
    )
