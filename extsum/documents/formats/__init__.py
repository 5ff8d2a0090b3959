"""Readers of files that are one document. Each module has `read(path)`, and loads when needed."""

import os
from importlib import import_module
from pathlib import Path

from extsum.common.errors import UserError
from extsum.documents.streams import extension
from extsum.documents.unpacking import blamed
from extsum.text.blocks import StructuredText

FORMATS = {
    ".txt": "plain",
    ".md": "plain",
    ".markdown": "plain",
    ".pdf": "pdf",
    ".docx": "word",
    ".html": "web",
    ".htm": "web",
    ".xhtml": "web",
    ".epub": "book",
    ".srt": "subtitles",
    ".vtt": "subtitles",
    ".eml": "mail",
}


def read(path: str | os.PathLike[str]) -> StructuredText:
    """A file's text, which knows its headings, tables and pages. Offsets refer to this text."""
    file = Path(path)
    if extension(file) not in FORMATS:
        raise UserError(
            f"{file}: extsum.read takes a file that is one document ({', '.join(FORMATS)}). "
            "For a table or a folder, use `extsum summarize`."
        )
    reader = import_module(f"{__name__}.{FORMATS[extension(file)]}")
    with blamed(file):
        text = reader.read(file)
    if not text and FORMATS[extension(file)] != "plain":
        raise UserError(f"{file}: it has no text; pictures, scripts and attachments are not read")
    return text
