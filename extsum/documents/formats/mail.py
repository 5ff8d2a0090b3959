"""A mail's message, and once only, the earlier messages that it quotes."""

import email.policy
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from extsum.documents import unpacking
from extsum.documents.formats import markup
from extsum.text.blocks import Builder, StructuredText
from extsum.text.layout import layout
from extsum.text.sentences import one_line

# What a mail program writes above an earlier message.
_EARLIER = re.compile(
    r"(?im)^(?P<quoted>[> ]*)(?:"
    r"(?:On|Am|Le|El|Il|Em|Op) (?=.{0,80}\d).{5,200}?(?:\n.{0,100}?)?"
    r"(?:wrote|schrieb|a écrit|escribió|ha scritto|escreveu|schreef)[^:\n]{0,100}:"
    r"|.{0,100}(?:<\S+@\S+> wrote:|写道[:：])"
    r"|-{2,20} ?[\w ]{5,30} ?-{2,20}(?=\s*\n[> *]*\w+ ?:)|Begin forwarded message:"
    r"|\*?(?:From|Von|De|Da|Van|发件人) ?[:：].+(?:\n[> *]*[\w-]{1,12}(?: le)? ?[:：].*){2,}"
    r")[ \xa0]*$"
)
_SIGN_OFF = re.compile(
    r"(?im)^(?:--|_{5,}|(?:(?:best|kind|warm|many|with) )?(?:regards|wishes|thanks)|best|cheers"
    r"|thank you|(?:yours )?(?:sincerely|faithfully|truly)|all the best|sent from my .{1,30}"
    r"|get outlook for .{1,20}|(?:mit )?\w+ grü(?:ß|ss)en?|(?:bien )?cordialement|(?:un )?saludos?)"
    r"[,.!]?[ \xa0]*$(?!\s*.{60}|\s*.*[a-z]{3} \w+ \w+[.?]$)|^-- $"
)
_GREETING = re.compile(
    r"(?i)\s*(?:hi|hello|hey|dear|hallo|liebe|sehr|bonjour|hola)\b.{0,40}(?<![.?])\n"
)
_COVER_NOTE = 30  # words; under this, a message only passes on what it quotes


def _body(message: Any) -> str:
    """The plain part, unless only the HTML has the message, and then the mails attached."""
    texts = []
    for kind in ("plain", "html"):
        if part := message.get_body((kind,)):
            if not part.get_content_charset():
                part.set_param("charset", "utf-8")
            text = part.get_content().replace("\r\n", "\n")
            if kind == "html":
                blocks = markup.blocks(markup.parse(text))
                text = "\n\n".join(("- " * (k == "item")) + block.strip() for k, block in blocks)
            texts.append(text)
    body = texts[0] if texts and len(texts[0]) * 3 > len(texts[-1]) else "".join(texts[1:])
    for part in message.iter_attachments():
        if part.get_content_type() == "message/rfc822":
            body += f"\n\nBegin forwarded message:\n\n{_body(part.get_content())}"
    return body


def _depth(line: str) -> int:
    return line.count(">", 0, len(line) - len(line.lstrip("> ")))


def _passages(body: str) -> Iterator[tuple[bool, str]]:
    """Each stretch by one writer, and whether it is quoted."""
    below = False  # under a header that no ">" follows, everything is an earlier message
    for index, part in enumerate(_EARLIER.split(body)[::2]):
        below = below or (index > 0 and not part.lstrip().startswith(">"))
        for marks, lines in groupby(part.splitlines(), _depth):
            text = "\n".join(line.lstrip("> ") if marks else line for line in lines)
            text = _SIGN_OFF.split(text, maxsplit=1)[0]
            greeting = _GREETING.match(text)
            yield below or marks > 0, text[greeting.end() if greeting else 0 :]


def read(path: Path) -> StructuredText:
    message = email.message_from_bytes(unpacking.whole_bytes(path), policy=email.policy.default)
    passages = list(_passages(_body(message)))
    is_brief = sum(len(text.split()) for quoted, text in passages if not quoted) < _COVER_NOTE
    passes_on = is_brief or re.match(r"(?i)(fwd?|wg|tr):", message["subject"] or "")
    senders = getattr(message["from"], "addresses", ())
    sender = (senders[0].display_name or senders[0].addr_spec) if senders else None
    builder = Builder()
    seen = set()
    for quoted, text in passages:
        for start, end, kind in layout(text)[0]:
            paragraph = one_line(text[start:end])
            if (key := "".join(paragraph.split())) not in seen:
                seen.add(key)
                kind = "note" if quoted and not passes_on else kind
                builder.add(kind, paragraph, speaker=None if quoted else sender)
    return builder.text()
