"""Finding the blocks of plain text and Markdown from its lines."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from extsum.text.blocks import (
    TITLE_CHARACTERS,
    Block,
    Kind,
    Places,
    is_closed,
    is_unspaced,
    with_sections,
)
from extsum.text.lexicon import in_any_language

_FRONT_MATTER = re.compile(r"---\r?\n\w[\w-]*:.*\n(?:.*\n){0,60}?(?:---|\.\.\.)\s")
BULLET = r"[-*+•‣◦▪●○■□➢►✓·–—]\s|[•・●]"
NUMBER = r"\(?(?:\d{1,3}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{2,4})[.)]\s"
NUMBER += r"|[（(]?[\d一二三四五六七八九十]{1,2}[、）]"
NAME = r"[^\W\d][\w.'’-]{0,24}+(?: (?![a-z]{4})[\w.'’()-]{1,24}+){0,3}"
_CLOCK = r"[\[(]?(?:[\d./-]{6,10},? )?(?P<time>\d\d?:\d\d(?::\d\d)?)(?:\.\d+)?(?:\s?[AP]M)?[\])]?"
# Above each turn of a Teams transcript: "Anna Berg   0:03".
TURN_HEAD = re.compile(rf"(?P<speaker>{NAME}) {{2,}}(?P<time>\d\d?:\d\d(?::\d\d)?)")
# What a line may be, by how it starts. The name of the group that matches is the line's mark.
_MARKS = re.compile(
    r"(?P<fence>`{3,}(?=[^`]*$)|~{3,}(?=\w*$)|\$\$$)"
    r"|(?P<heading>(?:#{1,6}|={2,6})\s+\S)"
    r"|(?P<rule>[\W_]{3,}$|>$)"
    r"|(?P<table>\||\+[-=]{3})"
    r"|(?P<note></?[a-zA-Z!][^>]*>$|<(?:!--|img|div|p|a|h\d)\W|\[?!\[.*[)\]]$|\[[^\]]+\](?::\s|\(\S+\)$)"
    r"|[-*+] \[[^\]]+\]\(\S+\)$"
    r"|https?://\S+$|[\d:.,]{5,12} --> |(?:From|To|Cc|Bcc|Sent|Date|Subject):\s)"
    rf"|(?P<item>{BULLET}|{NUMBER})"
    rf"|(?P<speech>(?:{_CLOCK}\s(?:- )?)?(?:[<#]|\*\*)?(?P<speaker>{NAME})#?"
    r"(?: [\[(][\d:]{4,8}[\])])?(?: ?:(?:\*\*)?\s|：|>\s)|\[[\d:]{4,8}\]\s)"
)
_COLUMNS = re.compile(r"\S(?:\t+| {3,}| \| )\S.*?(?:\t| {3}| \| )")
# How a line of contents ends: dots or a tab, and a page number.
LEADER = re.compile(r"(?:\.\s?\.\s?\.\s?\.|……|\t)\s*(?:(?:\w\d?-)?\d{1,3}|[ivx]{1,5})$")
_ITEM = re.compile(f"{BULLET}|{NUMBER}")
_LABEL = re.compile(r"\w+(?: \w+){0,2} ?:|\[[^\]]*\]")  # "Practice tips:", "[Image missing.]"
_CAPTION = re.compile(
    r"(?i:fig(?:ure|ura|\.)|tab(?:le|leau|elle|la|\.)|abb(?:ildung|\.)|exhibit|photo|[图表図])"
    r" ?[\dIVX][\d.-]*+(?: ?[:：|–—-]|\s+[A-ZÀ-Ý]|$)"
    r"|©|Copyright (?:©|\(?[cC]\)? |\d)|Permission is (?:hereby )?granted|All rights reserved"
)
_CODE = re.compile(r"[={}$_]|\w\(|\s--?\w|;$")
# "with Governor\nHale", but not a headline's "in Leeds\nOfficers"
_CUT_NAME = re.compile(r"(?<!\bin|\bat|\bof) [A-Z][a-z.]+\n\w+(?<!s)\W*$")
_WIDEST = 132  # that text is wrapped at
_USUAL_WIDTH = 90  # taken where no line shows the width
_FIXED = ("heading", "rule", "table", "note", "code", "listing")  # marks that need no second look
_KINDS: dict[str, Any] = {"": "prose", "rule": "note"}


@dataclass(slots=True)
class _Line:
    start: int
    text: str
    indent: str
    found: re.Match[str] | None
    mark: str


def layout(text: str) -> tuple[list[Block], Places]:
    paragraphs = list(_paragraphs(text))
    width = _width([pair for lines in paragraphs for pair in pairwise(lines)])
    groups = [group for lines in paragraphs for group in _grouped(lines, width)]
    blocks = [
        Block(g[0].start, g[-1].start + len(g[-1].text), _KINDS.get(g[0].mark, g[0].mark))
        for g in groups
    ]
    return with_sections(text, blocks, _turns(groups))


def _paragraphs(text: str) -> Iterator[list[_Line]]:
    """Runs of lines between blank ones."""
    front = _FRONT_MATTER.match(text)
    body = front.end() if front else 0
    lines: list[_Line] = []
    fence, last_comment_end = None, text.rfind("-->")
    for start, indent, line in _lines(text):
        if not line:
            if lines:
                yield lines
            lines = []
            continue
        found = _MARKS.match(line)
        mark = (found.lastgroup or "") if found else ""
        if fence or start < body:
            mark = "code"
            closes = "-->" in line if fence == "<!--" else line.startswith(fence or "")
            fence = None if closes else fence
        elif line.startswith("<!--") and "-->" not in line and start < last_comment_end:
            mark, fence = "code", "<!--"
        elif found and mark == "fence":
            mark, fence = "code", found[0] if text.find(found[0], start + len(line)) > 0 else None
        elif line[-1] in "0123456789ivx" and LEADER.search(line[-20:]):
            mark = "listing"
        elif line[-3:-2] == ":" and (head := TURN_HEAD.fullmatch(line)):
            mark, found = "note", head
        elif mark == "heading" and len(line) > 2 * TITLE_CHARACTERS:
            mark = ""  # a whole document whose line breaks were lost
        lines.append(_Line(start, line, indent, found, mark))
    if lines:
        yield lines


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's offset, indent and trimmed text."""
    position = 0
    for raw in text.splitlines(keepends=True):
        line = raw.lstrip()
        indent = len(raw) - len(line)
        yield position + indent, raw[:indent], line.rstrip()
        position += len(raw)


