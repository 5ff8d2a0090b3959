"""A document as the scorer and the selector see it, and the scores that pass between them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from extsum.common.errors import UserError
from extsum.text.ngrams import Ngrams
from extsum.text.words import is_markup

# Logits are held within this. The lower end is also the score of a sentence with no word.
LOGIT_LIMIT = 12.0


def probabilities(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits.astype(float) / 2)


def check_finite(logits: np.ndarray) -> np.ndarray:
    if not np.isfinite(logits).all():
        raise UserError(
            "the model gives scores that are not numbers. Use bf16 or fp32 in place of fp16; if "
            "training diverged, lower its rates in params.yaml."
        )
    return logits


@dataclass(frozen=True)
class Tokens:
    """A document's S sentences in an encoder's tokens, with no special tokens yet."""

    ids: np.ndarray  # (lengths.sum(),): all sentences, end to end
    lengths: np.ndarray  # (S,) tokens in each sentence
    words: np.ndarray  # (S,) space-separated words in each sentence
    # As `ids`: the characters of its sentence up to each one's end, white space aside.
    ends: np.ndarray | None = None


@dataclass(eq=False)
class Passage:
    sentences: list[str]
    selectable: np.ndarray  # (S,) whether each is prose, a list item or speech
    language: str
    query: str | None = None
    tokens: Tokens | None = None  # where preprocessing has already found them
    languages: list[str] | None = None  # (S,), where it is several documents
    prominence: np.ndarray | float = 0.0  # (S,), as `SplitText` has it

    def __post_init__(self) -> None:
        if not self.selectable.any():  # a table alone still gets a summary
            self.selectable = ~self.selectable

    @classmethod
    def of(cls, sentences: list[str], language: str, query: str | None = None) -> "Passage":
        selectable = np.array([not is_markup(sentence) for sentence in sentences], bool)
        return cls(sentences, selectable, language, query)

    def language_of(self, index: int) -> str:
        return self.languages[index] if self.languages else self.language

    @cached_property
    def ngrams(self) -> Ngrams:
        """Of the prose and its headings. Tables, code and page furniture would skew the counts."""
        if self.selectable.all():
            return Ngrams(self.sentences)
        pairs = zip(self.sentences, self.selectable.tolist(), strict=True)
        return Ngrams([text if prose or is_markup(text) else "" for text, prose in pairs])


@dataclass(frozen=True)
class Scores:
    logits: np.ndarray  # (S,), with NaN for a sentence that was not read
    ngram_logits: np.ndarray | None = None  # one for each of `Passage.ngrams.keys`
    tokens_cut: int = 0  # left unread by the model's caps


class Scorer(Protocol):
    """Validation, testing and summarizing all get their scores from one of these."""

    chunk_tokens: int  # how much text it likes to be given at once

    def score(self, passages: Sequence[Passage]) -> Iterable[Scores]: ...
