"""Parquet output. A column's type is known only after the last row, so chunks wait as Arrow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from extsum.common.chunks import by_budget
from extsum.documents.streams import extension
from extsum.documents.tables import TABLES
from extsum.output.summaries import JSON, Outcome, as_json_lines, as_row, kept_cells, kept_name

_ROW_GROUP_BYTES = 8 << 20
_NAME = "\0name"  # the id as text, which a row has even if its table gives it none
_TYPES = {"summary": pa.string(), "tokens_cut": pa.int64(), "error": pa.string()}
_UNFIT = (pa.ArrowException, TypeError, OverflowError, UnicodeEncodeError)

Types = dict[str, pa.DataType]


def _common(types: Iterable[pa.DataType]) -> pa.DataType:
    """The type that holds them all, which is text if no other does."""
    try:
        schemas = [pa.schema({"column": type}) for type in types]
        common = pa.unify_schemas(schemas, promote_options="permissive")
        pq.write_table(common.empty_table(), pa.MockOutputStream())  # it has no empty struct
        return common.types[0]
    except pa.ArrowException:
        return pa.string()


def _merged(schemas: Iterable[pa.Schema]) -> Types:
    seen: dict[str, dict[pa.DataType, None]] = defaultdict(dict)
    for field in (field for schema in schemas for field in schema):
        seen[field.name][field.type] = None
    return {name: _common(types) for name, types in seen.items()}


def types_of(paths: Iterable[Path]) -> Types:
    """The columns of Parquet inputs. Python's values do not tell an int32 from an int64."""
    schemas = []
    for path in (path for path in paths if extension(path) in TABLES):
        if extension(path) != ".parquet":
            return {}  # its cells might be cut to fit
        with suppress(pa.ArrowException, OSError):  # the reader will say why
            schemas.append(pq.read_schema(path))
    return _merged(schemas)


def _as_text(values: list[Any]) -> pa.Array:
    texts = [v if v is None or isinstance(v, str) else JSON.encode(v).decode() for v in values]
    return pa.array(texts, pa.string())


def _column(values: list[Any], type: pa.DataType | None) -> pa.Array:
    if type is not None:
        with suppress(*_UNFIT):
            return pa.array(values, type)
    plain = msgspec.json.decode(as_json_lines([values]))
    try:
        return pa.array(plain)
    except _UNFIT:
        return _as_text(plain)


def arrow_batch(outcomes: list[Outcome], all_scores: bool, types: Types) -> bytes:
    types = {kept_name(name): type for name, type in types.items()} | _TYPES
    rows = []
    for outcome in outcomes:
        row, column = as_row(outcome, all_scores), outcome.document.id_column
        rows.append(row | {_NAME: row["id"], "id": None} | kept_cells(outcome.document))
        if column and kept_name(column) in types:
            types["id"] = types[kept_name(column)]
    names = dict.fromkeys(["id", "summary", "sentences", "error", *(n for r in rows for n in r)])
    table = pa.table({n: _column([row.get(n) for row in rows], types.get(n)) for n in names})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def _tables(batches: Path) -> Iterator[pa.Table]:
    with pa.OSFile(str(batches)) as file:
        while file.tell() < file.size():
            yield pa.ipc.open_stream(file).read_all()


def _cast(table: pa.Table, name: str, type: pa.DataType) -> Any:
    if name not in table.column_names:
        return pa.nulls(len(table), type)
    if table[name].type == type:
        return table[name]
    if pa.types.is_floating(type):
        return table[name].cast(type, safe=False)  # a very large integer is rounded
    values = table[name].to_pylist()
    return _as_text(values) if type == pa.string() else pa.array(values, type)


def write(batches: Path, target: Path) -> None:
    types = _merged(table.schema for table in _tables(batches))
    del types[_NAME]
    if pa.types.is_null(types["id"]):
        types["id"] = pa.string()

    def uniform(table: pa.Table) -> pa.Table:
        columns = {name: _cast(table, name, type) for name, type in types.items()}
        if types["id"] == pa.string():
            columns["id"] = pc.coalesce(columns["id"], _cast(table, _NAME, pa.string()))
        return pa.table(columns)

    with pq.ParquetWriter(target, pa.schema(types)) as writer:
        tables = map(uniform, _tables(batches))
        for group in by_budget(tables, lambda table: table.nbytes, _ROW_GROUP_BYTES):
            writer.write_table(pa.concat_tables(group))
