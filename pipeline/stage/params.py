"""Reading params.yaml. Each section's types and defaults lie beside the code that reads it.

Every stage checks every section, so that a typo for the last stage stops the first. That can only
refuse a run, never change its result, so a stage does not depend on the others' sections.
"""

from pathlib import Path
from typing import Any

from extsum.common.errors import UserError
from extsum.common.settings import FORMAT, Added, Section, migrated, parse
from extsum.common.yaml_files import read_yaml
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


def load_params(path: Path, source: str | None = None) -> dict[str, Any]:
    """Every section of a params file, checked. `source` names the file in messages."""
    given, name = read_yaml(path), source or path
    for key in given:
        if key not in (*SECTIONS, "format"):
            raise UserError(f"{name}: unknown section '{key}'; allowed: {', '.join(SECTIONS)}")
    format = _format(given, name)
    return {
        key: parse(kind, migrated(kind, given.get(key) or {}, format), name, key)
        for key, kind in SECTIONS.items()
    }
