"""What every stage starts from: the params and inputs that dvc.yaml declares for it."""

import hashlib
import json
import os
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from dvc.fs import localfs
from dvc.parsing.context import Context, ContextError

from extsum.common.cores import usable_cores
from extsum.common.disk import digest
from extsum.common.errors import UserError, note, plain_errors
from extsum.common.settings import Section
from extsum.common.yaml_files import read_yaml
from extsum.project.ignoring import keep_out_of_git
from extsum.project.layout import DVC_YAML, PACKAGES, PARAMS, STAGES, check_in_project, outputs
from extsum.project.layout import REPORTS as REPORTS
from extsum.project.stamps import is_code, stamp_of, write_stamps
from pipeline.stage.params import SECTIONS, load_params
from pipeline.stage.runtime import RuntimeParams

PREPARED = Path("data/prepared")
SETUP_FILE = Path("setup/setup.json")  # under PREPARED, beside the tokenizer
CHECKPOINTS = Path("models/checkpoints")
BEST = Path("models/best")
RESULTS = Path("results")

S = TypeVar("S", bound=Section)


def project_root() -> Path:
    """The user's project, which outlives the temporary folder of a queued experiment."""
    return Path(os.environ.get("DVC_ROOT", "."))


def cores(runtime: RuntimeParams) -> int:
    return usable_cores() if runtime.threads == "auto" else runtime.threads


class Stage:
    def __init__(self, name: str) -> None:
        check_in_project()
        self._pipeline = read_yaml(DVC_YAML)
        self._declared = self._pipeline["stages"][name]
        # Others may be the user's own keys, or whole files.
        own = (key for key in self._declared["params"] if isinstance(key, str))
        self._keys = [key for key in own if key.split(".")[0] in SECTIONS]
        self._sections = load_params(PARAMS)
        self.runtime: RuntimeParams = self._sections["runtime"]
        self._guard_documents()
        if stamp_of(name) in self._declared["deps"] and (changed := write_stamps(Path())):
            note(f"The installed extsum has new code for: {', '.join(changed)}.")
        self._inputs = self._hash_inputs(self._sections)

    def params(self, kind: type[S]) -> S:
        """A section, holding just the keys that this stage declares."""
        name = next(name for name, section in SECTIONS.items() if section is kind)
        section = self._sections[name]
        if name in self._keys:
            return section
        keys = [key.split(".")[1] for key in self._keys if key.startswith(f"{name}.")]
        part = section.model_copy()
        for key in kind.model_fields.keys() - keys:
            del part.__dict__[key]  # so that to read it fails
        return part

    def _guard_documents(self) -> None:
        """Every stage does this for both inputs, since DVC may skip the stage that reads one."""
        inputs = {
            "data.corpus": self._sections["data"].corpus,
            "summarize.input": self._sections["summarize"].input,
        }
        documents = [path for path in inputs.values() if not path.endswith((".yaml", ".yml"))]
        keep_out_of_git([*documents, str(PREPARED), str(RESULTS)])
        stages = self._pipeline["stages"]
        for output in (path for name in STAGES for path in outputs(stages.get(name, {}))):
            for key, path in inputs.items():
                if Path(path).resolve().is_relative_to(Path(output).resolve()):
                    raise UserError(f"{key}: a run replaces {output}; move {path} out of it")

    def _dependencies(self, sections: dict[str, Any]) -> list[str]:
        """With each ${...} filled in as DVC does it, from params.yaml and `vars`."""
        given = [*self._pipeline.get("vars", []), *self._declared.get("vars", [])]
        context = Context()
        try:
            context.load_from_vars(localfs, given, "", default=str(PARAMS))
            context.merge_update(Context(sections), overwrite=True)
            return context.resolve(self._declared["deps"])
        except ContextError as error:
            raise UserError(f"{DVC_YAML}: {error}") from None

    def _hash_inputs(self, sections: dict[str, Any]) -> dict[str, str]:
        plain = {name: section.model_dump() for name, section in sections.items()}
        inputs = {k: json.dumps(reduce(dict.__getitem__, k.split("."), plain)) for k in self._keys}
        for name in self._dependencies(plain):
            inputs[name] = digest(PACKAGES / name if is_code(name) else Path(name))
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
        stage = Stage(name)
        work(stage)
        stage.check_unchanged()
