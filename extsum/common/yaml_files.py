"""Reading the YAML files of a project."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from extsum.common.errors import UserError


def read_yaml(path: Path) -> dict[str, Any]:
    """Read YAML 1.2, as DVC does: `3e-05` is a number and `no` is Norwegian."""
    try:
        content = YAML(typ="safe", pure=True).load(path.read_bytes())
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys and values")
    return content
