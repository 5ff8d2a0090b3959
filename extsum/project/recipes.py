"""`extsum run`: a recipe is a list of overrides for `dvc exp run`."""

import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from extsum.common.disk import read_json, replacing, write_json
from extsum.common.errors import UserError
from extsum.common.settings import Name, Section, parse
from extsum.common.yaml_files import read_yaml
from extsum.project.programs import DVC, environment
from pipeline.stage.params import load_params
from pipeline.stage.stage import PARAMS, check_in_project

RECIPES = Path("recipes")
# DVC writes a recipe into params.yaml. This records how to take it out again, even after a kill.
_UNDO = Path(".dvc/tmp/extsum-recipe.json")


class Recipe(Section):
    about: Name
    set: list[Name]


def _recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}


def read_recipe(path: Path) -> Recipe:
    return parse(Recipe, read_yaml(path), path)


def list_recipes() -> str:
    check_in_project()
    recipes = _recipes()
    width = max(map(len, recipes), default=0)
    return "\n".join(f"{name:{width}}  {read_recipe(path).about}" for name, path in recipes.items())


def with_overrides(params: str, overrides: list[str], source: str) -> str:
    """The text that DVC will make of params.yaml, once it has passed our checks."""
    from dvc.exceptions import InvalidArgumentError
    from dvc.utils.hydra import apply_overrides

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / PARAMS
        path.write_bytes(params.encode())
        try:
            apply_overrides(path, overrides)
        except InvalidArgumentError as error:
            cause = str(error.__cause__).splitlines()[0]
            raise UserError(f"{source}: {cause} Use KEY=VALUE with a key of {PARAMS}.") from None
        load_params(path, source)
        return path.read_bytes().decode()


def _untouched(own: Any, applied: Any, now: Any) -> Iterator[tuple[Any, str, Any]]:
    """Each place where the recipe's value still stands, with the user's own value for it."""
    for key in own.keys() & applied.keys() & now.keys():
        if all(isinstance(side[key], dict) for side in (own, applied, now)):
            yield from _untouched(own[key], applied[key], now[key])
        elif own[key] != applied[key] == now[key]:
            yield now, key, own[key]


def _undo_recipe() -> None:
    """Put the user's params back, keeping any edit made since the recipe went in."""
    from dvc.utils.serialize import modify_yaml, parse_yaml

    if not _UNDO.exists():
        return
    own, applied = read_json(_UNDO)
    if PARAMS.read_bytes() == applied.encode():
        with replacing(PARAMS) as draft:
            draft.write_bytes(own.encode())
    elif PARAMS.read_bytes() != own.encode():
        read_yaml(PARAMS)  # a half-made edit gets our message, and the record stays for later
        with modify_yaml(PARAMS) as now:
            sides = (parse_yaml(text, PARAMS) for text in (own, applied))
            for section, key, value in list(_untouched(*sides, now)):  # type: ignore[call-arg]
                section[key] = value
    _UNDO.unlink()


def run_recipe(name: str, extra: list[str]) -> int:
    check_in_project()
    if name not in _recipes():
        raise UserError(f"there is no recipe '{name}'; there are: {', '.join(_recipes())}")
    overrides = [*read_recipe(_recipes()[name]).set, *extra]
    _UNDO.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(_UNDO.with_suffix(".lock"), blocking=False):
            _undo_recipe()
            read_yaml(PARAMS)
            own = PARAMS.read_bytes().decode()
            write_json(_UNDO, [own, with_overrides(own, overrides, f"recipe {name}")])
            try:
                return _run_experiment(name, overrides)
            finally:
                _undo_recipe()
    except Timeout:
        raise UserError("another `extsum run` is at work in this project; wait for it") from None


def _run_experiment(name: str, overrides: list[str]) -> int:
    options = [f"--set-param={PARAMS}:{override}" for override in overrides]
    command = [*DVC, "exp", "run", f"--message=Recipe {name}", *options]
    with subprocess.Popen(command, env=environment()) as dvc:
        # The params may be put back only once DVC has ended. Ctrl-C reaches it by itself.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: dvc.terminate())
        return dvc.wait()
