"""Bringing a project's dvc.yaml and params.yaml up to date, with the user's edits kept."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from extsum.common.disk import replacing
from extsum.common.yaml_files import read_yaml
from extsum.project.layout import (
    DVC_YAML,
    OUTPUT_LISTS,
    PARAMS,
    STAGES,
    TEMPLATE,
    named_params,
    names,
    outputs,
)
from extsum.project.stamps import is_code, stamp_of

OLD_CODE = "remote://extsum-code/"  # how releases before 0.3.0 named the installed files


@contextmanager
def _editing(path: Path) -> Iterator[Any]:
    """Keeps comments and order, and leaves a file alone if nothing in it changes."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    content = yaml.load(path)
    yield content
    if content != read_yaml(path):
        with replacing(path.resolve()) as draft:
            yaml.dump(content, draft)


def _with_all(own: list[Any], needed: list[str]) -> list[Any]:
    return own + [entry for entry in needed if entry not in own]


def _set(stage: Any, key: str, entries: list[Any]) -> None:
    """In place, so that the comments on the other entries stay."""
    own = stage.setdefault(key, [])
    for entry in [entry for entry in own if entry not in entries]:
        own.remove(entry)
    own.extend([entry for entry in entries if entry not in own])
    if not own:
        del stage[key]


def _update_outputs(stage: Any, shipped: dict[str, Any]) -> None:
    """Each of ours goes in today's list with today's options, unless the user has set those."""
    given = {
        name: options
        for kind in OUTPUT_LISTS
        for entry in stage.get(kind, [])
        if isinstance(entry, dict)
        for name, options in entry.items()
    }
    for kind in OUTPUT_LISTS:
        entries = [e for e in stage.get(kind, []) if names([e])[0] not in outputs(shipped)]
        for entry in shipped.get(kind, []):
            (name,) = names([entry])
            options = ({} if entry == name else entry[name]) | dict(given.get(name, {}))
            entries.append({name: options} if options else name)
        _set(stage, kind, entries)


def update_pipeline(project: Path) -> None:
    shipped = read_yaml(TEMPLATE / DVC_YAML)["stages"]
    with _editing(project / DVC_YAML) as pipeline:
        for name in shipped.keys() & pipeline.get("stages", {}).keys():
            stage = pipeline["stages"][name]
            data = [path for path in shipped[name]["deps"] if not is_code(path)]
            code = set(shipped[name]["deps"]) - set(data)
            own = [p for p in stage.get("deps", []) if p not in code and OLD_CODE not in p]
            _set(stage, "deps", _with_all(own, [*data, stamp_of(name)]))
            _set(stage, "params", _with_all(list(stage.get("params", [])), shipped[name]["params"]))
            _update_outputs(stage, shipped[name])


def _add_missing(own: Any, wanted: dict[str, Any]) -> None:
    for key, value in wanted.items():
        if key not in own or (own[key] is None and isinstance(value, dict)):
            own[key] = copy.deepcopy(value)
        elif isinstance(own[key], dict) and isinstance(value, dict):
            _add_missing(own[key], value)


def update_params(project: Path, meant: dict[str, Any]) -> None:
    """Write down what an older format left unsaid, and the keys that DVC cannot do without."""
    defaults, stages = read_yaml(TEMPLATE / PARAMS), read_yaml(TEMPLATE / DVC_YAML)["stages"]
    with _editing(project / PARAMS) as params:
        params.insert(0, "format", meant["format"])
        _add_missing(params, {section: keys for section, keys in meant.items() if keys})
        for dotted in named_params([stages[name] for name in STAGES]):
            section, _, key = dotted.partition(".")
            _add_missing(params, {section: {key: defaults[section][key]} if key else {}})
