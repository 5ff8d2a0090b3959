"""Opening packed files, of which a small one can hold a huge one."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from extsum.common.errors import UserError
from extsum.documents import streams
from extsum.text.blocks import MAX_CHARACTERS

_MAX_FILE = 1_000_000_000
_MAX_UNPACKED = 200_000_000
_MAX_RATIO = 100  # real documents pack to between a third and a thirtieth
_MEDIA = re.compile(r"(?i).*\.(jpe?g|png|gif|tiff?|mp[34]|m4a|mov|[ot]tf|woff2?)")
_OLE = b"\xd0\xcf\x11\xe0"  # how Office stores an encrypted file, and its formats before 2007
LOCKED = "it is locked with a password or DRM; save a copy without it"


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Around the reading of one file, so that whatever goes wrong names it."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:  # each library fails on a damaged file in many ways
        kind = streams.extension(path)
        cause = str(error)
        if not isinstance(error, UserError):
            cause = f"it is damaged, or not a {kind} file ({cause:.200})"
        raise UserError(cause if cause.startswith(str(path)) else f"{path}: {cause}") from error


def _check(packed: int, unpacked: int) -> None:
    if unpacked > min(_MAX_UNPACKED, max(MAX_CHARACTERS, _MAX_RATIO * packed)):
        raise UserError(
            f"it unpacks past the limit of {_MAX_UNPACKED // 10**6} MB, or past "
            f"{MAX_CHARACTERS // 10**6} MB and {_MAX_RATIO} times its size"
        )


def whole_bytes(path: Path) -> bytes:
    content = io.BytesIO()
    with streams.binary(path) as stream:
        while chunk := stream.read(1 << 22):
            content.write(chunk)
            if path.suffix.lower() == ".gz":
                _check(path.stat().st_size, content.tell())
            if content.tell() > _MAX_FILE:
                raise UserError(f"it is larger than the limit of {_MAX_FILE // 10**6:,} MB")
    return content.getvalue()


def checked_zip(path: Path) -> io.BytesIO:
    """An archive's bytes. zipfile unpacks no more than the sizes that are checked here."""
    content = whole_bytes(path)
    if content.startswith(_OLE):
        locked = "EncryptedPackage".encode("utf-16-le") in content
        raise UserError(LOCKED if locked else "it is in Office's old format; save it in the new")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [
            part
            for part in archive.infolist()
            if not _MEDIA.fullmatch(part.filename) or part.file_size > 3 * part.compress_size
        ]
    _check(sum(part.compress_size for part in parts), sum(part.file_size for part in parts))
    return io.BytesIO(content)


def checked_pdf(path: Path) -> bytes:
    """A PDF's bytes. Its pictures are never unpacked, so they do not count."""
    content = whole_bytes(path)
    start = packed = unpacked = 0
    while (end := content.find(b"endstream", start)) > 0:
        body = content.find(b"stream", start, end) + len(b"stream")
        if body > start and b"/Image" not in content[max(start, body - 400) : body]:
            stream = content[body:end].lstrip(b"\r\n")
            packed += len(stream)
            # Deflate packs 1,000 to 1 at best, so a short stream can do no harm.
            if len(stream) > MAX_CHARACTERS // 10_000:
                unpacker = zlib.decompressobj()
                with suppress(zlib.error):  # packed in another way, or not at all
                    while piece := unpacker.decompress(stream, 1 << 22):
                        stream = unpacker.unconsumed_tail
                        unpacked += len(piece)
                        _check(packed, unpacked)
        start = end + len(b"endstream")
    return content
