"""A saved web page's article. trafilatura finds it, and fetches nothing."""

import re
import warnings
from pathlib import Path

from extsum.documents import streams
from extsum.documents.formats import markup
from extsum.text.blocks import Builder, StructuredText, is_closed

with warnings.catch_warnings(record=True):  # that it cannot download through a SOCKS proxy
    from trafilatura import bare_extraction

_MAX_PAGE = 50_000_000  # characters, since a page may have its pictures inside it
_SHORT_PAGE, _POINT_WORDS = 1000, 7
_PLEA = re.compile(
    r"(?i)\W*(?:sign up (?:for|to)|subscribe to|follow us|share this|click here|read more|related:"
    r"|we use cookies|this (?:web)?site uses cookies).{0,200}"
)
_NOT_ARTICLE = "//figcaption | //nav | //sup[.//a] | //*[@hidden] | //rt"


def read(path: Path) -> StructuredText:
    page = markup.parse(streams.whole_text(path, _MAX_PAGE))
    found = bare_extraction(page, include_comments=False, prune_xpath=_NOT_ARTICLE)
    article = getattr(found, "body", page)
    if len(article) < 2 and len("".join(article.itertext())) < _SHORT_PAGE:
        article = page  # trafilatura runs all of a very short page together
    for code in article.xpath("/body/code | /body/quote/code | //code[lb]"):
        code.tag = "pre"
    blocks = list(markup.blocks(article))
    # What stands before the first whole sentence is a date, a byline or a count of comments.
    first = next((i for i, (_, text) in enumerate(blocks) if is_closed(text.strip())), 0)
    builder = Builder()
    for index, (kind, text) in enumerate(blocks):
        is_point = kind == "item" and len(text.split()) >= _POINT_WORDS
        aside = kind != "heading" and ((index < first and not is_point) or _PLEA.fullmatch(text))
        builder.add("note" if aside else kind, text)
    return builder.text()
