"""Whether a document is about a question at all."""

import math
import re
import unicodedata

from extsum.scoring.passage import Passage
from extsum.text.ngrams import Ngrams
from extsum.text.vocabulary import Vocabulary
from extsum.text.words import is_markup, is_unspaced, words

_PLAIN = 0.2  # the rarity up to which a word says nothing of a question's subject
_PLAIN_LETTERS = 6  # a longer word says something, however common
_TOUCHING_SHARE, _TOUCHING_WEIGHT = 0.2, 0.75  # of a question's telling words; or one rare word
_CHANCE_CHARACTERS = 300  # a Chinese text of this length has most common characters by chance
_FUNCTION = re.compile(
    "[ぁ-ゟ的是了在有和吗呢什么谁誰哪多少几怎为何个这那一]"
).match  # of those scripts
_ACCENT = re.compile("[\u0300-\u036f]")
_HANGUL = re.compile("[가-힣]").match


def _weight(word: str, rarity: float) -> float:
    """Every word of an unknown language seems rare, so there its length must tell."""
    if _FUNCTION(word):
        return 0
    is_spelled = word.isalpha() and not (is_unspaced(word) or _HANGUL(word))
    shortness = {1: 0, 2: 0.2, 3: 0.5}.get(len(word), 1) if is_spelled else 1
    # Rarity goes by a word's first letters, which "Nationalhymne" shares with "nation".
    least = min(len(word) - _PLAIN_LETTERS, _PLAIN_LETTERS) / 10 * is_spelled
    return max((rarity - _PLAIN) * shortness, least, 0)


def _unaccented(text: str) -> str:
    """People leave accents out of a question: "Ogedei" for "Ögedei"."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def _has_word(text: str, word: str) -> bool:
    """More of a longer word must match: "cats" finds "cat", but "mercury" no "merchant"."""
    if _HANGUL(word):
        return word[:2] in text
    is_inflected = len(word) < 5 and (word.endswith(("s", "ed")) or not word.isascii())
    stem = word[: 3 if is_inflected else 4 if len(word) < 7 else 5]
    forms = [(stem, r"\w{0,3}\b" * (len(word) < 5)), (word[:4], r"\b")]  # "play" for "playing"
    if len(word) == 4 and word[-1] in "ey":
        forms.append((word[:3], r"(?:ing|ie[sd])\b"))  # "voting" for "vote"
    # With the letters first and the word's start behind them, the search runs at full speed.
    return any(re.search(rf"{re.escape(s)}(?<=\b.{{{len(s)}}}){end}", text) for s, end in forms)


def _presence(text: str, asked: list[str], place: int) -> float:
    word = asked[place]
    if not is_unspaced(word):
        return _has_word(text, word)
    pairs = ("".join(asked[start : start + 2]) for start in (place - 1, place) if start >= 0)
    if any(len(pair) > 1 and pair in text for pair in pairs):
        return 1
    return (word in text) * math.exp(-len(text) / _CHANCE_CHARACTERS)


def touches(passage: Passage, vocabulary: Vocabulary) -> bool:
    """Whether its prose and headings have enough of the question's telling words."""
    pairs = zip(passage.sentences, passage.selectable.tolist(), strict=True)
    text = "\n".join([_unaccented(line) for line, prose in pairs if prose or is_markup(line)])
    text, asked = text.lower(), words(passage.query or "")
    rarities = vocabulary.rarity.take(vocabulary.rows(Ngrams(asked).stems)).tolist()
    weights, asked = list(map(_weight, asked, rarities)), list(map(_unaccented, asked))
    if not any(weights):  # a question of the commonest words alone
        weights = [1.0] * len(asked)
    needed, found = min(_TOUCHING_SHARE * sum(weights), _TOUCHING_WEIGHT), 0.0
    for place, weight in enumerate(weights):
        found += weight and weight * _presence(text, asked, place)
        if found >= needed:
            return True
    return False
