"""`extsum run`: a recipe is a list of overrides for `dvc exp run`."""

import multiprocessing
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from extsum.common.disk import read_json, replacing, write_json
from extsum.common.errors import UserError
from extsum.common.orphans import die_with_parent
from extsum.common.settings import Name, Section, parse
from extsum.common.yaml_files import read_yaml
from extsum.project.layout import PARAMS, check_in_project
from extsum.project.programs import checked_params, environment
from extsum.project.stamps import STAMPS, write_stamps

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


def _for_hydra(override: str) -> str:
    """DVC's grammar refuses a key that the file leaves out, and most file names unless quoted."""
    from dvc.utils.hydra import to_hydra_overrides
    from hydra.core.override_parser.types import Quote, QuotedString
    from hydra.errors import HydraException

    key, equals, value = override.partition("=")
    if not equals:
        return override
    with suppress(HydraException):
        if not to_hydra_overrides([f"key={value}"])[0].is_sweep_override():
            return f"++{key.lstrip('+')}={value}"
    return f"++{key.lstrip('+')}={QuotedString(value, Quote.single).with_quotes()}"


def with_overrides(params: str, overrides: list[str], source: str) -> str:
    """The text that DVC will make of params.yaml, once it has passed our checks."""
    from dvc.exceptions import InvalidArgumentError
    from dvc.utils.hydra import apply_overrides
    from omegaconf.errors import OmegaConfBaseException

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / PARAMS
        path.write_bytes(params.encode())
        before = read_yaml(path)
        try:
            apply_overrides(path, list(map(_for_hydra, overrides)))
        except (InvalidArgumentError, OmegaConfBaseException) as error:
            cause = str(error.__cause__ or error).splitlines()[0]
            raise UserError(f"{source}: {cause} Use KEY=VALUE with a key of {PARAMS}.") from None
        ours = checked_params(path, source)
        for key in read_yaml(path).keys() - before.keys() - ours.keys():
            raise UserError(f"{source}: {PARAMS} has no section '{key}'")
        return path.read_bytes().decode()


def _take_back(own: Any, applied: Any, now: Any) -> None:
    """Wherever the recipe's value still stands, put the user's own, or none if there was none."""
    for key in applied.keys() & now.keys():
        if applied[key] == now[key] and key not in own:
            del now[key]
        elif isinstance(applied[key], dict) and isinstance(now[key], dict):
            _take_back(own.get(key) or {}, applied[key], now[key])
        elif applied[key] == now[key] != own[key]:
            now[key] = own[key]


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
            _take_back(parse_yaml(own, PARAMS), parse_yaml(applied, PARAMS), now)
    _UNDO.unlink()


def run_recipe(name: str, extra: list[str]) -> int:
    check_in_project()
    if name not in _recipes():
        raise UserError(f"there is no recipe '{name}'; there are: {', '.join(_recipes())}")
    overrides = [*read_recipe(_recipes()[name]).set, *extra]
    if STAMPS.is_dir():
        write_stamps(Path())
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


def _be_dvc(arguments: list[str]) -> None:
    from dvc.cli import main

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second would cut the tidying short
        raise KeyboardInterrupt

    # DVC tidies up only on Ctrl-C. A plain SIGTERM would leave git's HEAD detached.
    signal.signal(signal.SIGTERM, interrupt)
    die_with_parent()
    os.environ.update(environment())
    sys.exit(main(arguments))


def _run_experiment(name: str, overrides: list[str]) -> int:
    options = [f"--set-param={PARAMS}:{_for_hydra(override)}" for override in overrides]
    arguments = ["exp", "run", f"--message=Recipe {name}", *options]
    dvc = multiprocessing.get_context("spawn").Process(target=_be_dvc, args=(arguments,))
    dvc.start()
    # The params may be put back only once DVC has ended. Ctrl-C reaches it by itself.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: dvc.terminate())
    dvc.join()
    return dvc.exitcode or 0
