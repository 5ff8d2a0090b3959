"""PDF. PDFium gives characters and where they stand; lines and paragraphs are found here."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

import pypdfium2

from extsum.common.errors import UserError
from extsum.documents import unpacking
from extsum.documents.formats.pdf.lines import BROKEN, Line, page_lines
from extsum.documents.formats.pdf.paragraphs import Paragraph, goes_on, paragraphs
from extsum.text.blocks import (
    MAX_CHARACTERS,
    TITLE_CHARACTERS,
    TOO_LONG,
    Builder,
    StructuredText,
    glue,
    is_closed,
)
from extsum.text.lexicon import in_any_language

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe for threads
_ODD = re.compile("[\ufb00-\ufb06\0-\x08\x0e-\x1f\xad\ue000-\uf8ff]")
_WORD = re.compile(r"[^\W\d]{2,}")
_ASIDES = 40  # blocks, such as a table's rows, that a paragraph may be interrupted by


def _pages(path: Path) -> list[list[Line]]:
    content = unpacking.checked_pdf(path)
    pages, size = [], 0
    with _ONE_AT_A_TIME:
        try:
            document = pypdfium2.PdfDocument(content)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise UserError(unpacking.LOCKED) from None
            raise
        with closing(document):
            for page in document:
                with closing(page):
                    text_page = page.get_textpage()
                    size += text_page.count_chars()
                    if size > MAX_CHARACTERS:
                        raise UserError(TOO_LONG)
                    pages.append(page_lines(text_page))
    return pages


class _Mender:
    """Joins lines. The document's own words tell "re-trieval" from "open-domain"."""

    def __init__(self, found: list[Paragraph]) -> None:
        self._found = found

    @cached_property
    def _words(self) -> set[str]:
        text = " ".join(paragraph.text for paragraph in self._found).lower()
        pieces = set(text.replace(BROKEN + " ", BROKEN).split())
        return {piece.strip(".,;:()“”\"'") for piece in pieces}

    def _mend(self, before: str, after: str) -> str:
        first, second = before.lower(), after.lower()
        words = self._words
        is_usual = in_any_language("compounds") & {f"{first}-", f"-{second}"}
        are_words = bool(is_usual) or (first in words and second in words)
        compound = f"{first}-{second}" in words or (min(len(first), len(second)) > 3 and are_words)
        keeps = (compound and first + second not in words) or not after[:1].islower()
        keeps = keeps or not before.isalpha()
        return "-" * keeps

    def text(self, lines: list[Line]) -> str:
        parts = [lines[0].text]
        for line in lines[1:]:
            last = parts[-1]
            if last[-1] in (BROKEN, "\xad") or (last[-1] == "-" and last[-2:-1].isalnum()):
                before = re.split(r"\W", last[-30:-1])[-1]
                after = re.split(r"\W", line.text[:30])[0]
                parts[-1] = last[:-1] + self._mend(before, after)
            else:
                parts.append(glue(last, line.text))
            parts.append(line.text)
        return _ODD.sub(_plain, "".join(parts).replace(BROKEN, "-"))


def _plain(odd: re.Match[str]) -> str:
    """A ligature's letters, a bullet for a symbol that starts a block, and nothing for the rest."""
    if odd[0] >= "\ufb00":
        return unicodedata.normalize("NFKC", odd[0])
    return "•" * (odd[0] >= "\ue000" and odd.start() == 0)


def _rest(found: list[Paragraph], index: int) -> int | None:
    """Where a paragraph goes on, if the end of a column or a figure cut it in two."""
    first = found[index]
    if first.kind not in ("prose", "item") or is_closed(first.text):
        return None
    for at, second in enumerate(found[index + 1 : index + _ASIDES], index + 1):
        if second.kind in ("prose", "item") and second.size > 0.95 * first.size:
            headed = any(between.kind == "heading" for between in found[index:at])
            moved_on = second.page > first.page or second.lines[0].y > first.lines[-1].y
            is_long = min(len(first.text), len(second.text)) > TITLE_CHARACTERS / 2
            cut = moved_on and is_long and not headed and first.text[-1] != ":"
            if goes_on(first.text, second.text):
                cut = cut or at == index + 1 or second.text[0].islower()
            alike = second.kind == "prose" and second.size < 1.08 * first.size
            return at if cut and alike else None
    return None


def _wholes(found: list[Paragraph]) -> Iterator[list[Paragraph]]:
    """Each paragraph with its later parts. What stood between them follows."""
    taken = set()
    for index in range(len(found)):
        if index not in taken:
            parts = [index]
            while (at := _rest(found, parts[-1])) and at not in taken:
                parts.append(at)
            taken.update(parts)
            yield [found[at] for at in parts]


def _is_scrap(text: str, first: Paragraph) -> bool:
    """Whether what passed for prose is a piece of a formula, a table or a chart."""
    if first.kind != "prose" or not text:
        return False
    if text[0].islower() and len(text) < TITLE_CHARACTERS:
        return True
    return not is_closed(text) and sum(map(len, _WORD.findall(text))) < 0.4 * len(text)


def read(path: Path) -> StructuredText:
    pages = _pages(path)
    if not any(character.isalpha() for lines in pages for line in lines for character in line.text):
        raise UserError("it has no text, as is usual for a scan; run OCR on it first")
    found = paragraphs(pages)
    mender, builder = _Mender(found), Builder()
    for whole in _wholes(found):
        text = mender.text([line for part in whole for line in part.lines])
        parts, start = [], 0
        for part, following in zip(whole, [*whole[1:], None], strict=True):
            # A later page begins at the first space after this part, so that no word is cut.
            end = text.find(" ", start + len(mender.text(part.lines)) - 1) if following else -1
            end = len(text) if end < 0 else end
            parts.append((text[start:end], {"page": part.page}))
            start = end
        builder.add_parts("note" if _is_scrap(text, whole[0]) else whole[0].kind, parts)
    return builder.text()