def kind_of_paragraph(text: str) -> Kind:
    """For a paragraph that its format says nothing about."""
    text = text.strip()
    if LEADER.search(text[-20:]):
        return "listing"
    if _CAPTION.match(text) or _LABEL.fullmatch(text):
        return "note"
    return "item" if _ITEM.match(text) else "prose"


def runs_on(line: str) -> bool:
    """Whether a line stops where no sentence or heading could."""
    return line[-1] in ",-，、(&" or line.rsplit(None, 1)[-1] in in_any_language("joiners")


def _width(pairs: list[tuple[_Line, _Line]]) -> int | None:
    """The width that text was wrapped at, if any line was plainly broken inside a sentence."""
    sizes = sorted(
        len(line.text)
        for line, following in pairs
        if not following.mark
        and line.mark not in _FIXED
        and not is_closed(line.text)
        and (following.text[0].islower() or runs_on(line.text) or _is_cut(line.text))
    )
    return sizes[len(sizes) * 3 // 4] if sizes else None  # not the longest: that may be a URL


def _is_cut(line: str) -> bool:
    """Whether a line that ends with no stop has the punctuation of prose."""
    return len(line) <= _WIDEST and bool(re.search(r"[，、。]|[a-z]{3}\. [A-Z]", line))


def _grouped(lines: list[_Line], usual_width: int | None) -> Iterator[list[_Line]]:
    """A paragraph's lines, in a group for each block."""
    _mark_tables_and_code(lines)
    group = [lines[0]]
    if len(lines) > 1:
        width = _width(list(pairwise(lines))) or usual_width
        marks = Counter(line.mark for line in lines)
        names = Counter(line.found["speaker"] for line in lines if line.found)
        statements = not any(map(_is_like_prose, lines))
        for line, following in pairwise(lines):
            # A wrapped line can start like an item or a turn by chance, but then it is alone.
            peers = marks[following.mark] > 1
            if following.found and following.mark == "speech":
                name = following.found["speaker"] or ""
                often = names[name] > 1 or 2 * marks["speech"] > len(lines)
                peers = peers and (often or not name.islower())
            if following.mark == "rule" and following.text[0] in "=-" and len(group) == 1:
                line.mark = line.mark or "heading"
            if statements or line.mark in _FIXED or not _wraps(line.text, following, width, peers):
                yield group
                group = []
            group.append(following)
    yield group


def _is_like_prose(line: _Line) -> bool:
    text = line.text
    return text[0].islower() or text[-1] == "," or is_closed(text) or "。" in text


def _mark_tables_and_code(lines: list[_Line]) -> None:
    first, last = lines[0], lines[-1]
    indented = first.indent.startswith(("    ", "\t")) and last.indent and not first.mark
    if indented and not is_closed(last.text) and _CODE.search(first.text[:200]):
        for line in lines:
            line.mark = "code"
    elif len(lines) > 1:
        ruled = any(line.mark == "rule" and "|" in line.text for line in lines)
        rows = [
            line
            for line in lines
            if (ruled and "|" in line.text)
            or (not is_closed(line.text) and _COLUMNS.search(line.text, 0, 300))
        ]
        for line in rows if len(rows) > 1 else ():
            line.mark = "table"


def _wraps(line: str, following: _Line, width: int | None, peers: bool) -> bool:
    """Whether a line break is there only because the line was full."""
    text = following.text.lstrip("> ") or following.text
    if following.mark in _FIXED or (following.mark and (peers or line[-1] in ":：")):
        return False
    closed = is_closed(line)
    if following.mark:
        return not closed and (runs_on(line) or _is_full(line, text, width or 50))
    if text[0].islower() or runs_on(line):
        return True  # a full stop before it is still found by its punctuation
    first, *rest = text.split(None, 2)
    if not closed and rest and (rest[0].islower() or not width) and _is_starter(first):
        return False
    if width:
        return _is_full(line, text, width)
    # With no other line to go by: a long line, or a name that the break has cut in two.
    in_name = len(line) > 30 and not line.istitle() and _CUT_NAME.search(f"{line[-40:]}\n{first}")
    ends = is_closed(text) and len(text) < 1.3 * len(line)
    if is_unspaced(line[-1]):
        return not closed and ends and len(line) > 15
    return ends and (bool(in_name) or _is_full(line, text, _USUAL_WIDTH))


def _is_starter(word: str) -> bool:
    return len(word) > 1 and word in in_any_language("starters")


def _is_full(line: str, following: str, width: int) -> bool:
    word = 1 if is_unspaced(following[0]) else len(following[:40].split()[0])
    return len(line) <= _WIDEST and len(line) + 1 + word > 0.8 * width


def _turns(groups: list[list[_Line]]) -> Places:
    """Speakers and times, if the text is a conversation and not prose with a "Note:" in it."""
    turns = [
        (line.start, line.found)
        for line, *_ in groups
        if line.found and (line.mark == "speech" or line.found.re is TURN_HEAD)
    ]
    if len(turns) < max(2, len(groups) / 3):
        return {}
    return {key: [(start, found[key]) for start, found in turns] for key in ("speaker", "time")}
