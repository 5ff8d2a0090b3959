"""Plain text and Markdown, which stay the file's own text."""

from pathlib import Path

from extsum.documents.streams import whole_text
from extsum.text.blocks import StructuredText
from extsum.text.layout import layout


def read(path: Path) -> StructuredText:
    text = whole_text(path)
    return StructuredText.of(text, *layout(text))
