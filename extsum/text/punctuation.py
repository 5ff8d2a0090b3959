"""Where sentences end inside one block of text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from extsum.text.lexicon import Lexicon

Span = tuple[int, int]

WIDE_STOPS = "。！？．｡।॥۔؟։።፧။។།"  # these need no space after them
STOPS = ".!?…‼⁇⁈⁉" + WIDE_STOPS
CLOSERS = "\"'”’“‘»«›‹)]}」』）》】*_`\u200b"
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_OPENERS = "\"'“‘„‚«»‹([{¿¡*_`"

_PAIRS = ['""', "“”", "„“", "«»", "»«", "()", "[]", "「」", "『』", "（）", "《》"]
_INSIDE = "{1,300}+"  # about 50 words; a longer quotation is split like other text
# Each branch starts just after an opening mark, and takes all up to its closing one.
_ENCLOSED = "|".join(
    [
        *(
            rf"(?<=(?<![a-zA-Z\d.,!?]){a})(?!(?<=[\"»])\s)[^{a}{b}]{_INSIDE}(?={b}(?![a-zA-Z]))"
            for a, b in (map(re.escape, pair) for pair in _PAIRS)
        ),
        # An apostrophe looks like a single quote, so that must close right after punctuation.
        rf"(?<=(?<![\w.,!?])['‘])(?=[^\W\d])(?=[^'‘’]{_INSIDE}(?:['’]\w[^'‘’]{_INSIDE}){{0,5}}"
        r"(?<=[.,!?])['’](?!\w))(?:[^'‘’]++|['’](?=\w))++",
    ]
)
_FOOTNOTE = (
    rf"(?<![\d\s]\.)(?<![{WIDE_STOPS}」』])\d{{1,3}}(?:[,–-]\d{{1,3}})*+"
    r"|(?:\[[\w ,–^-]{1,20}\]| \[\d{1,3}\]){1,12}+|[⁰¹²³⁴-⁹†‡]++(?:[,⁻][⁰¹²³⁴-⁹]++)*+"
)
_WORD_AFTER = re.compile(rf"[{re.escape(_OPENERS)}\s—–-]{{0,6}}(\w*)")
_DOTTED = re.compile(r"(?:[^\W\d_]{1,2}\.-?)*[^\W\d_]|(?:[^\W\d_]{1,2}\.)+[^\W\d_]{2}")
_NO_VOWELS = re.compile(r"(?![HM]m)[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,4}")
_ORDINAL = re.compile(r"(?:\d\d?\.)?\d{1,3}|[IVX]+")
_MARKER = re.compile(r"[#*>\s]*(?:\d{1,3}(?:\.\d{1,3})*|[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})")
# The rest of a legal citation: "Civ. P. 12", "Proc. Code § 4".
_CITATION = re.compile(r"(?:[A-Z][\w'’]{0,6}\.\s?|&\s){1,5}\d|(?:[A-Z&][\w'’]{0,6}\.?\s){1,5}§")
_LAST_PART = re.compile(r"[(/—–]|^\w{1,4}['’](?=[A-Z]|\w{3})")  # of "and/or", or "l'Avv"
_LETTERED = re.compile(r"[A-Z]\d+|[IVX]{2,}|[B-H]")  # as "S1" in "Tab. S1"
_CJK = re.compile(f"[{IDEOGRAPHS}]")
# After a quotation: its source, or a particle that ties it to the sentence.
_TIED = re.compile(
    r"\([^()]{1,60}\)[.,;]|と(?!ころ|ても|にかく|もかく)|って|など|[をがの的，、]"
    r"|이?라[고며는]|하?[고며]\s"
)
# Or a clause that says who spoke.
_CJK_REPORTS = re.compile(
    r"[^，。！？：“「]{0,16}(?:[说說问問喊叫答嚷]|表示|指出|[道称稱想][，。：]"
    r"|言[っい]|聞い|尋ね|つぶやい)"
)
_REPORTS = re.compile(r"(?:[\w.]+\s){1,2}?(\w+)(?:[.,]|\s\w+ly\b)")  # "Tom asked softly"
# Thai has no full stop. A space between long runs stands for one, except before a conjunction.
_THAI_GAP = re.compile(r"(?<=[ก-ฮะ-ๅ็-์])\s+(?=[ก-ไ]\S{9})(?!และ|หรือ|ซึ่ง|ที่|โดย|เพื่อ|ว่า|ของ)")
_THAI_LETTERS = 16


@cache
def _scanner(more_stops: str, enclosing: bool) -> re.Pattern[str]:
    """Matches a run of stops, or a quotation whole, with what closes it and the space after."""
    stops = re.escape(STOPS + more_stops)
    openers = re.escape("".join(pair[0] for pair in _PAIRS) + "'‘") * enclosing
    closers = re.escape(CLOSERS)
    # One class of characters leads, so that the engine skips ordinary text at full speed.
    return re.compile(
        rf"[{stops}{openers}](?:(?<=[{stops}])(?:[{stops}]|\s\.(?!\w))*+|{_ENCLOSED})"
        rf"(?P<after>(?:[{closers}](?<![“‘])|[“‘](?!\w)|\s[»”](?!\w))*+"
        rf"(?:(?:{_FOOTNOTE})(?!\S))?)"
        r"(?P<space>\s*+)"
    )


def sentences(
    text: str, start: int, end: int, words: Lexicon, enclosing: bool = True
) -> Iterator[Span]:
    """The sentences of a trimmed block. With `enclosing`, none ends inside a short quotation."""
    for found in _scanner(words.stops, enclosing).finditer(text, start, end):
        stop, following = found.span("space")
        if following < end and _ends(text, start, found, words):
            yield start, stop
            start = following
    yield start, end


def thai_sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for gap in _THAI_GAP.finditer(text, start, end):
        if min(gap.start() - start, end - gap.end()) >= _THAI_LETTERS:
            yield start, gap.start()
            start = gap.end()
    yield start, end


class _Stop(NamedTuple):
    """A mark that may end a sentence, and what stands around it."""

    text: str
    start: int  # of the sentence
    at: int
    following: int  # where the next sentence would start
    word: str  # before the mark
    closer: str  # the quotes, brackets or footnote marks after it
    after: str  # the next word
    # In text with no capitals, a small letter is no sign that the sentence goes on.
    uncased: bool

    @property
    def goes_on(self) -> bool:
        return self.after.islower() and not self.uncased


def _ends(text: str, start: int, found: re.Match[str], words: Lexicon) -> bool:
    """Whether the sentence that began at `start` ends at this candidate."""
    at, following = found.start("after") - 1, found.end()
    mark, first = text[at], text[following]
    if mark not in STOPS and mark not in words.stops:
        return False  # a quotation that the sentence goes on after
    word = text[max(start, at - 12) : at + 1].rsplit(None, 1)[-1][:-1].lstrip(_OPENERS)
    spaced = text[following - 1].isspace()
    plain = len(word) > 2 and word.isalpha() and word not in words.classes and at > start + 4
    if plain and mark == "." and spaced and first.isupper() and (word.islower() or len(word) > 6):
        return True  # nearly every case

    closer = found["after"]
    if first in ",;" or (closer and _TIED.match(text, following)):
        return False
    if mark in WIDE_STOPS or _CJK.match(first if mark != "." else word[-1:]):
        return _ends_unspaced(text, start, found, word)
    after = next(_WORD_AFTER.finditer(text, following))[1]
    if not spaced:  # a space that was lost, and not the inside of an address or a name
        is_word = len(after) > 1 and text.startswith(after + " ", following)
        return plain and is_word and after in words.starters
    uncased = text[start : start + 80].islower()
    stop = _Stop(text, start, at, following, word, closer, after, uncased)
    if mark == "." and not word.endswith(".") and not text.endswith(". . .", 0, at + 1):
        return _ends_at_full_stop(stop, words)
    if mark in ".…":
        hesitates = word.rstrip(".") in words.joiners and after not in words.starters
        return not (hesitates or after.islower() or after in ("I", ""))
    clause = closer and _REPORTS.match(text, following, following + 60)
    return not stop.goes_on and not (clause and clause[1] in words.reporting)


def _ends_unspaced(text: str, start: int, found: re.Match[str], word: str) -> bool:
    """In Chinese and Japanese, a stop ends a sentence unless it is quoted or in a number."""
    mark, following = text[found.start("after") - 1], found.end()
    if not found["after"]:
        in_number = word[-1:].isdigit() and (text[following].isdigit() or len(word) < 3)
        return not (mark == "．" and in_number)
    before = text[found.start() - 1] if found.start() > start else " "  # the quotation
    if before in "：:，":
        return True
    return not ((mark in "！？" and before.isalpha()) or _CJK_REPORTS.match(text, following))


def _ends_at_full_stop(stop: _Stop, words: Lexicon) -> bool:
    text, start, at, *_ = stop
    if not stop.word:
        return at > start  # the stop stands apart, as in tokenized text
    if at - start < 12 and _MARKER.fullmatch(text, start, at):
        return False
    if "\u0900" <= stop.word[-1] <= "\u09ff" and text.find("।", at, at + 300) > 0:
        return False  # where the danda ends sentences, a full stop only shortens a word
    word = _LAST_PART.split(stop.word)[-1]
    kind = words.classes.get(word) or _kind_by_shape(word, words)
    if stop.uncased and not kind and words.classes.get(word.capitalize()) == "titles":
        kind = "titles"
    if stop.closer and stop.closer[0] in CLOSERS and not (kind and stop.closer[0] == ")"):
        return not stop.goes_on
    if kind:
        return _ends_after_shortened(stop, kind, words)
    return not _seems_shortened(stop, word, words)


def _is_numbered(stop: _Stop) -> bool:
    return stop.after[:1].isdigit() or stop.text[stop.following] in "§¶№"


def _ends_after_shortened(stop: _Stop, kind: str, words: Lexicon) -> bool:
    after = stop.after
    if kind == "labels":
        chained = stop.word.istitle() and words.classes.get(after) == "labels"  # "Suppl. Fig. 2"
        return not (chained or after.islower() or _is_numbered(stop) or _LETTERED.fullmatch(after))
    starter = after.capitalize() if stop.uncased and len(after) > 2 else after
    is_initial = len(after) == 1 and stop.text.startswith(".", stop.following + 1)
    is_aside = stop.text[stop.following] in "(["
    return kind == "abbreviations" and starter in words.starters and not (is_initial or is_aside)


def _seems_shortened(stop: _Stop, word: str, words: Lexicon) -> bool:
    """For a word that the lexicon lacks: it is short, and what follows starts no sentence."""
    if word.istitle() and len(word) < 7:
        begins = stop.after in words.starters or words.classes.get(stop.after) == "labels"
        cited = not begins and _CITATION.match(stop.text, stop.following)
        if cited or (len(word) < 5 and _is_numbered(stop)):
            return True
    return stop.goes_on and (len(word) < 6 or not word.isalpha())


def _kind_by_shape(word: str, words: Lexicon) -> str | None:
    shortened = _DOTTED.fullmatch(word.rpartition("-")[2]) or _NO_VOWELS.fullmatch(word)
    if shortened and word.lower() != word.upper():
        return "abbreviations" if len(word) > 1 or word.isupper() else "labels"
    if words.ordinals and _ORDINAL.fullmatch(word):
        return "abbreviations"
    return words.classes.get(word.capitalize()) if word.isupper() and len(word) < 3 else None
