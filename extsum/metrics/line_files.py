"""Scoring files that hold a summary on each line."""

from itertools import zip_longest
from pathlib import Path

import numpy as np

from extsum.common.errors import UserError
from extsum.documents.streams import lines
from extsum.metrics.rouge import from_line, rouge


def score_files(candidates: Path, references: list[Path], language: str) -> np.ndarray:
    """The mean of what `rouge` gives for each line."""
    paths = [candidates, *references]
    total, number = np.zeros((3, 3)), 0
    for number, row in enumerate(zip_longest(*map(lines, paths)), 1):
        if None in row:
            longer = next(path for path, line in zip(paths, row, strict=True) if line is not None)
            raise UserError(
                f"{paths[row.index(None)]} ends after {number - 1} lines, but {longer} goes on; "
                "each needs one line for every document"
            )
        candidate, *targets = map(from_line, row)
        total += rouge(candidate, targets, language)
    if not number:
        raise UserError(f"{candidates} is empty")
    return total / number
