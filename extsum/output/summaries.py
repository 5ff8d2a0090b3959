"""Summaries written out as text or as JSON lines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from extsum.common.errors import printable
from extsum.documents.document import Document
from extsum.summarizer.summary import Sentence, Summary

FIELDS = ("id", "summary", "sentences", "tokens_cut", "unanswered", "error")  # of a row
UNANSWERED = "The document does not touch on this question."
PLACES = ("source", "page", "time", "speaker", "section")  # of a sentence, where they are known

# The reader keeps a table's fractions as Decimal, so that they are written as they were typed.
JSON = msgspec.json.Encoder(decimal_format="number", enc_hook=str)
# In UTF-8: DEL, the C1 controls, U+2028 and U+2029. JSON allows them raw, but terminals obey some,
# and many programs take others for the end of a line.
_RAW = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")


@dataclass(frozen=True)
class Outcome:
    document: Document
    summary: Summary | None
    error: str | None  # why there is no summary


def _sentence(sentence: Sentence, all_scores: bool) -> dict[str, Any]:
    row = {name: getattr(sentence, name) for name in ("text", "start", "end", "score")}
    if all_scores:
        row["chosen"] = sentence.chosen
    places = ((name, getattr(sentence, name)) for name in PLACES)
    return row | {name: place for name, place in places if place is not None}


def as_row(outcome: Outcome, all_scores: bool = False) -> dict[str, Any]:
    id, summary = outcome.document.id, outcome.summary
    if summary is None:
        return {"id": id, "error": outcome.error}
    shown = summary.all_sentences if all_scores else summary.sentences
    row: dict[str, Any] = {"id": id, "summary": str(summary)}
    row["sentences"] = [_sentence(sentence, all_scores) for sentence in shown]
    if summary.tokens_cut:
        row["tokens_cut"] = summary.tokens_cut
    if summary.unanswered:
        row["unanswered"] = True
    return row


def kept_name(column: str) -> str:
    """The name that an input's column has in the output."""
    return f"input_{column}" if re.sub("^(input_)*", "", column) in FIELDS else column


def kept_cells(document: Document) -> dict[str, Any]:
    """A table's row without its text, with the id in its own type under `id`."""
    return {
        "id" if name == document.id_column else kept_name(name): cell
        for name, cell in document.cells.items()
        if name != document.text_column and (name != document.id_column or cell not in (None, ""))
    }


def _whole(value: Any) -> Any:
    """JSON can spell half of a character, which UTF-8 cannot."""
    if isinstance(value, dict):
        return {_whole(key): _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_whole, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def as_json_lines(rows: list[Any]) -> bytes:
    try:
        lines = JSON.encode_lines(rows)
    except UnicodeEncodeError:
        lines = JSON.encode_lines(_whole(rows))
    return _RAW.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), lines)


def json_lines(outcomes: Iterable[Outcome], all_scores: bool, with_cells: bool) -> bytes:
    return as_json_lines(
        [as_row(o, all_scores) | (kept_cells(o.document) if with_cells else {}) for o in outcomes]
    )


def as_text(row: dict[str, Any]) -> str:
    body = row["summary"] if "summary" in row else f"error: {row['error']}"
    body = f"({UNANSWERED})" if row.get("unanswered") else body
    return printable(f"==> {' '.join(row['id'].split())} <==\n{body}\n\n")
