"""The Python API. The summarize stage, the command and the server are thin layers over it."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from extsum.common.chunks import by_budget
from extsum.common.errors import UserError
from extsum.scoring.light.scorer import LightScorer
from extsum.scoring.passage import Passage, Scorer, Scores
from extsum.scoring.saved import READY, SavedModel, Setup
from extsum.selection.policy import Policy
from extsum.selection.select import Selection, select
from extsum.sets.saved import load_policy
from extsum.summarizer.engines import load_scorer
from extsum.summarizer.request import Request
from extsum.summarizer.summary import Judged, Summary
from extsum.summarizer.together import Together, check_joint_size
from extsum.summarizer.touching import touches
from extsum.text.language import detect, is_plainly_not
from extsum.text.sentences import SplitText, Text, length, split, text_size


class Summarizer:
    def __init__(self, scorer: Scorer, policy: Policy, setup: Setup) -> None:
        self.scorer, self.policy, self.setup = scorer, policy, setup
        self.chunk_tokens = scorer.chunk_tokens  # how much text `summarize_batch` likes at once
        self._warned = False

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str] | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> "Summarizer":
        """Open a model folder, such as models/best, or the ready model. This uses no network."""
        saved = SavedModel(READY if folder is None else Path(folder))
        # Once glibc has seen a block this large freed, it keeps smaller ones for reuse rather than
        # faulting them in for every pass. Unlike `keep_freed_memory`, this is fit for a library.
        np.empty(31 << 20, np.uint8)
        return cls(load_scorer(saved, device, precision), load_policy(saved), saved.setup)

    def summarize(self, text: Text, **options: Any) -> Summary:
        """Summarize raw text or a list of sentences.

        One of `sentences`, `words`, `ratio` or `tokens` (with a `tokenizer`) replaces the model's
        own length. `query` asks a question, and `language` names the text's. `sets`,
        `block_trigrams` and `reader_rules` can each be turned off.
        """
        return self.summarize_batch([_checked(text)], Request.of(**options))[0]

    def summarize_many(self, texts: Iterable[Text], **options: Any) -> list[Summary]:
        """As `summarize`, for each text in order."""
        request = Request.of(**options)
        chunks = by_budget(_several(texts), text_size, self.chunk_tokens)
        return [summary for chunk in chunks for summary in self.summarize_batch(chunk, request)]

    def summarize_together(
        self, texts: Iterable[Text] | Mapping[str, Text], **options: Any
    ) -> Summary:
        """One summary of them all. A sentence's `source` is its text's number, or its key."""
        named = isinstance(texts, Mapping)
        given = list(_several(texts.values() if isinstance(texts, Mapping) else texts))
        sources: Any = list(texts) if named else range(len(given))
        return self.summarize_sources(given, sources, Request.of(**options))

    def summarize_batch(self, texts: Sequence[Text], request: Request) -> list[Summary]:
        model = self._able_to(request)
        splits, passages = self._read(texts, request)
        policy = request.policy(model.policy)
        summaries = []
        for text, passage, scores in zip(
            splits, passages, model.scorer.score(passages), strict=True
        ):
            selection, unanswered = _select(passage, scores, policy)
            # The n-grams' logits would take far more memory than the text.
            kept = Scores(scores.logits, tokens_cut=scores.tokens_cut)
            summaries.append(Summary.of([Judged(text, kept, selection)], unanswered))
        return summaries

    def summarize_sources(
        self, texts: Sequence[Text], sources: Sequence[int | str], request: Request
    ) -> Summary:
        if not texts:
            return Summary.of([], unanswered=request.query is not None)
        check_joint_size(sum(map(length, texts)))
        model = self._able_to(request)
        splits, passages = self._read(texts, request)
        together = Together(passages)
        if request.query is None:
            scores = together.combined(list(model.scorer.score(together.passages)))
        else:  # which words of a question are telling shows only across the documents
            (scores,) = model.scorer.score([together.whole])
        selection, unanswered = _select(together.whole, scores, request.policy(model.policy))
        parts = zip(splits, together.apart(scores, selection), sources, strict=True)
        return Summary.of([Judged(text, *own, source) for text, own, source in parts], unanswered)

    def _able_to(self, request: Request) -> "Summarizer":
        """The ready model stands in where this one was trained with questions only, or without."""
        unable = "all" if request.query is None else "none"
        return ready() if self.setup.queries == unable else self

    def _read(
        self, texts: Sequence[Text], request: Request
    ) -> tuple[list[SplitText], list[Passage]]:
        splits, passages = [], []
        for text in texts:
            language = request.language or self._language_of(text)
            splits.append(found := split(text, language))
            selectable = np.array(found.selectable, bool)
            passages.append(
                Passage(
                    found.sentences,
                    selectable,
                    language,
                    request.query,
                    prominence=found.prominence,
                )
            )
        return splits, passages

    def _language_of(self, text: Text) -> str:
        own = self.setup.language
        if self.setup.parts:  # a model of a mix has no one language
            return detect(text) or own
        if not self._warned and is_plainly_not(text, own):
            self._warned = True
            logging.getLogger("extsum").warning(
                f"This model was trained on the language '{own}', but a document is in "
                f"'{detect(text)}'. The ready model reads any language."
            )
        return own


@cache
def ready() -> Summarizer:
    return Summarizer.load()


def summarize(text: Text, **options: Any) -> Summary:
    """Summarize with the ready model. The options are those of `Summarizer.summarize`."""
    return ready().summarize(text, **options)


def _select(passage: Passage, scores: Scores, policy: Policy) -> tuple[Selection, bool]:
    """Also says whether a question goes unanswered."""
    # A model that learned to write long answers also takes "What is this about?".
    if passage.query is not None and not (policy.sets and policy.sets.for_queries):
        light = ready().scorer
        assert isinstance(light, LightScorer)
        if not touches(passage, light.vocabulary):
            return Selection([], []), True
    return select(passage, scores, policy), False


def _several(texts: Iterable[Text]) -> Iterable[Text]:
    if isinstance(texts, str):
        raise UserError("this takes several texts; for one, call summarize")
    if hasattr(texts, "columns") or isinstance(texts, Mapping) or not isinstance(texts, Iterable):
        raise UserError(f"this takes a list or a column of texts, not {type(texts).__name__}")
    return map(_checked, texts)


def _checked(text: Any) -> Text:
    if isinstance(text, list | tuple | np.ndarray) and all(isinstance(s, str) for s in text):
        return list(text)
    if not isinstance(text, str):
        raise UserError(f"a document must be text or a list of sentences, not {text!r:.60}")
    return text
