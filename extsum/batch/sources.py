"""Dividing the input into chunks. They are the same on every run, whoever works on them."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from extsum.common.chunks import by_budget
from extsum.documents.document import Document
from extsum.documents.reader import Reader
from extsum.documents.streams import STDIN, extension
from extsum.documents.tables import TABLES
from extsum.text.sentences import length

CHUNK_SIZE = 1 << 18  # characters: some 60 news articles
_DOCUMENT_SIZE = 500  # what a document costs beside its text

Position = tuple[int, int]  # a source's number, and a chunk's number within it
START: Position = (0, 0)


class Files(Reader):
    """A reader that can be divided by file."""

    @property
    def root(self) -> Path:
        return self._root

    @property
    def paths(self) -> list[Path]:
        return self._paths

    @staticmethod
    def tell_apart(inputs: Sequence["Files"]) -> None:
        """Where two folders have a file of one name, every file is named by its whole path."""
        names = [files._name(path) for files in inputs for path in files.paths]
        if len(set(names)) < len(names):
            for files in inputs:
                files._by_folder = False

    def only(self, paths: list[Path]) -> "Files":
        """It is sent to another process, so it holds no list of the other files."""
        part = copy.copy(self)
        part._paths = paths
        part._by_stem = {}
        if any(extension(path) == ".target" for path in paths):  # each asks for its .source
            part._by_stem = self._by_stem
        return part


@dataclass(frozen=True)
class Chunk:
    position: Position
    documents: Iterable[Document]


@dataclass(frozen=True)
class Source:
    """Files that one process reads from start to end."""

    number: int
    files: Files
    tables: bool  # otherwise each file is one document

    def chunks(self, start: Position) -> Iterator[Chunk]:
        """Those from `start` on. Whole files are left for the worker to read, as a PDF is slow."""
        if self.number >= start[0]:
            runs: Iterable[Iterable[Document]] = [self.files]
            if self.tables:
                runs = by_budget(self.files, lambda d: length(d.text) + _DOCUMENT_SIZE, CHUNK_SIZE)
            done = start[1] if self.number == start[0] else 0
            for index, documents in islice(enumerate(runs), done, None):
                yield Chunk((self.number, index), documents)

    def count(self) -> int:
        return sum(1 for _ in self.files) if self.tables else len(self.files.paths)


def is_stream(path: Path) -> bool:
    """Whether it can be read only once."""
    return path.stem == STDIN or path.is_fifo()


def status(path: Path) -> os.stat_result | None:
    try:
        return os.fstat(0) if path.stem == STDIN else path.stat()
    except OSError:  # the reader will say why, in that file's row
        return None


def is_same_file(path: Path, other: os.stat_result) -> bool:
    found = status(path)
    return found is not None and os.path.samestat(found, other)


def _size(path: Path) -> int:
    found = status(path)
    return (found.st_size if found else 0) + _DOCUMENT_SIZE


def _is_table(path: Path) -> bool:
    kind = extension(path)
    may_be_one = kind == ".txt" and _size(path) > CHUNK_SIZE  # with tabs
    return kind in (*TABLES, ".source") or may_be_one or is_stream(path)


def divide(inputs: Sequence[Files]) -> list[Source]:
    sources: list[Source] = []
    for files in inputs:
        for tables, paths in groupby(files.paths, _is_table):
            for run in by_budget(paths, _size, CHUNK_SIZE):
                sources.append(Source(len(sources), files.only(run), tables))
    return sources
