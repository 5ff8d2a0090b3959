"""Projects that `extsum init` makes, and older ones that it brings up to date."""

import csv
import json
import shutil

import pytest
from support import REPO, Project, files_of, write_corpus, write_rows
from test_dvc import ALL

from extsum.common.yaml_files import read_yaml
from extsum.project.create import create_project
from pipeline.stage.params import load_params

OWN_STAGE = """\
  deploy: # my note
    cmd: echo ${target}
    deps: [models/best]

plots:
"""


def old_project(root, format):
    """As release 0.`format`.0 made it."""
    stored, project = REPO / f"tests/stored/project-0.{format}.0", Project(root)
    for folder in ("recipes", "data/pretrained", "data/inbox"):
        (root / folder).mkdir(parents=True)
    shutil.copy(stored / "pipeline.yaml", root / "dvc.yaml")
    shutil.copy(stored / "paper.yaml", root / "recipes")
    shutil.copy(REPO / f"tests/stored/format-{format}/params.yaml", root)
    project.run("git", "init")
    project.run("dvc", "init")
    project.run("dvc", "remote", "add", "extsum-code", "run-extsum-init")
    return project


@pytest.mark.parametrize("format", [1, 2])
def test_an_old_project_is_upgraded_with_its_edits_kept(tmp_path, format):
    project = old_project(tmp_path / "old", format)
    path, params = project.root / "dvc.yaml", project.root / "params.yaml"
    text = path.read_text().replace("\nplots:\n", f"\n{OWN_STAGE}").replace("Training loss", "Mine")
    text = text.replace("cmd: python -m pipeline.train", "cmd: nice python -m pipeline.train")
    text = text.replace("- data/pretrained\n", "- data/pretrained\n      - notes.txt # also mine\n")
    path.write_text(f"vars: [{{target: server}}]\n{text}")
    (project.root / "recipes/long.yaml").write_text("mine")
    (project.root / ".dvcignore").write_text("*.log")
    meant = load_params(params)

    project.run("extsum", "init", ".")
    create_project(tmp_path / "new")
    expected = read_yaml(tmp_path / "new/dvc.yaml")["stages"]
    expected["deploy"] = {"cmd": "echo ${target}", "deps": ["models/best"]}
    expected["train"]["cmd"] = "nice python -m pipeline.train"
    expected["train"]["plots"][0]["reports/curves/train.tsv"]["title"] = "Mine"
    expected["preprocess"]["deps"].append("notes.txt")

    def unordered(stages):
        return {
            (name, key): sorted(map(repr, value)) if isinstance(value, list) else value
            for name, stage in stages.items()
            for key, value in stage.items()
        }

    assert unordered(read_yaml(path)["stages"]) == unordered(expected)
    assert "# my note" in path.read_text() and "# also mine" in path.read_text()
    assert load_params(params) == meant and read_yaml(params)["format"] == 3
    recipes = files_of(REPO / "recipes") | {"long.yaml": b"mine"}
    if format == 2:  # it came with these, so they were deleted
        gone = ("multilingual", "news-best", "news-cpu", "news-gpu")
        recipes = {name: data for name, data in recipes.items() if name[:-5] not in gone}
    assert files_of(project.root / "recipes") == recipes
    assert (project.root / ".dvcignore").read_text().startswith("*.log\n# extsum")
    assert "deploy" in project.run("dvc", "status").stdout
    assert project.run("dvc", "remote", "list").stdout == ""

    project.commit()
    create_project(project.root)
    assert project.run("git", "status", "--short").stdout == ""


def test_a_sparse_params_file_runs_and_the_tables_stay_narrow(tmp_path, encoder):
    project = Project(tmp_path / "project")
    project.run("extsum", "init", ".")
    params = project.root / "params.yaml"
    params.write_text(
        f"data: {{corpus: data/own}}\nmodel:\n  encoder: {encoder}\n  window: 64 # mine\n"
        "runtime: {threads: 1}\n"
    )
    project.run("extsum", "init", ".")
    given = read_yaml(params)
    assert given["train"] == {} and given["summarize"] == {"input": "data/inbox"}
    write_corpus(project.root / "data/own")
    assert project.repro() == ALL
    project.commit()

    own = params.read_text()
    (project.root / "recipes/short.yaml").write_text("about: One.\nset: [select.sentences=1]\n")
    write_rows(project.root / "data/news (1) ü.jsonl", [{"text": "Ban ben. Bin bon."}])
    project.run("extsum", "run", "short", "-S", "summarize.input=data/news (1) ü.jsonl")
    assert len(project.json("results/summaries/summaries.jsonl")["sentences"]) == 1
    assert params.read_text() == own
    changes = project.run("extsum", "compare", "HEAD", "workspace").stdout
    assert ["select.sentences", "not", "set", "1"] in map(str.split, changes.splitlines())

    table = project.run("dvc", "exp", "show", "--only-changed", "--csv").stdout
    columns = next(csv.reader(table.splitlines()))
    assert "model.rouge1" in columns and len(columns) <= 20, columns
    assert not [column for column in columns if "extsum" in column]
    metrics = json.loads(project.run("dvc", "metrics", "show", "--json").stdout)[""]["data"]
    assert list(metrics["reports/test.json"]["data"]) == ["model", "lead", "oracle"]
    assert len(project.run("dvc", "metrics", "show").stdout.splitlines()[0].split()) <= 14


@pytest.mark.parametrize("name", ["params.yaml", "dvc.yaml"])
def test_init_leaves_another_pipeline_alone(tmp_path, name):
    (tmp_path / name).write_text("mine: 1")
    assert name in Project(tmp_path).run("extsum", "init", ".", ok=False).stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]
