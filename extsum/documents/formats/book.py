"""EPUB: a zip of XHTML files, and a list of their order."""

import posixpath
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from extsum.common.errors import UserError
from extsum.documents import unpacking
from extsum.documents.formats import markup
from extsum.text.blocks import Builder, StructuredText


def _xml(book: ZipFile, name: str) -> Any:
    return etree.fromstring(book.read(name), etree.XMLParser(resolve_entities=False, recover=True))


def _chapters(book: ZipFile) -> list[str]:
    """The files to read, in order and once each, without the table of contents."""
    package = _xml(book, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    listed = _xml(book, package)
    files = {
        item.get("id"): posixpath.join(posixpath.dirname(package), unquote(item.get("href")))
        for item in listed.iterfind(".//{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    order = dict.fromkeys(files.get(ref.get("idref")) for ref in listed.iterfind(".//{*}itemref"))
    return [posixpath.normpath(name) for name in order if name]


def read(path: Path) -> StructuredText:
    builder = Builder()
    with ZipFile(unpacking.checked_zip(path)) as book:
        chapters = _chapters(book)
        if "META-INF/encryption.xml" in book.namelist():  # fonts alone may be encrypted, too
            locked = _xml(book, "META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            if any(unquote(part.get("URI")) in chapters for part in locked):
                raise UserError(unpacking.LOCKED)
        for name in chapters:
            page = markup.parse(book.read(name).decode("utf-8-sig", "replace"))
            for body in page.iter("body"):
                for kind, text in markup.blocks(body):
                    builder.add(kind, text)
    return builder.text()
