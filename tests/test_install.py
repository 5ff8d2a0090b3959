"""The package installed outside the checkout."""

import json
import re
import sysconfig
import venv

from support import BIN, MARKER, REPO, Project, write_corpus
from test_dvc import ALL, git_objects


def borrowing_venv(folder):
    """A new environment that sees this one's libraries, to spare installing torch again."""
    # With a pip of its own, or `pip install` would change the environment that runs the tests.
    venv.create(folder, with_pip=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return site


def test_the_readmes_commands(tmp_path, encoder):
    project = Project(tmp_path / "clone").copy_checkout().use_tiny(encoder)
    write_corpus(project.root / "data/own")
    borrowing_venv(project.root / ".venv")
    readme = (project.root / "README.md").read_text()
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", readme)).splitlines()
    assert any(line.startswith("make test") for line in lines)  # which is what runs this
    script = "\n".join(line for line in lines if not line.startswith("make test"))
    # HEAD has the default corpus's scores, and this clone has another corpus.
    script = script.replace("\ndvc repro\n", "\ndvc repro\ngit add -A\ngit commit -m tiny\n")
    printed = project.commit().run("bash", "-ec", script).output
    assert "ROUGE-Lsum" in printed and "95% interval" in printed
    (python,) = re.findall(r"(?s)```python\n(.*?)```", readme)
    assert project.run("python", "-c", python).stdout.strip()
    ours = Project(tmp_path).run("python", "-c", "import pipeline; print(pipeline.__file__)")
    assert ours.stdout.startswith(str(REPO))


def test_a_wheel_makes_a_project_that_notices_upgrades(tmp_path, encoder):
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
