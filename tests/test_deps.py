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
from support import REPO

from extsum.common.settings import Section
from pipeline.stage.params import SECTIONS
from pipeline.stage.stage import Stage

STAGES = yaml.safe_load((REPO / "dvc.yaml").read_text())["stages"]


def imported(path, seen):
    """Every file of ours that a module can import, at its top or inside a function."""
    if path not in seen:
        seen |= {path, *(p / "__init__.py" for p in path.parents if REPO in p.parents)}
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                for name in [node.module, *(f"{node.module}.{a.name}" for a in node.names)]:
                    if (file := REPO / f"{name.replace('.', '/')}.py").exists():
                        imported(file, seen)
    return seen


def test_there_are_five_stages():
    assert list(STAGES) == ["preprocess", "train", "validate", "test", "summarize"]


@pytest.mark.parametrize("name", STAGES)
def test_code_deps_are_the_imports(name):
    paths = [REPO / dep for dep in STAGES[name]["deps"] if dep.startswith("pipeline/")]
    declared = {file for path in paths for file in (path.glob("*.py") if path.is_dir() else [path])}
    used = imported(REPO / f"pipeline/{name}.py", set())
    used |= {file.with_suffix(".html") for file in used if file.with_suffix(".html").exists()}
    assert declared == used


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
    read = {p for p in read if not p.startswith(".") and p not in ("dvc.yaml", "params.yaml")}
    named = {"${data.corpus}": "data/own", "${summarize.input}": "data/inbox"}
    deps = {named.get(dep, dep) for dep in STAGES[name]["deps"] if not dep.startswith("pipeline/")}
    assert {path for path in read if not path.startswith(tuple(deps))} == set()
    unread = {dep for dep in deps if not any(path.startswith(dep) for path in read)}
    assert unread <= {"data/pretrained"}  # read only when model.encoder points into it


def test_a_stage_cannot_read_undeclared_params(finished):
    with contextlib.chdir(finished.root):
        stage = Stage("preprocess")
    model: Section = stage.params(SECTIONS["model"])
    assert model.encoder
    assert not hasattr(model, "window") and not hasattr(stage.params(SECTIONS["select"]), "words")


def test_the_text_folder_imports_no_torch_and_nothing_imports_a_stage():
    stages = {REPO / f"pipeline/{name}.py" for name in STAGES}
    for path in (REPO / "pipeline").rglob("*.py"):
        files = imported(path, set())
        assert files & stages <= {path}
        if path.parent.name == "text":
            assert not any(re.search(r"(?m)^ *(import|from) torch", f.read_text()) for f in files)
