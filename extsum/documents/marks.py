"""The sentences that people marked in a document, as a table's cell gives them."""

import json
from contextlib import suppress
from itertools import accumulate
from typing import Any

from extsum.common.errors import UserError
from extsum.documents.document import joined
from extsum.text.sentences import Text


def marked_spans(cell: Any, text: Text) -> list[tuple[int, int]]:
    """Where the marks lie in the joined text.

    The cell has a 0 or 1 for each sentence, the sentences' numbers from 0, or the marked passages.
    """
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            cell = json.loads(f"[{','.join(cell.strip('[] ').replace(',', ' ').split())}]")
    if isinstance(cell, str):
        cell = cell.splitlines()
    marks = cell if isinstance(cell, list) else [cell]
    if all(isinstance(mark, str) for mark in marks):
        whole = joined(text)
        return [_passage(mark.strip(), whole) for mark in marks if mark.strip()]
    if isinstance(text, str):
        raise UserError("numbers can only mark a document that is a list of sentences")
    if len(marks) == len(text) and all(mark in (0, 1) for mark in marks):
        marks = [number for number, mark in enumerate(marks) if mark]
    elif not all(m in range(len(text)) for m in marks) or len(set(marks)) < len(marks):
        raise UserError(
            f"its {len(marks)} marks are neither a 0 or 1 for each of the {len(text)} sentences, "
            "nor different sentence numbers counted from 0"
        )
    starts = [0, *accumulate(len(sentence) + 1 for sentence in text)]
    return [(starts[number], starts[number + 1] - 1) for number in sorted(map(int, marks))]


def _passage(mark: str, whole: str) -> tuple[int, int]:
    start = whole.find(mark)
    if start < 0:
        raise UserError(f"the marked passage {mark[:40]!r} is not in the document")
    return start, start + len(mark)
