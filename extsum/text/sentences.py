"""Splitting text into sentences, as offsets that leave only white space between them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import regex
import sentencex

from extsum.common.errors import UserError
from extsum.text.words import UNSPACED, is_markup

Span = tuple[int, int]
Text = str | Sequence[str]  # raw, or already split into sentences

MAX_CHARACTERS = 20_000_000
TOO_LONG = f"the document is longer than the limit of {MAX_CHARACTERS:,} characters"

_LONG_WORDS = 50  # past this, a quotation is split inside, and unpunctuated text is cut
_MAX_WORDS = 100  # past this, any sentence is cut
_PIECE_WORDS = 30
_WRAP_WIDTHS = range(30, 133)

_PARAGRAPH = re.compile(r"\S[^\r\n]*(?:(?:\r\n|\r|\n)[^\S\r\n]*\S[^\r\n]*)*")
_LINE = re.compile(r"\S[^\r\n]*")
_ITEM = re.compile(r"(?:[-*+•‣◦–]|\d{1,2}[.)]|\(?[a-z]\))\s")
_SPEAKER = regex.compile(
    r"(?:[\[(]?[\d:]{4,8}[\])]?\s+)?\p{Lu}[\w.'-]*(?: [\p{Lu}\d][\w.'-]*){0,3} ?[:：]\s"
)
_STOP = regex.compile(r"\p{Sentence_Terminal}")
_QUOTE = regex.compile(r"[\p{Quotation_Mark}\p{Ps}\p{Pe}]")
_OPENING = regex.compile(rf"(?<=\s){_QUOTE.pattern}{{1,3}}$")
_UNIT = regex.compile(rf"[{UNSPACED}]\p{{M}}{{0,3}}\p{{P}}?|[^\s{UNSPACED}]{{1,40}}")
_PAUSE = regex.compile(r"\p{Terminal_Punctuation}$")
_WORDLIKE = re.compile(r"[^\W_]")
_LIST_NUMBER = re.compile(r"(?:#+ )?[\d.]{1,6}[.)]")
# The splitter would end a sentence at some line breaks, and cannot take a lone surrogate.
_HIDDEN = re.compile("[\r\n\ud800-\udfff]")


@dataclass(frozen=True)
class SplitText:
    text: str
    spans: list[Span]

    @property
    def selectable(self) -> list[bool]:
        """For each sentence, whether it is prose, a list item or speech."""
        return [not is_markup(sentence) for sentence in self.sentences]

    def place(self, index: int) -> dict[str, Any]:
        """A sentence's `page`, `time`, `speaker` and `section`, where known."""
        return {}

    @property
    def sentences(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]


def length(text: Text) -> int:
    return len(text) if isinstance(text, str) else sum(map(len, text))


def split(text: Text, language: str) -> SplitText:
    """Find sentences. A list is taken as split, and offsets count a line break between items."""
    if length(text) > MAX_CHARACTERS:
        raise UserError(TOO_LONG)
    spans: list[Span] = []
    if not isinstance(text, str):
        start, whole = 0, "\n".join(text)
        for sentence in text:
            spans += _trimmed(whole, [start, start + len(sentence)])
            start += len(sentence) + 1
        return SplitText(whole, spans)
    for start, end in _blocks(text):
        block = _HIDDEN.sub(" ", text[start:end])
        for first, last in _sentences(block, language):
            spans += _trimmed(text, [start + cut for cut in _bounded(block, first, last, language)])
    return SplitText(text, _attach_strays(text, spans))


def split_reference(text: Text, language: str) -> list[str]:
    """A reference's sentences. By ROUGE's convention, every line break ends one."""
    parts = text.splitlines() if isinstance(text, str) else [text]
    return [sentence for part in parts for sentence in split(part, language).sentences]


def _trimmed(text: str, cuts: list[int]) -> Iterator[Span]:
    for start, end in pairwise(cuts):
        piece = text[start:end]
        if size := len(piece.strip()):
            start = end - len(piece.lstrip())
            yield start, start + size


def _blocks(text: str) -> Iterator[Span]:
    """Paragraphs, headings, list items and turns: what no sentence runs out of."""
    for paragraph in _PARAGRAPH.finditer(text):
        lines = list(_LINE.finditer(text, *paragraph.span()))
        sizes = sorted(len(line[0].rstrip()) for line in lines)
        width = sizes[len(sizes) * 3 // 4]  # not the longest: that may be a URL
        start = paragraph.start()
        for line, following in pairwise(lines):
            if not _wraps(line[0].rstrip(), following[0], width):
                yield start, line.end()
                start = following.start()
        yield start, paragraph.end()


def _wraps(line: str, following: str, width: int) -> bool:
    """Whether a line break is there only because the line was full."""
    alone = any(is_markup(text) or text.startswith("|") for text in (line, following))
    if alone or _ITEM.match(following) or _SPEAKER.match(following):
        return False
    if following[0].islower():
        return True  # a full stop before it is still found by the splitter
    room = len(line) + 1 + len(following.split(maxsplit=1)[0])
    return width in _WRAP_WIDTHS and room > 0.8 * width


def _sentences(block: str, language: str) -> Iterator[Span]:
    ends = {found["end_index"] for found in sentencex.get_sentence_boundaries(language, block)}
    return pairwise(sorted({0, len(block), *(end for end in ends if end < len(block))}))


def _bounded(block: str, start: int, end: int, language: str) -> list[int]:
    """Where to cut one of the splitter's sentences, so that no piece is a whole speech."""
    sentence = block[start:end]
    if len(sentence) <= _LONG_WORDS or (
        sentence.isascii() and len(sentence) < 400 and sentence.count(" ") < _LONG_WORDS
    ):
        return [start, end]
    if len(_UNIT.findall(sentence)) <= _LONG_WORDS:
        return [start, end]
    # The splitter never cuts inside quotes or brackets, so hide them and ask again.
    cuts = [start]
    for first, last in _sentences(_QUOTE.sub(" ", sentence), language):
        units = list(_UNIT.finditer(sentence, first, last))
        if len(units) > (_MAX_WORDS if _STOP.search(sentence, first, last) else _LONG_WORDS):
            cuts += [start + cut for cut in _pieces(units)]
        opening = _OPENING.search(sentence, first, last) if last < len(sentence) else None
        cuts.append(start + (opening.start() if opening else last))
    return cuts


def _pieces(units: list[regex.Match[str]]) -> Iterator[int]:
    """Cuts about `_PIECE_WORDS` apart, at a comma or the like where there is one."""
    done = 0
    while len(units) - done > _PIECE_WORDS * 4 // 3:
        reach = range(done + _PIECE_WORDS - 1, done + _PIECE_WORDS // 3, -1)
        done = next((i for i in reach if _PAUSE.search(units[i][0])), reach[0]) + 1
        yield units[done - 1].end()


def _attach_strays(text: str, spans: list[Span]) -> list[Span]:
    """Join a stray mark to the sentence before it, and a list number to the one after."""
    joined: list[Span] = []
    number = False
    for start, end in spans:
        near = bool(joined) and end - joined[-1][0] < 1000
        if near and (number or not _WORDLIKE.search(text, start, end)):
            joined[-1] = (joined[-1][0], end)
            number = False
        else:
            joined.append((start, end))
            number = bool(_LIST_NUMBER.fullmatch(text, start, end))
    return joined
