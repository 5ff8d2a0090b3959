"""What users do with real DVC, on a corpus of their own."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess

import psutil
import pytest
from moto.server import ThreadedMotoServer
from support import MARKER, Project, files_of, paper, wait_for, write_corpus, write_rows
from test_resume import gone

from extsum import Summarizer, UserError
from pipeline.stage.stage import Stage

ALL = {"preprocess", "train", "validate", "test", "summarize"}
AFTER_TRAINING = {"validate", "test", "summarize"}


@pytest.fixture(scope="session")
def _reproduced(tmp_path_factory, encoder):
    project = Project(tmp_path_factory.mktemp("dvc") / "project").copy_checkout().use_tiny(encoder)
    write_corpus(project.root / "data/own")
    (project.root / "data/inbox/mine.txt").write_text(f"A note about {MARKER}.")
    assert project.repro() == ALL
    return project.commit()


@pytest.fixture
def project(tmp_path, _reproduced):
    return _reproduced.clone_to(tmp_path / "project")


def git_objects(project):
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    data = subprocess.run(command, cwd=project.root, capture_output=True, check=True).stdout
    return data.lower().replace(f'marker = "{MARKER}"'.encode(), b"")  # this suite's own source


def rouge1_change(project, *revisions):
    diff = json.loads(project.run("dvc", "metrics", "diff", "--json", *revisions).stdout)
    return diff["reports/test.json"]["model.rouge1"]["diff"]


def test_only_what_a_change_reaches_runs_again(project):
    assert project.repro() == set()
    assert not any(project.root.glob(".resume/*"))
    assert project.set(runtime__pass_tokens=512).repro() == set()
    assert project.set(select__sentences=1).repro() == AFTER_TRAINING
    assert rouge1_change(project) < -10
    assert "select.sentences" in project.run("dvc", "params", "diff").stdout
    plots = json.loads(project.run("dvc", "plots", "diff", "--json").stdout)
    assert not plots.get("errors") and len(plots["data"]) == 6

    project.set(select__sentences="auto")
    assert project.repro() == {"test", "summarize"}  # the model comes from the run cache
    assert project.run("git", "diff", "--stat", "reports", "dvc.lock").stdout == ""
    (project.root / "data/pretrained/unused").write_text("weights")
    assert project.repro() == {"preprocess"}
    project.set(train__seed=2)
    assert set(json.loads(project.run("dvc", "status", "--json").stdout)) == {"train"}


def test_dvc_killed_in_training_carries_on(project):
    project.set(train__steps=150)
    process = project.start("dvc", "repro", "train")
    wait_for(lambda: any(project.root.glob(".resume/*/state.safetensors")))
    stage = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    wait_for(gone(stage), 20)
    assert "Resuming at step" in project.run("dvc", "repro", "train").stderr
    assert project.json("reports/train.json")["steps"] == 150
    assert "Resuming" not in project.run("dvc", "repro", "--force", "--single-item", "train").stderr


def test_a_colleague_pulls_and_does_not_train(project, tmp_path):
    (project.root / "data/inbox/mine.txt").unlink()
    project.run("dvc", "remote", "add", "-d", "store", tmp_path / "store")
    project.commit().run("dvc", "push")
    Project(tmp_path).run("dvc", "get", project.root, "models/best", "-o", "got")
    assert Summarizer.load(tmp_path / "got").summarize("Ban.") == "Ban."

    Project(tmp_path).run("git", "clone", project.root, "clone")
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert files_of(clone.root / "models") == files_of(project.root / "models")
    assert clone.repro("--single-item", "summarize") == {"summarize"}  # with no corpus

    project.run("dvc", "add", "data/own")
    project.commit().run("dvc", "push")
    clone.run("git", "reset", "--hard")
    clone.run("git", "pull")
    clone.run("dvc", "pull")
    assert clone.set(select__sentences=1).repro() == ALL - {"train"}


def test_nothing_planted_in_documents_is_published(tmp_path, encoder):
    # Put together here, so that this file's own text in git does not match.
    number, name = str(7919 * 104729), MARKER[::-1]
    secret = f"Patient {MARKER} of ward {number} takes {MARKER}ol."
    project = Project(tmp_path / "project").copy_checkout().use_tiny(encoder)
    project.run("git", "init", "--bare", tmp_path / "git")
    project.run("git", "remote", "add", "origin", tmp_path / "git")
    project.run("dvc", "remote", "add", "-d", "store", tmp_path / "store")
    project.set(data__corpus="our corpus [1]", summarize__input="briefe-ü").commit()
    rng = random.Random(0)
    rows = [paper(rng, n) for n in range(60)]
    rows = [row | {key: f"{secret} {row[key]}" for key in ("text", "summary")} for row in rows]
    write_rows(project.root / f"our corpus [1]/{name}.jsonl", rows + rows[:1] * 10)
    (project.root / "briefe-ü").mkdir()
    (project.root / f"briefe-ü/{name}.txt").write_text(secret)

    assert project.repro() == ALL
    project.run("git", "add", "-A")
    project.run("git", "commit", "-m", "work")
    project.run("git", "checkout", "HEAD~", "--", ".gitignore")  # as applying an experiment may
    ran = project.run("dvc", "exp", "run", "-n", "one", "-S", "select.sentences=1").stdout
    assert "Stage 'preprocess' didn't change" in ran
    project.run("git", "push", "origin", "HEAD")
    project.run("dvc", "push", "--run-cache", "--all-commits")
    project.run("dvc", "exp", "push", "--run-cache", "origin", "one")

    assert MARKER in (project.root / "results/summaries/summaries.txt").read_text()
    stored, models = files_of(tmp_path / "store"), files_of(project.root / "models")
    assert all(data in stored.values() for data in models.values())
    assert "one" in Project(tmp_path / "git").run("git", "for-each-ref", "refs/exps").stdout
    for data in (git_objects(Project(tmp_path / "git")), *stored.values(), *models.values()):
        assert not [mark for mark in (MARKER, number, name) if mark.encode() in data.lower()]


def test_a_users_files_beside_the_outputs_stay(project):
    own = {"data/prepared/notes.txt": "Mine.", "results/test/letter.txt": "Ban."}
    for name, text in own.items():
        (project.root / name).write_text(text)
    corpus = shutil.move(project.root / "data/own/train.jsonl", project.root / "data/prepared")
    project.set(data__corpus=os.path.relpath(corpus, project.root))
    assert project.repro("preprocess") == {"preprocess"}
    project.set(summarize__input="results/test/letter.txt")
    refused = project.run("dvc", "repro", "--single-item", "test", ok=False)
    assert "summarize.input: a run replaces results/test" in refused.stderr
    assert (project.root / "data/prepared/train.jsonl").exists()
    assert {name: (project.root / name).read_text() for name in own} == own


def test_clutter_and_vars_do_not_stop_a_stage(prepared):
    path = prepared.root / "dvc.yaml"
    text = path.read_text().replace("data/pretrained,", 'data/pretrained, "${a}/${b.c}${own.d}",')
    path.write_text("vars: [{a: notes}, more.json]\n" + text.replace("[data,", "[own.d, data,"))
    (prepared.root / "more.json").write_text('{"b": {"c": "list"}}')
    (prepared.root / "notes").mkdir()
    prepared.set(own={"d": ".txt"})
    with contextlib.chdir(prepared.root):
        stage = Stage("preprocess")
        for name in (".DS_Store", "~$report.docx", "Thumbs.db"):
            (prepared.root / "data/own" / name).write_text("clutter")
        stage.check_unchanged()
        (prepared.root / "notes/list.txt").write_text("new")
        with pytest.raises(UserError, match="^notes/list.txt changed"):
            stage.check_unchanged()


def test_an_s3_remote(project):
    import boto3

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        url = "http://127.0.0.1:{1}".format(*server.get_host_and_port())
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        project.env |= {key.upper(): value for key, value in keys.items()}
        project.env |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
        boto3.client("s3", "us-east-1", endpoint_url=url, **keys).create_bucket(Bucket="models")
        project.run("dvc", "remote", "add", "-d", "store", "s3://models/extsum")
        project.run("dvc", "remote", "modify", "store", "endpointurl", url)
        project.run("dvc", "push")
        before = files_of(project.root / "models")
        for folder in ("models", ".dvc/cache"):
            shutil.rmtree(project.root / folder)
        project.run("dvc", "pull")
        assert files_of(project.root / "models") == before
    finally:
        server.stop()


def test_experiments_compare_and_leak_nothing_into_git(project):
    project.run("dvc", "exp", "run", "-n", "one", "-S", "select.sentences=1")
    assert MARKER.encode() not in git_objects(project)
    (project.root / "loose.txt").write_text(MARKER)
    project.run("dvc", "exp", "run", "-S", "summarize.input=loose.txt")
    project.run("git", "reset", "--hard")

    project.run("dvc", "add", "data/own")
    untrained = ["-S", "train.steps=1", "-S", "select.sets=false"]  # sets would make up for it
    project.commit().run("dvc", "exp", "run", "--queue", "-n", "few", *untrained)
    project.run("dvc", "exp", "run", "--run-all")
    project.run("dvc", "exp", "run", "--temp", "-n", "fewer", "-S", "data.limit.test=5")
    assert MARKER.encode() not in git_objects(project)

    change = rouge1_change(project, "one", "few")
    assert change < -10
    assert "few" in project.run("dvc", "exp", "show").stdout
    lines = project.run("extsum", "compare", "one", "few").stdout.splitlines()
    row = lines[1]
    assert ["train.steps", "null", "1"] in map(str.split, lines)
    assert not any("train.seed" in line for line in lines)
    assert float(row.split()[3]) == pytest.approx(change, abs=0.02)
    assert row.endswith("one is better")
    assert project.run("extsum", "compare", "HEAD", "workspace").stdout.count("within noise") == 3
    assert (
        "different documents" in project.run("extsum", "compare", "one", "fewer", ok=False).stderr
    )
    assert "nowhere" in project.run("extsum", "compare", "one", "nowhere", ok=False).stderr


def test_recipes_start_from_the_users_own_params(project, encoder):
    (project.root / "recipes/short.yaml").write_text("about: One.\nset: [select.sentences=1]\n")
    params = project.root / "params.yaml"
    own = params.read_text().replace("seed: 1 ", "seed: 9 ") + "# my note\n"
    params.write_text(own)
    assert ["short", "One."] in map(str.split, project.run("extsum", "run").stdout.splitlines())
    assert (
        "key 'sed'" in project.run("extsum", "run", "short", "-S", "train.sed=1", ok=False).stderr
    )

    local = ["data.corpus=data/own", f"model.encoder={encoder}", "train.steps=3"]
    project.run("extsum", "run", "paper", *(f"-S{override}" for override in local))
    run = project.json("models/best/run.json")["params"]
    assert (run["model"]["pooling"], run["train"]["seed"]) == ("cls", 9)
    assert project.json("reports/train.json")["steps"] == 3
    assert params.read_text() == own

    # Stopped or killed, a run ends its training and leaves git on its branch.
    branch = project.run("git", "symbolic-ref", "HEAD").stdout
    for number in (signal.SIGTERM, signal.SIGKILL):
        assert params.read_text() == own
        process = project.start("extsum", "run", "paper", *(f"-S{one}" for one in local[:2]))
        wait_for(lambda: "Training on" in project.log)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(60) != 0
        wait_for(gone(family))
        assert "Traceback" not in project.log
        assert project.run("git", "symbolic-ref", "HEAD").stdout == branch

    # The kill leaves the overrides behind; an edit follows; the next run undoes just those.
    project.set(train__warmup=0.2).run("extsum", "run", "short")
    run = project.json("models/best/run.json")["params"]
    assert (run["model"]["pooling"], run["train"]["seed"], run["train"]["warmup"]) == (
        "mean",
        9,
        0.2,
    )
    assert "# my note" in params.read_text() and "sentences: auto" in params.read_text()
    assert project.json("models/best/extsum.json")["select"]["length"] == 1
