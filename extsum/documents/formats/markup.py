"""From a tree of HTML to blocks, for web pages, books and mail."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree, html

from extsum.documents.formats.superscripts import raised
from extsum.text.blocks import LAYOUT_CELL, Kind
from extsum.text.layout import kind_of_paragraph

# HTML's tags, and those that trafilatura gives an article in: head, item, list, row, cell, lb.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6", "head"], "heading"),
    **dict.fromkeys(["li", "item"], "item"),
    **dict.fromkeys(["figcaption", "caption", "figure", "aside", "address", "footer"], "note"),
    "pre": "code",
    "nav": "listing",
}
_BLOCKS = {
    *_KINDS,
    *("p", "div", "section", "article", "main", "header", "body", "blockquote", "quote", "center"),
    *("ul", "ol", "list", "dl", "dt", "dd", "table", "tr", "row", "hr", "details", "summary"),
}
_ROWS, _CELLS, _BREAKS = ("tr", "row"), ("td", "th", "cell"), ("br", "lb")
_UNSEEN = {"script", "style", "template", "noscript", "svg", "rt", "rp", "title", "button"}
_HIDDEN = re.compile(r"(?i)display: ?none")
# By their class or role: page numbers and footnotes' marks. A whole chapter may be a "page-break".
_MARK = re.compile(r"(?i)page-?(?:num|break|no\b)|noteref|fnanchor")
_MARK_CHARACTERS = 20
_ASIDE = re.compile(r"(?i)caption|footnote|endnote|boilerplate|colophon|copyright|\btoc\b|index\b")


def parse(page: str) -> Any:
    parser = html.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    tree = etree.fromstring(page.encode(errors="replace"), parser) if page.strip() else None
    if tree is None:
        return parser.makeelement("html")
    _raise_superscripts(tree)
    _show_formulas(tree)
    return tree


def _raise_superscripts(tree: Any) -> None:
    for superscript in tree.iter("sup"):
        for node in superscript.iter():
            with suppress(ValueError):  # lxml reads control characters, and will not write them
                node.text = raised(node.text or "")


def _show_formulas(tree: Any) -> None:
    # KaTeX gives each formula twice. Other pages hide the text of one beside its picture.
    for formula in tree.xpath("//math[not(ancestor::*[contains(@class, 'katex')])]"):
        etree.strip_elements(formula, "annotation", with_tail=False)
        etree.strip_tags(formula, "*")
        formula.tag = "span"
        if len(formula.getparent()) == 1:
            formula.getparent().attrib.pop("style", None)


def _is_data(row: Any) -> bool:
    sizes = [len("".join(cell.itertext()).strip()) for cell in row if cell.tag in _CELLS]
    return sum(map(bool, sizes)) > 1 and max(sizes) < LAYOUT_CELL


def _is_unseen(node: Any, roles: str) -> bool:
    if node.tag in _UNSEEN or "hidden" in node.attrib or _HIDDEN.search(node.get("style", "")):
        return True
    return bool(_MARK.search(roles)) and len("".join(node.itertext()).strip()) < _MARK_CHARACTERS


def blocks(root: Any) -> Iterator[tuple[Kind, str]]:
    """Each block's kind and text, in which a line break stands for <br>."""
    kinds: list[Kind] = ["prose"]
    parts: list[str] = []
    linked = 0  # characters of the block that are inside links

    def finished() -> Iterator[tuple[Kind, str]]:
        nonlocal linked
        text = "".join(parts).replace("\n", " ").replace("\0", "\n")
        is_link = linked > 0.9 * len(text.strip())
        for paragraph in filter(str.strip, re.split(r"\n\s*\n", text)):
            if kinds[-1] in ("prose", "item") and is_link:
                yield "listing", paragraph
            else:
                yield kind_of_paragraph(paragraph) if kinds[-1] == "prose" else kinds[-1], paragraph
        parts.clear()
        linked = 0

    walk = etree.iterwalk(root, events=("start", "end"))
    for event, node in walk:
        tag = node.tag
        # A cell is a block of its own only in a table that lays out a page.
        is_block = tag in _BLOCKS and (kinds[-1] != "table" or tag in _ROWS)
        if is_block or (tag in _CELLS and kinds[-1] != "table"):
            yield from finished()
        if event == "end":
            kinds.pop()
            parts.append(node.tail or "")
            continue
        roles = " ".join(node.get(key, "") for key in ("class", "epub:type", "role"))
        kind = _KINDS.get(tag, kinds[-1]) if kinds[-1] in ("prose", "item") else kinds[-1]
        if tag in _ROWS and _is_data(node):
            kind = "table"
        elif is_block and _ASIDE.search(roles):
            kind = "note"
        kinds.append(kind)
        if _is_unseen(node, roles):
            walk.skip_subtree()
            continue
        if tag == "a" and "href" in node.attrib:
            linked += len("".join(node.itertext()).strip())
        gap = "\0" if tag in _BREAKS else " " * (tag in _CELLS or tag in _BLOCKS)
        parts.append(gap + (node.text or ""))
    yield from finished()
