"""Which of a table's columns holds what."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from extsum.common.errors import UserError
from extsum.common.settings import Added, Name, Section
from extsum.documents.document import Document, joined
from extsum.documents.marks import marked_spans
from extsum.text.language import language_code
from extsum.text.sentences import Text
from extsum.text.words import count_words

Roles = dict[str, list[str]]  # the names of the columns that serve each role

# Under these names a list holds several references; under others, one reference's sentences.
_SEVERAL = ("summaries", "references")
_NAMED_ONLY = ("query", "labels", "answer")
_NAMES: dict[str, tuple[str, ...]] = {
    "text": ("text", "article", "document", "src", "src_txt"),
    "summary": ("summary", "highlights", "abstract", "tgt", "tgt_txt", *_SEVERAL),
    "id": ("id",),
    "split": ("split",),
    "language": ("language",),
    **dict.fromkeys(_NAMED_ONLY, ()),
}
_TRAINING_ONLY = ("summary", "split", "labels", "answer")
_NAME_CHARACTERS = 120  # a file name, an address or a title is shorter, and a document longer
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_PRINTED_LIST = re.compile(rf"\[(?:[\s,\[\]]*+{_STRING})*+[\s,\[\]]*\]")


class Columns(Section):
    text: Name | None = None
    summary: Name | Annotated[list[Name], Field(min_length=1)] | None = None
    id: Name | None = None
    split: Name | None = None
    language: Annotated[Name | None, Added(3, before=None)] = None
    query: Annotated[Name | None, Added(3, before=None)] = None
    labels: Annotated[Name | None, Added(3, before=None)] = None
    answer: Annotated[Name | None, Added(3, before=None)] = None


def _plain(name: object) -> str:
    return str(name).strip().casefold()


def is_blank(cell: Any) -> bool:
    if isinstance(cell, list):
        return all(map(is_blank, cell))
    # pandas writes a missing cell as NaN, the one value that differs from itself.
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


@dataclass(frozen=True)
class Wanted:
    """Which columns to read. Only a training corpus needs references and splits."""

    columns: Columns
    training: bool
    in_mix: bool = False  # a part of a mix need not have the columns that only some corpora do

    @classmethod
    def unlabelled(cls, text: str | None = None, id: str | None = None, **more: Any) -> "Wanted":
        """For documents to summarize. `more` names the columns of other roles."""
        named = {"text": text, "id": id, **more}
        return cls(Columns(**{role: name or None for role, name in named.items()}), training=False)

    def _given(self, role: str) -> list[str]:
        names = getattr(self.columns, role) or []
        return [names] if isinstance(names, str) else names

    def known(self, names: Iterable[str]) -> int:
        """How many of these names are ones we look for: how much a row looks like a header."""
        sought = {_plain(n) for role in _NAMES for n in (*self._given(role), *_NAMES[role])}
        return len(sought.intersection(map(_plain, names)))

    def _setting(self, role: str) -> str:
        if self.training:
            return f"data.columns.{role}"
        return f"--{role}-column (summarize.{role}_column in params.yaml)"

    def _is_required(self, role: str) -> bool:
        if self._given(role):
            return not (self.in_mix and role in _NAMED_ONLY)
        # Marked sentences or an answer can stand in for a written reference.
        return role == "text" or (
            role == "summary" and not (self._given("labels") or self._given("answer"))
        )

    def _find(self, role: str, names: list[str], where: str) -> list[str]:
        found = []
        given = self._given(role)
        for sought in [[_plain(name)] for name in given] or [list(_NAMES[role])]:
            matches = [name for name in names if _plain(name) in sought]
            if len(matches) > 1 or (not matches and self._is_required(role)):
                problem = "several columns could be" if matches else "no column for"
                raise UserError(
                    f"{where}: {problem} the {role} (looked for {', '.join(sought)}). "
                    f"The columns are: {', '.join(repr(str(n)[:40]) for n in names[:30])}. "
                    f"Name the right one in {self._setting(role)}."
                )
            found += matches
        return found

    def roles(self, names: list[str], where: str) -> Roles:
        wanted = [role for role in _NAMES if self.training or role not in _TRAINING_ONLY]
        return {role: self._find(role, names, where) for role in wanted}

    def check_text(self, rows: list[dict[str, Any]], name: str, where: str) -> None:
        """Refuse a guess such as `document` when it holds names, and the text stands beside it."""

        def cells(column: str) -> list[str]:
            return [row[column][:1000] for row in rows if isinstance(row.get(column), str)]

        def size(column: str) -> int:
            return sum(map(count_words, cells(column)))

        guessed = not self._given("text") and _plain(name) != "text"
        if guessed and size(name) and max(map(len, cells(name))) < _NAME_CHARACTERS:
            other = max((n for n in rows[0] if not self.known([n])), key=size, default=name)
            if size(other) >= 2 * size(name):
                raise UserError(
                    f"{where}: '{name}' holds short values such as {cells(name)[0]!r}, and "
                    f"'{other}' longer text. Name the documents' column in {self._setting('text')}."
                )

    def document(self, row: dict[str, Any], roles: Roles, id: str, where: str) -> Document:
        """`id` serves where the row has none."""
        references: list[Text] = []
        for name in roles.get("summary", []):
            cell = _unprinted(row[name])
            several = isinstance(cell, list) and (
                _plain(name) in _SEVERAL
                or (name != "tgt" and any(isinstance(c, list) for c in cell))
            )
            parts = cell if several else [cell]
            references += [_text(part, name, where) for part in parts if not is_blank(part)]
        (name,) = roles["text"]
        text, answer = _text(_unprinted(row[name]), name, where), single(row, roles, "answer")
        marks = _marks(row, roles, text, where)
        if not references and (marks or answer):
            whole = joined(text)
            references = [[whole[start:end] for start, end in marks] or [answer or ""]]
        return Document(
            single(row, roles, "id") or id,
            text,
            where,
            references,
            split=single(row, roles, "split"),
            language=self._language(single(row, roles, "language"), where),
            query=single(row, roles, "query"),
            answer=answer,
            marks=marks,
            cells=row,
            id_column=next(iter(roles["id"]), None),
            text_column=name,
        )

    def failed(self, id: str, where: str, error: UserError) -> Document:
        """What stands for a bad row or file. A training corpus may have none."""
        if self.training:
            raise error
        return Document.failed(id, where, str(error))

    def _language(self, cell: str | None, where: str) -> str | None:
        try:
            return language_code(cell) if cell else None
        except UserError as error:
            if self._given("language"):
                raise UserError(f"{where}: {error}") from None
            return None  # a column of that name may hold "Python" or "unknown"


def single(row: dict[str, Any], roles: Roles, role: str) -> str | None:
    """The cell of a role that takes one value, as text."""
    cells = [row[name] for name in roles.get(role, []) if not is_blank(row.get(name))]
    return str(cells[0]) if cells else None


def _marks(row: dict[str, Any], roles: Roles, text: Text, where: str) -> list[tuple[int, int]]:
    for name in roles.get("labels", []):
        try:
            return [] if is_blank(row[name]) else marked_spans(_unprinted(row[name]), text)
        except UserError as error:
            raise UserError(f"{where}: '{name}': {error}") from None
    return []


def _unprinted(cell: Any) -> Any:
    """The list of strings that pandas printed into a cell, or else the cell as it is."""
    if isinstance(cell, str) and _PRINTED_LIST.fullmatch(cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, SyntaxError):
            # numpy prints no commas, and Python would join the strings.
            return ast.literal_eval(re.sub(rf"({_STRING}|\](?!$)),?", r"\1,", cell))
    return cell


def _text(cell: Any, name: str, where: str) -> Text:
    if isinstance(cell, str):
        return cell.split("<q>") if name == "tgt_txt" else cell  # BertSum's .pt shards
    if is_blank(cell):
        return ""
    if isinstance(cell, list):
        if all(isinstance(item, str) or item is None for item in cell):
            return [item or "" for item in cell]
        nested = all(isinstance(s, list) and all(isinstance(w, str) for w in s) for s in cell)
        if nested:  # BertSum's JSON shards hold each sentence as a list of tokens
            return [" ".join(sentence) for sentence in cell]
    kind = "number" if isinstance(cell, int | float | Decimal) else type(cell).__name__
    raise UserError(f"{where}: '{name}' must be text or a list of sentences, not this {kind}")
