"""What a long document's layout says of its sentences.

A writer states a point where a section or a paragraph opens. What comes later is seldom clear to
someone who reads it alone, and least so a step of a list or a line of the front or back matter.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, takewhile

import numpy as np

from extsum.text.blocks import SELECTABLE, Block, heads_sources

_LONG_CHARACTERS = 12_000  # in a shorter document, every sentence is near its context
# Each is added to a logit.
_OPENS_SECTION, _OPENS_PARAGRAPH, _IN_LIST, _OUTER_MATTER = 2.0, 0.7, -1.5, -5.0
_PARAGRAPH_CHARACTERS, _BARE_LINES = 500, 8
_THANKS = re.compile(
    r"(?i)[#*\d. ]{0,8}(?:acknowledge?ments?|remerciements|danksagung|agradecimi?entos|致谢|謝辞)"
    r"\** ?(?:[:.]|$)"
)


def _advertisements(blocks: Sequence[Block]) -> int:
    """Where a last stretch starts that has more bare lines than prose, as a publisher's list."""
    tail = takewhile(lambda block: block.kind != "heading", reversed(blocks))
    worths = (
        {"note": 1, "prose": (start - end) / _PARAGRAPH_CHARACTERS}.get(kind, 0)
        for start, end, kind in tail
    )
    totals = list(accumulate(worths, initial=0.0))
    return len(blocks) - totals.index(max(totals)) * (max(totals) >= _BARE_LINES)


def _title_pages(blocks: Sequence[Block]) -> int:
    """Where they end, if many bare lines come before the first heading."""
    head = list(takewhile(lambda block: block.kind != "heading", blocks))
    bare = sum(block.kind == "note" for block in head)
    return len(head) if bare >= max(_BARE_LINES, len(head) / 2) else 0


def _appendices(text: str, blocks: Sequence[Block]) -> int:
    """Where the bibliography starts, if there is only one and it is in the second half."""
    found = [
        index
        for index, (start, end, kind) in enumerate(blocks)
        if kind == "heading" and heads_sources(text[start:end])
    ]
    is_last = len(found) == 1 and 2 * blocks[found[0]].start > len(text)
    return found[0] if is_last else len(blocks)


def prominence(text: str, blocks: Sequence[Block], counts: Sequence[int]) -> np.ndarray:
    """(S,) for blocks that have these numbers of sentences."""
    found = np.zeros(sum(counts), np.float32)
    if len(text) < _LONG_CHARACTERS or 2 * sum(b.kind == "speech" for b in blocks) > len(blocks):
        return found
    first, opening, thanking = 0, False, False
    titles, last = _title_pages(blocks), min(_advertisements(blocks), _appendices(text, blocks))
    for index, ((start, end, kind), count) in enumerate(zip(blocks, counts, strict=True)):
        thanks = bool(_THANKS.match(text, start, end))
        if kind == "heading":
            opening, thanking = True, thanks
        elif kind in SELECTABLE:
            is_small_print = index < titles and end - start < _PARAGRAPH_CHARACTERS / 2
            if index >= last or is_small_print or thanks or thanking:
                found[first : first + count] = _OUTER_MATTER
            elif kind == "item":
                found[first : first + count] = _IN_LIST
            elif kind == "prose":
                found[first] = _OPENS_SECTION if opening else _OPENS_PARAGRAPH
            opening = thanking = False
        first += count
    return found
