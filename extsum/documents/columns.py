"""From a table's rows to documents."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from extsum.common.errors import UserError
from extsum.common.settings import Added, Name, Section
from extsum.documents.document import Document
from extsum.text.sentences import Text

# Under these names a list holds several references; under others, one reference's sentences.
_SEVERAL = ("summaries", "references")
_NAMES = {
    "text": ("text", "article", "document", "src", "src_txt"),
    "summary": ("summary", "highlights", "abstract", "tgt", "tgt_txt", *_SEVERAL),
    "id": ("id",),
    "split": ("split",),
}


class Columns(Section):
    text: Name | None = None
    summary: Name | Annotated[list[Name], Field(min_length=1)] | None = None
    id: Name | None = None
    split: Name | None = None
    language: Annotated[Name | None, Added(3, before=None)] = None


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

    @classmethod
    def unlabelled(cls, text: str | None = None, id: str | None = None) -> "Wanted":
        columns = Columns(text=text or None, summary=None, id=id or None, split=None)
        return cls(columns, training=False)

    def _given(self, role: str) -> list[str]:
        names = getattr(self.columns, role) or []
        return [names] if isinstance(names, str) else names

    def known(self, names: Iterable[str]) -> int:
        """How many of these names are ones we look for: how much a row looks like a header."""
        sought = {_plain(n) for role in _NAMES for n in (*self._given(role), *_NAMES[role])}
        return len(sought.intersection(map(_plain, names)))

    def _find(self, role: str, names: list[str], where: str) -> list[str]:
        found = []
        given = self._given(role)
        for sought in [[_plain(name)] for name in given] or [list(_NAMES[role])]:
            matches = [name for name in names if _plain(name) in sought]
            if len(matches) > 1 or (not matches and (given or role in ("text", "summary"))):
                problem = "several columns could be" if matches else "no column for"
                setting = f"data.columns.{role}"
                if not self.training:
                    setting = f"--{role}-column (summarize.{role}_column in params.yaml)"
                raise UserError(
                    f"{where}: {problem} the {role} (looked for {', '.join(sought)}). "
                    f"The columns are: {', '.join(repr(str(n)[:40]) for n in names[:30])}. "
                    f"Name the right one in {setting}."
                )
            found += matches
        return found

    def roles(self, names: list[str], where: str) -> dict[str, list[str]]:
        """The column names that serve each role."""
        wanted = _NAMES if self.training else ("text", "id")
        return {role: self._find(role, names, where) for role in wanted}


def to_document(row: dict[str, Any], roles: dict[str, list[str]], id: str, where: str) -> Document:
    """`id` serves where the row has none."""

    def single(role: str) -> str | None:
        cells = [row[name] for name in roles.get(role, []) if not is_blank(row[name])]
        return str(cells[0]) if cells else None

    references: list[Text] = []
    for name in roles.get("summary", []):
        cell = row[name]
        several = isinstance(cell, list) and (
            _plain(name) in _SEVERAL or (name != "tgt" and any(isinstance(c, list) for c in cell))
        )
        parts = cell if several else [cell]
        references += [_text(part, name, where) for part in parts if not is_blank(part)]
    (name,) = roles["text"]
    text = _text(row[name], name, where)
    return Document(single("id") or id, text, where, references, single("split"), cells=row)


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
