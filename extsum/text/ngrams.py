"""A text's words and word pairs as arrays of hashes, with no Python work for each word.

The words are those of `words.words`. Each is followed by the pair that it starts, so that "Rain
fell. Go." has six n-grams, where GAP stands in for a pair that would span two sentences:

    rain   rain+fell   fell   GAP   go   GAP
"""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from extsum.text.words import LETTER, MARK, OTHER, UNSPACED_LETTER, character_class

# A word's first letters stand for its stem: as good here as a stemmer, and in any language.
STEM_LETTERS = 6
GAP = 0

# Stored models hold these hashes, so none of the arithmetic may change.
BASE = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(BASE), -1, 1 << 64))

_UNSEEN = 0
_CLASSES = np.zeros(0x110000, np.uint8)  # of each code point, filled in as they are met


def scrambled(keys: np.ndarray) -> np.ndarray:
    return (keys ^ keys >> 29) * BASE


def _powers(base: np.uint64, count: int) -> np.ndarray:
    """base ** 0, base ** 1 and so on, modulo 2 ** 64."""
    powers = np.full(count, base)
    powers[0] = 1
    return powers.cumprod(out=powers)


_SHORT = 1 << 15  # characters; for most documents the powers are ready
_SHORT_POWERS = _powers(BASE, _SHORT) * BASE, _powers(_INVERSE, _SHORT)


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def solid_counts(text: str) -> np.ndarray:
    """(len(text) + 1,) how many characters before each offset are not white space."""
    return _solid_counts(_code_points(text))


def _solid_counts(codes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], (~np.char.isspace(codes.view("U1"))).cumsum()])


def _classes(codes: np.ndarray) -> np.ndarray:
    classes = _CLASSES.take(codes)
    if not classes.all():
        for code in set(codes[classes == _UNSEEN].tolist()):
            _CLASSES[code] = character_class(chr(code))
        classes = _CLASSES.take(codes)
    return classes


