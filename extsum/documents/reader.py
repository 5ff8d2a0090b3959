"""The one reader: a file or folder in, documents out, in a fixed order."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path

from extsum.common.errors import UserError
from extsum.documents import streams
from extsum.documents.columns import Wanted, is_blank
from extsum.documents.document import Document, split_of
from extsum.documents.formats import FORMATS, read
from extsum.documents.streams import STDIN, extension, stem
from extsum.documents.tables import TABLES
from extsum.documents.tables.rows import table_documents
from extsum.documents.tables.separated import is_tab_table
from extsum.text.sentences import Text

_PLAIN = (".txt", ".md")
_FORMATS = (*TABLES, *FORMATS, ".story", ".source", ".target")
_CLUTTER = re.compile(r"(?i)\..*|~\$.*|.*\.dvc|__MACOSX|_SUCCESS|Thumbs\.db|desktop\.ini")
_ABOUT = re.compile(r"(?i)(readme|licen[cs]e)(\.(md|txt|rst))?|dataset_infos?\.json")
_SHARD = re.compile(r"(-\d+-of-\d+(-\w+)?|[-_.]\d+|\.bert|^part-\d.*|^\d+)+$")


def _files(folder: Path) -> Iterator[Path]:
    def natural(name: str) -> tuple[str, str]:  # shard 2 comes before shard 10
        return re.sub(r"\d+", lambda number: number[0].zfill(20), name), name

    for name in sorted(os.listdir(folder), key=natural):  # noqa: PTH208
        path = folder / name
        # A browser saves the pictures and scripts of NAME.html in NAME_files.
        page = name.removesuffix("_files")
        of_page = page != name and any((folder / f"{page}.{e}").exists() for e in ("html", "htm"))
        if not (_CLUTTER.fullmatch(name) or of_page):
            opens = path.is_dir() and os.access(path, os.R_OK | os.X_OK)
            yield from _files(path) if opens else [path]


def corpus_entries(folder: Path) -> list[str]:
    """The names of the files and folders at a folder's top that may hold a corpus."""
    names = sorted(path.name for path in folder.iterdir())
    return [name for name in names if not (_CLUTTER.fullmatch(name) or _ABOUT.fullmatch(name))]


def _is_url_list(path: Path) -> bool:
    with suppress(UserError):
        if extension(path) == ".txt" and split_of(stem(path)):
            urls = filter(None, map(str.strip, streams.lines(path)))
            return all(re.fullmatch(r"https?://.+", url) for url in urls)
    return False


