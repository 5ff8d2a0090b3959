"""Finding near-copies by MinHash, with 64 bytes a document and no comparison of all pairs.

Two texts are as alike as the Jaccard index of their shingles: each run of 8 letters and digits,
whatever the case, spacing or punctuation. A signature's bytes agree in about that share of places.
"""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np
import xxhash

SIGNATURE_BYTES = 64
_SHINGLE = 8
_SHORTEST = 32  # letters; in less, one word is too much of the text to overlook
_SAMPLE = 256  # of a text's shingles, those with the lowest hashes stand for all
_BAND = 4  # bytes that two signatures must share before they are compared
_MIX = np.uint64(0x9E3779B97F4A7C15)
# One odd multiplier for each byte of a signature, as (SIGNATURE_BYTES, 1).
_PERMUTATIONS = np.array(
    [[xxhash.xxh32_intdigest(bytes([i])) | 1] for i in range(SIGNATURE_BYTES)], np.uint32
)
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_OTHER_MARKS = re.compile(r"[^\x00-\x7f\w]+")


def _letters(text: str) -> bytes:
    """A byte for each letter or digit: its code's lowest, so that every script counts alike."""
    if text.isascii():
        return text.encode().lower().translate(None, _ASCII_MARKS)
    text = _OTHER_MARKS.sub("", unicodedata.normalize("NFKC", text).lower())
    return text.encode().translate(None, _ASCII_MARKS).decode().encode("utf-16-le")[::2]


def mixed(keys: np.ndarray) -> np.ndarray:
    """A new hash of each uint64."""
    keys = keys * _MIX
    return (keys ^ (keys >> np.uint64(32))) * _MIX


def signature(text: str) -> bytes:
    letters = _letters(text)
    if len(letters) < _SHORTEST:
        letters = xxhash.xxh3_64_digest(letters or text.encode())
    # Overlapping views: the uint64 at each byte is the shingle that starts there.
    shingles = np.ndarray(len(letters) - _SHINGLE + 1, "<u8", letters, strides=(1,))
    hashes = np.sort((mixed(shingles) >> np.uint64(32)).astype(np.uint32))
    sample = np.append(hashes[:1], hashes[1:][hashes[1:] != hashes[:-1]][: _SAMPLE - 1])
    lowest = (_PERMUTATIONS * sample).min(1)  # (SIGNATURE_BYTES,)
    return (lowest ^ (lowest >> 8)).astype(np.uint8).tobytes()


def _candidates(signatures: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each band, pairs of rows that share it: each row with only the next such row."""
    for start in range(0, SIGNATURE_BYTES - _BAND + 1, _BAND // 2):
        band = np.ascontiguousarray(signatures[:, start : start + _BAND]).view("<u4")[:, 0]
        order = np.argsort(band, kind="stable")
        shared = np.flatnonzero(np.diff(band[order]) == 0)
        yield order[shared], order[shared + 1]


def _join(firsts: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Union-find on arrays: merge the clusters of each pair of rows."""
    while (firsts[left] != firsts[right]).any():
        ends = np.stack([firsts[left], firsts[right]])
        np.minimum.at(firsts, ends.max(0), ends.min(0))
        while (firsts[firsts] != firsts).any():
            firsts[:] = firsts[firsts]


def clusters(signatures: np.ndarray, likenesses: tuple[float, ...]) -> np.ndarray:
    """(likenesses, rows): the first row that each is linked to by pairs at least that alike."""
    found = np.tile(np.arange(len(signatures)), (len(likenesses), 1))
    for left, right in _candidates(signatures):
        likeness = (signatures[left] == signatures[right]).mean(1)
        for firsts, least in zip(found, likenesses, strict=True):
            _join(firsts, left[likeness >= least], right[likeness >= least])
    return found
