"""Other forms of a training document, so that a light model learns no more than carries over."""

import re
import zlib
from functools import lru_cache

import numpy as np

from extsum.scoring.passage import Passage
from pipeline.stage.prepared import Example

EXCERPT_SENTENCES = (20, 80)
_FIRST_IDEOGRAPH, _IDEOGRAPHS = 0x4E00, 3000  # about as many as everyday Chinese has
_WORD = re.compile(r" ?([^\W_]+)")


def has_excerpt(example: Example) -> bool:
    is_long = len(example.selectable) > EXCERPT_SENTENCES[1]
    return is_long and example.answer is not None and np.count_nonzero(example.labels) == 1


def excerpt(example: Example, random: np.random.Generator) -> tuple[Passage, np.ndarray]:
    """A new stretch around a short answer each time, so that its place is not learned by heart."""
    passage, labels = example.passage, example.labels
    if not has_excerpt(example):
        return passage, labels
    size = int(random.integers(*EXCERPT_SENTENCES))
    start = max(0, int(labels.argmax() - random.integers(size)))
    kept = slice(start, start + size)
    sentences, selectable = passage.sentences[kept], passage.selectable[kept]
    return Passage(sentences, selectable, passage.language, passage.query), labels[kept]


@lru_cache(1 << 16)
def _ideographs(word: str) -> str:
    pieces = [word[:3]] if len(word) < 5 else [word[:2], word[:6]]
    return "".join(chr(_FIRST_IDEOGRAPH + zlib.crc32(p.encode()) % _IDEOGRAPHS) for p in pieces)


def unspaced(sentences: list[str]) -> list[str]:
    """As if in a script like Chinese, where a word is one or two characters that others share."""
    return [_WORD.sub(lambda found: _ideographs(found[1].lower()), text) for text in sentences]
