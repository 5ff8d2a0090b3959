"""Opening a file as bytes or as UTF-8 text."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from extsum.common.errors import UserError
from extsum.text.sentences import MAX_CHARACTERS, TOO_LONG

STDIN = "(stdin)"  # with an extension, a path that reads standard input in that format
# Room for a document at the limit with every character written as a JSON escape.
_MAX_LINE = 8 * MAX_CHARACTERS
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


@contextmanager
def binary(path: Path) -> Iterator[IO[bytes]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(sys.stdin.fileno() if path.stem == STDIN else path, "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def pieces(path: Path, size: int, newline: str | None = None) -> Iterator[str]:
    """A file's lines, with one longer than `size` coming in several pieces."""
    # Bad bytes are decoded to markers, so that the error can name their line.
    with (
        binary(path) as stream,
        io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline) as text,
    ):
        number = 1
        while piece := text.readline(size):
            if ("\0" in piece or not piece.isascii()) and _NOT_TEXT.search(piece):
                raise UserError(
                    f"{path}, line {number}: not UTF-8 text; save the file with UTF-8 encoding"
                )
            yield piece
            number += piece[-1] in "\r\n"


def lines(path: Path) -> Iterator[str]:
    for number, line in enumerate(pieces(path, _MAX_LINE), 1):
        if len(line) == _MAX_LINE:
            raise UserError(f"{path}, line {number}: {TOO_LONG}")
        yield line


def whole_text(path: Path) -> str:
    """A file that is one document, with its line ends untouched so that offsets hold."""
    text = io.StringIO(newline="")
    for piece in pieces(path, 1 << 20, newline=""):
        text.write(piece)
        if text.tell() > MAX_CHARACTERS:
            raise UserError(f"{path}: {TOO_LONG}")
    return text.getvalue()
