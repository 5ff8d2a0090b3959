"""The model card. It is made of settings and scores, never of documents."""

import json
from typing import Any

from extsum.scoring.saved import Setup
from extsum.selection.policy import Policy


def _code(value: object) -> str:
    """A user's name for something, kept as text in Markdown."""
    return "`" + " ".join(str(value).replace("`", "'").split()) + "`"


def model_card(run: dict[str, Any], setup: Setup, policy: Policy) -> str:
    final, chosen = run["validation"], run["chosen"]
    commit = f" at {_code(run['encoder_commit'])}" if run["encoder_commit"] else ""
    parts = ", ".join(f"{_code(name)} ({count:,})" for name, count in setup.parts.items())
    mix = f"; a mix of {parts}" if parts else ""
    rows = "\n".join(
        f"| {name}{' (this model)' if name == chosen else ''} | {scores['loss']:.4f} "
        f"| {scores['rouge1']:.2f} | {scores['rouge2']:.2f} | {scores['rougeLsum']:.2f} |"
        for name, scores in run["candidates"].items()
    )
    return f"""\
# Extractive summarizer

Made by extsum {run["versions"]["extsum"]}. It picks sentences from a document and rewrites \
nothing. It is likely to do worse on documents unlike those it was trained on.

- Corpus: {_code(setup.corpus)}, {run["documents"]:,} training documents, \
language {_code(setup.language)}{mix}
- Encoder: {_code(run["params"]["model"]["encoder"])}{commit}
- Parameters: {run["parameters"]["encoder"]:,} in the encoder, {run["parameters"]["head"]:,} \
in the head
- Summary: {policy}

The encoder's and the corpus's licences may bind what you do with this model.

## Use

```python
from extsum import Summarizer

print(Summarizer.load("path/to/this/folder").summarize(text))
```

## Validation scores

ROUGE-1 {final["rouge1"]:.2f}, ROUGE-2 {final["rouge2"]:.2f}, \
ROUGE-Lsum {final["rougeLsum"]:.2f} \
(stemmed F1). These documents chose the model, so the scores run a little high.

The weights were chosen among these, with summaries of \
{run["params"]["checkpoint"]["sentences"]} sentences:

| Weights | Loss | ROUGE-1 | ROUGE-2 | ROUGE-Lsum |
|---|---|---|---|---|
{rows}

## Settings

```json
{json.dumps(run["params"], indent=2)}
```
"""
