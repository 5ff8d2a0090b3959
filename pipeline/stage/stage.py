"""What every stage starts from: the params and inputs that dvc.yaml declares for it."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import yaml

from extsum.common.disk import digest
from extsum.common.errors import UserError, plain_errors
from extsum.common.orphans import die_with_parent
from extsum.common.settings import Section
from pipeline.stage.params import SECTIONS, load_params
from pipeline.stage.runtime import RuntimeParams

PARAMS = Path("params.yaml")
PREPARED = Path("data/prepared")
SETUP_FILE = Path("setup/setup.json")  # under PREPARED, beside the tokenizer
CHECKPOINTS = Path("models/checkpoints")
BEST = Path("models/best")
REPORTS = Path("reports")
RESULTS = Path("results")

# How the dvc.yaml of an `extsum init` project names the installed package's files.
CODE_REMOTE = "extsum-code"
INSTALLED = f"remote://{CODE_REMOTE}/"
PACKAGES = Path(__file__).parents[2]  # the folder that holds both

S = TypeVar("S", bound=Section)


def project_root() -> Path:
    """The user's project, which outlives the temporary folder of a queued experiment."""
    return Path(os.environ.get("DVC_ROOT", "."))


def check_in_project() -> None:
    if not (PARAMS.is_file() and Path("dvc.yaml").is_file()):
        raise UserError("run this from a project's root, beside dvc.yaml and params.yaml")


def keep_out_of_git(documents: str) -> None:
    """`dvc exp run` commits a dependency that git neither tracks nor ignores."""
    if "DVC_EXP_NAME" in os.environ and not documents.endswith((".yaml", ".yml")):
        command = ["git", "ls-files", "--others", "--exclude-standard", "--", documents]
        listed = subprocess.run(command, capture_output=True).stdout.splitlines()
        if any(not name.endswith((b".dvc", b".gitignore")) for name in listed):
            raise UserError(
                f"this experiment would commit the documents in {documents} into git. Move them "
                f"under data/, or run `dvc add {documents}`."
            )


def cores(runtime: RuntimeParams) -> int:
    if runtime.threads != "auto":
        return runtime.threads
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Stage:
    def __init__(self, name: str) -> None:
        check_in_project()
        self._declared = yaml.safe_load(Path("dvc.yaml").read_bytes())["stages"][name]
        self._sections = load_params(PARAMS)
        self._inputs = self._hash_inputs(self._sections)
        self.runtime: RuntimeParams = self._sections["runtime"]

    def params(self, kind: type[S]) -> S:
        """A section, holding just the keys that this stage declares."""
        name = next(name for name, section in SECTIONS.items() if section is kind)
        section, declared = self._sections[name], self._declared["params"]
        if name in declared:
            return section
        keys = [key.split(".")[1] for key in declared if key.startswith(f"{name}.")]
        return kind.model_construct(**{key: getattr(section, key) for key in keys})

    def _hash_inputs(self, sections: dict[str, Any]) -> dict[str, str]:
        plain = {name: section.model_dump() for name, section in sections.items()}

        def value(key: str) -> Any:
            return reduce(dict.__getitem__, key.split("."), plain)

        inputs = {key: json.dumps(value(key)) for key in self._declared["params"]}
        for template in self._declared["deps"]:
            name = re.sub(r"\$\{(.+?)\}", lambda match: value(match[1]), template)
            code = re.fullmatch(f"(?:{INSTALLED})?((?:pipeline|extsum)/.+)", name)
            inputs[name] = digest(PACKAGES / code[1] if code else Path(name))
        return inputs

    def fingerprint(self, *more: str) -> str:
        """A name for these params, data and code."""
        return hashlib.sha256(json.dumps([self._inputs, more]).encode()).hexdigest()[:16]

    def check_unchanged(self) -> None:
        """DVC hashes inputs after a stage ends, so it would lock an edit in beside old results."""
        now = self._hash_inputs(load_params(PARAMS))
        changed = [name for name, before in self._inputs.items() if now.get(name) != before]
        if changed:
            raise UserError(
                f"{', '.join(changed)} changed while the stage ran, so its results are not "
                "recorded. Run again; undo the change first to keep the training done so far."
            )


def run_stage(name: str, work: Callable[[Stage], None]) -> None:
    with plain_errors():
        if "DVC_STAGE" in os.environ or "RANK" in os.environ:
            die_with_parent()
        stage = Stage(name)
        work(stage)
        stage.check_unchanged()
