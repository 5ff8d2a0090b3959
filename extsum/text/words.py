"""Words in any script, for ROUGE, labels, blocking and budgets."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import regex

# Scripts written without spaces. Each character, with its marks, stands for a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CHARACTER = rf"[[{UNSPACED}]&&\p{{L}}]\p{{M}}*"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[[{UNSPACED}]&&\p{{L}}]]"
_WORD = regex.compile(rf"{_CHARACTER}|{_LETTER}(?:{_LETTER}|\p{{M}})*", regex.V1)
_COUNTED = regex.compile(rf"{_CHARACTER}|{_LETTER}[^\s{UNSPACED}]*", regex.V1)
# A Markdown or wiki heading, a code fence or a rule.
is_markup = regex.compile(r"(?:#{1,6}|={2,6})\s+\S|```|[-=_*~]{3,}\s*$").match
is_unspaced = regex.compile(_CHARACTER, regex.V1).match

_ASCII = bytes(ord(c.lower() if c.isalnum() else " ") for c in map(chr, range(128))).ljust(256)
_ASCII_MARKS = bytes(c for c in range(128) if not (bytes([c]).isalnum() or bytes([c]).isspace()))

_SNOWBALL = {
    "ar": "arabic", "da": "danish", "de": "german", "es": "spanish", "fi": "finnish",
    "fr": "french", "hu": "hungarian", "it": "italian", "nb": "norwegian", "nl": "dutch",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish",
}  # fmt: skip
_REMEMBERED_STEMS = 200_000


def words(text: str) -> list[str]:
    """Lower-case runs of letters and digits: for ASCII, exactly rouge-score's tokens."""
    if text.isascii():
        return text.encode().translate(_ASCII).decode().split()
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())


OTHER, LETTER, UNSPACED_LETTER, MARK = range(1, 5)


def character_class(character: str) -> int:
    """The part that a character plays in `words`."""
    if _WORD.match(character):
        return UNSPACED_LETTER if is_unspaced(character) else LETTER
    return MARK if _WORD.fullmatch(f"a{character}") else OTHER


def count_words(text: str) -> int:
    """Words as a person counts them: "don't" is one, and a lone dash is none."""
    if text.isascii():
        return len(text.encode().translate(None, _ASCII_MARKS).split())
    return len(_COUNTED.findall(text))


def first_words(text: str, count: int) -> str:
    for seen, match in enumerate(_COUNTED.finditer(text)):
        if seen == count:
            return text[: match.start()].rstrip()
    return text


class Stemmer:
    """Stemmed words, with each stem remembered. It serves as rouge-score's tokenizer."""

    def __init__(self, stem: Callable[[str], str]) -> None:
        # ROUGE leaves words of up to three letters as they are.
        self._stem = lru_cache(_REMEMBERED_STEMS)(lambda w: stem(w) if len(w) > 3 else w)

    def tokenize(self, text: str) -> list[str]:
        return list(map(self._stem, words(text)))


@cache
def stemmer(language: str) -> Stemmer:
    from nltk.stem import PorterStemmer, SnowballStemmer  # summarizing never stems

    if language == "en":
        return Stemmer(PorterStemmer().stem)
    return Stemmer(SnowballStemmer(_SNOWBALL[language]).stem if language in _SNOWBALL else str)
