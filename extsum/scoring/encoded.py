"""Scoring with an encoder: which tokens it reads, and what becomes of its logits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from extsum.common.chunks import by_budget
from extsum.scoring.light.scorer import LightScorer
from extsum.scoring.params import ModelParams
from extsum.scoring.passage import Passage, Scores, Tokens, check_finite
from extsum.scoring.tokenizer import Tokenizer
from extsum.scoring.windows import Windowed, lay_out, lay_out_pairs

_LEAST_SHORTLIST, _SUMMARIES_A_SHORTLIST = 6, 3
_LONG_SHARE = 20  # a long document's shortlist is at least one in this many of its sentences
_PASSES_A_CHUNK = 12


def _only(tokens: Tokens, kept: np.ndarray) -> Tokens:
    """As if the other sentences were empty."""
    return Tokens(tokens.ids[kept.repeat(tokens.lengths)], tokens.lengths * kept, tokens.words)


@dataclass(frozen=True)
class Layout:
    """From documents to the encoder's windows, the same in training as in use."""

    params: ModelParams
    tokenizer: Tokenizer
    summary_size: int
    light: LightScorer | None = None  # it shortlists

    def shortlist_size(self, sentences: int) -> int:
        if self.params.shortlist != "auto":
            return self.params.shortlist or sentences
        usual = max(_LEAST_SHORTLIST, _SUMMARIES_A_SHORTLIST * self.summary_size)
        return max(usual, sentences // _LONG_SHARE)

    def _shortlist(self, passage: Passage, prior: Scores | None) -> np.ndarray:
        """(S,) whether the encoder reads each sentence."""
        kept = np.ones(len(passage.sentences), bool)
        if prior is not None:
            order = np.where(passage.selectable, -prior.logits, np.inf).argsort(kind="stable")
            kept[order[self.shortlist_size(len(kept)) :]] = False
        return kept

    def __call__(self, passages: Sequence[Passage]) -> list[Windowed]:
        priors = self.light.score(passages) if self.light else [None] * len(passages)
        shortlists = list(map(self._shortlist, passages, priors))
        untokenized = [
            [text if read else "" for text, read in zip(passage.sentences, kept, strict=True)]
            for passage, kept in zip(passages, shortlists, strict=True)
            if passage.tokens is None
        ]
        found = iter(self.tokenizer.encode(untokenized))
        documents = []
        for passage, prior, kept in zip(passages, priors, shortlists, strict=True):
            tokens = _only(passage.tokens or next(found), kept)
            if passage.query is None:
                document = lay_out(tokens, self.params, self.tokenizer)
            else:
                (query,) = self.tokenizer.encode([[passage.query]])
                document = lay_out_pairs(tokens, query.ids, self.params, self.tokenizer)
            documents.append(replace(document, prior=prior))
        return documents


class Engine(Protocol):
    pass_tokens: int  # how much text keeps it busy

    def start(self, documents: Sequence[Windowed]) -> Callable[[], np.ndarray]:
        """Sets to work on documents that each have a sentence to read.

        What it returns waits for the logits of the sentences read, end to end.
        """


class EncoderScorer:
    def __init__(self, layout: Layout, engine: Engine) -> None:
        self.layout, self.engine = layout, engine
        self.chunk_tokens = _PASSES_A_CHUNK * engine.pass_tokens

    def score(self, passages: Sequence[Passage]) -> Iterator[Scores]:
        """The engine is kept a pass ahead, so it works while the caller uses the last scores."""
        waiting: Iterable[Scores] = ()
        for some in by_budget(passages, _rough_tokens, self.engine.pass_tokens):
            documents = self.layout(some)
            present = [document for document in documents if len(document.read)]
            logits = self.engine.start(present) if present else lambda: np.zeros(0)
            yield from waiting
            waiting = _scores(documents, logits)
        yield from waiting


def _rough_tokens(passage: Passage) -> int:
    return sum(map(len, passage.sentences)) // 4 + 1


def _scores(documents: list[Windowed], wait: Callable[[], np.ndarray]) -> Iterator[Scores]:
    found, start = check_finite(wait()), 0
    for document in documents:
        prior = document.prior or Scores(np.full(len(document.tokens.lengths), np.nan, "f"))
        logits = prior.logits.copy()
        own = found[start : start + len(document.read)]
        # The two models err in different ways, so their mean beats either.
        logits[document.read] = (own + logits[document.read]) / 2 if document.prior else own
        start += len(document.read)
        yield Scores(logits, prior.ngram_logits, document.cut)
