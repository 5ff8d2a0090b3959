"""Scoring with an encoder: which tokens it reads, and what becomes of its logits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from extsum.common.chunks import by_budget
from extsum.scoring.light.network import NumpyOps
from extsum.scoring.light.scorer import LightScorer
from extsum.scoring.params import ModelParams
from extsum.scoring.passage import Passage, Scores, Tokens, check_finite
from extsum.scoring.saved import Setup
from extsum.scoring.tokenizer import Tokenizer
from extsum.scoring.windows import Windowed, lay_out
from extsum.scoring.word_rows import corrections, word_rows
from extsum.text.sentences import text_size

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
    setup: Setup
    light: LightScorer | None = None  # it shortlists

    def shortlist_size(self, sentences: int) -> int:
        if self.params.shortlist != "auto":
            return self.params.shortlist or sentences
        usual = max(_LEAST_SHORTLIST, _SUMMARIES_A_SHORTLIST * self.setup.summary_size)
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
        with_ends = self.params.predicts_ngrams  # which prepared tokens lack
        known = [None if with_ends else passage.tokens for passage in passages]
        untokenized = [
            [text if read else "" for text, read in zip(passage.sentences, kept, strict=True)]
            for passage, kept, tokens in zip(passages, shortlists, known, strict=True)
            if tokens is None
        ]
        found = iter(self.tokenizer.encode(untokenized, with_ends))
        documents = []
        for passage, prior, kept, given in zip(passages, priors, shortlists, known, strict=True):
            tokens = _only(given, kept) if given else next(found)
            query = None
            if passage.query is not None:
                query = self.tokenizer.encode([[passage.query]])[0].ids
            document = lay_out(tokens, self.params, self.tokenizer, query)
            rows = None
            if with_ends and prior:
                rows = word_rows(passage.ngrams, tokens, document.read, document.pooled)
            documents.append(replace(document, prior=prior, word_rows=rows))
        return documents


class Outputs(NamedTuple):
    """An engine's, for documents end to end."""

    logits: np.ndarray  # (sentences read,)
    tokens: np.ndarray | None = None  # (pooled tokens, TOKEN_OUTPUTS), where it predicts n-grams


class Engine(Protocol):
    pass_tokens: int  # how much text keeps it busy

    def start(self, documents: Sequence[Windowed]) -> Callable[[], Outputs]:
        """Sets to work on documents that each have a sentence to read. The result waits for it."""


class EncoderScorer:
    def __init__(self, layout: Layout, engine: Engine) -> None:
        self.layout, self.engine = layout, engine
        self.chunk_tokens = _PASSES_A_CHUNK * engine.pass_tokens

    def score(self, passages: Sequence[Passage]) -> Iterator[Scores]:
        """The engine is kept a pass ahead, so it works while the caller uses the last scores."""
        waiting: Iterable[Scores] = ()
        for some in by_budget(passages, _size, self.engine.pass_tokens):
            documents = self.layout(some)
            present = [document for document in documents if len(document.read)]
            wait = self.engine.start(present) if present else lambda: Outputs(np.zeros(0))
            yield from waiting
            waiting = _scores(documents, wait, self.layout.setup.encoder_share)
        yield from waiting


def _size(passage: Passage) -> int:
    return text_size(passage.sentences)


def _scores(
    documents: list[Windowed], wait: Callable[[], Outputs], share: float
) -> Iterator[Scores]:
    found, tokens = wait()
    check_finite(found)
    for document in documents:
        prior = document.prior or Scores(np.full(len(document.tokens.lengths), np.nan, "f"))
        logits, ngram_logits, rows = prior.logits.copy(), prior.ngram_logits, document.word_rows
        own, found = np.split(found, [len(document.read)])
        # The two models err in different ways, so a blend beats either.
        blended = share * own + (1 - share) * logits[document.read]
        logits[document.read] = blended if document.prior else own
        if rows and tokens is not None and ngram_logits is not None:
            own, tokens = np.split(tokens, [document.pooled.sum()])
            pairs = ngram_logits.reshape(-1, 2).copy()
            pairs[rows.words] += corrections(own, rows.rows, rows.next_rows, NumpyOps)
            ngram_logits = pairs.ravel()
        yield Scores(logits, ngram_logits, document.cut)
