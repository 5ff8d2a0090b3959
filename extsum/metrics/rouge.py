"""ROUGE through rouge-score, and the files of summaries that it is run on."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from rouge_score.rouge_scorer import RougeScorer

from extsum.text.words import stemmer

KINDS = ("rouge1", "rouge2", "rougeLsum")
MEASURES = ("precision", "recall", "f1")
RECALL, F1 = 1, 2


@cache
def _scorer(language: str, kinds: tuple[str, ...]) -> RougeScorer:
    return RougeScorer(list(kinds), tokenizer=stemmer(language))


def _lines(sentences: Sequence[str]) -> str:
    return "\n".join(sentence.replace("\n", " ") for sentence in sentences)


def rouge(
    candidate: Sequence[str],
    references: Sequence[Sequence[str]],
    language: str,
    kinds: tuple[str, ...] = KINDS,
) -> np.ndarray:
    """A row of `MEASURES`, from 0 to 100, for each kind, against the reference with the best F1."""
    targets = [_lines(reference) for reference in references] or [""]
    scores = _scorer(language, kinds).score_multi(targets, _lines(candidate))
    return 100 * np.array([scores[kind] for kind in kinds], dtype=float)


def by_kind(values: np.ndarray) -> dict[str, float]:
    return {kind: round(float(value), 2) for kind, value in zip(KINDS, values, strict=False)}


def to_line(sentences: Sequence[str]) -> str:
    return "<q>".join(" ".join(s.splitlines()).replace("<q>", "< q >") for s in sentences)


def from_line(line: str) -> list[str]:
    return line.rstrip("\r\n").split("<q>")
