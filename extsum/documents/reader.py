"""The one reader: a file or folder in, documents out, in a fixed order."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from extsum.common.errors import UserError
from extsum.documents import streams
from extsum.documents.columns import Wanted, is_blank, to_document
from extsum.documents.document import Document, split_of
from extsum.documents.streams import STDIN, extension, stem
from extsum.documents.tables import TABLES
from extsum.text.sentences import Text

_PLAIN = (".txt", ".md")
_FORMATS = (*TABLES, *_PLAIN, ".story", ".source", ".target")
_CLUTTER = re.compile(r"(?i)\..*|~\$.*|.*\.dvc|__MACOSX|_SUCCESS|Thumbs\.db|desktop\.ini")
_ABOUT = re.compile(r"(?i)(readme|licen[cs]e)(\.\w+)?|dataset_infos?\.json")
_SHARD = re.compile(r"(-\d+-of-\d+(-\w+)?|[-_.]\d+|\.bert|^part-\d.*|^\d+)+$")


def _files(folder: Path) -> Iterator[Path]:
    def natural(name: str) -> tuple[str, str]:  # shard 2 comes before shard 10
        return re.sub(r"\d+", lambda number: number[0].zfill(20), name), name

    for name in sorted(os.listdir(folder), key=natural):  # noqa: PTH208
        if not _CLUTTER.fullmatch(name):
            path = folder / name
            yield from _files(path) if path.is_dir() else [path]


class Reader:
    """Can be read again. `skipped` counts the last reading's rows that were no document."""

    def __init__(self, path: Path, wanted: Wanted, only: str = "*") -> None:
        if path.stem != STDIN and not path.exists():
            raise UserError(f"{path}: no such file or folder")
        self.wanted = wanted
        self.skipped: Counter[str] = Counter()
        self._in_folder = path.is_dir()
        self._root = path
        self._paths = [p for p in _files(path) if p.match(only)] if self._in_folder else [path]
        if wanted.training:
            self._paths = [p for p in self._paths if not _ABOUT.fullmatch(p.name)]
        for file in self._paths:
            if extension(file) not in _FORMATS:
                raise UserError(
                    f"{file}: not a format that can be read. Convert it or move it away; "
                    f"the formats are {', '.join(_FORMATS)}, each also as .gz"
                )
        self._by_stem = {(p.parent, stem(p), extension(p)): p for p in self._paths}
        self._listed = self._read_url_lists()

    def _read_url_lists(self) -> dict[str, str]:
        """The split of each story, from lists of the URLs whose SHA-1 names its file."""
        listed: dict[str, str] = {}
        if any(extension(path) == ".story" for path in self._paths):
            lists = {p for p in self._paths if extension(p) == ".txt" and split_of(stem(p))}
            for path in sorted(lists):
                for url in filter(None, map(str.strip, streams.lines(path))):
                    listed[hashlib.sha1(url.encode()).hexdigest()] = split_of(stem(path)) or ""
            self._paths = [path for path in self._paths if path not in lists]
        return listed

    def __iter__(self) -> Iterator[Document]:
        self.skipped = Counter()
        for path in self._paths:
            name = (path.relative_to(self._root) if self._in_folder else path).as_posix()
            kind = extension(path)
            if kind in TABLES:
                documents = self._table(path, name)
            elif kind == ".story":
                documents = self._story(path)
            elif kind in (".source", ".target"):
                documents = self._aligned(path, name)
            else:
                documents = self._plain(path, name)
            split = self._named_split(path)
            for document in documents:
                # A file's name says more than a cell of "test" does: which test set this is.
                if not document.split or (
                    split and document.split.strip().lower() == split_of(split)
                ):
                    document.split = split
                yield document

    def _named_split(self, path: Path) -> str | None:
        """The path within the corpus, if a folder or a file of many documents names a split."""
        if not self._in_folder:
            return None
        parts = list(path.relative_to(self._root).parts[:-1])
        if extension(path) not in (*_PLAIN, ".story"):
            parts.append(_SHARD.sub("", stem(path)))
        return "/".join(filter(None, parts)) if any(map(split_of, parts)) else None

    def _table(self, path: Path, name: str) -> Iterator[Document]:
        names: list[str] = []
        number = 0
        for place, row in TABLES[extension(path)](path, self.wanted):
            where = f"{path}, {place}"
            if not isinstance(row, dict):
                raise UserError(f"{where}: a row must be an object with named columns")
            if all(map(is_blank, row.values())):
                self.skipped["empty_row"] += 1
                continue
            if row.keys() < set(names):  # JSON writers often leave an empty cell's key out
                row = dict.fromkeys(names) | row
            if list(row) != names:
                names = list(row)
                roles = self.wanted.roles(names, where)
            number += 1
            yield to_document(row, roles, f"{name}:{number}", where)

    def _story(self, path: Path) -> Iterator[Document]:
        split = self._listed.get(stem(path))
        if self.wanted.training and self._listed and not split:
            self.skipped["in_no_url_list"] += 1
            return
        text, *highlights = re.split(r"(?m)^@highlight\s*$", streams.whole_text(path))
        sentences = [" ".join(highlight.split()) for highlight in highlights]
        yield Document(stem(path), text, str(path), [sentences] if sentences else [], split)

    def _partner(self, path: Path, kind: str) -> Path | None:
        beside = [path.with_name(stem(path) + kind + packed) for packed in ("", ".gz")]
        found = self._by_stem.get((path.parent, stem(path), kind))
        return found or next(filter(Path.is_file, beside), None)

    def _aligned(self, path: Path, name: str) -> Iterator[Document]:
        if extension(path) == ".target":
            if not self._by_stem.get((path.parent, stem(path), ".source")):
                raise UserError(f"{path}: these are references; give its .source file too")
            return
        target = self._partner(path, ".target") if self.wanted.training else None
        if self.wanted.training and not target:
            raise UserError(f"{path}: there is no {stem(path)}.target beside it")
        pairs = zip_longest(streams.lines(path), streams.lines(target) if target else [])
        for number, (text, summary) in enumerate(pairs, 1):
            if target and None in (text, summary) and not is_blank([text, summary]):
                raise UserError(f"{path}, line {number}: {target.name} has another number of lines")
            if target and is_blank([text, summary]):
                self.skipped["empty_row"] += 1
                continue
            references: list[Text] = [] if is_blank(summary) else [summary]
            yield Document(f"{name}:{number}", text, f"{path}, line {number}", references)

    def _plain(self, path: Path, name: str) -> Iterator[Document]:
        """A file that is one document. In a corpus, NAME.summary.txt holds its reference."""
        references: list[Text] = []
        if self.wanted.training:
            is_summary = stem(path).lower().endswith(".summary")
            other = stem(path)[: -len(".summary")] if is_summary else f"{stem(path)}.summary"
            found = [p for kind in _PLAIN if (p := self._by_stem.get((path.parent, other, kind)))]
            if not found:
                raise UserError(f"{path}: a corpus of text files needs {other}.txt beside it")
            if is_summary:
                return
            references = [streams.whole_text(file) for file in found]
        yield Document(name, streams.whole_text(path), str(path), references)
