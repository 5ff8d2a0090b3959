"""The words that tell where a sentence ends, from lexicon.toml."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_SAME = {"nb": "no", "nn": "no", "bs": "hr", "sr": "hr", "ne": "hi", "gl": "pt"}


class Lexicon(NamedTuple):
    classes: dict[str, str]  # "titles", "abbreviations" or "labels", for each shortened word
    starters: frozenset[str]
    reporting: frozenset[str]
    joiners: frozenset[str]
    ordinals: bool
    stops: str


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def lexicon(language: str) -> Lexicon:
    own = _tables().get(_SAME.get(language, language), {})
    classes = {
        spelling: kind
        for kind in ("labels", "abbreviations", "titles")
        for table in (_tables()["all"], own)
        for word in table.get(kind, "").split()
        for spelling in (word, word[0].upper() + word[1:])
    }
    lists = {k: frozenset(own.get(k, "").split()) for k in ("starters", "reporting", "joiners")}
    return Lexicon(
        classes, **lists, ordinals=own.get("ordinals", False), stops=own.get("stops", "")
    )


@cache
def in_any_language(kind: str) -> frozenset[str]:
    """For layout, which is found before the language is."""
    return frozenset(word for table in _tables().values() for word in table.get(kind, "").split())
