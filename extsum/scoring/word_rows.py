"""From an encoder's tokens to words, so that it can correct the light model's n-gram logits.

Shapes are for a document of W words, of which the encoder read R in T pooled tokens.
"""

from dataclasses import dataclass

import numpy as np

from extsum.scoring.light.network import Array
from extsum.scoring.passage import Tokens
from extsum.text.ngrams import Ngrams

# A token speaks of its own word and of the pair that starts there, then of the two before those.
TOKEN_OUTPUTS = 4


@dataclass(frozen=True)
class WordRows:
    words: np.ndarray  # (R,) in the document
    rows: np.ndarray  # (R,) each one's first token, among the pooled ones
    next_rows: np.ndarray  # (R,) that of the next word read


def word_rows(ngrams: Ngrams, tokens: Tokens, read: np.ndarray, pooled: np.ndarray) -> WordRows:
    """The first `pooled` tokens of each sentence in `read` have a vector.

    The two sides space a sentence differently, so a place in it counts only other characters.
    In "Go on." the words start at 0 and 2, and the tokens Go, on and . end at 2, 4 and 5.
    """
    assert tokens.ends is not None
    sentences = np.arange(len(tokens.lengths))
    ends = sentences.repeat(tokens.lengths) << 32 | tokens.ends  # in one number, to search once
    found = ends.searchsorted(ngrams.owners << 32 | ngrams.solid_starts, "right")  # (W,)
    within = found - (tokens.lengths.cumsum() - tokens.lengths).take(ngrams.owners)
    counts = np.zeros_like(sentences)
    counts[read] = pooled
    words = np.flatnonzero(within < counts.take(ngrams.owners))
    rows = ((counts.cumsum() - counts).take(ngrams.owners) + within).take(words)
    return WordRows(words, rows, np.concatenate([rows[1:], rows[-1:]]))


def corrections(outputs: Array, rows: np.ndarray, next_rows: np.ndarray, ops: Array) -> Array:
    """From (T, TOKEN_OUTPUTS) to (R, 2), for each word and the pair that it starts."""
    return ops.take(outputs, rows)[:, :2] + ops.take(outputs, next_rows)[:, 2:]
