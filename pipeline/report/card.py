"""The model card. It is made of settings and scores, never of documents."""

import json
from typing import Any

from pipeline.text.selection import Policy


def _code(value: object) -> str:
    """A user's name for something, kept as text in Markdown."""
    return "`" + " ".join(str(value).replace("`", "'").split()) + "`"


def model_card(
    corpus: str,
    language: str,
    run: dict[str, Any],
    policy: Policy,
    candidates: dict[str, dict[str, float]],
    chosen: str,
) -> str:
    commit = f" at commit {_code(run['encoder_commit'])}" if run["encoder_commit"] else ""
    rows = "\n".join(
        f"| {name}{' (this model)' if name == chosen else ''} | {scores['loss']:.4f} "
        f"| {scores['rouge1']:.2f} | {scores['rouge2']:.2f} | {scores['rougeLsum']:.2f} |"
        for name, scores in candidates.items()
    )
    return f"""\
# Extractive summarizer

Made by extsum {run["versions"]["extsum"]}. It picks sentences from a document and rewrites \
nothing. It is likely to do worse on documents unlike those it was trained on.

- Corpus: {_code(corpus)}, {run["documents"]:,} training documents, language {_code(language)}
- Encoder: {_code(run["params"]["model"]["encoder"])}{commit}
- Parameters: {run["parameters"]["encoder"]:,} in the encoder, {run["parameters"]["head"]:,} \
in the head
- Summary: {policy}

The encoder's and the corpus's licences may bind what you do with this model.

## Use

```python
from pipeline import Summarizer

print(Summarizer.load("path/to/this/folder").summarize(text))
```

## Validation scores

ROUGE is stemmed F1 from 0 to 100. These scores chose the model, so they run a little high.

| Weights | Loss | ROUGE-1 | ROUGE-2 | ROUGE-Lsum |
|---|---|---|---|---|
{rows}

## Settings

```json
{json.dumps(run["params"], indent=2)}
```
"""
