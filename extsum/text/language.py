"""Naming a language, and finding a text's."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

import pycld2
from pydantic import AfterValidator

from extsum.common.errors import UserError

_SAMPLE = 900  # characters, taken from three places in a text
_SURE, _PLAIN = 60, 90  # the percentage of a sample that is in one language
_PLAIN_BYTES = 150  # of letters; a shorter text is never plainly anything
_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}  # where CLD2 has its own
# Languages that CLD2 often takes for each other, or names by their family.
_ALIKE = [{"no", "nb", "nn", "da"}, {"hr", "bs", "sr"}, {"id", "ms"}, {"zh", "yue"}, {"gl", "pt"}]
# CLD2 refuses control characters and those that Unicode has set aside.
_REFUSED = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]")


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


def _guess(text: str | Sequence[str], share: int, least_bytes: int = 0) -> str | None:
    text = text if isinstance(text, str) else " ".join(text)
    if len(text) > _SAMPLE:
        size = _SAMPLE // 3
        starts = (len(text) * tenths // 10 for tenths in (1, 4, 6))
        text = " ".join(text[start : start + size] for start in starts)
    sample = text if text.isprintable() else _REFUSED.sub(" ", text)
    reliable, size, ((_, code, percent, _), *_) = pycld2.detect(sample, isPlainText=True)
    code = _CODES.get(code, code)
    sure = reliable and percent >= share and size >= least_bytes
    return code if sure and len(code) == 2 and code not in ("un", "xx") else None


def detect(text: str | Sequence[str]) -> str | None:
    """A text's ISO 639-1 code, or None when it is too short or too mixed to tell."""
    return _guess(text, _SURE)


def is_plainly_not(text: str | Sequence[str], language: str) -> bool:
    found = _guess(text, _PLAIN, _PLAIN_BYTES)
    return found not in (None, language) and not any({found, language} <= s for s in _ALIKE)
