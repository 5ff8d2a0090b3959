"""A document as it was read, before any splitting."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from extsum.common.errors import UserError
from extsum.text.blocks import MAX_CHARACTERS, TOO_LONG
from extsum.text.sentences import Text, length


@dataclass
class Document:
    id: str
    text: Text
    where: str  # its file and row, for messages
    references: list[Text] = field(default_factory=list)
    split: str | None = None  # what the corpus calls its split, such as "dev" or "test-legal"
    error: str | None = None  # why it could not be read, with `where`; it then has no text
    cells: dict[str, Any] = field(default_factory=dict)  # a table's whole row, as it was typed
    id_column: str | None = None  # the keys in `cells` of its id and its text
    text_column: str | None = None
    language: str | None = None  # an ISO 639 code, where its row gives one
    query: str | None = None  # the question that its summary is to answer
    answer: str | None = None  # that question's short answer
    marks: list[tuple[int, int]] = field(default_factory=list)  # what people marked in the text

    def __post_init__(self) -> None:
        for text in (self.id, self.text, *self.references):
            if length(text) > MAX_CHARACTERS:
                raise UserError(f"{self.where}: {TOO_LONG}")
            try:
                joined(text).encode()
            except UnicodeEncodeError as error:
                half = ascii(error.object[error.start])
                raise UserError(f"{self.where}: {half} is not a whole character") from None

    @classmethod
    def failed(cls, id: str, where: str, error: str) -> "Document":
        # A file's name need not be valid text either.
        id, where, error = (s.encode(errors="replace").decode() for s in (id, where, error))
        return cls(id[:1000], "", where, error=error)


def joined(text: Text) -> str:
    return text if isinstance(text, str) else "\n".join(text)


def text_hash(text: Text) -> bytes:
    """The same for two copies of a text, whatever their case, spacing or sentence cuts."""
    whole = joined(text).lower()
    bare = whole.encode().translate(None, b" \t\r\n\f\v") if whole.isascii() else None
    return hashlib.sha256(bare or "".join(whole.split()).encode()).digest()[:8]


_SPLITS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "validation": "validation", "valid": "validation", "val": "validation", "dev": "validation",
}  # fmt: skip


def split_of(name: str) -> str | None:
    """The one split that a file, folder or cell names, if it does."""
    found = {_SPLITS[word] for word in re.findall("[a-z]+", name.lower()) if word in _SPLITS}
    return found.pop() if len(found) == 1 else None
