"""The package installed outside the checkout."""

import json
import re
import shlex
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support import BIN, MARKER, REPO, Project, files_of, write_corpus
from test_dvc import ALL, git_objects

LIBRARIES = Path(pytest.__file__).parents[1]


def borrowing_venv(folder):
    """A new environment that sees this one's libraries, to spare installing torch again."""
    # With a pip of its own, or `pip install` would change the environment that runs the tests.
    venv.create(folder, with_pip=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(str(LIBRARIES))
    return site


def link_libraries(requirements, site):
    """What pip would install for these, and nothing more."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            library = distribution(requirement.name)
            for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(library.locate_file(top))
            link_libraries(library.requires or [], site)


def test_the_readmes_commands(tmp_path, encoder):
    project = Project(tmp_path / "clone").copy_checkout().use_tiny(encoder)
    write_corpus(project.root / "data/own")
    borrowing_venv(project.root / ".venv")
    readme = (project.root / "README.md").read_text()
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", readme)).splitlines()
    assert any(line.startswith("make test") for line in lines)  # which is what runs this
    script = "\n".join(line for line in lines if not line.startswith("make test"))
    # HEAD has the default corpus's scores, and this clone has another corpus.
    script = script.replace("\ndvc exp run", "\ngit add -A\ngit commit -m tiny\ndvc exp run")
    printed = project.commit().run("bash", "-ec", script).output
    assert "ROUGE-Lsum" in printed and "95% interval" in printed
    assert re.search(r"(?s)```text\n(.*?)```", readme)[1] in printed
    (python,) = re.findall(r"(?s)```python\n(.*?)```", readme)
    assert project.run("python", "-c", python).stdout.strip()
    ours = Project(tmp_path).run("python", "-c", "import extsum; print(extsum.__file__)")
    assert ours.stdout.startswith(str(REPO))


def test_a_plain_install_names_the_extra_that_is_missing(tmp_path):
    source = Project(tmp_path / "source").copy_checkout()
    (source.root / "data/inbox/private.txt").write_text(MARKER)
    source.run("python", "-m", "pip", "wheel", "--no-deps", ".", "-w", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    site = borrowing_venv(tmp_path / "venv")
    (site / "libraries.pth").unlink()
    project = Project(tmp_path / "elsewhere", bin=tmp_path / "venv/bin")
    project.run("python", "-m", "pip", "install", "--no-deps", "--no-compile", wheel)
    settings = tomllib.loads((REPO / "pyproject.toml").read_text())
    link_libraries(settings["project"]["dependencies"], site)

    shipped = files_of(site / "extsum")
    listed = source.run("git", "ls-files", "extsum", "recipes", "data").stdout.splitlines()
    assert set(shipped) == {
        name.removeprefix("extsum/") if name.startswith("extsum/") else f"project/template/{name}"
        for name in [*listed, "dvc.yaml", "params.yaml", ".gitignore", ".dvcignore"]
    }

    needs = {f"python -m pipeline.{stage}": "train" for stage in ALL}
    needs |= {f"extsum {words}": "train" for words in ("init .", "run", "compare a b", "rouge a b")}
    summarize = f"extsum summarize {REPO / 'README.md'} --model=."
    needs |= {"extsum serve": "serve", f"{summarize} --ray=local": "ray"}
    needs |= {f"{summarize} --output=../out.parquet": "parquet"}
    needs |= {f"{summarize} --model={REPO / 'tests/stored/format-3'}": "encoder"}
    for command, extra in needs.items():
        (line,) = project.run(*command.split(), ok=False).stderr.splitlines()
        install = shlex.split(line.partition("Install it with: ")[2])
        assert install[1:] == ["-m", "pip", "install", f"extsum[{extra}] @ {wheel.as_uri()}"], line
    assert not any(project.root.iterdir())

    (project.root / "pipeline.py").write_text("raise SystemExit('mine')")
    summary = project.run("python", "-c", "import extsum; print(extsum.summarize('It rained.'))")
    assert summary.stdout == "It rained.\n"
    project.run("extsum", "summarize", REPO / "README.md", "--output=out.jsonl", "--workers=2")
    assert project.json("out.jsonl")["summary"]
    link_libraries(settings["project"]["optional-dependencies"]["encoder"], site)
    assert project.run(*summarize.split()[:3], "--model", REPO / "tests/stored/format-3").stdout


def test_a_project_follows_the_installed_code(tmp_path, encoder):
    source = Project(tmp_path / "source").copy_checkout()
    site = borrowing_venv(tmp_path / "venv")
    project = Project(tmp_path / "my project", bin=f"{tmp_path / 'venv/bin'}:{BIN}")
    install = ["python", "-m", "pip", "install", "--no-deps", "--ignore-installed"]
    project.run(*install, f"git+{source.root.as_uri()}")
    assert project.run("extsum", "--version").stdout.startswith("extsum 0.")

    (project.root / ".gitignore").write_text("mine")
    (project.root / "recipes").mkdir()
    (project.root / "recipes/paper.yaml").write_text("mine")
    project.run("extsum", "init", ".")
    assert (project.root / "recipes/paper.yaml").read_text() == "mine"
    assert (project.root / ".gitignore").read_text().startswith("mine\n")
    assert not (project.root / "pipeline").exists()

    write_corpus(project.root / "data/own")
    project.use_tiny(encoder).run("dvc", "exp", "run")
    assert project.json("reports/test.json")["model"]["rouge1"] > 90
    assert MARKER.encode() not in git_objects(project)
    assert str(site).lower().encode() not in git_objects(project.commit())

    def stale():
        return set(json.loads(project.run("dvc", "status", "--json").stdout))

    def edit(name):
        (site / name).write_text((site / name).read_text() + "__version__ = '9.0'\n")

    edit("extsum/__init__.py")
    project.run("extsum", "init", ".")
    assert stale() == set() and project.run("git", "status", "--short").stdout == ""
    edit("pipeline/evaluation/figures.py")
    project.run("extsum", "init", ".")
    assert stale() == {"test"}
    edit("pipeline/training/loop.py")  # and with no `extsum init`, the next stage to run notices
    assert project.repro("--single-item", "test") == {"test"}
    assert stale() == {"train", "validate"}
