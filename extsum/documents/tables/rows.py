"""A table's rows, good and bad, and the documents that they give."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from extsum.common.errors import UserError
from extsum.documents.columns import Roles, Wanted, is_blank, single
from extsum.documents.document import Document

_FIRST_ROWS = 20  # that are looked at to tell which column holds the text

Rows = Iterator[tuple[str, Any]]  # where a row is, and its cells by column name or a BadRow


@dataclass
class BadRow:
    cause: str
    cells: Any = field(default_factory=dict)  # what could be read, for the sake of its id


def _first_roles(top: list[tuple[str, Any]], wanted: Wanted, path: Path) -> tuple[list[str], Roles]:
    """A table's columns, from its first rows. If none has the text, the whole file is bad."""
    rows = {place: row for place, row in top if isinstance(row, dict) and row}
    errors = []
    for place, row in rows.items():
        try:
            roles = wanted.roles(list(row), f"{path}, {place}")
        except UserError as error:
            errors.append(error)
            continue
        wanted.check_text(list(rows.values()), roles["text"][0], str(path))
        return list(row), roles
    if errors:
        raise errors[0]
    return [], {}


def table_documents(rows: Rows, wanted: Wanted, path: Path, name: str) -> Iterator[Document | None]:
    """A document for each row, and None for an empty one."""
    top: list[tuple[str, Any]] = []
    broken = None
    try:
        top.extend(islice(rows, _FIRST_ROWS))
    except UserError as error:  # the rows before a break in the file are still good
        broken = error
    names, roles = _first_roles(top, wanted, path)
    number = 0
    for place, row in chain(top, rows):
        if isinstance(row, dict) and all(map(is_blank, row.values())):
            yield None
            continue
        number += 1
        id, where = f"{name}:{number}", f"{path}, {place}"
        if not isinstance(row, dict | BadRow):
            row = BadRow("a row must be an object with named columns")
        try:
            if isinstance(row, BadRow):
                raise UserError(f"{where}: {row.cause}")
            if row.keys() < set(names):  # JSON writers often leave an empty cell's key out
                row = dict.fromkeys(names) | row
            if list(row) != names:
                roles, names = wanted.roles(list(row), where), list(row)
            document = wanted.document(row, roles, id, where)
        except UserError as error:
            cells = row.cells if isinstance(row, BadRow) else row
            document = wanted.failed(single(cells, roles, "id") or id, where, error)
            if single(cells, roles, "id") == document.id:
                (document.id_column,) = roles["id"]
                document.cells = {document.id_column: cells[document.id_column]}
        yield document
    if broken:
        raise broken
