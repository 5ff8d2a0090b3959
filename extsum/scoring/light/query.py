"""How each word and sentence of a document relates to a question.

Shapes are for W words, the S sentences that have a word, and Q distinct terms of the question.
"""

import numpy as np

from extsum.scoring.passage import Passage
from extsum.text.ngrams import BASE, GAP, Ngrams
from extsum.text.vocabulary import Vocabulary

QUERY_WORD_FEATURES, QUERY_SENTENCE_FEATURES = 8, 26
QUERY_ROWS = 3  # the question's first words, which say what kind of answer it wants
_K1, _B = 1.2, 0.75  # BM25's usual constants
_TABLE_BITS = 16
_NEARBY = 5  # words


class Matches:
    """Where a document has the terms of a question. Its keys lie sentence by sentence."""

    def __init__(self, keys: np.ndarray, terms: np.ndarray, ends: np.ndarray) -> None:
        """`ends` (S,) says where each sentence's keys end."""
        self.terms = np.array(sorted({*terms.tolist()} - {GAP}), np.uint64)  # (Q,)
        # A table of hashes rules out nearly every key, far sooner than a search would.
        table = np.zeros(1 << _TABLE_BITS, bool)
        table[_slots(self.terms)] = True
        places = table.take(_slots(keys)).nonzero()[0]
        term = self.terms.searchsorted(keys.take(places))
        real = self.terms.take(term, mode="clip") == keys.take(places)
        self.places, self.term = places[real], term[real]  # of each match
        cells = ends.searchsorted(self.places, "right") * len(self.terms) + self.term
        counts = np.bincount(cells, minlength=len(ends) * len(self.terms))
        self.counts = counts.reshape(len(ends), len(self.terms)).astype(np.float32)  # (S, Q)
        self.present = np.minimum(self.counts, 1)
        frequency = self.present.sum(0)
        self.idf = np.log1p((len(ends) - frequency + 0.5) / (frequency + 0.5))  # (Q,)

    def bm25(self, weights: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        damping = (_K1 * (1 - _B + _B * len(lengths) / lengths.sum() * lengths)).astype(np.float32)
        return (self.counts / (self.counts + damping[:, None])) @ weights * (_K1 + 1)


def _slots(keys: np.ndarray) -> np.ndarray:
    return (keys * BASE >> 64 - _TABLE_BITS).view(np.int64)


def bm25(passage: Passage) -> np.ndarray:
    """Each sentence's plain BM25 score, with the document's sentences as the collection."""
    ngrams = passage.ngrams
    if not len(ngrams.stems):
        return np.zeros(len(ngrams.lengths))
    matches = Matches(ngrams.stems, Ngrams([passage.query or ""]).stems, ngrams.offsets[1:])
    return matches.bm25(matches.idf, ngrams.lengths)


def _nearby(values: np.ndarray, reach: int) -> np.ndarray:
    """The sum of the values within `reach` of each."""
    return np.convolve(values, np.ones(2 * reach + 1, np.float32))[reach:-reach]


def _views(scores: np.ndarray) -> np.ndarray:
    """Each row of scores as it is, against its best, and as a rank."""
    ranks = np.array([np.sort(row).searchsorted(row) for row in -scores])
    relative = scores / (scores.max(1, keepdims=True) + 1e-6)
    return np.concatenate([np.log1p(scores), 2 * relative, 2 / (1 + ranks) * (scores > 0)])


def query_features(
    ngrams: Ngrams, query: Ngrams, vocabulary: Vocabulary, rarity: np.ndarray, known: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features of the words and of the sentences, and the rows of the question's first words."""
    lengths = ngrams.lengths[ngrams.lengths > 0]
    ends = lengths.cumsum()
    firsts, count = ends - lengths, len(rarity)
    stems = Matches(ngrams.stems, query.stems, ends)
    pairs = Matches(ngrams.keys[1::2], query.keys[1::2], ends)
    # Runs of letters match inflections and compounds, in any language.
    runs = Matches(ngrams.letter_runs(), query.letter_runs(), ngrams.ends.take(ends - 1))
    weights = stems.idf  # (Q,)
    if known:
        weights = weights * np.sqrt(vocabulary.rarity.take(vocabulary.rows(stems.terms)) + 0.05)
    shares = weights / (weights.sum() + 1e-6)

    words = np.zeros((QUERY_WORD_FEATURES, count), np.float32)
    words[0, stems.places] = 1
    words[1, stems.places] = 4 * shares.take(stems.term)
    run_words = ngrams.ends.searchsorted(runs.places, "right")
    words[2] = np.minimum(np.bincount(run_words, runs.idf.take(runs.term), count) / 12, 3)
    words[3, pairs.places] = pairs.idf.take(pairs.term) / 3
    words[4] = np.minimum(_nearby(words[1], _NEARBY) / 2, 4)
    unmatched, capital = 1 - words[0], ngrams.is_capitalised
    capital[firsts] = False  # a first word has a capital whatever it is
    words[5] = capital * unmatched
    words[6] = capital * words[0]
    words[7] = ngrams.is_number * unmatched

    by_word, by_run = stems.bm25(weights, lengths), runs.bm25(runs.idf, lengths) / 4
    both = by_word + by_run
    best = int(both.argmax())
    # An answer's sentence often shares rare words with the one that best matches the question.
    kinds, own = ngrams.groups.kinds[::2], slice(firsts[best], ends[best])
    in_best = np.zeros(len(ngrams.groups.sizes), np.float32)
    in_best[kinds[own]] = 4 / ngrams.groups.sizes.take(kinds[own])
    link = np.add.reduceat(in_best.take(kinds) * unmatched * rarity, firsts)
    link[best] = 0
    scores = [by_word, by_run, pairs.bm25(pairs.idf, lengths), link]
    scores += [_nearby(both, 2) / 6, _nearby(both, 15) / 32]

    present = stems.present  # (S, Q)
    around = np.zeros((len(lengths) + 3, len(shares)), np.float32)
    around[2:-1] = present
    with_previous = np.maximum(present, around[1:-2])
    covered = [
        present,
        with_previous,
        np.maximum(with_previous, around[:-3]),
        np.maximum(present, around[3:]),
        present * (1 - present[best]),  # what the best sentence lacks
    ]
    others = [
        np.maximum.reduceat(words[4], firsts),
        words[0].take(firsts) + words[0].take(firsts + 1, mode="clip"),  # its subject is asked of
        np.full(len(lengths), 2 * present.max(0) @ shares),
    ]
    sentences = [_views(np.array(scores)), 3 * np.array(covered) @ shares, others]
    rows = np.full(QUERY_ROWS, len(vocabulary.slots) - 1)
    if known:
        rows[: len(query.stems)] = vocabulary.rows(query.stems[:QUERY_ROWS])
    return words.T, np.concatenate(sentences, dtype=np.float32).T, rows
