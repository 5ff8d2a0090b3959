"""CSV and TSV."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from extsum.common.errors import UserError
from extsum.documents import streams
from extsum.documents.columns import Wanted, is_blank
from extsum.documents.tables.rows import BadRow, Rows
from extsum.text.blocks import TOO_LONG

_HEADER_LINES, _TITLE_LINES = 50, 6
_BAD_QUOTES = (
    "a cell that starts with a double quote must end with one, and have those "
    "inside it doubled, with no space around it"
)


def _find_header(top: list[str], separators: str, wanted: Wanted) -> tuple[int, str]:
    """The header's line and separator. A title may stand above it, and the extension may lie."""

    def cells(line: int, separator: str) -> list[str]:
        row = next(csv.reader([top[line][:10_000]], delimiter=separator), [])
        return [cell for cell in row if cell.strip()]

    def likeness(line: int, separator: str) -> tuple[int, int]:
        row = cells(line, separator)
        return wanted.known(row), len(row)

    lines = [line for line in range(len(top)) if top[line].strip(f"{separators} \n")] or [0]
    ways = [(line, max(separators, key=partial(likeness, line))) for line in lines]
    # A row of data can hold a column's name by chance, so the search ends at the first line that
    # has the shape of a row, unless a header that leaves no doubt comes right after it.
    for index, way in enumerate(ways):
        known, count = likeness(*way)
        sure = next((w for w in ways[index : index + _TITLE_LINES] if likeness(*w)[0] > 1), None)
        if known > 1 or (sure and (not known or count == 1)):
            return sure or way
        if known or count > 1:
            return way if count > 1 or index < _TITLE_LINES else ways[0]
    return ways[0]


def is_tab_table(path: Path, wanted: Wanted) -> bool:
    """Whether a text file has a table's header, as a spreadsheet's "Save as text" gives it."""
    with suppress(UserError):  # reading it will say what is wrong
        top = next(streams.pieces(path), "")[:10_000].splitlines()[:_TITLE_LINES]
        rows = [line.replace('"', "").strip().split("\t") for line in top]
        return any(len(row) > 1 and wanted.known(row) and max(map(len, row)) < 50 for row in rows)
    return False


def _records(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str], str | None]]:
    """Each record's count of lines, its cells, and what is wrong with it. The first is a header."""
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    tabs = None
    while True:
        taken.clear()
        try:
            cells, cause = next(csv.reader(feed(), delimiter=separator, strict=True)), None
        except StopIteration:
            return
        except csv.Error as error:
            cells, cause = [], TOO_LONG if "field limit" in str(error) else _BAD_QUOTES
        tabs = taken[0].count("\t") * (separator == "\t") if tabs is None else tabs
        # Many programs quote nothing in a TSV, where a quote that opens a cell is then just text.
        whole_rows = sum(line.count("\t") == tabs for line in taken[:2] + taken[2:][-1:])
        unquoted = tabs and taken[0].count("\t") == tabs and (cause or whole_rows > 1)
        if cause or unquoted:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = taken[0].removesuffix("\n").split(separator)
        cause = next(filter(None, map(streams.fault, taken)), None if unquoted else cause)
        yield len(taken), cells, cause


def delimited(path: Path, wanted: Wanted) -> Rows:
    csv.field_size_limit(streams.MAX_LINE)
    lines = streams.raw_lines(path)
    top = list(islice(lines, _HEADER_LINES))
    if not any(line.strip() for line in top):
        return

    separators = ",;\t|" if streams.extension(path) == ".csv" else "\t,;|"
    start, separator = _find_header(top, separators, wanted)
    records = _records(chain(top[start:], lines), separator)
    size, names, cause = next(records)
    if cause:
        raise UserError(f"{path}, line {start + 1}: {cause}")
    header = [name.strip().strip('"') for name in names]
    wanted.roles(header, f"{path}, line {start + 1}")
    width = max(i for i, name in enumerate(header, 1) if name)
    line = start + size + 1
    for size, cells, cause in records:
        row = dict(zip(header, cells, strict=False))
        if (len(cells) < width or not is_blank(cells[width:])) and not is_blank(cells):
            cause = cause or (
                f"{len(cells)} cells where the header has {width}; "
                f"a cell that holds {separator!r} or a line break must be in double quotes"
            )
            # Only the first cell is sure to be under its own name, and only if a row began here.
            row = {header[0]: cells[0]} if len(cells) > 1 else {}
        yield f"line {line}", BadRow(cause, row) if cause else row
        line += size
