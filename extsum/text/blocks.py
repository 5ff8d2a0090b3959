"""A document's structure: blocks, each of a kind, and where in the file its text was."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from extsum.common.errors import UserError
from extsum.text.punctuation import CLOSERS, STOPS

MAX_CHARACTERS = 20_000_000
TOO_LONG = f"the document is longer than the limit of {MAX_CHARACTERS:,} characters"

# A note is a caption, footnote, signature or the like. Listings are contents and bibliographies.
Kind = Literal["prose", "item", "speech", "heading", "table", "code", "note", "listing"]
SELECTABLE = ("prose", "item", "speech")
# For `page`, `time`, `speaker` or `section`: each offset where it changes, and its new value.
Places = dict[str, list[tuple[int, Any]]]

TITLE_CHARACTERS = 100
LAYOUT_CELL = 400  # characters; a row with such a cell arranges text, and holds no data
_CITED = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)|://|^\W?\d|[A-Z]\.,|et al")
_INNER_STOP = re.compile(r"[a-z]{3}[.!?] [A-Z]")
_LISTING = re.compile(
    r"(?i)[\dIVX. ]{0,8}(?:(?P<sources>references?(?: list| cited)?|bibliogra\w+|works cited"
    r"|literature cited|références(?: bibliographiques)?|literatur(?:verzeichnis)?|referencias"
    r"|referências|einzelnachweise|список литературы|литература|参考文献)"
    r"|(?:table of )?contents|index|list of (?:figures|tables|illustrations)|table des matières"
    r"|sommaire|inhalt(?:sverzeichnis)?|índice|содержание|目录|目次)[:.]?"
)


class Block(NamedTuple):
    """A paragraph, heading, list item, turn or row: what no sentence runs out of."""

    start: int
    end: int
    kind: Kind


class StructuredText(str):
    """A document's text, with its blocks and places as offsets into it."""

    blocks: list[Block]
    places: Places

    @classmethod
    def of(cls, text: str, blocks: list[Block], places: Places) -> "StructuredText":
        structured = cls(text)
        structured.blocks, structured.places = blocks, places
        return structured


def is_closed(line: str) -> bool:
    """Whether text ends as a sentence does, perhaps with a quote or a footnote's mark."""
    bare = line.rstrip(CLOSERS + " \xa0")
    if bare[-1:].isdigit():
        return bool(re.search(r"[^\W\d]\.\[?[\d⁰¹²³⁴-⁹⁻,–]+$", bare[-12:]))
    return bool(bare) and bare[-1] in STOPS


def is_listing_title(title: str) -> bool:
    return bool(_LISTING.fullmatch(title))


def _title(heading: str) -> str:
    return " ".join(heading.partition("[![")[0].strip("#=*_ ").split())  # a badge is no part of it


def heads_sources(heading: str) -> bool:
    return bool((found := _LISTING.fullmatch(_title(heading))) and found["sources"])


def _looks_like_title(text: str, block: Block) -> bool:
    if block.kind != "prose" or block.end - block.start >= TITLE_CHARACTERS:
        return False
    line = text[block.start : block.end]
    has_no_stops = "\u0e00" <= line[0] <= "\u0eff"  # Thai and Lao
    goes_on = line[0].islower() or line[-1] in ":：,;" or "\n" in line
    return not (goes_on or is_closed(line) or has_no_stops)


def _with_plain_headings(text: str, blocks: list[Block], statements: Kind) -> Iterator[Block]:
    """One or two short lines with no stop, before other text, head it. More are `statements`."""
    marked = any(block.kind == "heading" for block in blocks)
    for titles, group in groupby(_lone_numbers(text, blocks), partial(_looks_like_title, text)):
        run = list(group)
        if not titles:
            yield from run
            continue
        heads = len(run) <= 2 and run[-1].end < blocks[-1].end
        kind = ("note" if marked else "heading") if heads else statements
        for start, end, _ in run:
            yield Block(start, end, "heading" if is_listing_title(text[start:end]) else kind)