def _word_spans(classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each word starts and ends, in a text that neither starts nor ends with one."""
    if classes.max() <= LETTER:
        edges = (classes[1:] != classes[:-1]).nonzero()[0] + 1
        return edges[::2], edges[1::2]
    # A combining mark belongs to whatever the character before it belongs to.
    is_mark = classes == MARK
    base = classes[np.maximum.accumulate(np.where(is_mark, 0, np.arange(len(classes))))]
    continues = is_mark[1:] | ((base[1:] == LETTER) & (base[:-1] == LETTER))
    starts = (~continues & (base[1:] != OTHER)).nonzero()[0] + 1
    ends = (~continues & (base[:-1] != OTHER)).nonzero()[0] + 1
    return starts, ends


class Ngrams:
    """The comments give shapes, for S sentences, W words and K distinct n-grams."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self._cased = [s if s.isascii() else unicodedata.normalize("NFKC", s) for s in sentences]
        lowered = [sentence.lower() for sentence in self._cased]
        self.codes = _code_points("\n".join(["", *lowered, "\n"]))
        self._classes = _classes(self.codes)
        self.starts, self.ends = _word_spans(self._classes)  # (W,), into `codes`

        self._breaks = np.array([0, *[len(sentence) + 1 for sentence in lowered]]).cumsum()
        self.offsets = self.starts.searchsorted(self._breaks)  # (S + 1,): each one's first word
        self.lengths = self.offsets[1:] - self.offsets[:-1]  # (S,), in words
        self.owners = np.arange(len(sentences)).repeat(self.lengths)  # (W,): each word's sentence

        # Running sums of code * base ** position give any stretch's hash with one subtraction.
        count = len(self.codes)
        powers, inverses = _SHORT_POWERS
        if count > _SHORT:
            powers, inverses = _powers(BASE, count) * BASE, _powers(_INVERSE, count)
        self._sums = (self.codes * powers[:count]).cumsum()
        self._before, self._unshift = self._sums.take(self.starts - 1), inverses.take(self.starts)

        self.stems = self.prefixes(STEM_LETTERS)  # (W,)
        self.keys = self.stems.repeat(2)  # (2W,)
        self.keys[1:-1:2] = scrambled(self.stems[:-1]) + self.stems[1:]
        self.keys[2 * self.offsets[1:][self.lengths > 0] - 1] = GAP

    def prefixes(self, letters: int) -> np.ndarray:
        """(W,) hashes of each word's first letters."""
        last = np.minimum(self.ends, self.starts + letters) - 1
        return (self._sums.take(last) - self._before) * self._unshift

    def letter_runs(self) -> np.ndarray:
        """For each character, a hash of it with one before and two after, all within a word.

        The space around a word counts too. Where no such run lies, it is GAP.
        """
        letters = (self.codes * (self._classes != OTHER)).astype(np.uint64)
        two = letters[:-1] << 16 ^ letters[1:]
        runs = np.zeros_like(letters)
        runs[1:-2] = (two[:-2] << 32 ^ two[2:]) * np.logical_and(letters[1:-2], letters[2:-1])
        return runs

    @cached_property
    def groups(self) -> "Groups":
        return Groups(self.keys)

    @property
    def solid_starts(self) -> np.ndarray:
        """(W,) how many characters of its sentence come before each word, white space aside."""
        counts = _solid_counts(self.codes)
        return counts.take(self.starts) - counts.take(self._breaks.take(self.owners))

    @property
    def is_unspaced(self) -> np.ndarray:
        return self._classes.take(self.starts) == UNSPACED_LETTER

    @cached_property
    def is_number(self) -> np.ndarray:
        return self.codes.take(self.starts) <= ord("9")

    @property
    def has_digit(self) -> np.ndarray:
        """(W,), for the digits of any script."""
        is_digit = self.codes - np.uint32(ord("0")) < 10
        for code in set(self.codes[self.codes > 127].tolist()):
            if chr(code).isdigit():
                is_digit |= self.codes == code
        seen = is_digit.cumsum()
        return seen[self.ends - 1] > seen[self.starts - 1]

    @property
    def is_capitalised(self) -> np.ndarray:
        # U+0130 is the one character whose lower case is two.
        cased = _code_points("\n".join(["", *self._cased]).replace("\u0130", "I\u0307"))
        return cased.take(self.starts) != self.codes.take(self.starts)

    def count(self, keys: np.ndarray) -> np.ndarray:
        """How often this text has each of these n-grams."""
        own = np.sort(self.keys)
        return own.searchsorted(keys, "right") - own.searchsorted(keys)

    @cached_property
    def trigrams(self) -> tuple[np.ndarray, np.ndarray]:
        """The hash and the sentence of each run of three whole words, in the text's order.

        Three characters of an unspaced script are often one word, so there two count as a word.
        A sentence too short for a run is one run, so that it blocks its own copies.
        """
        whole = scrambled(self.prefixes(len(self.codes)))
        places, sentence_ends = np.arange(len(whole)), self.offsets[1:].take(self.owners)
        unspaced = self.is_unspaced
        run_ends = places + 3
        if unspaced.any():
            halves = 2 - unspaced
            run_ends = halves.cumsum().searchsorted(halves.cumsum() - halves + 6) + 1
        kept = (run_ends <= sentence_ends) | (places == self.offsets.take(self.owners))
        sizes = np.minimum(run_ends, sentence_ends) - places
        runs = whole.copy()
        for step in range(1, sizes.max(initial=0)):
            longer = runs[:-step] * BASE + whole[step:]
            np.copyto(runs[:-step], longer, where=sizes[:-step] > step)
        return runs[kept], self.owners[kept]


class Groups:
    """Equal keys, gathered. For N keys of which K are distinct."""

    def __init__(self, keys: np.ndarray) -> None:
        # With its place in a hash's lowest bits, one plain sort is a stable argsort.
        count = len(keys)
        bits = np.uint64(count.bit_length())
        packed = (keys * BASE) >> bits << bits | np.arange(count, dtype=np.uint64)
        packed.sort()
        hashes = packed >> bits
        self.order = (packed ^ hashes << bits).view(np.int64)  # (N,): the places, group by group
        is_edge = np.ones(count + 1, bool)
        np.not_equal(hashes[1:], hashes[:-1], out=is_edge[1:-1])
        edges = is_edge.nonzero()[0]
        self.starts, self.sizes = edges[:-1], edges[1:] - edges[:-1]  # (K,), into `order`
        self.kinds = np.empty(count, np.int64)  # (N,): each place's group
        self.kinds[self.order] = np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def first(self) -> np.ndarray:
        """(K,) each group's first place."""
        return self.order.take(self.starts)

    @property
    def last(self) -> np.ndarray:
        return self.order.take(self.starts + self.sizes - 1)

    @property
    def earlier(self) -> np.ndarray:
        """(N,) how often each place's key came before it."""
        earlier = np.empty_like(self.kinds)
        earlier[self.order] = np.arange(len(earlier)) - self.starts.repeat(self.sizes)
        return earlier
