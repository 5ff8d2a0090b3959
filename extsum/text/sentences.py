"""Splitting text into sentences, as offsets that leave only white space between them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from extsum.common.errors import UserError
from extsum.text import punctuation
from extsum.text.blocks import MAX_CHARACTERS, SELECTABLE, TOO_LONG, Places, StructuredText, glue
from extsum.text.layout import layout
from extsum.text.lexicon import Lexicon, lexicon
from extsum.text.prominence import prominence
from extsum.text.punctuation import IDEOGRAPHS, STOPS, Span
from extsum.text.words import is_markup

Text = str | Sequence[str]  # raw, or already split into sentences

_LONG_WORDS = 50  # past this, a quotation is split inside, and unpunctuated text is cut
_MAX_WORDS = 100  # past this, any sentence is cut
_PIECE_WORDS = 30
_CHARACTERS_A_TOKEN = 4

_THAI = "\u0e00-\u0eff"
_UNSPACED = re.compile(f"[{IDEOGRAPHS}{_THAI}]")
# What counts as a word when a sentence is too long. Thai can be cut only at its spaces.
_UNIT = re.compile(rf"[{IDEOGRAPHS}][^\w\s]?|[{_THAI}]{{1,200}}|[^\s{IDEOGRAPHS}{_THAI}]{{1,40}}")
_PAUSES = ",;:，、；：،" + STOPS
_WORDLIKE = re.compile(r"[^\W_]")


@dataclass(frozen=True, eq=False)
class SplitText:
    text: str
    spans: list[Span]
    selectable: list[bool]  # for each sentence, whether it is prose, a list item or speech
    prominence: np.ndarray  # (S,) what the layout adds to each one's logit, for a reader
    places: Places = field(default_factory=dict)

    @cached_property
    def sentences(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def place(self, index: int) -> dict[str, Any]:
        """A sentence's `page`, `time`, `speaker` and `section`, where known."""
        found = {}
        for name, changes in self.places.items():
            passed = bisect_right(changes, self.spans[index][0], key=itemgetter(0))
            if passed and (value := changes[passed - 1][1]) is not None:
                found[name] = value
        return found


def length(text: Text) -> int:
    return len(text) if isinstance(text, str) else sum(map(len, text))


def text_size(text: Text) -> int:
    """Roughly its tokens, for batching before they are known."""
    return length(text) // _CHARACTERS_A_TOKEN + 1


def split(text: Text, language: str) -> SplitText:
    """Find sentences. A list is taken as split, and offsets count a line break between items."""
    if length(text) > MAX_CHARACTERS:
        raise UserError(TOO_LONG)
    if not isinstance(text, str):
        return _as_given(text)
    blocks, places = (text.blocks, text.places) if type(text) is StructuredText else layout(text)
    words = lexicon(language)
    unspaced = not text.isascii() and bool(_UNSPACED.search(text))
    spans: list[Span] = []
    selectable: list[bool] = []
    counts = []
    for start, end, kind in blocks:
        before = len(spans)
        for first, last in punctuation.sentences(text, start, end, words):
            size = last - first
            if size < 5 and len(spans) > before and not _WORDLIKE.search(text, first, last):
                spans[-1] = (spans[-1][0], last)  # a stray mark
            elif (
                unspaced
                or size > 400
                or (size > 200 and text.count(" ", first, last) > _LONG_WORDS)
            ):
                spans += _bounded(text, first, last, words)
            else:
                spans.append((first, last))
        counts.append(len(spans) - before)
        selectable += [kind in SELECTABLE] * counts[-1]
    return SplitText(text, spans, selectable, prominence(text, blocks, counts), places)


def split_reference(text: Text, language: str) -> list[str]:
    """A reference's sentences. By ROUGE's convention, every line break ends one."""
    parts = text.splitlines() if isinstance(text, str) else [text]
    return [sentence for part in parts for sentence in split(part, language).sentences]


def one_line(sentence: str) -> str:
    """A sentence with its wrapped lines joined."""
    first, *rest = sentence.splitlines() or [""]
    if not rest:
        return first
    # A Markdown quotation repeats its mark on each line.
    lines = list(filter(None, [first.strip(), *(line.strip().lstrip("> ") for line in rest)]))
    return "".join(lines[:1] + [glue(line, after) + after for line, after in pairwise(lines)])


def _as_given(sentences: Sequence[str]) -> SplitText:
    spans, selectable, position = [], [], 0
    for sentence in sentences:
        if bare := sentence.strip():
            start = position + len(sentence) - len(sentence.lstrip())
            spans.append((start, start + len(bare)))
            selectable.append(not is_markup(bare))
        position += len(sentence) + 1
    return SplitText("\n".join(sentences), spans, selectable, np.zeros(len(spans), np.float32))


def _bounded(text: str, start: int, end: int, words: Lexicon) -> Iterator[Span]:
    """A sentence that may be long, cut so that no piece is a whole speech."""
    for span in punctuation.thai_sentences(text, start, end):
        if span[1] - span[0] <= _LONG_WORDS or len(_UNIT.findall(text, *span)) <= _LONG_WORDS:
            yield span
            continue
        for first, last in punctuation.sentences(text, *span, words, enclosing=False):
            most = _MAX_WORDS if any(c in STOPS for c in text[last - 3 : last]) else _LONG_WORDS
            if len(_UNIT.findall(text, first, last)) > most:
                yield from _pieces(text, [u.span() for u in _UNIT.finditer(text, first, last)])
            else:
                yield first, last


def _pieces(text: str, units: list[Span]) -> Iterator[Span]:
    """Pieces of about `_PIECE_WORDS`, cut at a comma or the like where there is one."""
    done = 0
    while len(units) - done > _PIECE_WORDS * 4 // 3:
        reach = range(done + _PIECE_WORDS - 1, done + _PIECE_WORDS // 3, -1)
        last = next((i for i in reach if text[units[i][1] - 1] in _PAUSES), reach[0])
        yield units[done][0], units[last][1]
        done = last + 1
    yield units[done][0], units[-1][1]
