"""Keeping documents out of git: `dvc exp run` commits whatever a stage names, unless ignored."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from extsum.common.errors import note

_PUBLIC = [f"--exclude={name}" for name in ("*.dvc", ".gitignore", "*.yaml", "model-written-*")]


def add_rules(file: Path, rules: Iterable[str]) -> None:
    """Append those that an ignore file lacks."""
    own = file.read_bytes() if file.exists() else b""
    if new := [rule for rule in map(os.fsencode, rules) if rule not in own.splitlines()]:
        file.parent.mkdir(exist_ok=True)
        with file.open("ab") as stream:
            stream.write(b"\n" * (own[-1:] not in b"\n") + b"\n".join([*new, b""]))


def _rules(path: Path) -> list[str]:
    name = "/" + re.sub(r"([*?\[\\ ])", r"\\\1", path.as_posix()).replace("\n", "?")
    # DVC refuses a .dvc file that git ignores, so those stay visible within a folder.
    return [name, f"!{name}/", f"{name}/**", f"!{name}/**/", f"!{name}/**/*.dvc"]


def _git(*arguments: str | Path) -> list[str]:
    done = subprocess.run(["git", "--literal-pathspecs", *arguments], capture_output=True)
    return [] if done.returncode else [os.fsdecode(line) for line in done.stdout.splitlines()]


def keep_out_of_git(paths: Iterable[str]) -> None:
    """Files that git already tracks stay tracked, and `git add --force` still adds more."""
    places = _git("rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
    if not places:
        return
    top, *stores = map(Path, places)
    for path in (Path(os.path.abspath(path)) for path in paths):  # noqa: PTH100, to follow no link
        if top not in path.parents:
            continue
        rules = _rules(path.relative_to(top))
        if _git("ls-files", "--others", "--exclude-standard", *_PUBLIC, "--", path):
            add_rules(top / ".gitignore", rules)  # for the clones of colleagues
            note(f"Added {path.relative_to(top)} to .gitignore, as it holds documents.")
        # No reset or checkout takes these back. In a linked worktree git reads one, DVC the other.
        for store in stores:
            add_rules(store / "info/exclude", rules)
