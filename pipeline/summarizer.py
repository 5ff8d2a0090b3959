"""The Python API. The summarize stage and the command are thin layers over it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.chunks import by_budget
from pipeline.errors import UserError
from pipeline.model.hardware import choose
from pipeline.model.saved import load_model
from pipeline.model.scoring import Scorer
from pipeline.params import SelectParams, parse
from pipeline.text.selection import Policy, resolve, select
from pipeline.text.sentences import SplitText, Text, length, split
from pipeline.text.sets import probabilities

_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Sentence:
    text: str
    start: int  # `text` is the input from `start` up to `end`
    end: int
    score: float | None  # from 0 to 1; None if the model's caps left it unread
    chosen: bool
    blocked: bool  # it scored well enough, but repeats a chosen sentence


class Summary(str):
    """The chosen sentences in document order, a line each, with the details as attributes."""

    all_sentences: list[Sentence]
    tokens_cut: int

    @property
    def sentences(self) -> list[Sentence]:
        return [sentence for sentence in self.all_sentences if sentence.chosen]

    @classmethod
    def of(cls, text: SplitText, logits: np.ndarray, policy: Policy, tokens_cut: int) -> "Summary":
        sentences = text.sentences
        selection = select(sentences, logits, policy)
        chosen, blocked = set(selection.ranked), set(selection.blocked)
        scores = [None if p != p else round(p, 6) for p in probabilities(logits).tolist()]
        summary = cls("\n".join(sentences[index] for index in selection.chosen))
        summary.all_sentences = [
            Sentence(sentences[i], start, end, scores[i], i in chosen, i in blocked)
            for i, (start, end) in enumerate(text.spans)
        ]
        summary.tokens_cut = tokens_cut
        return summary


def text_size(text: Text) -> int:
    """Roughly its tokens, for batching before they are known."""
    return length(text) // _CHARACTERS_A_TOKEN + 1


class Summarizer:
    def __init__(self, scorer: Scorer, policy: Policy) -> None:
        self.scorer, self.policy = scorer, policy

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], device: str = "auto", precision: str = "auto"
    ) -> "Summarizer":
        """Open a model folder, such as models/best. This uses no network."""
        hardware = choose(device, precision)
        model, policy = load_model(Path(folder))
        # Once glibc has seen a block this large freed, it keeps smaller ones for reuse rather than
        # faulting them in for every pass. Unlike `keep_freed_memory`, this is fit for a library.
        np.empty(31 << 20, np.uint8)
        return cls(Scorer(model, hardware), policy)

    def summarize(self, text: Text, **length: Any) -> Summary:
        """Summarize raw text or a list of sentences.

        One of `sentences`, `words` or `ratio` replaces the model's own length, and
        `block_trigrams` its blocking. `sets=False` takes sentences by score alone.
        """
        return self.summarize_many([text], **length)[0]

    def summarize_many(self, texts: Iterable[Text], **length: Any) -> list[Summary]:
        """As `summarize`, for each text in order, and quicker than one call each."""
        if isinstance(texts, str):
            raise UserError("summarize_many takes several texts; for one, call summarize")
        policy = self.policy_for(**length)
        chunks = by_budget(map(_checked, texts), text_size, self.scorer.chunk_tokens)
        return [summary for chunk in chunks for summary in self.summarize_batch(chunk, policy)]

    def policy_for(self, **length: Any) -> Policy:
        given = {key: value for key, value in length.items() if value is not None}
        if len(given.keys() & {"sentences", "words", "ratio"}) > 1:
            raise UserError("give only one of sentences, words and ratio")
        unset = dict.fromkeys(("sentences", "block_trigrams", "sets"), "auto")
        given = {"words": None, "ratio": None} | given
        return resolve(parse(SelectParams, unset | given, "summary length"), self.policy)

    def summarize_batch(self, texts: Sequence[Text], policy: Policy) -> list[Summary]:
        model = self.scorer.model
        splits = [split(text, model.setup.language) for text in texts]
        documents = list(map(model.lay_out, model.tokenizer.encode([s.sentences for s in splits])))
        scored = zip(splits, self.scorer.score(documents), documents, strict=True)
        return [Summary.of(text, logits, policy, laid.cut) for text, logits, laid in scored]


def _checked(text: Any) -> Text:
    if isinstance(text, list | tuple | np.ndarray) and all(isinstance(s, str) for s in text):
        return list(text)
    if not isinstance(text, str):
        raise UserError(f"a document must be text or a list of sentences, not {text!r:.60}")
    return text
