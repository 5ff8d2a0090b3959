"""What the head is told of each sentence, beside its vector."""

import numpy as np

from extsum.scoring.windows import Windowed

FEATURES = 10
_HEAD_SENTENCES = 4096


def _occurrences(grams: np.ndarray, sentences: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Three arrays, with an entry for each distinct (gram, sentence), sorted by gram.

    With gram 7 in sentences 0 and 2, and gram 9 twice in sentence 2, they are:
        the sentence                       0     2      2
        how many sentences have the gram   2     2      1
        whether this is the first of them  True  False  True
    """
    pairs = np.sort(grams * count + sentences)  # both in one number, so that one sort does
    distinct = pairs[np.diff(pairs, prepend=-1) > 0]
    grams, sentences = np.divmod(distinct, count)
    first = np.diff(grams, prepend=-1) > 0
    kind = np.cumsum(first) - 1  # the grams, numbered from 0
    return sentences, np.bincount(kind)[kind], first


def _overlap(document: Windowed) -> np.ndarray:
    """(5, sentences read): how much of each recurs in the others, as z-scores in the document."""
    lengths, count = document.tokens.lengths, len(document.read)
    places = np.full(len(lengths), -1)
    places[document.read] = np.arange(count)
    owners = np.repeat(places, lengths)  # (tokens,): each one's place in `read`, or -1
    ids = document.tokens.ids[owners >= 0].astype(np.int64)
    owners = owners[owners >= 0]

    def total(sentences: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(sentences, values, count)

    of_token, spread, first = _occurrences(ids, owners, count)
    rarity = np.log((count + 1) / spread) ** 2
    within = owners[1:] == owners[:-1]  # (tokens - 1,): whether the next is in the same sentence
    bigrams = (ids[:-1] * (ids.max() + 1) + ids[1:])[within]
    of_bigram, bigram_spread, _ = _occurrences(bigrams, owners[1:][within], count)
    columns = np.stack(
        [
            # tf-idf likeness to the rest of the document
            total(of_token, rarity * (spread - 1)) / np.sqrt(total(of_token, rarity) + 1e-6),
            total(of_token, spread > 1) / (total(of_token) + 1),
            total(of_token, first * np.log(spread)),  # it brings up what is later repeated
            total(of_bigram, bigram_spread > 1) / (total(of_bigram) + 1),
            total(of_bigram, np.log(bigram_spread)),
        ]
    )
    return (columns - columns.mean(1, keepdims=True)) / (columns.std(1, keepdims=True) + 1e-6)


def features(document: Windowed) -> np.ndarray:
    """(sentences read, FEATURES): each one's position, length and overlap, scaled to about one."""
    place, lengths = document.read, document.tokens.lengths
    columns = [
        place / len(lengths),
        1 / (1 + place),
        np.log1p(place) / 4,
        np.log1p(lengths[place]) - 3,
        1 / (len(lengths) - place),
        *_overlap(document),
    ]
    return np.stack(columns, 1, dtype=np.float32)


def head_parts(document: Windowed) -> list[np.ndarray]:
    """Places in `read`. Attention is quadratic, so a long document comes in equal parts."""
    count = len(document.read)
    return np.array_split(np.arange(count), -(-count // _HEAD_SENTENCES))
