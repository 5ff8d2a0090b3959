"""Reading params.yaml. Each section's types and defaults lie beside the code that reads it.

Every stage checks every section, so that a typo for the last stage stops the first. That can only
refuse a run, never change its result, so a stage does not depend on the others' sections.
"""

import json
import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from extsum.common.errors import UserError, plain_errors
from extsum.common.settings import FORMAT, Added, Section, migrated, parse
from extsum.common.yaml_files import read_yaml
from extsum.project.layout import DVC_YAML, named_params
from extsum.scoring.params import ModelParams
from extsum.summarizer.request import SelectParams
from pipeline.evaluation.params import TestParams
from pipeline.preparing.params import DataParams, LabelParams
from pipeline.stage.runtime import RuntimeParams
from pipeline.summarizing.params import SummarizeParams
from pipeline.training.params import CheckpointParams, TrainParams
from pipeline.tuning.params import ValidateParams

SECTIONS: dict[str, type[Section]] = {
    "data": DataParams,
    "labels": LabelParams,
    "model": ModelParams,
    "train": TrainParams,
    "checkpoint": CheckpointParams,
    "validate": ValidateParams,
    "select": SelectParams,
    "test": TestParams,
    "summarize": SummarizeParams,
    "runtime": RuntimeParams,
}


def _is_complete(kind: type[Section], given: Any) -> bool:
    """Whether a section has every key of the first release."""
    return isinstance(given, dict) and all(
        key in given
        for key, field in kind.model_fields.items()
        if not any(isinstance(mark, Added) for mark in field.metadata)
    )


def _format(given: dict[str, Any], name: object) -> int:
    """Formats 1 and 2 had no `format` key, and required every key that they knew."""
    complete = all(_is_complete(kind, given.get(key)) for key, kind in SECTIONS.items())
    format = given.get("format", 1 if complete else FORMAT)
    if format not in range(1, FORMAT + 1):
        raise UserError(f"{name}: format is {format!r}; this extsum reads formats up to {FORMAT}")
    return format


def _check_spelling(key: str, given: Any, name: object) -> None:
    """Any other section is the user's own, unless it looks like one of ours by name and keys."""
    for meant in get_close_matches(key.lower(), SECTIONS, cutoff=0.7):
        known = SECTIONS[meant].model_fields
        ours = not given or (
            isinstance(given, dict)
            and any(get_close_matches(str(inner), known, cutoff=0.8) for inner in given)
        )
        if ours and not _is_used(key):
            raise UserError(
                f"{name}: unknown section '{key}'; did you mean '{meant}'? If it is your own, "
                f"name it in the params of a stage in {DVC_YAML}."
            )


def _is_used(section: str) -> bool:
    named = named_params(read_yaml(DVC_YAML)) if DVC_YAML.is_file() else []
    return any(key.split(".")[0] == section for key in named)


def _given(path: Path, name: object) -> dict[str, Any]:
    """Our sections of a file, as today's format would spell them."""
    given = read_yaml(path)
    for key in given:
        if key not in SECTIONS:
            _check_spelling(str(key), given[key], name)
    format = _format(given, name)
    return {
        key: migrated(kind, {} if given.get(key) is None else given[key], format)
        for key, kind in SECTIONS.items()
    }


def load_params(path: Path, source: str | None = None) -> dict[str, Any]:
    """Every section of a params file, checked. `source` names the file in messages."""
    name = source or path
    return {
        key: parse(SECTIONS[key], given, name, key) for key, given in _given(path, name).items()
    }


if __name__ == "__main__":  # how `extsum init` and `extsum run` check and migrate a file
    with plain_errors():
        file, source = Path(sys.argv[1]), sys.argv[2]
        load_params(file, source)
        print(json.dumps({"format": FORMAT} | _given(file, source), default=dict))
