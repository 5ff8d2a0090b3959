"""A PDF page's lines in reading order, with where they stand and how they are set."""

import ctypes
import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from statistics import median
from typing import Any

import pypdfium2.raw as pdfium

from extsum.documents.formats.superscripts import raised

BROKEN = "\ufffe"  # PDFium's sign for a hyphen at the end of a line
_LINE = re.compile(rf"[^\s{BROKEN}][^\r\n{BROKEN}]*{BROKEN}?")
_STYLE = re.compile(
    r"(?i)(?P<fixed>mono(?!type)|courier|consol|typewriter|[cs][mf]tt)"
    r"|(?P<bold>bold|black|heavy|medi\b|demi|bx\d)"
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff]")
_LETTER, _DIGITS = re.compile(r"[^\W\d]"), re.compile(r"\d[\d,−–-]*(?<=\d)")
_BEFORE_NOTE_MARK = re.compile(r"(?:[^\W\d]{3}|\D[.,;)”])$")
# TeX sets an accent apart from its letter, and PDFium puts it at the end of the line.
_LOOSE_ACCENT = re.compile(r" ?[ˇ¨˘˚´¸ˆ˜˝˙]$")
_FIGURES = re.compile(r"(?:\s[-–$€(]?(?:\d[\d.,]*%?\)?|[-–])){3}(?<![.,)])$")  # a row's end
_GAP = 1.1  # font sizes of empty space, which part two cells or two columns
_COLUMN_LINES, _COLUMN_CHARACTERS = 3, 25


@dataclass(slots=True)
class Line:
    text: str
    left: float  # in points, with the text upright
    right: float
    y: float  # of the baseline, upwards
    size: float
    style: str | None  # "bold" or "fixed", if the line starts and ends so
    cells: int = 1


@lru_cache(256)
def _style(font: bytes) -> str | None:
    found = _STYLE.search(font.decode("latin-1"))
    return found and found.lastgroup


class _Page:
    """PDFium answers through pointers, so these are made once."""

    def __init__(self, text_page: Any) -> None:
        self.raw = text_page.raw
        self._numbers = [ctypes.c_double() for _ in range(4)]
        self._matrix = pdfium.FS_MATRIX()
        self._name = ctypes.create_string_buffer(128)

    def setting(self, index: int) -> tuple[float, float]:
        """A character's size and the angle of its line."""
        pdfium.FPDFText_GetMatrix(self.raw, index, matrix := self._matrix)
        size = pdfium.FPDFText_GetFontSize(self.raw, index) * math.hypot(matrix.c, matrix.d)
        return abs(size), math.atan2(matrix.b, matrix.a)

    def origin(self, index: int, angle: float) -> tuple[float, float]:
        x, y, *_ = self._numbers
        pdfium.FPDFText_GetCharOrigin(self.raw, index, x, y)
        if not angle:
            return x.value, y.value
        cos, sin = math.cos(angle), math.sin(angle)
        return x.value * cos + y.value * sin, y.value * cos - x.value * sin

    def style(self, index: int) -> str | None:
        pdfium.FPDFText_GetFontInfo(self.raw, index, self._name, len(self._name), None)
        return _style(self._name.value)

    def gaps(self, first: int, last: int, size: float) -> Iterator[float]:
        """Where each wide space in an upright line ends."""
        left, top, right, bottom = self._numbers
        reached = math.inf
        for box in range(pdfium.FPDFText_CountRects(self.raw, first, last - first + 1)):
            pdfium.FPDFText_GetRect(self.raw, box, left, top, right, bottom)
            if left.value - reached > _GAP * size:
                yield left.value - size / 2
            reached = right.value


def _with_superscripts(piece: str, is_raised: Callable[[int], bool]) -> str:
    """A footnote's mark goes. Raised digits after a number or a unit may be a power, and stay."""
    for found in reversed(list(_DIGITS.finditer(piece))):
        start = end = found.end()
        while start > found.start() and is_raised(start - 1):
            start -= 1
        if start < end:
            is_mark = _BEFORE_NOTE_MARK.search(piece, max(0, start - 3), start)
            piece = piece[:start] + ("" if is_mark else raised(piece[start:end])) + piece[end:]
    return piece


