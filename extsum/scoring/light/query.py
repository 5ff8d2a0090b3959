"""How each word and sentence of a document relates to a question.

Shapes are for W words, the S sentences that have a word, and Q distinct terms of the question.
"""

import numpy as np

from extsum.scoring.passage import Passage
from extsum.text.ngrams import GAP, Ngrams
from extsum.text.vocabulary import Vocabulary

QUERY_WORD_FEATURES, QUERY_SENTENCE_FEATURES = 8, 26
QUERY_ROWS = 3  # the question's first words, which say what kind of answer it wants
_SHORT_STEM = 4  # letters; joins "rule" and "ruled", which the usual stem keeps apart
_K1, _B = 1.2, 0.75  # BM25's usual constants
_NEARBY = 5  # words
_PLAIN = 0.2  # the rarity up to which a word says nothing of a question's subject
_TOUCHING_SHARE, _TOUCHING_WEIGHT = 0.2, 0.75  # of a question's telling words; or one rare word


class Matches:
    """Where a document has the terms of a question."""

    def __init__(self, keys: np.ndarray, terms: np.ndarray, lengths: np.ndarray) -> None:
        terms = np.unique(np.append(terms, np.uint64(GAP)))  # GAP is term 0, and matches nothing
        term = np.minimum(terms.searchsorted(keys), len(terms) - 1)
        self.term = np.where(terms[term] == keys, term, 0)  # (W,)
        self.terms, self._lengths = terms, lengths
        owners = np.arange(len(lengths)).repeat(lengths)
        counts = np.bincount(owners * len(terms) + self.term, minlength=len(lengths) * len(terms))
        self.counts = counts.reshape(len(lengths), -1).astype(np.float32)  # (S, Q)
        self.counts[:, 0] = 0
        frequency = np.count_nonzero(self.counts, axis=0)
        self.idf = np.log1p((len(lengths) - frequency + 0.5) / (frequency + 0.5))  # (Q,)
        self.idf[0] = 0

    def bm25(self, weights: np.ndarray) -> np.ndarray:
        damping = _K1 * (1 - _B + _B * self._lengths / self._lengths.mean())
        return (self.counts * (_K1 + 1) / (self.counts + damping[:, None])) @ weights


def bm25(passage: Passage) -> np.ndarray:
    """Each sentence's plain BM25 score, with the document's sentences as the collection."""
    ngrams = passage.ngrams
    if not len(ngrams.stems):
        return np.zeros(len(ngrams.lengths))
    matches = Matches(ngrams.stems, Ngrams([passage.query or ""]).stems, ngrams.lengths)
    return matches.bm25(matches.idf)


def _nearby(values: np.ndarray, reach: int) -> np.ndarray:
    """The sum of the values within `reach` of each."""
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach]


def _views(scores: np.ndarray) -> list[np.ndarray]:
    """A score as it is, against the best, and as a rank."""
    rank = np.sort(-scores).searchsorted(-scores)
    return [np.log1p(scores), 2 * scores / (scores.max() + 1e-6), 2 / (1 + rank) * (scores > 0)]


def query_features(
    ngrams: Ngrams, query: Ngrams, vocabulary: Vocabulary, rarity: np.ndarray, known: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features of the words and of the sentences, and the rows of the question's first words."""
    lengths = ngrams.lengths[ngrams.lengths > 0]
    firsts = lengths.cumsum() - lengths
    stems = Matches(ngrams.stems, query.stems, lengths)
    short = Matches(ngrams.prefixes(_SHORT_STEM), query.prefixes(_SHORT_STEM), lengths)
    pairs = Matches(ngrams.keys[1::2], query.keys[1::2], lengths)
    weights = stems.idf  # (Q,)
    if known:
        weights = weights * np.sqrt(vocabulary.rarity.take(vocabulary.rows(stems.terms)) + 0.05)
    shares = weights / (weights.sum() + 1e-6)

    matched, capital = stems.term > 0, ngrams.is_capitalised
    capital[firsts] = False  # a first word has a capital whatever it is
    share = shares[stems.term]
    words = [
        matched,
        4 * share,
        short.idf[short.term] / 3,
        pairs.idf[pairs.term] / 3,
        np.minimum(2 * _nearby(share, _NEARBY), 4),
        capital & ~matched,
        capital & matched,
        ngrams.is_number & ~matched,
    ]

    bm25 = stems.bm25(weights)
    present = np.minimum(stems.counts, 1)  # (S, Q)
    padded = np.pad(present, ((2, 1), (0, 0)))
    best = int(bm25.argmax())
    # An answer's sentence often shares rare words with the one that best matches the question.
    owners, kinds = np.arange(len(lengths)).repeat(lengths), ngrams.groups.kinds[::2]
    in_best = np.zeros(len(ngrams.groups.sizes), bool)
    in_best[kinds[owners == best]] = True
    link = in_best[kinds] * (owners != best) * ~matched * rarity / ngrams.groups.sizes[kinds]
    sentences = [
        *_views(bm25),
        *_views(short.bm25(short.idf)),
        *_views(pairs.bm25(pairs.idf)),
        *_views(np.add.reduceat(4 * link, firsts)),
        *_views(_nearby(bm25, 3) / 4),
        *_views(_nearby(bm25, 15) / 16),
        3 * present @ shares,
        3 * np.maximum(present, padded[1:-2]) @ shares,  # with the sentence before
        3 * np.maximum.reduce([present, padded[1:-2], padded[:-3]]) @ shares,
        3 * np.maximum(present, padded[3:]) @ shares,  # with the one after
        3 * (present * (1 - present[best])) @ shares,  # what the best one lacks
        np.maximum.reduceat(words[4], firsts),
        np.add.reduceat(words[6] * (ngrams.owners != np.roll(ngrams.owners, 4)), firsts) > 0,
        np.full(len(lengths), 2 * present.max(0) @ shares),
    ]
    rows = np.full(QUERY_ROWS, len(vocabulary.slots) - 1)
    if known:
        rows[: len(query.stems)] = vocabulary.rows(query.stems[:QUERY_ROWS])
    return np.array(words, np.float32).T, np.array(sentences, np.float32).T, rows


def touches(passage: Passage, vocabulary: Vocabulary) -> bool:
    """Whether a document has enough of the telling words of its question to be about it."""
    ngrams, query = passage.ngrams, Ngrams([passage.query or ""])
    found = np.isin(query.prefixes(_SHORT_STEM), ngrams.prefixes(_SHORT_STEM))
    weights = np.maximum(vocabulary.rarity.take(vocabulary.rows(query.stems)) - _PLAIN, 0)
    # One character of an unspaced script is in any text, so there it has to be in a pair.
    paired = np.isin(query.keys[1::2], ngrams.keys[1::2]) & (query.keys[1::2] != GAP)
    found &= ~query.is_unspaced | paired | np.roll(paired, 1)
    if not weights.any():  # a question of the commonest words alone
        return bool(found.any())
    return bool(weights @ found >= min(_TOUCHING_SHARE * weights.sum(), _TOUCHING_WEIGHT))
