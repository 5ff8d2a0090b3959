"""`extsum compare`: a paired test of two runs' per-document scores."""

import io
import json
from pathlib import Path

import numpy as np
from dvc.api import read
from dvc.exceptions import DvcException
from dvc.scm import SCMError
from dvc.utils.flatten import flatten
from dvc.utils.serialize import parse_yaml

from extsum.common.errors import UserError
from extsum.metrics.intervals import mean
from extsum.metrics.paired import sign_flip_test
from extsum.metrics.rouge import KINDS
from extsum.metrics.tables import aligned, read_tsv
from extsum.project.layout import PARAMS, REPORTS, STAGES, check_in_project

_SCORES = REPORTS / "scores.tsv"
_LOCK = Path("dvc.lock")


def _read(path: Path, revision: str) -> str:
    try:
        return read(str(path), rev=None if revision == "workspace" else revision)
    except (DvcException, SCMError, OSError) as error:
        raise UserError(f"cannot read {path} of '{revision}': {error}") from None


def _scores(revision: str) -> tuple[list[str], list[str], np.ndarray]:
    """The documents in a fixed order, their test sets, and their scores."""
    table = read_tsv(io.StringIO(_read(_SCORES, revision)))
    if not {"document", "set", *KINDS} <= table.keys():
        raise UserError(f"{_SCORES} of '{revision}' is not a table that the test stage wrote")
    order = np.argsort(table["document"], kind="stable")
    values = np.array([table[kind] for kind in KINDS]).T[order]
    return [table["document"][i] for i in order], [str(table["set"][i]) for i in order], values


def _params(revision: str) -> dict[str, str]:
    """Those that the scores came from. params.yaml may have been edited or put back since."""
    stages = parse_yaml(_read(_LOCK, revision), _LOCK).get("stages", {})
    found: dict[str, str] = {}
    for name in STAGES[: STAGES.index("test") + 1]:
        used = flatten(stages.get(name, {}).get("params", {}).get(str(PARAMS), {}))
        found |= {key: json.dumps(value, ensure_ascii=False) for key, value in used.items()}
    return found


def _changes(a: str, b: str) -> str:
    first, second = _params(a), _params(b)
    rows = [
        [key, *(side.get(key, "not set").strip('"') for side in (first, second))]
        for key in first | second
        if first.get(key) != second.get(key)
    ]
    return aligned([["", a, b], *rows]) if rows else "The two runs have the same params."


def compare_runs(a: str, b: str) -> str:
    check_in_project()
    (documents, sets, first), (others, _, second) = _scores(a), _scores(b)
    if documents != others:
        raise UserError(
            f"{a} and {b} were tested on different documents or references ({len(documents):,} and "
            f"{len(others):,}, with {len(set(documents) & set(others)):,} in common), so their "
            "scores cannot be compared"
        )
    rows: list[list[object]] = [["", a, b, "change", "95% interval", "p", "verdict"]]
    columns = (KINDS, mean(first, sets), mean(second, sets), sign_flip_test(second - first, sets))
    for kind, before, after, found in zip(*columns, strict=True):
        better = b if found.low > 0 else a if found.high < 0 else None
        verdict = f"{better} is better" if better else "within noise"
        interval = f"{found.low:+.2f} to {found.high:+.2f}"
        change = f"{after - before:+.2f}"
        rows.append([kind, before, after, change, interval, f"{found.p:.4f}", verdict])
    return (
        f"{aligned(rows)}\n\n{_changes(a, b)}\n\nPaired over {len(documents):,} documents, of "
        f"which {np.any(first != second, axis=1).sum():,} differ. The test covers the choice of "
        "documents, not of the training seed."
    )
