"""`extsum init`: make a project that runs the installed package, or bring one up to date."""

import shutil
import subprocess
from pathlib import Path

from extsum.common.disk import digest, read_json, write_json
from extsum.common.errors import UserError, note
from extsum.common.yaml_files import read_yaml
from extsum.project.ignoring import add_rules
from extsum.project.layout import DVC_YAML, PARAMS, TEMPLATE
from extsum.project.programs import DVC, call, checked_params
from extsum.project.settings_files import OLD_CODE, update_params, update_pipeline
from extsum.project.stamps import STAMPS, write_stamps

_SAMPLES = (
    "recipes/*.yaml", "data/corpora/*.yaml", "data/inbox/model-written-*",
    "data/pretrained/README.md",
)  # fmt: skip
_IGNORE_FILES = (".gitignore", ".dvcignore")
_COPIED = STAMPS / "copied.json"  # each sample's hash as it was copied, to tell edits by
_OLD_REMOTE = "extsum-code"


def _taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and text.encode() in path.read_bytes()


def _copied_before(folder: Path) -> dict[str, str]:
    if (folder / _COPIED).is_file():
        return read_json(folder / _COPIED)
    if not _holds(folder / DVC_YAML, OLD_CODE):
        return {}
    # The first two releases kept no record. Only the second had the set scorer.
    release = "0.2.0" if _holds(folder / DVC_YAML, "text/sets.py") else "0.1.0"
    return read_json(Path(__file__).with_name("released.json"))[release]


def _copy_samples(folder: Path) -> list[str]:
    """Add the new ones, and renew those still as they were copied. A deleted one stays deleted."""
    copied, written = _copied_before(folder), []
    for source in (path for pattern in _SAMPLES for path in sorted(TEMPLATE.glob(pattern))):
        name, shipped = source.relative_to(TEMPLATE).as_posix(), digest(source)[:16]
        target = folder / name
        found = digest(target)[:16] if _taken(target) else None
        if found == copied.get(name) != shipped:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            written.append(name)
        elif found not in (None, shipped) and copied.get(name) != shipped:
            note(f"Kept your own {name}. This release's is {source}.")
        copied[name] = shipped
    write_json(folder / _COPIED, copied)
    return written


def _copy_settings(folder: Path) -> list[str]:
    new = [str(name) for name in (DVC_YAML, PARAMS, *_IGNORE_FILES) if not _taken(folder / name)]
    for name in new:
        shutil.copyfile(TEMPLATE / name, folder / name)
    for name in _IGNORE_FILES:  # without these rules DVC would commit a corpus into git
        add_rules(folder / name, filter(None, (TEMPLATE / name).read_text().splitlines()))
    return new


def _set_up_dvc(folder: Path) -> None:
    if not (folder / ".dvc").is_dir():
        call(*DVC, "init", folder=folder)
    if not _holds(folder / ".dvc/config", "analytics"):
        call(*DVC, "config", "core.analytics", "false", folder=folder)
    for level, file in {"--local": "config.local", "--project": "config"}.items():
        if _holds(folder / ".dvc" / file, f'remote "{_OLD_REMOTE}"'):
            call(*DVC, "remote", "remove", level, _OLD_REMOTE, folder=folder)


def _first_commit(folder: Path, files: list[str]) -> None:
    """Experiments need a commit to start from."""
    unnamed = subprocess.run(["git", "var", "GIT_AUTHOR_IDENT"], cwd=folder, capture_output=True)
    identity = ["-c", "user.name=extsum", "-c", "user.email="] if unnamed.returncode else []
    call("git", "add", "--force", "--", *files, folder=folder)
    call("git", *identity, "commit", "-m", "Start an extsum project", folder=folder)


def create_project(folder: Path) -> None:
    ours = (folder / _COPIED).is_file() or _holds(folder / ".dvc/config", _OLD_REMOTE)
    for path in (folder / DVC_YAML, folder / PARAMS):
        if _taken(path) and not ours:
            raise UserError(f"{path} is not an extsum project's; move it or choose another folder")
    # Whatever is wrong with these two is found before anything is written.
    if _taken(folder / DVC_YAML):
        read_yaml(folder / DVC_YAML)
    params = folder / PARAMS
    meant = checked_params(params, params, folder) if _taken(params) else None

    folder.mkdir(parents=True, exist_ok=True)
    new_repository = not (folder / ".git").exists()
    if new_repository:
        call("git", "init", folder=folder)
    written = _copy_samples(folder) + _copy_settings(folder)
    stale = write_stamps(folder)
    update_pipeline(folder)
    if meant:
        update_params(folder, meant)
    _set_up_dvc(folder)
    if new_repository:
        _first_commit(folder, [*written, str(STAMPS), ".dvc/config"])
    elif written or stale:
        call("git", "add", "--force", "--", STAMPS, folder=folder)  # queued experiments need them
        note("Commit the changed files before you run an experiment.")
    if ours and stale:
        note(f"These stages have new code, and will run again: {', '.join(stale)}.")
    note(f"{folder} is ready. With this Python environment active, run `dvc repro` there.")
