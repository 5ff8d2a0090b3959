"""A project's files, and what its dvc.yaml declares."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from extsum.common.errors import UserError

PARAMS = Path("params.yaml")
DVC_YAML = Path("dvc.yaml")
REPORTS = Path("reports")

STAGES = ("preprocess", "train", "validate", "test", "summarize")
OUTPUT_LISTS = ("outs", "metrics", "plots")

PACKAGES = Path(__file__).parents[2]  # the folder that holds `extsum` and `pipeline`
# What `extsum init` copies. A wheel has its own folder of these; a checkout is that folder.
_BUILT = Path(__file__).with_name("template")
TEMPLATE = _BUILT if _BUILT.is_dir() else PACKAGES


def check_in_project() -> None:
    if not (PARAMS.is_file() and DVC_YAML.is_file()):
        raise UserError("run this from a project's root, beside dvc.yaml and params.yaml")


def names(entries: Iterable[Any]) -> list[str]:
    """A stage lists a path alone, or as the one key of its options."""
    return [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]


def outputs(stage: dict[str, Any]) -> list[str]:
    return [name for kind in OUTPUT_LISTS for name in names(stage.get(kind, []))]


def named_params(declared: Any) -> list[str]:
    """The dotted keys that some part of a dvc.yaml takes from params.yaml."""
    if isinstance(declared, str):
        return re.findall(r"\$\{\s*([\w.-]+)", declared)
    if isinstance(declared, list):
        return [key for item in declared for key in named_params(item)]
    if not isinstance(declared, dict):
        return []
    listed = re.findall(r'"([^"]+)"', json.dumps(declared.get("params", []), ensure_ascii=False))
    return listed + named_params(list(declared.values()))