def _lone_numbers(text: str, blocks: list[Block]) -> Iterator[Block]:
    """A numbered line with no other beside it is no list: "2. Method"."""
    for kind, group in groupby(blocks, attrgetter("kind")):
        first, *rest = group
        is_lone = kind == "item" and not rest and text[first.start].isdigit()
        yield first._replace(kind="prose") if is_lone else first
        yield from rest


def with_sections(
    text: str, blocks: list[Block], places: Places, statements: Kind = "prose"
) -> tuple[list[Block], Places]:
    """Headings name the sections, and tell which blocks are contents or a bibliography."""
    if len(blocks) == 1 and blocks[0].kind == "prose" and not _looks_like_title(text, blocks[0]):
        return blocks, places  # as most retrieved passages are
    blocks = list(_with_plain_headings(text, blocks, statements))
    listing, citing = None, False
    for index, (start, end, kind) in enumerate(blocks):
        if kind == "heading":
            title = _title(text[start:end])
            places.setdefault("section", []).append((start, title[:200]))
            listing, citing = _LISTING.fullmatch(title), False
        elif listing and kind in (*SELECTABLE, "note"):
            # "References" may also head ordinary text, but an entry has a year or a link.
            entry = text[start:end]
            cites = bool(listing["sources"] and _CITED.search(entry))
            citing |= cites
            if not cites and is_closed(entry) and len(entry) > 2 * TITLE_CHARACTERS:
                # Running text has begun, under no heading that was found.
                listing = listing if citing else None
            elif citing or not is_closed(entry):
                blocks[index] = Block(start, end, "listing")
    return blocks, places


class Builder:
    """Puts a text together from the blocks that a reader finds."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._size = 0
        self._blocks: list[Block] = []
        self._places: Places = {}

    def add(self, kind: Kind, text: str, **place: Any) -> None:
        """Start a block, unless this is the rest of a sentence that the last one left open."""
        last = self._blocks[-1] if self._blocks else None
        if last and last.kind in ("prose", "item") and kind == "prose":
            before, first = self._parts[-1], text.lstrip()[:1]
            # A title may be followed by a number, but not one that has a sentence in it.
            goes_on = first.islower() or (first.isdigit() and _INNER_STOP.search(before))
            if goes_on and before[-1].isalpha() and len(before) > TITLE_CHARACTERS / 2:
                self._append(" " + " ".join(text.split()))
                self._blocks[-1] = last._replace(end=self._size)
                return
        self.add_parts(kind, [(text, place)])

    def add_parts(self, kind: Kind, parts: Iterable[tuple[str, dict[str, Any]]]) -> None:
        """One block, from parts with places of their own: a paragraph's pages, a turn's cues."""
        start = None
        for raw, place in parts:
            if not (text := " ".join(raw.split())):
                continue
            if start is None:
                self._append("\n\n" * bool(self._blocks))
                start = self._size
            else:
                self._append(glue(self._parts[-1], text))
            for name, value in place.items():
                changes = self._places.setdefault(name, [])
                if not changes or changes[-1][1] != value:
                    changes.append((self._size, value))
            self._append(text)
        if start is not None:
            self._blocks.append(Block(start, self._size, kind))

    def _append(self, text: str) -> None:
        self._parts.append(text)
        self._size += len(text)
        if self._size > MAX_CHARACTERS:
            raise UserError(TOO_LONG)

    def text(self) -> StructuredText:
        text = "".join(self._parts)
        # These formats mark their lists, so a run of bare lines is a title page or an address.
        return StructuredText.of(text, *with_sections(text, self._blocks, self._places, "note"))


def is_unspaced(character: str) -> bool:
    """Whether it is Chinese, Japanese or Thai, where a line may break between any two."""
    return (
        "\u3000" <= character <= "\u9fff"
        or "\uff00" <= character <= "\uff9f"
        or "\u0e00" <= character <= "\u0eff"
    )


def glue(line: str, following: str) -> str:
    """What a line break stands for between two wrapped lines."""
    in_word = line[-1] == "-" and line[-2:-1].isalnum()
    return "" if in_word or (is_unspaced(line[-1]) and is_unspaced(following[0])) else " "
