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
# Where a signature or a legal footer starts. "Thanks!" is one only if no sentence follows.
_SIGN_OFF = re.compile(
    r"(?im)^(?:(?:-- ?|(?:\w+ )?(?:\w+ )?(?:regards|wishes)|(?:yours )?(?:sincerely|faithfully)"
    r"|sent from my .{1,30}|get outlook for .{1,20}|(?:mit )?\w+ grü(?:ß|ss)en?"
    r"|(?:bien )?cordialement|(?:un )?saludos?),?[ \xa0]*$"
    r"|(?:_{5,}|(?:many )?thanks|thank you|(?:all the )?best|cheers)[,.!]?[ \xa0]*$"
    r"(?!\s*.{60}|\s*.*[a-z]{3} \w+ \w+[.?]$)"
    r"|confidentiality notice|this (?:e-?mail|message)\b.{0,80}(?:confidential|intended))"
    r"(?s:.*?)(?=^P\.? ?S\b|\Z)"
)
_GREETING = re.compile(
    r"(?i)\s*(?:hi|hello|hey|dear|hallo|liebe|sehr|bonjour|hola)\b.{0,40}(?<![.?])\n"
)
# Mail programs name a character set and then use the wider one that holds it.
_WIDER = {"us-ascii": "utf-8", "iso-8859-1": "cp1252", "gb2312": "gb18030"}
_COVER_NOTE = 30  # words; under this, a message only passes on what it quotes


def _body(part: Any) -> str:
    """The text of a message or one of its parts, with the mails that are attached to it."""
    if part.is_multipart():
        texts = [text for text in map(_body, part.get_payload()) if text.strip()]
        if part.get_content_type() == "message/rfc822":
            texts.insert(0, "Begin forwarded message:")
        elif part.get_content_subtype() == "alternative" and texts:
            # The plain part comes first, but may only say that the message is in the HTML.
            return texts[0] if 3 * len(texts[0]) > len(texts[-1]) else texts[-1]
        return "\n\n".join(texts)
    if part.is_attachment() or part.get_content_type() not in ("text/plain", "text/html"):
        return ""
    charset = part.get_content_charset("us-ascii")
    part.set_param("charset", _WIDER.get(charset, charset))
    text = part.get_content().replace("\r\n", "\n")
    if part.get_content_subtype() == "plain":
        return text
    blocks = markup.blocks(markup.parse(text))
    return "\n\n".join("- " * (kind == "item") + block.strip() for kind, block in blocks)


def _depth(line: str) -> int:
    return line.count(">", 0, len(line) - len(line.lstrip("> ")))


def _passages(body: str) -> Iterator[tuple[bool, str]]:
    """Each stretch by one writer, and whether it is quoted."""
    below = False  # under a header that no ">" follows, everything is an earlier message
    for index, part in enumerate(_EARLIER.split(body)[::2]):
        below = below or (index > 0 and not part.lstrip().startswith(">"))
        for marks, lines in groupby(part.splitlines(), _depth):
            text = "\n".join(line.lstrip("> ") if marks else line for line in lines)
            text = _SIGN_OFF.sub("", text)
            greeting = _GREETING.match(text)
            yield below or marks > 0, text[greeting.end() if greeting else 0 :]


def read(path: Path) -> StructuredText:
    content = re.sub(rb"\r\n?", b"\n", unpacking.whole_bytes(path))
    message = email.message_from_bytes(content, policy=email.policy.default)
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
