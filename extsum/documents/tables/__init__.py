"""Readers of files that hold a document in each row."""

from collections.abc import Callable
from pathlib import Path

from extsum.documents.columns import Wanted
from extsum.documents.tables.binary import bertsum_shard, parquet, workbook
from extsum.documents.tables.objects import json_lines, json_rows
from extsum.documents.tables.rows import Rows
from extsum.documents.tables.separated import delimited

TABLES: dict[str, Callable[[Path, Wanted], Rows]] = {
    ".csv": delimited,
    ".tsv": delimited,
    ".jsonl": json_lines,
    ".ndjson": json_lines,
    ".json": json_rows,
    ".xlsx": workbook,
    ".parquet": parquet,
    ".pt": bertsum_shard,
}
