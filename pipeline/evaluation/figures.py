"""The test figures, over all documents."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from extsum.metrics.intervals import interval, mean
from extsum.metrics.rouge import F1, KINDS, MEASURES, RECALL, by_kind
from pipeline.evaluation.judging import Outcome

SCORE_HEADER: list[object] = ["", "ROUGE-1", "ROUGE-2", "ROUGE-Lsum", "words"]
_POSITION_BINS = 10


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
        for trait in dict.fromkeys(trait for o in outcomes for trait in o.traits[name]):
            having = [outcome for outcome in outcomes if trait in outcome.traits[name]]
            values = np.array([outcome.traits[name][trait] for outcome in having])
            figures[name][trait] = round(float(mean(values, [o.test_set for o in having])), 2)
    found = {
        "documents": len(outcomes),
        "tokens_cut": sum(outcome.scores.tokens_cut for outcome in outcomes),
        "documents_cut": sum(outcome.scores.tokens_cut > 0 for outcome in outcomes),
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
        name: f1(found["systems"][name]) for name in ("model", "lead", "oracle")
    }
    for name in ("model", "bm25") if "bm25" in found["systems"] else ():
        system = found["systems"][name]
        report[name] = f1(system) | {
            k: system[k] for k in ("answer_kept", "marked_recall") if k in system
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
    rows = [SCORE_HEADER]
    for name, system in found["systems"].items():
        cells = score_cells(*([system[k][part] for k in KINDS] for part in ("f1", "f1_interval")))
        rows.append([name, *cells, round(system["words"])])
    return rows


def trait_rows(found: dict[str, Any]) -> list[list[object]]:
    names = [name for name in found["systems"]["model"] if name not in KINDS]
    rows = [[system, *map(own.get, names)] for system, own in found["systems"].items()]
    return [["", *(name.replace("_", " ") for name in names)], *rows]


def positions(outcomes: Sequence[Outcome]) -> list[dict[str, float]]:
    """The share of chosen sentences that lie in each tenth of their document."""
    shares = {}
    for name in ("model", "oracle"):
        bins = [
            i * _POSITION_BINS // len(o.scores.logits) for o in outcomes for i in o.chosen[name]
        ]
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
