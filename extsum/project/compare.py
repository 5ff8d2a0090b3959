"""`extsum compare`: a paired bootstrap over two runs' per-document scores."""

import io

import numpy as np

from extsum.common.errors import UserError
from extsum.metrics.intervals import interval, mean
from extsum.metrics.rouge import KINDS
from extsum.metrics.tables import aligned, read_tsv
from pipeline.stage.stage import REPORTS, check_in_project

_SCORES = REPORTS / "scores.tsv"


def _scores(revision: str) -> tuple[list[str], list[str], np.ndarray]:
    """The documents in a fixed order, their test sets, and their scores."""
    from dvc.api import read
    from dvc.exceptions import DvcException

    try:
        text = read(str(_SCORES), rev=None if revision == "workspace" else revision)
    except (DvcException, OSError) as error:
        raise UserError(f"cannot read {_SCORES} of '{revision}': {error}") from None
    table = read_tsv(io.StringIO(text))
    if not {"document", "set", *KINDS} <= table.keys():
        raise UserError(f"{_SCORES} of '{revision}' is not a table that the test stage wrote")
    order = np.argsort(table["document"], kind="stable")
    values = np.array([table[kind] for kind in KINDS]).T[order]
    return [table["document"][i] for i in order], [str(table["set"][i]) for i in order], values


def compare_runs(a: str, b: str) -> str:
    check_in_project()
    (documents, sets, first), (others, _, second) = _scores(a), _scores(b)
    if documents != others:
        raise UserError(
            f"{a} and {b} were tested on different documents or references ({len(documents):,} and "
            f"{len(others):,}, with {len(set(documents) & set(others)):,} in common), so their "
            "scores cannot be compared"
        )
    rows: list[list[object]] = [["", a, b, "change", "95% interval", "verdict"]]
    columns = (KINDS, mean(first, sets), mean(second, sets), interval(second - first, sets))
    for kind, before, after, (low, high) in zip(*columns, strict=True):
        verdict = f"{b} is better" if low > 0 else f"{a} is better" if high < 0 else "within noise"
        rows.append(
            [kind, before, after, f"{after - before:+.2f}", f"{low:+.2f} to {high:+.2f}", verdict]
        )
    return (
        f"{aligned(rows)}\n\nPaired over {len(documents):,} documents. The interval covers the "
        "choice of documents, not of the training seed."
    )
