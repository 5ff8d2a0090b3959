"""From a PDF's lines to its paragraphs, each of a kind."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

from extsum.documents.formats.pdf.lines import BROKEN, Line
from extsum.text.blocks import TITLE_CHARACTERS, Kind, is_closed, is_listing_title
from extsum.text.layout import BULLET, LEADER, NUMBER, kind_of_paragraph, runs_on

_BULLET = re.compile(rf"{BULLET}|[\ue000-\uf8ff]|o\s+[A-Z]")  # symbol fonts use private codes
_NUMBER = re.compile(rf"{NUMBER}|\[\d+\]")
_SECTION = re.compile(r"(?:\d\d?(?:\.\d\d?)*\.?|[IVX]+\.|[A-Z]\.\d) ?[A-ZÀ-Ý][^.|]*")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:\w{1,6} )?(?:\d+|[ivx]+)(?:\W+(?:\w{1,3} )?\d+)?\W*")
_FULL_PAGE = 20  # lines
_MARGIN_BLOCKS = 3  # at a page's top, and at its bottom


@dataclass(slots=True)
class Paragraph:
    lines: list[Line]
    page: int
    text: str
    kind: Kind = "prose"

    @property
    def size(self) -> float:
        return self.lines[len(self.lines) // 2].size


def paragraphs(pages: list[list[Line]]) -> list[Paragraph]:
    every = [line for lines in pages for line in lines]
    body = _usual_size(every)
    steps = [a.y - b.y for lines in pages for a, b in pairwise(lines) if a.size == b.size == body]
    spacing = median([step / body for step in steps if body < step < 3 * body] or [1.2])
    found = [
        [
            Paragraph(group, number, " ".join(line.text for line in group))
            for run in _runs(lines, spacing)
            for group in _split(run)
        ]
        for number, lines in enumerate(pages, 1)
    ]
    kept = list(_without_running_heads(found, body))
    is_typed = 2 * sum(line.style == "fixed" for line in every) > len(every)
    for page in kept:
        lines = [line for paragraph in page for line in paragraph.lines]
        usual = max(body, _usual_size(lines)) if len(lines) > _FULL_PAGE else body
        for paragraph in page:
            is_code = not is_typed and all(line.style == "fixed" for line in paragraph.lines)
            paragraph.kind = "code" if is_code else _kind(paragraph, body, usual)
        _mark_bare_lists(page)
        _mark_footnotes(page, body)
    return [paragraph for page in kept for paragraph in page]


def _usual_size(lines: list[Line]) -> float:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    return sizes.most_common(1)[0][0]


def goes_on(line: str, following: str) -> bool:
    starts_small = following[0].islower() and not is_closed(line)
    return line[-1] == BROKEN or runs_on(line) or starts_small


def _runs(lines: list[Line], spacing: float) -> Iterator[list[Line]]:
    """Lines of one size that stand evenly under each other."""
    run = lines[:1]
    for line, following in pairwise(lines):
        below = 0 < line.y - following.y < 1.25 * spacing * line.size
        alike = abs(line.size - following.size) < 0.08 * line.size
        if not (below and alike and following.left < line.right):
            yield run
            run = []
        run.append(following)
    if run:
        yield run


def _is_point(text: str) -> bool:
    """Whether it reads like an item whose bullet is a drawn shape, and so not in the text."""
    is_open = text[-1] != ":" and not is_closed(text)
    return text[0].isupper() and is_open and sum(map(str.islower, text.split())) > 2


def _mark_bare_lists(page: list[Paragraph]) -> None:
    margin = min((p.lines[0].left for p in page), default=0)
    for left, group in groupby(page, lambda paragraph: round(paragraph.lines[0].left)):
        points = [p for p in group if p.kind == "prose" and _is_point(p.text)]
        for point in points if len(points) > 1 else ():
            if point.size < left - margin < 5 * point.size:
                point.kind = "item"


def _split(run: list[Line]) -> Iterator[list[Line]]:
    right = max(line.right for line in run)
    group = run[:1]
    is_list = len(run) > 2 and all(_is_point(line.text) for line in run)
    for line, following in pairwise(run):
        # The line is full if the next word would not have fitted on it.
        word = min(len(following.text.split(None, 1)[0]), 15) + 3
        full = line.right + word * line.size * 0.6 > right
        closed = is_closed(line.text) or line.text[-1] in ":;"
        if _BULLET.match(following.text) or LEADER.search(line.text[-20:]):
            joins = False
        elif _NUMBER.match(following.text):
            joins = full and not closed and not _NUMBER.match(group[0].text)
        else:
            indented = closed and following.left > line.left + line.size / 2
            alike = line.style == following.style and (line.cells > 1) == (following.cells > 1)
            runs = goes_on(line.text, following.text) and (full or following.cells == line.cells)
            joins = runs or (full and alike and not indented and not is_list)
        if not joins:
            yield group
            group = []
        group.append(following)
    yield group


def _without_running_heads(pages: list[list[Paragraph]], body: float) -> Iterator[list[Paragraph]]:
    """Drops page numbers, and what stands at the same height of other pages' margins too."""

    def key(paragraph: Paragraph) -> tuple[str, int]:
        return re.sub(r"[\d\W]+", "", paragraph.text), round(paragraph.lines[0].y / body)

    margins = []
    for page in pages:
        ordered = sorted(page, key=lambda paragraph: paragraph.lines[0].y)
        outer = ordered[:_MARGIN_BLOCKS] + ordered[_MARGIN_BLOCKS:][-_MARGIN_BLOCKS:]
        margins.append([paragraph for paragraph in outer if len(paragraph.lines) <= 3])
    counts = Counter(found for margin in margins for found in set(map(key, margin)))
    anywhere = Counter(text for text, _ in counts.elements())
    for page, margin in zip(pages, margins, strict=True):
        dropped = set()
        for paragraph in margin:
            # A whole sentence must be on most pages, and is kept if the page has nothing else.
            sentence = is_closed(paragraph.text)
            least = max(2, len(pages) // 2) if sentence else 2
            repeats = counts[key(paragraph)] >= least and (not sentence or len(page) > 1)
            moved = anywhere[key(paragraph)[0]] > max(3, len(pages) // 3) and not sentence
            repeats = repeats or (moved and paragraph.size <= 1.1 * body)
            if repeats or _PAGE_NUMBER.fullmatch(paragraph.text):
                dropped.add(id(paragraph))
        yield [paragraph for paragraph in page if id(paragraph) not in dropped]


def _kind(paragraph: Paragraph, body: float, usual: float) -> Kind:
    """`body` is the size of the document's running text, and `usual` that of this page's."""
    text, lines = paragraph.text, paragraph.lines
    if is_listing_title(text):
        return "heading"
    kind = kind_of_paragraph(text)
    if kind in ("note", "listing"):
        return kind
    if 2 * sum(line.cells > 1 for line in lines) >= len(lines) and not _SECTION.fullmatch(text):
        return "table"
    if paragraph.size < 0.75 * body:
        return "note"
    if _BULLET.match(text):
        return "item"
    stands_out = paragraph.size > 1.08 * usual or (
        lines[0].style == "bold" and paragraph.size >= 0.95 * body
    )
    is_short = len(text) < 1.5 * TITLE_CHARACTERS and text[-1] not in ".,;"
    if is_short and stands_out and not text[0].islower():
        return "heading"
    return kind


def _mark_footnotes(page: list[Paragraph], body: float) -> None:
    """Small print under the last running text of its column. An abstract stands above it."""
    running = [p.lines[-1] for p in page if p.size > 0.95 * body and len(p.lines) > 1]
    for paragraph in page:
        if paragraph.size <= 0.95 * body and paragraph.kind in ("prose", "item"):
            top = paragraph.lines[0]
            column = [line.y for line in running if abs(line.left - top.left) < 4 * body]
            if column and min(column) > top.y:
                paragraph.kind = "note"
