"""Tables that are not text."""

import warnings
from functools import partial
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import Any

from extsum.common.errors import UserError
from extsum.common.extras import needing
from extsum.documents import streams, unpacking
from extsum.documents.columns import Wanted, is_blank
from extsum.documents.tables.rows import Rows

_HEADER_ROWS, _TITLE_ROWS = 50, 6


def workbook(path: Path, wanted: Wanted) -> Rows:
    """Every visible sheet that has a column for the text."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    refusals = []
    warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it would not save
    with unpacking.blamed(path):
        book = load_workbook(unpacking.checked_zip(path), read_only=True, data_only=True)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs write wrong ones
        with unpacking.blamed(path):
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            top = list(islice(rows, _HEADER_ROWS))
        filled = [(number, row) for number, row in top if not is_blank(list(row))]
        start, header = max(filled[:_TITLE_ROWS], key=partial(_likeness, wanted), default=(0, ()))
        names = ["" if name is None else str(name).strip() for name in header]
        try:
            wanted.roles(names, f"{path}, sheet {sheet.title}")
        except UserError as error:
            refusals.append(error)
            continue
        with unpacking.blamed(path):
            for number, row in chain(top[start:], rows):
                cells = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
                padded = zip(names, chain(cells, repeat(None)), strict=False)
                yield f"sheet {sheet.title}, row {number}", dict(padded)
    if refusals and len(refusals) == len(sheets):
        raise refusals[0]


def _likeness(wanted: Wanted, numbered: tuple[int, tuple[Any, ...]]) -> tuple[bool, int]:
    """How much a row looks like a header. A title has one cell, and may be called "Summary"."""
    cells = [cell for cell in numbered[1] if not is_blank(cell)]
    return len(cells) > 1, wanted.known(cells)


def parquet(path: Path, wanted: Wanted) -> Rows:
    with needing("parquet", f"{path}: reading Parquet"):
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


def bertsum_shard(path: Path, wanted: Wanted) -> Rows:
    with needing("train", f"{path}: reading a BertSum shard"):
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
