"""A summary, and the sentences of its document."""

from dataclasses import dataclass

import numpy as np

from extsum.selection.select import Policy, select
from extsum.sets.scorer import probabilities
from extsum.text.sentences import SplitText


@dataclass(frozen=True)
class Sentence:
    text: str
    start: int  # `text` is the input from `start` up to `end`
    end: int
    score: float | None  # from 0 to 1; None if the model's caps left it unread
    chosen: bool
    blocked: bool  # it scored well enough, but repeats a chosen sentence
    page: int | None = None
    time: str | None = None
    speaker: str | None = None
    section: str | None = None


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
            Sentence(
                sentences[i], start, end, scores[i], i in chosen, i in blocked, **text.place(i)
            )
            for i, (start, end) in enumerate(text.spans)
        ]
        summary.tokens_cut = tokens_cut
        return summary