def _pieces(page: _Page, text: str) -> Iterator[tuple[float, Line]]:
    """The lines as PDFium has them, each with its angle, and cut at wide spaces."""
    # PDFium counts in UTF-16, where a character outside the first plane is two.
    doubles = [found.start() for found in re.finditer("[\U00010000-\U0010ffff]", text)]

    in_step = not doubles and pdfium.FPDFText_CountChars(page.raw) == len(text)

    def index(offset: int) -> int:
        if in_step:
            return offset
        position = offset + bisect_left(doubles, offset)
        return pdfium.FPDFText_GetCharIndexFromTextIndex(page.raw, position)

    def is_raised(first: int, angle: float, y: float, size: float, place: int) -> bool:
        at = index(first + place)
        return page.origin(at, angle)[1] > y + size / 5 and page.setting(at)[0] < 0.85 * size

    for found in _LINE.finditer(text):
        start, end = found.start(), found.start() + len(found[0].rstrip())
        # A digit may be a footnote's mark, which is smaller than its line and above it.
        middle = (start + end) // 2
        letter = _LETTER.search(text, middle, min(end, middle + 8))
        letter = letter or _LETTER.search(text, max(start, middle - 8), middle)
        middle = index(letter.start() if letter else middle - (text[middle] == " "))
        size, angle = page.setting(middle)
        y = page.origin(middle, angle)[1]
        cuts = [
            start + bisect_left(range(start, end), x, key=lambda i: page.origin(index(i), 0)[0])
            for x in (page.gaps(index(start), index(end - 1), size) if not angle else ())
        ]
        for first, stop in pairwise([start, *cuts, end]):
            if piece := text[first:stop].rstrip():
                head, tail = index(first), index(first + len(piece) - 1)
                piece = _with_superscripts(piece, partial(is_raised, first, angle, y, size))
                left, right = page.origin(head, angle)[0], page.origin(tail, angle)[0] + size / 2
                style = page.style(tail)
                style = style if style and page.style(head) == style else None
                yield round(angle, 1), Line(piece, left, right, y, round(size, 1), style)


def _column_edges(lines: list[Line]) -> list[float]:
    """Where each column of running text but the first begins."""
    long = [line for line in lines if len(line.text) >= _COLUMN_CHARACTERS]
    edges: list[float] = []
    reached = None
    for left, count in sorted(Counter(round(line.left / 4) for line in long).items()):
        if count >= _COLUMN_LINES and (reached is None or 4 * left > reached):
            edges += [4 * left - 6] * (reached is not None)
            rights = sorted(line.right for line in long if round(line.left / 4) == left)
            reached = median(rights[: max(_COLUMN_LINES, len(rights) // 2)])
    return edges


def _joined(lines: list[Line], edges: list[float]) -> list[Line]:
    """Pieces that stand side by side in one column, as one line."""
    joined: list[Line] = []
    for line in lines:
        last = joined[-1] if joined else line
        size, gap = max(line.size, last.size), line.left - last.right
        beside = joined and abs(line.y - last.y) < 0.6 * size and gap > -size
        gutter = gap > size / 2 and any(last.right < x + 6 < line.left + 12 for x in edges)
        if gutter or not beside:
            joined.append(line)
            continue
        is_cell = gap > _GAP * size and len(last.text) > 4  # and not a bullet or a number
        if accent := _LOOSE_ACCENT.search(last.text[-2:]):
            last.text, is_cell = last.text.removesuffix(accent[0]) or last.text, False
        space = " | " if is_cell else " " * (gap > size / 5 or line.text[0].isalpha())
        main = max(last, line, key=lambda piece: len(piece.text))
        text, cells = last.text + space + line.text, last.cells + is_cell
        joined[-1] = replace(main, text=text, left=last.left, right=line.right, cells=cells)
    return joined


def _with_drop_caps(lines: list[Line]) -> list[Line]:
    """A large first letter goes back to the highest of the small lines beside it."""
    for cap in [line for line in lines if len(line.text) == 1 and line.text.isupper()]:
        beside = [
            line
            for line in lines
            if 2 * line.size < cap.size > line.y - cap.y > -1
            and 0 < line.left - cap.left < 1.2 * cap.size
        ]
        if len(beside) > 1:
            top = max(beside, key=lambda line: line.y)
            top.text, cap.text = cap.text + top.text, ""
    return [line for line in lines if line.text]


def _heads_all_columns(line: Line, lines: list[Line], edges: list[float]) -> bool:
    """Whether a short heading on the left stands in a gap that runs across the page."""
    others = [other for other in lines if other.left > edges[0]]
    below = [other for other in others if other.y < line.y + 1.5 * line.size]
    if line.left > edges[0] or not 0 < len(below) < len(others):
        return False
    return 0.8 < (line.y - max(other.y for other in below)) / line.size < 3


def page_lines(text_page: Any) -> list[Line]:
    text = text_page.get_text_range(errors="replace").replace("\x02", BROKEN)
    pieces = list(_pieces(_Page(text_page), text))
    # Text at another angle than the rest is a stamp, a watermark or a chart's axis.
    amounts: Counter[float] = Counter()
    for angle, line in pieces:
        amounts[angle] += len(line.text)
    upright = max(amounts, key=amounts.__getitem__, default=0)
    lines = [line for angle, line in pieces if angle == upright]
    edges = [] if _RIGHT_TO_LEFT.search(text) else _column_edges(lines)
    lines = _joined(_with_drop_caps(lines), edges)
    for line in lines:
        line.cells += bool(_FIGURES.search(line.text[-40:]))
    if not edges:
        return lines

    usual = median(line.size for line in lines)

    # A line that crosses the columns ends those above it, which are read first.
    def crosses(line: Line) -> bool:
        is_heading = line.size > 1.15 * usual and _heads_all_columns(line, lines, edges)
        return is_heading or any(line.left < x < line.right - 12 for x in edges)

    bands = sorted(-line.y for line in lines if crosses(line))
    return sorted(
        lines,
        key=lambda line: (
            bisect_right(bands, -line.y),
            -1 if crosses(line) else bisect_left(edges, line.left),
            -line.y,
        ),
    )
