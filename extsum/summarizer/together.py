"""Several documents as one passage, so that one selection serves them all."""

from collections.abc import Sequence

import numpy as np

from extsum.common.errors import UserError
from extsum.scoring.passage import Passage, Scores
from extsum.selection.select import Selection
from extsum.text.blocks import MAX_CHARACTERS, TOO_LONG
from extsum.text.ngrams import GAP

_SUPPORT_WEIGHT = 2.0  # a sentence wholly repeated by a second document has four times the odds


def check_joint_size(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise UserError(f"documents summarized together count as one, and {TOO_LONG}")


class Together:
    """An empty sentence ends each document, so that none leans on another's last."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        # In an order of their own, so that the one they were given in changes nothing.
        self._order = sorted(range(len(passages)), key=lambda index: passages[index].sentences)
        self.passages = [passages[index] for index in self._order]
        self._starts = np.cumsum([0, *(len(own.sentences) + 1 for own in self.passages)]).tolist()
        self.whole = Passage(
            [sentence for own in self.passages for sentence in (*own.sentences, "")],
            np.concatenate([part for own in self.passages for part in (own.selectable, [False])]),
            self.passages[0].language,
            self.passages[0].query,
            languages=[
                own.language for own in self.passages for _ in range(len(own.sentences) + 1)
            ],
            prominence=np.concatenate([np.append(own.prominence, 0) for own in self.passages]),
        )

    def combined(self, scores: Sequence[Scores]) -> Scores:
        """From each of `passages` scored alone, with more weight on what several of them say."""
        ngrams, count = self.whole.ngrams, len(scores)
        sentence_of = ngrams.owners.repeat(2)  # (2W,), like all that follow
        document_of = np.searchsorted(self._starts, sentence_of, "right") - 1
        kinds = ngrams.groups.kinds
        having = np.bincount(np.unique(kinds * count + document_of) // count)
        support = np.log(having[kinds], dtype=np.float32)
        # Every document has "the", so a sentence's support is that of its word pairs.
        is_pair = (np.arange(len(kinds)) % 2 == 1) & (ngrams.keys != GAP)
        shared = np.bincount(sentence_of, support * is_pair, len(ngrams.lengths))
        logits = np.concatenate([np.append(own.logits, np.nan) for own in scores])
        logits += _SUPPORT_WEIGHT * shared / np.maximum(ngrams.lengths - 1, 1)
        rates = [own.ngram_logits for own in scores if own.ngram_logits is not None]
        # A reference to all of them is taken as halfway between a mix of theirs and their sum.
        ngram_logits = np.concatenate(rates) + support - np.log(count) / 2 if rates else None
        return Scores(logits, ngram_logits, sum(own.tokens_cut for own in scores))

    def apart(self, scores: Scores, selection: Selection) -> list[tuple[Scores, Selection]]:
        """The whole's scores and selection for each document, in the order first given."""
        parts = {}
        for index, start, end in zip(self._order, self._starts, self._starts[1:], strict=False):
            ranked, blocked = (
                [i - start for i in indices if start <= i < end - 1]
                for indices in (selection.ranked, selection.blocked)
            )
            own = Scores(
                scores.logits[start : end - 1], tokens_cut=0 if start else scores.tokens_cut
            )
            parts[index] = own, Selection(ranked, blocked)
        return [parts[index] for index in sorted(parts)]
