"""Naming a language, and finding a text's."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Annotated

import gcld3
from pydantic import AfterValidator

from extsum.common.errors import UserError

# Characters, taken from three places in a text. The first look nearly always settles it.
_GLANCE, _LOOK = 180, 900
_SKIM = 5000
_LEAST_BYTES = 60  # a shorter text is too often taken for another language
_PLAIN_BYTES = 150
_SURE = 0.99
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\ufffe\uffff]")
_CODES = {"iw": "he", "fil": "tl"}  # where CLD3 has its own
# Languages that are often taken for each other, or named by their family.
_ALIKE = [{"no", "nb", "nn", "da"}, {"hr", "bs", "sr"}, {"id", "ms"}, {"zh", "yue"}, {"gl", "pt"}]


@lru_cache(256)
def language_code(name: str) -> str:
    """`en` for `EN`, `en-GB`, `eng` or `English`: ISO 639-1 where the language has such a code."""
    code = re.split("[-_]", name.strip().lower())[0]
    if re.fullmatch("[a-z]{2}", code):
        return code

    from iso639 import Lang
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    for spelling in (code, name.strip().title()):
        with suppress(InvalidLanguageValue, DeprecatedLanguageValue):
            language = Lang(spelling)
            if found := language.pt1 or language.pt3:
                return found
    raise UserError(f"{name!r:.40} is not a language; give an ISO 639 code such as en, de or zh")


Language = Annotated[str, AfterValidator(language_code)]


@cache
def _identifier() -> gcld3.NNetLanguageIdentifier:
    return gcld3.NNetLanguageIdentifier(min_num_bytes=0, max_num_bytes=3 * _LOOK)


def _guess(text: str, size: int, least_bytes: int) -> str | None:
    if len(text) > size:
        starts = (len(text) * tenths // 10 for tenths in (1, 4, 6))
        text = " ".join(text[start : start + size // 3] for start in starts)
    # CLD3 reads only as far as the first control character.
    sample = (text if text.isprintable() else _CONTROL.sub(" ", text)).encode(errors="ignore")
    if len(sample) < least_bytes:
        return None
    found = _identifier().FindLanguage(sample)
    code = _CODES.get(found.language, found.language)
    return code if found.probability >= _SURE and len(code) == 2 else None


def detect(text: str | Sequence[str]) -> str | None:
    """A text's ISO 639-1 code, or None when it is too short or too mixed to tell."""
    text = text if isinstance(text, str) else " ".join(text)
    start = text[:_SKIM]  # no other language is this full of these two, and counting is quicker
    if start.count(" the ") + start.count(" and ") > 2 + len(start) / 200:
        return "en"
    # Names and figures can mislead a glance, so only its commonest answer is taken as it is.
    if _guess(text, _GLANCE, _LEAST_BYTES) == "en":
        return "en"
    return _guess(text, _LOOK, _LEAST_BYTES)


def is_plainly_not(text: str | Sequence[str], language: str) -> bool:
    text = text if isinstance(text, str) else " ".join(text)
    if _guess(text, _GLANCE, _PLAIN_BYTES) == language:
        return False
    found = _guess(text, _LOOK, _PLAIN_BYTES)
    return found not in (None, language) and not any({found, language} <= s for s in _ALIKE)
