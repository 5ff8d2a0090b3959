"""A summary, and the sentences of its document."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from extsum.scoring.passage import Scores, probabilities
from extsum.selection.select import Selection
from extsum.text.sentences import SplitText, one_line


@dataclass(frozen=True)
class Sentence:
    text: str
    start: int  # `text` is its document from `start` up to `end`
    end: int
    score: float | None  # from 0 to 1; None if the model's caps left it unread
    chosen: bool
    blocked: bool  # it scored well enough, but repeats a chosen sentence
    source: int | str | None = None  # which document, where several were summarized together
    page: int | None = None
    time: str | None = None
    speaker: str | None = None
    section: str | None = None


@dataclass(frozen=True)
class Judged:
    """One document of a summary."""

    text: SplitText
    scores: Scores
    selection: Selection
    source: int | str | None = None

    def sentences(self, indices: Sequence[int]) -> list[Sentence]:
        chosen, blocked = set(self.selection.ranked), set(self.selection.blocked)
        scores = probabilities(self.scores.logits[list(indices)]).tolist()
        return [
            Sentence(
                self.text.sentences[index],
                *self.text.spans[index],
                score=round(score, 6) if score == score else None,
                chosen=index in chosen,
                blocked=index in blocked,
                source=self.source,
                **self.text.place(index),
            )
            for index, score in zip(indices, scores, strict=True)
        ]


class Summary(str):
    """The chosen sentences in document order, a line each, with the details as attributes."""

    _documents: Sequence[Judged]
    unanswered: bool  # a question was asked that the document does not touch

    @classmethod
    def of(cls, documents: Sequence[Judged], unanswered: bool = False) -> "Summary":
        lines = [one_line(d.text.sentences[i]) for d in documents for i in d.selection.chosen]
        summary = cls("\n".join(lines))
        summary._documents, summary.unanswered = documents, unanswered
        return summary

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [s for d in self._documents for s in d.sentences(d.selection.chosen)]

    @cached_property
    def all_sentences(self) -> list[Sentence]:
        return [s for d in self._documents for s in d.sentences(range(len(d.text.spans)))]

    @property
    def tokens_cut(self) -> int:
        return sum(document.scores.tokens_cut for document in self._documents)
