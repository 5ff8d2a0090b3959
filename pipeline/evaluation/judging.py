"""How the model and the baselines do on one test document."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from extsum.documents.document import text_hash
from extsum.metrics.rouge import rouge, to_line
from extsum.scoring.windows import Windowed
from extsum.selection.select import Policy, select, trigrams
from extsum.text.words import count_words, first_words
from pipeline.stage.prepared import Example

LEAD = Policy("sentences", 3, block_trigrams=False)
TRAITS = ("sentences", "words", "repeated_trigrams", "oracle_precision", "oracle_recall")


@dataclass(frozen=True)
class Outcome:
    key: str  # a hash of the document and its references, which pairs it between runs
    test_set: str
    logits: np.ndarray
    chosen: dict[str, list[int]]  # by system
    rouge: dict[str, np.ndarray]
    traits: dict[str, list[float]]
    candidate: str  # as a line of the file
    limited_candidate: str
    limited_rouge: dict[str, np.ndarray]
    tokens_cut: int


def _traits(summary: list[str], chosen: list[int], oracle: list[int]) -> list[float]:
    runs = list(map(trigrams, summary))
    repeated = 1 - len(set().union(*runs)) / sum(map(len, runs)) if runs else 0
    shared = len(set(chosen) & set(oracle))
    shares = (repeated, shared / max(1, len(chosen)), shared / max(1, len(oracle)))
    return [len(summary), sum(map(count_words, summary)), *(100 * share for share in shares)]


def to_length(sentences: Sequence[str], scores: np.ndarray, block: bool, words: int) -> list[str]:
    """BertSum's limited-length mode: the best sentences, best first, cut at a word count."""
    summary = []
    for index in select(sentences, scores, Policy("sentences", words, block)).ranked:
        if words <= 0:
            break
        summary.append(first_words(sentences[index], words))
        words -= count_words(sentences[index])
    return summary


@dataclass(frozen=True)
class Judge:
    policy: Policy
    language: str
    limited_recall: bool

    def __call__(self, example: Example, document: Windowed, logits: np.ndarray) -> Outcome:
        sentences, references = example.sentences, example.references
        in_order = -np.arange(len(sentences), dtype=float)

        @cache
        def pick(policy: Policy) -> list[int]:
            return select(sentences, logits, policy).chosen

        policy, picked = self.policy, pick(self.policy)
        unblocked = replace(policy, block_trigrams=False)
        matched = replace(
            unblocked.by_score(), length=len(picked) if policy.varying else policy.length
        )
        chosen = {
            "model": picked,
            "model_unblocked": pick(unblocked),
            "model_by_score": pick(policy.by_score()),
            "lead": list(range(len(sentences))[:3]),
            "lead_matched": select(sentences, in_order, matched).chosen,
            "oracle": example.oracle,
        }
        if not policy.sets:
            del chosen["model_by_score"]
        if matched == LEAD and not policy.varying:
            del chosen["lead_matched"]
        summaries = {name: [sentences[i] for i in picks] for name, picks in chosen.items()}

        @cache  # systems often agree
        def score(summary: tuple[str, ...]) -> np.ndarray:
            return rouge(summary, references, self.language)

        limited = {}
        if self.limited_recall:
            words = sum(map(count_words, references[0])) if references else 0
            limited["model"] = to_length(sentences, logits, self.policy.block_trigrams, words)
            limited["lead"] = to_length(sentences, in_order, False, words)
        return Outcome(
            key=text_hash([*sentences, *("\0" + " ".join(r) for r in references)]).hex(),
            test_set=example.test_set,
            logits=logits,
            chosen=chosen,
            rouge={name: score(tuple(summary)) for name, summary in summaries.items()},
            traits={n: _traits(summaries[n], chosen[n], chosen["oracle"]) for n in chosen},
            candidate=to_line(summaries["model"]),
            limited_candidate=to_line(limited.get("model", [])),
            limited_rouge={name: score(tuple(summary)) for name, summary in limited.items()},
            tokens_cut=document.cut,
        )
