"""dvc.yaml against what each stage really imports and reads."""

import ast
import contextlib
import importlib
import re
import sys
from pathlib import Path

import pyarrow
import pytest
import yaml
from support import REPO, Project

from extsum.common.settings import Section
from extsum.project.stamps import is_code
from pipeline.stage.params import SECTIONS
from pipeline.stage.stage import Stage

STAGES = yaml.safe_load((REPO / "dvc.yaml").read_text())["stages"]
SOURCES = sorted(path for name in ("extsum", "pipeline") for path in (REPO / name).rglob("*.py"))
# These check params and guard files. They can refuse a run, but never change its result.
CHECKS = ("extsum/project/", "pipeline/stage/params.py")
STALE = {  # directly; DVC then reruns a later stage only if what it reads has changed
    "extsum/__init__.py": "",  # the version
    "extsum/cli/main.py": "",
    "extsum/project/create.py": "",
    "extsum/server/app.py": "",
    "extsum/common/errors.py": "preprocess train validate test summarize",
    "extsum/documents/reader.py": "preprocess test summarize",
    "extsum/networks/__init__.py": "train validate test summarize",
    "extsum/sets/__init__.py": "validate test summarize",
    "extsum/summarizer/request.py": "validate test summarize",  # the `select` params
    "extsum/output/page.html": "test summarize",
    "extsum/batch/work.py": "summarize",
    "pipeline/stage/stage.py": "preprocess train validate test summarize",
    "pipeline/preparing/params.py": "preprocess",
    "pipeline/training/params.py": "train validate",
    "pipeline/tuning/params.py": "validate",
    "pipeline/evaluation/params.py": "test",
    "pipeline/summarizing/params.py": "summarize",
}


def modules(path):
    """What a file imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def imported(name, seen):
    """Every file of ours that one can come to import."""
    if name not in seen and (REPO / name).is_file():
        seen.add(name)
        for module in [] if name.startswith(CHECKS) else modules(REPO / name):
            imported(f"{module.replace('.', '/')}.py", seen)
            if module == "extsum.scoring.saved.READY":
                seen.add("extsum/ready/")
            if "." in module:  # a top package holds only the version and the public names
                imported(f"{module.replace('.', '/')}/__init__.py", seen)
    return seen


def test_there_are_five_stages_in_a_short_file():
    assert list(STAGES) == ["preprocess", "train", "validate", "test", "summarize"]
    assert len((REPO / "dvc.yaml").read_text().splitlines()) < 110


def test_both_kinds_of_import_line_are_seen(tmp_path):
    (tmp_path / "a.py").write_text("import a.b, c as d\ndef f():\n    from e import g\n")
    assert set(modules(tmp_path / "a.py")) == {"a.b", "c", "e", "e.g"}


@pytest.mark.parametrize("name", STAGES)
def test_code_deps_are_the_folders_that_are_imported(name):
    used = {"/".join(file.split("/")[:2]) for file in imported(f"pipeline/{name}.py", set())}
    assert set(filter(is_code, STAGES[name]["deps"])) == used - {"extsum/project"}


def test_imports_point_one_way():
    stages = {f"pipeline.{name}" for name in STAGES}
    for path in SOURCES:
        own, (package, folder, *_) = set(modules(path)), path.relative_to(REPO).parts
        assert not own & stages, path
        if package == "extsum":
            assert not any(module.split(".")[0] == "pipeline" for module in own), path
            assert "torch" not in own or folder in ("networks", "documents"), path  # .pt shards
        if folder in ("common", "text", "documents", "scoring", "selection", "sets", "networks"):
            above = r"extsum\.(summarizer|output|batch|server|cli|project)\b"
            assert not any(re.match(above, module) for module in own), path


def test_an_edit_makes_stale_only_the_stages_that_run_it(tmp_path):
    from dvc.repo import Repo

    project = Project(tmp_path).copy_checkout()
    (tmp_path / "dvc.lock").unlink(missing_ok=True)
    with contextlib.chdir(tmp_path), Repo() as repo:
        stages = repo.index.stages
        for stage in stages:
            stage.deps = [dep for dep in stage.deps if is_code(dep.def_path)]
            stage.save_deps()

        def stale_after(edited):
            path = project.root / edited
            before = path.read_text()
            path.write_text(f"{before}# edited\n")
            found = {stage.name for stage in stages if any(dep.status() for dep in stage.deps)}
            path.write_text(before)
            return found

        for edited, expected in STALE.items():
            assert stale_after(edited) == set(expected.split()), edited


_opened = None
sys.addaudithook(
    lambda event, arguments: _opened.append(arguments[:2]) if event == "open" and _opened else None
)


@pytest.mark.parametrize("name", STAGES)
def test_params_and_data_deps_are_what_is_read(name, done, monkeypatch):
    global _opened
    importlib.import_module(f"pipeline.{name}")
    sections = set()
    params, memory_map = Stage.params, pyarrow.memory_map
    monkeypatch.setattr(
        Stage, "params", lambda self, kind: sections.add(kind) or params(self, kind)
    )
    monkeypatch.setattr(Stage, "_hash_inputs", lambda *_: {})  # it opens every declared dep
    monkeypatch.setattr(pyarrow, "memory_map", lambda p: _opened.append((p, "r")) or memory_map(p))
    _opened = [("dvc.yaml", "r")]
    try:
        done.stage(name)
    finally:
        opened, _opened = _opened, None

    assert sections == {SECTIONS[key.split(".")[0]] for key in STAGES[name]["params"]}
    paths = {done.root / p for p, mode in opened if isinstance(p, str | Path) and mode == "r"}
    read = {str(path.relative_to(done.root)) for path in paths if path.is_relative_to(done.root)}
    read = {p for p in read if "/." not in f"/{p}" and p not in ("dvc.yaml", "params.yaml")}
    named = {"${data.corpus}": "data/own", "${summarize.input}": "data/inbox"}
    deps = {named.get(dep, dep) for dep in STAGES[name]["deps"] if not is_code(dep)}
    assert {path for path in read if not path.startswith(tuple(deps))} == set()
    unread = {dep for dep in deps if not any(path.startswith(dep) for path in read)}
    assert unread <= {"data/pretrained"}  # read only when model.encoder points into it


def test_a_stage_cannot_read_undeclared_params(finished):
    with contextlib.chdir(finished.root):
        stage = Stage("preprocess")
    model: Section = stage.params(SECTIONS["model"])
    assert model.encoder
    assert not hasattr(model, "window") and not hasattr(stage.params(SECTIONS["select"]), "words")
