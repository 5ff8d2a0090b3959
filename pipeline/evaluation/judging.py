"""How the model and the baselines do on one test document."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from extsum.documents.document import text_hash
from extsum.metrics.rouge import rouge, to_line
from extsum.scoring.light.query import bm25
from extsum.scoring.passage import Passage, Scores
from extsum.selection.policy import Policy
from extsum.selection.select import Selection, select
from extsum.text.words import count_words, first_words
from pipeline.evaluation.traits import traits
from pipeline.stage.prepared import Example

LEAD = Policy("sentences", 3, block_trigrams=False)


@dataclass(frozen=True)
class Outcome:
    key: str  # a hash of the document and its references, which pairs it between runs
    test_set: str
    scores: Scores
    selection: Selection  # the model's
    chosen: dict[str, list[int]]  # by system
    rouge: dict[str, np.ndarray]
    traits: dict[str, dict[str, float]]
    candidate: str  # as a line of the file
    limited_candidate: str
    limited_rouge: dict[str, np.ndarray]


def to_length(passage: Passage, scores: Scores, block: bool, words: int) -> list[str]:
    """BertSum's limited-length mode: the best sentences, best first, cut at a word count."""
    summary = []
    for index in select(passage, scores, Policy("sentences", words, block)).ranked:
        if words <= 0:
            break
        summary.append(first_words(passage.sentences[index], words))
        words -= count_words(passage.sentences[index])
    return summary


def _nearest_in_words(
    passage: Passage, scores: Scores, policy: Policy, like: list[int]
) -> list[int]:
    """The best sentences by score, as many as come closest to the words of another summary."""
    ranked = select(passage, scores, replace(policy, unit="sentences", length=len(like) + 4)).ranked
    totals = np.cumsum([count_words(passage.sentences[index]) for index in ranked])
    wanted = sum(count_words(passage.sentences[index]) for index in like)
    return sorted(ranked[: np.abs(totals - wanted).argmin() + 1]) if ranked else []


@dataclass(frozen=True)
class Judge:
    policy: Policy
    limited_recall: bool
    has_queries: bool

    def _systems(self, passage: Passage, scores: Scores, picked: list[int]) -> dict[str, list[int]]:
        policy, count = self.policy, len(passage.sentences)
        chosen = {"model": picked, "model_unblocked": picked}
        if policy.block_trigrams:
            unblocked = replace(policy, block_trigrams=False)
            chosen["model_unblocked"] = select(passage, scores, unblocked).chosen
        if policy.sets:
            chosen["model_by_score"] = select(passage, scores, policy.by_score()).chosen
            equal = _nearest_in_words(passage, scores, policy.by_score(), picked)
            chosen["model_by_score_equal_words"] = equal
        chosen["lead"] = list(range(count)[:3])
        matched = Policy(policy.unit, len(picked) if policy.varying else policy.length, False)
        if matched != LEAD or policy.varying:
            chosen["lead_matched"] = select(passage, _in_order(passage), matched).chosen
        if self.has_queries:
            chosen["bm25"] = select(passage, Scores(bm25(passage)), matched).chosen
        return chosen

    def __call__(self, example: Example, passage: Passage, scores: Scores) -> Outcome:
        sentences, references = passage.sentences, example.references
        selection = select(passage, scores, self.policy)
        chosen = self._systems(passage, scores, selection.chosen) | {"oracle": example.oracle}
        summaries = {name: [sentences[i] for i in picks] for name, picks in chosen.items()}

        @cache  # systems often agree
        def score(summary: tuple[str, ...]) -> np.ndarray:
            return rouge(summary, references, passage.language)

        limited = {}
        if self.limited_recall:
            words = sum(map(count_words, references[0])) if references else 0
            limited["model"] = to_length(passage, scores, self.policy.block_trigrams, words)
            limited["lead"] = to_length(passage, _in_order(passage), False, words)
        asked = [] if passage.query is None else [passage.query]
        return Outcome(
            key=text_hash([*sentences, *asked, *("\0" + " ".join(r) for r in references)]).hex(),
            test_set=example.test_set,
            scores=replace(scores, ngram_logits=None),
            selection=selection,
            chosen=chosen,
            rouge={name: score(tuple(summary)) for name, summary in summaries.items()},
            traits=traits(example, passage, chosen),
            candidate=to_line(summaries["model"]),
            limited_candidate=to_line(limited.get("model", [])),
            limited_rouge={name: score(tuple(summary)) for name, summary in limited.items()},
        )


def _in_order(passage: Passage) -> Scores:
    return Scores(-np.arange(len(passage.sentences), dtype=float))
