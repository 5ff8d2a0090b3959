"""A first reading of the corpus, which keeps about 100 bytes of each row and none of its text."""

from collections import defaultdict
from enum import IntEnum
from pathlib import Path

import numpy as np

from extsum.common.errors import UserError
from extsum.documents.columns import is_blank
from extsum.documents.document import Document, joined, split_of, text_hash
from extsum.text.words import count_words
from pipeline.preparing.copies import SIGNATURE_BYTES, clusters, signature
from pipeline.preparing.params import DataParams
from pipeline.preparing.sources import Part

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
_NEAR_COPY, _SAME_TEMPLATE = 0.8, 0.5  # the least likeness of each
_MOST_VERSIONS = 20  # with more than these and a tenth of the corpus, they are a form filled in


class Drop(IntEnum):
    """Why a row is left out."""

    none = 0
    empty_text = 1
    no_reference = 2
    repeats_held_out = 3
    under_min_words = 4
    over_max_words = 5
    over_limit = 6


ROW = np.dtype(
    [
        ("key", "u8"),  # a hash of the text
        ("reference_key", "u8"),
        ("size", "u4"),  # of the text, in bytes that are not white space
        ("words", "u4"),  # counted only if a param needs it
        ("part", "u4"),
        ("source", "u4"),  # of a test row: its place in `Survey.sources`; else 0
        ("split", "u1"),
        ("drop", "u1"),
        ("asked", "?"),  # whether it has a question
        ("signature", f"V{SIGNATURE_BYTES}"),
    ]
)


def _named(document: Document) -> str | None:
    if document.split is None:
        return None
    split = next(filter(None, map(split_of, document.split.split("/"))), None)
    if split is None:
        raise UserError(
            f"{document.where}: the split '{document.split}' is not train, validation "
            "(or valid, val, dev) or test"
        )
    return split


def _fault(document: Document, split: str | None) -> Drop:
    if split != "test" and is_blank(document.text):
        return Drop.empty_text
    return Drop.no_reference if split != "test" and is_blank(document.references) else Drop.none


class Survey:
    def __init__(self, parts: list[Part], data: DataParams) -> None:
        self._counts_words = bool(data.min_words or data.max_words)
        self._table = bytearray()
        # Each (name of a split, file of the table) that test rows come from, numbered.
        self.sources: dict[tuple[str, str], int] = {("test", ""): 0}
        for number, part in enumerate(parts):
            self._read(number, part)
        self.rows = np.frombuffer(self._table, ROW)

    def _read(self, number: int, part: Part) -> None:
        first: dict[str | None, str] = {}
        start = len(self._table)
        for document in part.corpus:
            split = _named(document)
            first.setdefault(split, document.where)
            text = joined(document.text)
            row = (
                int.from_bytes(text_hash(text)),
                int.from_bytes(text_hash(list(map(joined, document.references)))),
                len(text.encode().translate(None, b" \t\r\n")),
                count_words(text) if self._counts_words else 0,
                number,
                self._source(document) if split == "test" and not part.name else 0,
                SPLITS.index(split or "train"),
                _fault(document, split),
                document.query is not None,
                signature(text),
            )
            self._table += np.array(row, ROW).tobytes()
        if not first:
            raise UserError(f"data.corpus: {part.path} holds no documents")
        if part.name and len(self._table) == start + ROW.itemsize:
            raise UserError(f"data.parts: {part.path} is one document, and a part must be a corpus")
        if None in first and len(first) > 1:
            raise UserError(
                f"{first[None]} belongs to no split, though other rows do. Put train, validation "
                "or test in its file's name, its folder's name or its split column."
            )

    def _source(self, document: Document) -> int:
        name = (document.split or "").strip().lower()
        file = document.where.rpartition(", ")[0]  # a table's row is at "FILE, line 3"
        return self.sources.setdefault((name, file), len(self.sources))

    def copies(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row, a key that its near-copies share, and one that its template's rows share.

        A cluster takes the key of its shortest text. So the order of rows does not matter, and a
        new copy with a footer or curly quotes leaves the old one's key as it was.
        """
        keys, firsts, text_of = np.unique(self.rows["key"], return_index=True, return_inverse=True)
        order = np.argsort(self.rows["size"][firsts], kind="stable")
        signatures = self.rows["signature"][firsts[order]].view(np.uint8).reshape(len(keys), -1)
        near, alike = clusters(signatures, (_NEAR_COPY, _SAME_TEMPLATE))
        # Kept together, the rows of a corpus made of one form would leave a split empty.
        form = np.bincount(near)[near] > max(_MOST_VERSIONS, len(keys) // 10)
        near[form] = np.flatnonzero(form)
        place = np.argsort(order)[text_of]  # (rows,): of each row's text in `order`
        return keys[order][near][place], keys[order][alike][place]

    def test_sets(self) -> list[str]:
        """The test set of each source. These names go into git, so none is one document's own."""
        tested = self.rows[self.rows["split"] == TEST]
        texts: defaultdict[int, set[int]] = defaultdict(set)
        for source, key in zip(tested["source"].tolist(), tested["key"].tolist(), strict=True):
            texts[source].add(key)
        tables = {name for (name, _), source in self.sources.items() if len(texts[source]) > 1}

        paths = []
        within: defaultdict[Path, set[int]] = defaultdict(set)
        for (name, file), source in self.sources.items():
            path = Path(name)
            if name not in tables and Path(file).name.lower().startswith(path.name):
                path = path.parent
            paths.append(path)
            for folder in (path, *path.parents):
                within[folder] |= texts[source]

        def set_name(path: Path) -> str:
            shared = next((p for p in (path, *path.parents) if len(within[p]) > 1), Path())
            return shared.as_posix() if "test" in map(split_of, shared.parts) else "test"

        return list(map(set_name, paths))
