"""Naming a language, and finding a text's."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from extsum.common.errors import UserError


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
