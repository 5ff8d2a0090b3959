"""The package installed outside the checkout."""

import json
import sysconfig
import venv

from support import MARKER, Project, write_corpus
from test_dvc import ALL, git_objects


def test_a_wheel_makes_a_project_that_notices_upgrades(tmp_path, encoder):
    source = Project(tmp_path / "source").copy_checkout()
    # A new environment that borrows this one's libraries, to spare installing torch again.
    venv.create(tmp_path / "venv")
    (site,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    project = Project(
        tmp_path / "my project", bin=f"{tmp_path / 'venv/bin'}:{sysconfig.get_path('scripts')}"
    )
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
    assert project.repro() == set()
    project.commit()
    assert str(site) not in project.run("git", "show").stdout

    def stale():
        return set(json.loads(project.run("dvc", "status", "--json").stdout))

    params = (project.root / "params.yaml").read_text()
    project.run("extsum", "init", ".")
    assert (project.root / "params.yaml").read_text() == params and stale() == set()
    with (site / "pipeline/report/evaluation.py").open("a") as file:
        file.write("# changed\n")
    assert stale() == {"test"}
    version = site / "pipeline/__init__.py"
    version.write_text(version.read_text().replace('__version__ = "0.', '__version__ = "9.'))
    assert stale() == ALL


def test_init_leaves_another_pipeline_alone(tmp_path):
    (tmp_path / "params.yaml").write_text("mine: 1")
    assert "params.yaml" in Project(tmp_path).run("extsum", "init", ".", ok=False).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]
