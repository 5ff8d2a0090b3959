"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path

from extsum.common.errors import UserError
from extsum.documents import streams
from extsum.documents.columns import Wanted
from extsum.documents.tables.rows import BadRow, Rows
from extsum.text.blocks import TOO_LONG

_JSON = json.JSONDecoder(parse_float=Decimal)  # Decimal keeps an id such as 1.10 as it was typed
_BETWEEN_ROWS = re.compile(r"[\s,\[\]]*")


def _json_fault(source: str, error: Exception) -> BadRow:
    """A row that is not JSON, with its id if that can be made out."""
    cause = streams.fault(source) or f"not valid JSON ({getattr(error, 'msg', error)})"
    cells = re.findall(r'"(\w+)"\s*:\s*(?:"([^"\\]*)"|(\d+)\s*[,}])', source[:10_000])
    return BadRow(cause, {name: text or int(number or 0) for name, text, number in cells[::-1]})


def json_lines(path: Path, wanted: Wanted) -> Rows:
    lines = streams.raw_lines(path)
    for number, line in enumerate(lines, 1):
        if number == 1 and re.match(r"\[\s*(\{|$)", line):  # an array, whatever the name says
            yield from _rows(chain([line], lines), path)
            return
        try:
            row = _JSON.decode(line) if line.strip() else {}
        except (ValueError, RecursionError) as error:
            row = _json_fault(line, error)
        yield f"line {number}", row


def json_rows(path: Path, wanted: Wanted) -> Rows:
    """An array of rows, or rows one after another, as many tools write under this extension."""
    return _rows(streams.pieces(path), path)


def _rows(pieces: Iterator[str], path: Path) -> Rows:
    text, end, number = "", 0, 1
    while True:
        start = next(_BETWEEN_ROWS.finditer(text, end)).end()
        try:
            row, end = _JSON.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # The next row starts on a line of its own, indented like this one.
            indent = text[end:start].rpartition("\n")[2].strip("[,")
            following = text.find(f"\n{indent}{{", max(start, getattr(error, "pos", 0) - 200))
            if following < 0 or getattr(error, "pos", 0) >= len(text) - 200:
                size = len(text) - start
                # Doubling what is held keeps the retries linear.
                more = "".join(islice(pieces, 1 + size // 200_000)) * (size <= streams.MAX_LINE)
                if more:
                    text, end = text[end:] + more, 0
                    continue
                if not size:
                    return
            end = following if following >= 0 else len(text)
            row = _json_fault(text[start:end], error)
            if end - start > streams.MAX_LINE:
                raise UserError(f"{path}, row {number}: {TOO_LONG}") from None
        yield f"row {number}", row
        number += 1
