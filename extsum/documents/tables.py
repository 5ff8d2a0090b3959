"""Readers of files that hold a document in each row."""

import csv
import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from extsum.common.errors import UserError
from extsum.documents import streams
from extsum.documents.columns import Wanted, is_blank
from extsum.text.sentences import MAX_CHARACTERS, TOO_LONG

Rows = Iterator[tuple[str, Any]]  # where a row is, and its cells by column name

_HEADER_LINES, _TITLE_LINES = 50, 6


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


def _delimited(path: Path, wanted: Wanted) -> Rows:
    csv.field_size_limit(MAX_CHARACTERS)
    lines = streams.lines(path)
    top = list(islice(lines, _HEADER_LINES))
    if not any(line.strip() for line in top):
        return

    separators = "\t,;|" if streams.extension(path) == ".tsv" else ",;\t|"
    start, separator = _find_header(top, separators, wanted)
    reader = csv.reader(chain(top[start:], lines), delimiter=separator, strict=True)
    line = start + 1
    try:
        header = [name.strip().strip('"') for name in next(reader)]
        wanted.roles(header, f"{path}, line {line}")
        width = max(i for i, name in enumerate(header, 1) if name)
        line = start + reader.line_num + 1
        for cells in reader:
            if not is_blank(cells) and (len(cells) < width or not is_blank(cells[width:])):
                raise UserError(
                    f"{path}, line {line}: {len(cells)} cells where the header has {width}; "
                    f"a cell that holds {separator!r} or a line break must be in double quotes"
                )
            yield f"line {line}", dict(zip(header, cells, strict=False))
            line = start + reader.line_num + 1
    except csv.Error as error:
        cause = (
            TOO_LONG
            if "field limit" in str(error)
            else "a cell that starts with a double quote must end with one, and have those "
            "inside it doubled, with no space around it"
        )
        raise UserError(f"{path}, line {line}: {cause}") from None


def _json_lines(path: Path, wanted: Wanted) -> Rows:
    for number, line in enumerate(streams.lines(path), 1):
        try:
            # Decimal keeps an id such as 1.10 as it was typed.
            yield f"line {number}", json.loads(line, parse_float=Decimal) if line.strip() else {}
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise UserError(f"{path}, line {number}: not valid JSON ({cause})") from None


def _json(path: Path, wanted: Wanted) -> Rows:
    """An array of rows, or rows one after another, as many tools write under this extension."""
    import ijson

    chunks = (piece.encode() for piece in streams.pieces(path, 1 << 16))
    first = next((chunk for chunk in chunks if chunk.strip()), None)
    if first is None:
        return
    rest = chain([first], chunks)
    source = SimpleNamespace(read=lambda size: next(rest, b"") if size else b"")
    prefix = "item" if first.lstrip().startswith(b"[") else ""
    number = 0
    try:
        for number, row in enumerate(ijson.items(source, prefix, multiple_values=True), 1):
            yield f"row {number}", row
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{path}, row {number + 1}: not valid JSON ({cause})") from None


def _parquet(path: Path, wanted: Wanted) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    numbers = count(1)
    with streams.binary(path) as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            wanted.roles(file.schema_arrow.names, str(path))
            for batch in file.iter_batches(batch_size=64, use_threads=False):
                for row in batch.to_pylist():
                    yield f"row {next(numbers)}", row
        except (pa.ArrowException, UnicodeDecodeError) as error:
            raise UserError(f"{path}: not a readable Parquet file ({error})") from None


def _bertsum_shard(path: Path, wanted: Wanted) -> Rows:
    import torch

    with streams.binary(path) as stream:
        try:
            rows = torch.load(stream, weights_only=True)
        except Exception:  # a damaged pickle fails in many ways
            rows = None
    if not isinstance(rows, list):
        raise UserError(f"{path}: not a BertSum shard, which is a saved list of plain dicts")
    for number, row in enumerate(rows, 1):
        # `src` and `tgt` hold token ids here.
        text = (
            {k: v for k, v in row.items() if k not in ("src", "tgt")} if type(row) is dict else row
        )
        yield f"row {number}", text


TABLES: dict[str, Callable[[Path, Wanted], Rows]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".parquet": _parquet,
    ".pt": _bertsum_shard,
}
