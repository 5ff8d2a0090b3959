"""The Python API. The summarize stage and the command are thin layers over it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from extsum.common.chunks import by_budget
from extsum.common.errors import UserError
from extsum.networks.hardware import choose
from extsum.networks.saved import load_model
from extsum.networks.scorer import Scorer
from extsum.selection.select import Policy
from extsum.summarizer.request import Request
from extsum.summarizer.summary import Summary
from extsum.text.sentences import Text, length, split

_CHARACTERS_A_TOKEN = 4


def text_size(text: Text) -> int:
    """Roughly its tokens, for batching before they are known."""
    return length(text) // _CHARACTERS_A_TOKEN + 1


class Summarizer:
    def __init__(self, scorer: Scorer, policy: Policy) -> None:
        self.scorer, self.policy = scorer, policy
        self.chunk_tokens = scorer.chunk_tokens  # how much text `summarize_batch` likes at once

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

    def summarize(self, text: Text, **options: Any) -> Summary:
        """Summarize raw text or a list of sentences.

        One of `sentences`, `words` or `ratio` replaces the model's own length, and
        `block_trigrams` its blocking. `sets=False` takes sentences by score alone.
        """
        return self.summarize_many([text], **options)[0]

    def summarize_many(self, texts: Iterable[Text], **options: Any) -> list[Summary]:
        """As `summarize`, for each text in order, and quicker than one call each."""
        if isinstance(texts, str):
            raise UserError("summarize_many takes several texts; for one, call summarize")
        request = Request.of(**options)
        chunks = by_budget(map(_checked, texts), text_size, self.chunk_tokens)
        return [summary for chunk in chunks for summary in self.summarize_batch(chunk, request)]

    def summarize_batch(self, texts: Sequence[Text], request: Request) -> list[Summary]:
        model, policy = self.scorer.model, request.policy(self.policy)
        splits = [split(text, request.language or model.setup.language) for text in texts]
        documents = list(map(model.lay_out, model.tokenizer.encode([s.sentences for s in splits])))
        scored = zip(splits, self.scorer.score(documents), documents, strict=True)
        return [Summary.of(text, logits, policy, laid.cut) for text, logits, laid in scored]


def _checked(text: Any) -> Text:
    if isinstance(text, list | tuple | np.ndarray) and all(isinstance(s, str) for s in text):
        return list(text)
    if not isinstance(text, str):
        raise UserError(f"a document must be text or a list of sentences, not {text!r:.60}")
    return text
