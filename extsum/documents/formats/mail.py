"""A mail's message, and once only, the earlier messages that it quotes."""

import email.policy
import re
from collections.abc import Iterator
from itertools import groupby, islice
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
# Where a signature may start. Only after a formal close is a sentence or two taken as part of it.
_SIGN_OFF = re.compile(
    r"(?im)^(?:(?P<formal>-- |(?:\w+ )?(?:\w+ )?(?:regards|wishes)|(?:mit )?\w+ grü(?:ß|ss)en?"
    r"|(?:yours )?(?:sincerely|faithfully)|sent from my .{1,30}|get outlook for .{1,20}|[vl]g|mfg"
    r"|(?:bien )?cordialement|bien à vous|(?:un )?saludos?),?"
    r"|(?:--|_{5,}|(?:many )?thanks|thank you|(?:all the )?best|cheers)[,.!]?)[ \xa0]*$"
)
_SIGNATURE_WORDS, _SIGNATURE_CHARACTERS, _MOST_SIGN_OFFS = 80, 8000, 8
_POSTSCRIPT = re.compile(r"(?m)^P\.? ?S\b")
# A signature has names, titles and addresses, but no clause, long sentence or list.
_SAYS_SOMETHING = re.compile(
    r"(?m)(?: [a-zà-ÿа-я]+){3}\b| [^\W\dA-Z]+ \w+[.?!]$|[。।]|[\u0e00-\u0eff]{20}|^[-*•] \w"
)
# A legal footer, or a warning that a mail server adds.
_SMALL_PRINT = re.compile(
    r"(?is)confidentiality notice|if you are not the intended recipient|legally privileged"
    r"|this (?:e-?mail|message|communication)\b.{0,80}(?:confidential|intended (?:only|solely))"
    r"|received this (?:e-?mail|message) (?:in error|because)|e-?mail originated from outside"
    r"|(?:^|\. )to unsubscribe|registered in england.{0,60}\d{6}|environment before printing"
    r"|diese e-?mail.{0,80}vertraulich|ce message.{0,80}confidenti"
)
_GREETING = re.compile(
    r"(?i)\s*(?:hi|hello|hey|dear|hallo|guten|lieber?|sehr|bonjour|hola)"
    r"(?:\b.{0,40},|(?: [\w.'/-]+){0,4}(?<!\.) ?:?|(?: \w+)? ?!)[ \xa0]*\n"
)
# Outlook's plain text has each link's address after its words, and a name for each picture.
_ADDRESS = re.compile(r"(?<=\S)<(?:https?://|mailto:)[^<>\s]*>|\[cid:[^\]\s]*\]")
# Mail programs name a character set and then use the wider one that holds it.
_WIDER = {"us-ascii": "utf-8", "unknown-8bit": "utf-8", "iso-8859-1": "cp1252", "gb2312": "gb18030"}
_WIDER |= {"windows-874": "cp874", "iso-8859-8-i": "cp1255"}
_COVER_NOTE = 10  # words; under this, a message only passes on what it quotes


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
        if str(part.get_param("delsp")).lower() == "yes":  # the space only marks a soft break
            text = re.sub(r"(?m)(?<!^--) \n(?!>)", "", text)
        return _ADDRESS.sub("", text)
    blocks = markup.blocks(markup.parse(text))
    return "\n\n".join("- " * (kind == "item") + block.strip() for kind, block in blocks)


def _depth(line: str) -> int:
    return line.count(">", 0, len(line) - len(line.lstrip("> ")))


def _unsigned(text: str) -> str:
    """Without its signature. A "Thanks!" or a rule that more of the message follows starts none."""
    sign_offs = _SIGN_OFF.finditer(text, max(0, len(text) - _SIGNATURE_CHARACTERS))
    for found in islice(sign_offs, _MOST_SIGN_OFFS):
        postscript = _POSTSCRIPT.search(text, found.end())
        end = postscript.start() if postscript else len(text)
        said = sum(
            len(paragraph.split())
            for paragraph in re.split(r"\n\s*\n", text[found.end() : end])
            if _SAYS_SOMETHING.search(paragraph) and not _SMALL_PRINT.search(paragraph)
        )
        if said <= _SIGNATURE_WORDS * bool(found["formal"] and text[: found.start()].strip()):
            return text[: found.start()] + text[end:]
    return text


def _passages(body: str) -> Iterator[tuple[bool, str]]:
    """Each stretch by one writer, and whether it is quoted."""
    below = False  # under a header that no ">" follows, everything is an earlier message
    for index, part in enumerate(_EARLIER.split(body)[::2]):
        below = below or (index > 0 and not part.lstrip().startswith(">"))
        for marks, lines in groupby(part.splitlines(), _depth):
            text = "\n".join(line.lstrip("> ") if marks else line for line in lines)
            greeting = _GREETING.match(text)
            yield below or marks > 0, _unsigned(text[greeting.end() if greeting else 0 :])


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
                is_aside = (quoted and not passes_on) or _SMALL_PRINT.search(paragraph)
                speaker = None if quoted else sender
                builder.add("note" if is_aside else kind, paragraph, speaker=speaker)
    return builder.text()
