"""Opening a file as bytes or as text."""

import codecs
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
from extsum.text.blocks import MAX_CHARACTERS, TOO_LONG

STDIN = "(stdin)"  # with an extension, a path that reads standard input in that format
# Room for a document at the limit with every character written as a JSON escape.
MAX_LINE = 8 * MAX_CHARACTERS
NOT_TEXT = "it holds bytes that are not text in the file's encoding"

_CHUNK = 1 << 18
# Up to the end of the line that holds the 16th byte outside ASCII: enough to tell an encoding by,
# and seldom so much that a damaged byte in UTF-8 gets a say.
_SAMPLE = re.compile(rb"(?:[\0-\x7f]*+[\x80-\xff]?){16}[^\n]*")
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# A bad byte becomes NUL, which no text holds, so that it costs only its own row.
codecs.register_error("extsum.nul", lambda error: ("\0", error.end))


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


def _encoding(start: bytes, path: Path) -> str:
    import chardet

    is_json = extension(path) in (".json", ".jsonl", ".ndjson")  # Unicode, by its standard
    found = chardet.detect(
        next(_SAMPLE.finditer(start))[0],
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=2 * _CHUNK,
        prefer_superset=True,
        include_encodings=_UNICODE if is_json else None,
        no_match_encoding="utf-8" if is_json else "cp1252",
    )
    return found["encoding"] or "utf-8"


def pieces(path: Path) -> Iterator[str]:
    """A file's text, a piece at a time, with NUL for each bad byte."""
    with binary(path) as stream:
        # An ASCII opening, however long, says nothing about the encoding.
        while (chunk := stream.read(_CHUNK)).isascii() and b"\0" not in chunk:
            if not chunk:
                return
            yield chunk.decode()
        chunk += stream.read(_CHUNK)
        decoder = codecs.getincrementaldecoder(_encoding(chunk, path))("extsum.nul")
        while chunk:
            yield decoder.decode(chunk)
            chunk = stream.read(_CHUNK)
        yield decoder.decode(b"", final=True)


def raw_lines(path: Path) -> Iterator[str]:
    """Every line, good or bad; see `fault`. One past the limit is cut short."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    started = io.StringIO()
    for piece in pieces(path):
        *ended, rest = newlines.decode(piece).split("\n")
        if ended:
            ended[0] = started.getvalue() + ended[0]
            started = io.StringIO()
            yield from (line + "\n" for line in ended)
        if started.tell() <= MAX_LINE:
            started.write(rest)
    if last := started.getvalue() + newlines.decode("", final=True):
        yield last


def fault(line: str) -> str | None:
    """Why a line cannot be used."""
    return TOO_LONG if len(line) > MAX_LINE else NOT_TEXT if "\0" in line else None


def lines(path: Path) -> Iterator[str]:
    for number, line in enumerate(raw_lines(path), 1):
        if cause := fault(line):
            raise UserError(f"{path}, line {number}: {cause}")
        yield line


def whole_text(path: Path, limit: int = MAX_CHARACTERS) -> str:
    """A file that is one document, with its line ends untouched so that offsets hold."""
    text = io.StringIO(newline="")
    for piece in pieces(path):
        good, bad, _ = piece.partition("\0")
        text.write(good)
        if bad:
            number = text.getvalue().count("\n") + 1
            raise UserError(f"{path}, line {number}: {NOT_TEXT}")
        if text.tell() > limit:
            raise UserError(f"{path}: {TOO_LONG}")
    return text.getvalue()
