"""Summaries written out as text or as JSON lines."""

import json
from typing import Any

from extsum.summarizer.summary import Summary


def as_text(id: str, summary: Summary) -> str:
    return f"==> {' '.join(id.split())} <==\n{summary}\n\n"


def as_json_line(id: str, summary: Summary, all_scores: bool) -> str:
    fields = ("text", "start", "end", "score", *(["chosen"] if all_scores else []))
    sentences = summary.all_sentences if all_scores else summary.sentences
    row: dict[str, Any] = {
        "id": id,
        "summary": summary,
        "sentences": [{name: getattr(s, name) for name in fields} for s in sentences],
    }
    if summary.tokens_cut:
        row["tokens_cut"] = summary.tokens_cut
    line = json.dumps(row, ensure_ascii=False)
    # JSON allows these raw, but many programs take them for the end of a line.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line + "\n"
