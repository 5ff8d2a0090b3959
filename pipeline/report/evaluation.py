"""How the model and the baselines do on each test document, and over all of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from pipeline.corpus.document import text_hash
from pipeline.corpus.prepared import Example
from pipeline.model.windows import Windowed
from pipeline.report.intervals import interval, mean
from pipeline.text.rouge import F1, KINDS, MEASURES, RECALL, by_kind, rouge, to_line
from pipeline.text.selection import Policy, select, trigrams
from pipeline.text.words import count_words, first_words

LEAD = Policy("sentences", 3, block_trigrams=False)
TRAITS = ("sentences", "words", "repeated_trigrams", "oracle_precision", "oracle_recall")
_POSITION_BINS = 10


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
        policy, picked = self.policy, select(sentences, logits, self.policy).chosen
        unblocked = replace(policy, block_trigrams=False)
        matched = replace(
            unblocked.by_score(), length=len(picked) if policy.varying else policy.length
        )
        chosen = {
            "model": picked,
            "model_unblocked": select(sentences, logits, unblocked).chosen,
            "model_by_score": select(sentences, logits, policy.by_score()).chosen,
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


def _rounded(names: Sequence[str], values: np.ndarray) -> dict[str, Any]:
    return dict(zip(names, values.round(2).tolist(), strict=True))


def details(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Every figure, over these documents."""
    sets, systems = [outcome.test_set for outcome in outcomes], list(outcomes[0].rouge)
    scores = np.array([[outcome.rouge[name] for name in systems] for outcome in outcomes])
    ends = interval(scores[..., F1].reshape(len(outcomes), -1), sets).reshape(len(systems), -1, 2)
    figures: dict[str, Any] = {}
    for name, means, bounds in zip(systems, mean(scores, sets), ends, strict=True):
        figures[name] = {
            kind: _rounded(MEASURES, row) | {"f1_interval": pair.round(2).tolist()}
            for kind, row, pair in zip(KINDS, means, bounds, strict=True)
        }
        traits = np.array([outcome.traits[name] for outcome in outcomes])
        figures[name] |= _rounded(TRAITS, mean(traits, sets))
    found = {
        "documents": len(outcomes),
        "tokens_cut": sum(outcome.tokens_cut for outcome in outcomes),
        "documents_cut": sum(outcome.tokens_cut > 0 for outcome in outcomes),
        "systems": figures,
    }
    if outcomes[0].limited_rouge:
        found["limited_recall"] = {
            name: by_kind(
                mean(np.array([o.limited_rouge[name] for o in outcomes]), sets)[:, RECALL]
            )
            for name in outcomes[0].limited_rouge
        }
    if len(set(sets)) > 1:
        found["sets"] = {
            name: details([outcome for outcome in outcomes if outcome.test_set == name])
            for name in dict.fromkeys(sets)
        }
    return found


def headline(found: dict[str, Any]) -> dict[str, Any]:
    """The few figures that DVC's tables show."""

    def f1(system: dict[str, Any]) -> dict[str, float]:
        return {kind: system[kind]["f1"] for kind in KINDS}

    report: dict[str, Any] = {
        name: f1(system) for name, system in found["systems"].items() if "model_" not in name
    }
    if "sets" in found:
        report["sets"] = {name: f1(own["systems"]["model"]) for name, own in found["sets"].items()}
    optional = ("limited_recall", "tokens_cut", "documents_cut")
    return report | {key: found[key] for key in optional if found.get(key)}


def score_cells(means: Iterable[float], intervals: Iterable[Sequence[float]]) -> list[str]:
    pairs = zip(means, intervals, strict=True)
    return [f"{value:.2f} ({low:.1f}-{high:.1f})" for value, (low, high) in pairs]


def score_rows(found: dict[str, Any]) -> list[list[object]]:
    """A header, then a row for each system, for the terminal and the page."""
    rows: list[list[object]] = [["", "ROUGE-1", "ROUGE-2", "ROUGE-Lsum", "words"]]
    for name, system in found["systems"].items():
        cells = score_cells(*([system[k][part] for k in KINDS] for part in ("f1", "f1_interval")))
        rows.append([name, *cells, round(system["words"])])
    return rows


def positions(outcomes: Sequence[Outcome]) -> list[dict[str, float]]:
    """The share of chosen sentences that lie in each tenth of their document."""
    shares = {}
    for name in ("model", "oracle"):
        bins = [i * _POSITION_BINS // len(o.logits) for o in outcomes for i in o.chosen[name]]
        counts = np.bincount(np.array(bins, int), minlength=_POSITION_BINS)
        shares[name] = (100 * counts / max(1, len(bins))).round(2).tolist()
    return [
        {"position": 100 * i // _POSITION_BINS} | {name: own[i] for name, own in shares.items()}
        for i in range(_POSITION_BINS)
    ]


def document_rows(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """Scores by document, with no text and no ids, since they go into git."""
    numbers = {name: i for i, name in enumerate(dict.fromkeys(o.test_set for o in outcomes))}
    return [
        {"document": outcome.key, "set": numbers[outcome.test_set]}
        | by_kind(outcome.rouge["model"][:, F1])
        | {"lead_rouge1": round(outcome.rouge["lead"][0, F1], 2)}
        for outcome in outcomes
    ]
