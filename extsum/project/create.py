"""`extsum init`: a project whose stages run, and depend on, the installed package."""

import re
import subprocess
from pathlib import Path

from extsum.common.errors import UserError, note
from extsum.project.programs import DVC, call
from pipeline.stage.stage import CODE_REMOTE, INSTALLED, PACKAGE

_FILES = (
    "dvc.yaml", "params.yaml", "recipes/*.yaml", "data/corpora/aclsum.yaml",
    "data/corpora/cnn_dailymail.yaml", "data/inbox/model-written-*", "data/pretrained/README.md",
)  # fmt: skip
_IGNORE_FILES = (".gitignore", ".dvcignore")


def _template() -> Path:
    built = Path(__file__).with_name("template")  # a wheel has it; a checkout is its own
    return built if built.is_dir() else PACKAGE.parent


def _installed_deps(dvc_yaml: str) -> str:
    """Point the code deps at the package, file by file, since its folders also hold bytecode."""

    def files(match: re.Match[str]) -> str:
        path = PACKAGE / match[2]
        found = sorted(path.glob("*.py")) if path.is_dir() else [path]
        return "\n".join(f"{match[1]}{INSTALLED}{file.relative_to(PACKAGE)}" for file in found)

    return re.sub(r"(?m)^( *- )pipeline/(\S+)$", files, dvc_yaml)


def _copy_template(folder: Path) -> list[str]:
    template, written = _template(), []
    for source in (path for pattern in _FILES for path in sorted(template.glob(pattern))):
        name, text = source.relative_to(template), source.read_text(encoding="utf-8")
        target = folder / name
        if not _taken(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(_installed_deps(text) if source.name == "dvc.yaml" else text, "utf-8")
            written.append(str(name))
    for file in _IGNORE_FILES:
        # Without these rules DVC would commit a corpus into git, so they join any the user has.
        rules, target = (template / file).read_bytes(), folder / file
        own = target.read_bytes() if target.exists() else b""
        if rules.splitlines()[0] not in own:
            with target.open("ab") as stream:
                stream.write(b"\n" * bool(own) + rules)
            written += [] if own else [file]
    return written


def _taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _first_commit(folder: Path, files: list[str]) -> None:
    """Experiments need a commit to start from."""
    unnamed = subprocess.run(["git", "var", "GIT_AUTHOR_IDENT"], cwd=folder, capture_output=True)
    identity = ["-c", "user.name=extsum", "-c", "user.email="] if unnamed.returncode else []
    call("git", "add", "--force", "--", *files, folder=folder)
    call("git", *identity, "commit", "-m", "Start an extsum project", folder=folder)


def create_project(folder: Path) -> None:
    dvc_yaml, params = folder / "dvc.yaml", folder / "params.yaml"
    ours = dvc_yaml.is_file() and INSTALLED.encode() in dvc_yaml.read_bytes()
    linked = (folder / ".dvc/config").is_file() and CODE_REMOTE in (
        folder / ".dvc/config"
    ).read_text()
    for path in (dvc_yaml, params):
        if _taken(path) and not ours and (path == dvc_yaml or not linked):
            raise UserError(f"{path} is not an extsum project's; move it or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    new_repository = not (folder / ".git").exists()
    if new_repository:
        call("git", "init", folder=folder)
    # A clone keeps its own choice of files: a sample that was deleted stays deleted.
    written = [] if ours else _copy_template(folder)
    if not (folder / ".dvc").is_dir():
        call(*DVC, "init", folder=folder)
    if not linked:
        call(*DVC, "config", "core.analytics", "false", folder=folder)
        # The committed location holds nothing; it lets a clone pull before it has been linked.
        call(*DVC, "remote", "add", CODE_REMOTE, "run-extsum-init", folder=folder)
    call(*DVC, "remote", "add", "--local", "--force", CODE_REMOTE, PACKAGE.resolve(), folder=folder)
    if new_repository:
        _first_commit(folder, [*written, ".dvc/config"])
    elif written:
        note("Commit the new files before you run an experiment.")
    note(f"{folder} is ready. With this Python environment active, run `dvc repro` there.")
