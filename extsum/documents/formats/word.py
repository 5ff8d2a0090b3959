"""Word documents, with tracked changes as if accepted."""

import re
from pathlib import Path
from typing import Any

import docx
from docx.oxml.ns import qn
from lxml import etree

from extsum.documents import unpacking
from extsum.documents.formats.superscripts import raised
from extsum.text.blocks import LAYOUT_CELL, Builder, Kind, StructuredText
from extsum.text.layout import TURN_HEAD, kind_of_paragraph

_P, _ROW, _CELL, _TEXT, _VALUE = map(qn, ("w:p", "w:tr", "w:tc", "w:t", "w:val"))
_PROPERTIES, _STYLE, _NUMBERED = map(qn, ("w:pPr", "w:pStyle", "w:numPr"))
_OUTLINE, _BOX = qn("w:outlineLvl"), qn("w:txbxContent")
_SIGNS = {
    qn("w:tab"): "\t",
    qn("w:ptab"): "\t",
    qn("w:br"): "\n",
    qn("w:cr"): " ",
    qn("w:noBreakHyphen"): "-",
    qn("m:den"): "/",
    qn("m:rad"): "√",
}
_TEXTS, _SYMBOL = (_TEXT, qn("m:t")), qn("w:sym")  # the second is an equation's
_SYMBOL_FONT = {
    f"{0x61 + place:X}": sign for place, sign in enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ")
}
_SYMBOL_FONT |= {"44": "Δ", "57": "Ω", "A3": "≤", "B0": "°", "B1": "±", "B3": "≥", "B4": "×"}
_DELETED = (qn("w:del"), qn("w:moveFrom"))
# Earlier formatting, the reading aid above Japanese words, and each text box's second copy.
_UNSEEN = (
    *map(qn, ("w:pPrChange", "w:rPrChange", "w:rt")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)
# Word stores the names of its own styles in English, whatever language it shows them in.
_STYLES = re.compile(
    r"(?i)(?P<listing>toc \d|index \d|table of|bibliography)|(?P<heading>heading|title|toc head)"
    r"|(?P<note>caption|subtitle|header|footer|footnote|date|author|signature)"
    r"|(?P<code>.*\bcode\b|html preformatted|macro)|(?P<item>list)"
)
_LONGEST_HEADING = 200


def _style_kinds(document: Any) -> dict[str, Any]:
    kinds = {}
    for style in document.styles:
        base, found = style, None
        for _ in range(5):  # a style is what the one it is based on is
            if base is not None and not (found := _STYLES.match(base.name or "")):
                base = getattr(base, "base_style", None)
        kinds[style.style_id] = found and found.lastgroup
    return kinds


def _accept_changes(body: Any) -> set[Any]:
    """Remove what is deleted or hidden. Returns the paragraphs that now run on into the next."""
    etree.strip_elements(body, *_UNSEEN)
    run_on = set()
    gone = []
    for mark in body.iter(*_DELETED, qn("w:vanish")):
        owner = mark.getparent().getparent()  # a mark of its own is among its owner's properties
        if mark.tag not in _DELETED:
            gone += [owner] * (owner.tag == qn("w:r") and mark.get(_VALUE) not in ("0", "false"))
        elif owner.tag == _PROPERTIES:
            run_on.add(owner.getparent())
        else:
            gone.append(owner if mark.getparent().tag == qn("w:trPr") else mark)
    for node in gone:
        node.clear()
    return run_on


def _raise_superscripts(body: Any) -> None:
    for setting in body.iter(qn("w:vertAlign")):
        run = setting.getparent().getparent()
        for piece in run.iterchildren(_TEXT) if setting.get(_VALUE) == "superscript" else ():
            piece.text = raised(piece.text or "")
    for piece in (piece for power in body.iter(qn("m:sup")) for piece in power.iter(*_TEXTS)):
        piece.text = raised(piece.text or "")


def _sign(node: Any) -> str:
    if node.tag == _SYMBOL and node.get(qn("w:font")) == "Symbol":
        return _SYMBOL_FONT.get(node.get(qn("w:char"), "")[-2:].upper(), " ")
    return _SIGNS.get(node.tag, " ")


def _text(node: Any) -> str:
    pieces = node.iter(*_TEXTS, _P, _SYMBOL, *_SIGNS)
    return "".join([n.text or "" if n.tag in _TEXTS else _sign(n) for n in pieces])


def _data_cells(row: Any) -> list[str]:
    """Empty, where the row only frames or arranges running text."""
    cells = list(map(_text, row.iter(_CELL))) if len(row.findall(_CELL)) > 1 else []
    return cells if max(map(len, cells), default=0) < LAYOUT_CELL else []


def _kind(paragraph: Any, text: str, styles: dict[str, Any]) -> Kind:
    groups = paragraph.iterchildren(_PROPERTIES)
    settings = {setting.tag: setting.get(_VALUE) for group in groups for setting in group}
    kind = styles.get(settings.get(_STYLE, ""))
    if settings.get(_OUTLINE, "9") != "9":
        kind = "heading"
    if kind and (kind != "heading" or len(text) < _LONGEST_HEADING):
        return kind
    found = kind_of_paragraph(text)
    return "item" if found == "prose" and _NUMBERED in settings else found


def read(path: Path) -> StructuredText:
    document = docx.Document(unpacking.checked_zip(path))
    body, styles = document.element.body, _style_kinds(document)
    run_on = _accept_changes(body)
    _raise_superscripts(body)
    builder = Builder()
    carried = ""
    waiting = list(reversed(body))
    while waiting:
        node = waiting.pop()
        if node.tag == _P:
            for box in list(node.iter(_BOX)):  # it follows the paragraph that it is anchored in
                box.getparent().remove(box)
                waiting.append(box)
            carried += _text(node).removeprefix(" ")
            if node not in run_on or not waiting:
                first_line, _, said = carried.strip().partition("\n")
                if said and (head := TURN_HEAD.fullmatch(first_line.strip())):
                    builder.add("speech", said, **head.groupdict())
                else:
                    builder.add(_kind(node, carried, styles), carried)
                carried = ""
        elif node.tag == _ROW and (cells := _data_cells(node)):
            builder.add("table", " | ".join(cells))
        else:
            waiting += reversed(node)
    return builder.text()