class Reader:
    """Can be read again. `skipped` counts the last reading's rows that were no document.

    A bad row or file raises UserError in a training corpus. Otherwise it gives a Document with an
    `error`, and reading carries on. `only` picks a folder's files as the hub's client does.
    """

    def __init__(self, path: Path, wanted: Wanted, only: str = "*") -> None:
        if path.stem != STDIN and not path.exists():
            raise UserError(f"{path}: no such file or folder")
        self.wanted = wanted
        self.skipped: Counter[str] = Counter()
        self._in_folder = path.is_dir()
        self._by_folder = self._in_folder  # whether a file's name leaves out the folder's
        self._root = path
        self._paths = [path]
        if self._in_folder:
            pattern = only + "*" * only.endswith("/")
            self._paths = [p for p in _files(path) if fnmatchcase(self._name(p), pattern)]
        self._by_stem = {(p.parent, stem(p), extension(p)): p for p in self._paths}
        if wanted.training:
            self._paths = [
                p for p in self._paths if not _ABOUT.fullmatch(p.name) or self._references(p)
            ]
            for file in self._paths:
                self._check_format(file)
        self._listed = self._read_url_lists()

    def _name(self, path: Path) -> str:
        return (path.relative_to(self._root) if self._by_folder else path).as_posix()

    def _check_format(self, path: Path) -> None:
        if path.is_dir():
            raise UserError(f"{path}: this folder cannot be opened")
        if extension(path) not in _FORMATS:
            raise UserError(
                f"{path}: not a format that can be read. Convert it or move it away; "
                f"the formats are {', '.join(_FORMATS)}, each also as .gz"
            )

    def _read_url_lists(self) -> dict[str, str]:
        """The split of each story, from lists of the URLs whose SHA-1 names its file."""
        listed: dict[str, str] = {}
        if any(extension(path) == ".story" for path in self._paths):
            lists = set(filter(_is_url_list, self._paths))
            for path in sorted(lists):
                for url in filter(None, map(str.strip, streams.lines(path))):
                    listed[hashlib.sha1(url.encode()).hexdigest()] = split_of(stem(path)) or ""
            self._paths = [path for path in self._paths if path not in lists]
        return listed

    def __iter__(self) -> Iterator[Document]:
        self.skipped = Counter()
        for path in self._paths:
            try:
                yield from self._file(path, self._name(path))
            except UserError as error:
                yield self.wanted.failed(self._name(path), str(path), error)

    def _kind(self, path: Path) -> str:
        is_tabbed = extension(path) == ".txt" and path.is_file() and is_tab_table(path, self.wanted)
        return ".tsv" if is_tabbed else extension(path)

    def has_table(self) -> bool:
        return any(self._kind(path) in TABLES for path in self._paths)

    def _file(self, path: Path, name: str) -> Iterator[Document]:
        self._check_format(path)
        kind = self._kind(path)
        if kind in TABLES:
            documents = table_documents(TABLES[kind](path, self.wanted), self.wanted, path, name)
        elif kind == ".story":
            documents = self._story(path)
        elif kind in (".source", ".target"):
            documents = self._aligned(path, name)
        else:
            documents = self._single(path, name)
        split = self._named_split(path, kind)
        for document in documents:
            if document is None:
                self.skipped["empty_row"] += 1
                continue
            # A file's name says more than a cell of "test" does: which test set this is.
            if not document.split or (split and document.split.strip().lower() == split_of(split)):
                document.split = split
            yield document

    def _named_split(self, path: Path, kind: str) -> str | None:
        """The path within the corpus, if a folder or a file of many documents names a split."""
        if not self._in_folder:
            return None
        parts = list(path.relative_to(self._root).parts[:-1])
        if kind in (*TABLES, ".source"):
            parts.append(_SHARD.sub("", stem(path)))
        return "/".join(filter(None, parts)) if any(map(split_of, parts)) else None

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
        pairs = zip_longest(streams.raw_lines(path), streams.lines(target) if target else [])
        for number, (text, summary) in enumerate(pairs, 1):
            if target and None in (text, summary) and not is_blank([text, summary]):
                raise UserError(f"{path}, line {number}: {target.name} has another number of lines")
            if target and is_blank([text, summary]):
                self.skipped["empty_row"] += 1
                continue
            references: list[Text] = [] if is_blank(summary) else [summary]
            id, where = f"{name}:{number}", f"{path}, line {number}"
            try:
                if cause := streams.fault(text):
                    raise UserError(f"{where}: {cause}")
                document = Document(id, text, where, references)
            except UserError as error:
                document = self.wanted.failed(id, where, error)
            yield document

    def _beside(self, path: Path, other: str, kinds: tuple[str, ...]) -> list[Path]:
        return [p for kind in kinds if (p := self._by_stem.get((path.parent, other, kind)))]

    def _references(self, path: Path) -> list[Path]:
        return self._beside(path, f"{stem(path)}.summary", _PLAIN)

    def _single(self, path: Path, name: str) -> Iterator[Document]:
        """A file that is one document. In a corpus, NAME.summary.txt holds its reference."""
        references: list[Text] = []
        if self.wanted.training:
            is_summary = stem(path).lower().endswith(".summary")
            other = stem(path)[: -len(".summary")] if is_summary else f"{stem(path)}.summary"
            found = self._beside(path, other, (*FORMATS,)) if is_summary else self._references(path)
            if not found:
                raise UserError(f"{path}: a corpus of such files needs {other}.txt beside it")
            if is_summary:
                return
            references = [streams.whole_text(file) for file in found]
        yield Document(name, read(path), str(path), references)
