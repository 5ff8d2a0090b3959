"""The words that show a sentence to lean on another, or to be no part of the text.

They are listed by language in cues.toml. Any other language has none.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

# A speaker's name, then a list marker or opening marks, before a sentence's first word.
_LEAD_IN = re.compile(r"(?:[^\s:]{1,20}(?: [^\s:]{1,20}){0,2}: )?[\W_]*")
_WORD = re.compile(r"[^\W\d_]+|,")
_CAPITALISED = re.compile(r"[A-ZÀ-ÞĀ-Ž][^\W\d_]*")
_FULL_NAME = re.compile(rf" {_CAPITALISED.pattern} {_CAPITALISED.pattern}")
_QUESTION, _CLOSING = ("?", "？", "؟"), "\"'”»)」 "
_AFTER_SPEECH = re.compile(r"[,?!] ?[\"'”»] ?$")
_QUOTATION = re.compile(r'["“][^"“”]+["”]')  # with no word of who speaks
_BRACKETED = re.compile(r"\([^()]*\)\W*")
_BYLINE = re.compile(
    r"(?:By|BY)(?: [A-Z][\w.'-]*){2,3}"
    r"(?: (?:for|and|FOR)(?: [A-Z][\w.'-]*){1,4}|,(?: [\w.'-]+){1,3})?\W*$"
    r"|\(?(?:Additional r|R)eporting by(?: (?:[A-Z][\w.'-]*,?|and|in)){2,12}(?:;|\W*$)"
)
_NO_NAME = re.compile("(?:es|ts|ly|...ing|^..)$")
# A speaker breaks off, or says a word twice: "our, our work is… done".
_RESTART = re.compile(r"(?:…|\.\.\.) |(?<![^ ])([^\W\d]+),? \1\b")
_MOST_RESTARTS = 3
_LONG_LEAD_IN = 10  # characters; such a name must not make a sentence of "Yes, indeed."
_CLAUSE_WORDS, _OPENING_WORDS = 6, 4
_UNSPACED = ("zh", "ja")
PERSONS = ("masculine", "feminine")
_KINDS = (*PERSONS, "plural", "pronouns", "pointers")


def _plain(sentence: str) -> str:
    """On one line, with one kind of apostrophe."""
    return (" ".join(sentence.split()) if "\n" in sentence else sentence).replace("’", "'")


def is_question(sentence: str) -> bool:
    return sentence.rstrip(_CLOSING).endswith(_QUESTION)


class Verdict(NamedTuple):
    furniture: bool = False  # a teaser, byline or credit, which is no part of the text
    aside: bool = False  # a caption, a stammer, or a remark that states nothing
    leans: bool = False  # on an earlier sentence
    opens_with: str | None = None  # the kind of its pronoun, where that is how it leans


class Cues:
    def __init__(self, table: dict[str, Any], spaced: bool) -> None:
        def listed(name: str) -> list[str]:
            return [word.replace("_", " ") for word in table.get(name, "").split()]

        def any_of(patterns: list[str], start: str = "", end: str = "") -> re.Pattern[str]:
            return re.compile(f"{start}(?:{'|'.join(patterns) or '(?!)'}){end}")

        self._spaced = spaced
        edge = r"(?![\w-])" * spaced
        self._kinds = {re.sub(r"\W.*", "", word): kind for kind in _KINDS for word in listed(kind)}
        self._opener = any_of(listed("openers"), end=edge)
        self._pronoun = any_of([word for kind in _KINDS for word in listed(kind)], " ", edge)
        self._standalone = any_of(table.get("standalone", []), end=edge)
        self._furniture = any_of(table.get("furniture", []), r"[^\w©]*")
        self._aside = any_of(table.get("asides", []), end=edge)
        self._credits, self._captions = table.get("credits", []), table.get("captions", [])
        self._referral = any_of(table.get("referrals", []), " ")
        self._objects, self._joints = frozenset(listed("objects")), {",", *listed("joints")}
        self._denial = any_of(listed("denials"), r"\b" * spaced, edge)
        self.numbers = listed("numbers")
        self._people, self._fronting = frozenset(listed("people")), frozenset(listed("fronting"))
        self._speaker = any_of(listed("speakers"), r"\b", edge)
        self._many = any_of(listed("many"), end="$")
        self._empty = {*listed("empty"), *listed("openers"), *self._kinds, ","}
        self._empty |= self._fronting

    def read(self, sentence: str) -> Verdict:
        sentence = _plain(sentence)
        lowered = sentence.lower()
        start = _LEAD_IN.match(lowered).end()  # type: ignore[union-attr]
        has, leans = lowered.__contains__, self._leans(sentence[start:], lowered[start:])
        return Verdict(
            furniture=bool(self._furniture.match(lowered) or _BYLINE.match(sentence))
            or any(map(has, self._credits)),
            aside=self._is_aside(lowered, start),
            leans=leans or bool(_QUOTATION.fullmatch(sentence)),
            opens_with=self._opening_pronoun(lowered[start:]) if leans else None,
        )

    def _kind_of(self, pronoun: re.Match[str]) -> str:
        return self._kinds.get(pronoun[0][1:].partition("'")[0], "pointers")

    def _opening_pronoun(self, lowered: str) -> str | None:
        """The kind of a first word, or of a "he" or "she" soon after: "In 1903 she won"."""
        for found in self._pronoun.finditer(f" {lowered}"):
            is_early = lowered.count(" ", 0, found.start()) < _OPENING_WORDS
            if not found.start() or (is_early and self._kind_of(found) in PERSONS):
                return self._kind_of(found)
        return None

    def may_name_someone(self, sentence: str) -> bool:
        """One capitalised word is as often a place, unless it is the subject."""
        if _FULL_NAME.search(sentence) or self._people.intersection(_WORD.findall(sentence)):
            return True
        opening = " ".join(sentence.split(None, _OPENING_WORDS)[:_OPENING_WORDS])
        return self._names(opening, PERSONS[0], cased=True)

    def _is_aside(self, lowered: str, start: int) -> bool:
        is_curt = self._spaced and start > _LONG_LEAD_IN and lowered.count(" ", start) < 3
        return (
            is_curt
            or bool(_BRACKETED.fullmatch(lowered))
            or bool(self._aside.match(lowered, start) or self._referral.search(lowered))
            or any(map(lowered.__contains__, self._captions))
            or len(_RESTART.findall(lowered)) >= _MOST_RESTARTS
        )

    def denies(self, sentence: str) -> bool:
        return bool(self._denial.search(_plain(sentence).lower()))

    def _leans(self, sentence: str, lowered: str) -> bool:
        if self._opener.match(lowered) and not self._standalone.match(lowered):
            return True
        # A later pronoun of the same kind means what the first does.
        judged = set()
        for found in self._pronoun.finditer(f" {lowered}"):
            kind = self._kind_of(found)
            if kind not in judged and not self._standalone.match(lowered, found.start()):
                judged.add(kind)
                # A speaker seldom names a thing and points at it in one breath.
                if kind == "pointers" or (kind not in PERSONS and self._speaker.search(lowered)):
                    return True
                if found[0][1:] in self._objects and self._is_one_clause(lowered[: found.start()]):
                    return True
                if not self._names(sentence[: found.start()], kind, sentence != lowered):
                    return True
        return False

    def _is_one_clause(self, before: str) -> bool:
        """An object never means its own clause's subject: "Poisson asked him"."""
        words = _WORD.findall(before)
        return len(words) <= _CLAUSE_WORDS and self._joints.isdisjoint(words)

    def _names(self, before: str, kind: str, cased: bool) -> bool:
        """Whether the words before a pronoun could name what it means."""
        is_person = kind in PERSONS
        if is_person and _AFTER_SPEECH.search(before):
            return False
        words = _WORD.findall(before.lower())
        if is_person and not self._people.isdisjoint(words):
            return True
        skipped = 0
        if words and words[0] in self._fronting:
            skipped = words.index(",") if "," in words else len(words)
        naming = [word for word in words[skipped:] if word not in self._empty]
        if kind == "pronouns" or (is_person and not cased):
            return bool(naming)
        if kind == "plural" and any(map(self._many.match, naming)):
            return True
        # Any first word has a capital, so its ending has to tell whether it is a name.
        names = {
            name.lower()
            for name in _CAPITALISED.findall(before)
            if not (before.startswith(name) and _NO_NAME.search(name))
        }
        return len(names.intersection(naming)) >= (1 if is_person else 2)


@cache
def cues_of(language: str) -> Cues:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return Cues(tables.get(language, {}), spaced=language not in _UNSPACED)
