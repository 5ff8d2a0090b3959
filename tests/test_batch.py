"""`extsum summarize --output`, alone, on workers and on Ray."""

import contextlib
import datetime
import json
import os
import random
import signal
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import REPO, Project, files_of, paper, wait_for, write_rows
from test_resume import gone

from extsum import UserError
from extsum.batch import journal, sources
from extsum.batch.sources import Files
from extsum.batch.to_file import write_summaries
from extsum.batch.work import ModelChoice, run_here
from extsum.documents.columns import Wanted
from extsum.summarizer.request import Request

ENCODER = REPO / "tests/stored/format-2"
COMMAND = ("extsum", "summarize", "in")
# The command with small chunks and a save after each, so that a short job has many places to stop.
EAGER = """
from extsum.batch import cluster, journal, sources
from extsum.cli.main import main
journal._SAVE_SECONDS, sources.CHUNK_SIZE, cluster._LIGHT_CHUNKS = 0, 4000, 4
main()
"""


def lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def write_input(root, rows):
    """Two tables, a bad row, and files of one document each between them."""
    rng = random.Random(0)
    papers = [{"id": n, "text": paper(rng, n)["text"]} for n in range(rows)]
    papers[rows // 3]["text"] = 5
    write_rows(root / "in/a.jsonl", papers[: rows // 2])
    for n in range(12):
        (root / f"in/b{n}.txt").write_text(paper(rng, n)["text"])
    write_rows(root / "in/c.jsonl", papers[rows // 2 :])
    return [*range(rows // 2), *(f"b{n}.txt" for n in range(12)), *range(rows // 2, rows)]


def saved(root, output):
    try:
        return json.loads((root / f".{output}.resume/state.json").read_text())["tally"]["documents"]
    except FileNotFoundError:
        return 0


def write(path, output, run=run_here, model=None, id=None, **options):
    inputs = [Files(path, Wanted.unlabelled(id=id))]
    request = Request.of(**options)
    return write_summaries(inputs, ModelChoice(model, "cpu"), request, run, output, False)


def stopping(job, sources, start):
    yield next(run_here(job, sources, start))
    raise KeyboardInterrupt


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # more would only wait for each other


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_SIZE", 4000)
    monkeypatch.setattr(journal, "_SAVE_SECONDS", 0)


def test_ten_kills_give_the_output_of_a_run_left_alone(tmp_path, small_chunks):
    project, rng = Project(tmp_path / "job"), random.Random(1)
    ids = write_input(project.root, 1500)
    command = ["python", "-c", EAGER, *COMMAND[1:], "--output=out.jsonl"]
    for kill in range(10):
        goal = saved(project.root, "out.jsonl") + rng.randint(1, 60)
        process = project.start(*command, f"--workers={1 + (kill % 5 == 4)}")
        wait_for(lambda goal=goal: saved(project.root, "out.jsonl") >= goal)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGTERM if kill == 3 else signal.SIGKILL)
        assert process.wait() in (-9, 143) and not (project.root / "out.jsonl").exists()
        wait_for(gone(family))
        with (project.root / ".out.jsonl.resume/rows").open("ab") as rows:
            rows.write(b'{"id": "half a ro' * (kill % 2))
    said = project.run(*command, "--workers=2", ok=False).stderr
    assert "Resuming after" in said and "1 of 1,512 documents could not be read" in said
    assert "documents a second" in said

    with contextlib.chdir(project.root):
        write(Path("in"), tmp_path / "alone.jsonl")
    assert (project.root / "out.jsonl").read_bytes() == (tmp_path / "alone.jsonl").read_bytes()
    assert [row["id"] for row in lines(tmp_path / "alone.jsonl")] == ids
    assert sorted(path.name for path in project.root.iterdir()) == ["in", "out.jsonl"]


LATE_WORKER = """
import multiprocessing, os, time
from extsum.common.orphans import die_with_parent
def work():
    time.sleep(0.5)
    die_with_parent()
    time.sleep(300)
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
print(worker.pid, flush=True)
os._exit(0)
"""


def test_a_worker_ends_if_its_parent_died_while_it_was_starting():
    with subprocess.Popen([sys.executable, "-c", LATE_WORKER], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
    wait_for(gone([worker]), 20)


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_a_stopped_job_takes_nothing_from_another(tmp_path, small_chunks, name):
    write_input(tmp_path, 40)
    source, output = tmp_path / "in", tmp_path / name
    output.write_text("last night's")
    with pytest.raises(KeyboardInterrupt):
        write(source, output, stopping)
    with pytest.raises(UserError, match="differs in: options"):
        write(source, output, sentences=1)
    with pytest.raises(UserError, match="differs in: model"):
        write(source, output, model=ENCODER)
    (source / "new.txt").write_text("Ban.")
    with pytest.raises(UserError, match="differs in: input"):
        write(source, output)
    assert output.read_text() == "last night's"

    (source / "new.txt").unlink()
    assert write(source, output).documents == write(source, tmp_path / f"alone-{name}").documents
    assert output.read_bytes() == (tmp_path / f"alone-{name}").read_bytes()


def test_no_job_writes_where_it_reads_or_where_another_writes(tmp_path):
    write_input(tmp_path, 6)
    source, before = tmp_path / "in", files_of(tmp_path / "in")
    (tmp_path / "link.jsonl").symlink_to(source / "a.jsonl")
    os.link(source / "c.jsonl", tmp_path / "twin.jsonl")
    for output in ("in/a.jsonl", "in/new.jsonl", "link.jsonl", "twin.jsonl", "out.csv"):
        with pytest.raises(UserError, match=f"--output: .*{output}"):
            write(source, tmp_path / output)
    assert files_of(source) == before

    def second(job, sources, start):
        yield write(source, tmp_path / "out.jsonl")

    with pytest.raises(UserError, match="another job is writing"):
        write(source, tmp_path / "out.jsonl", second)


def test_an_input_that_changes_meanwhile_is_refused(tmp_path):
    path = write_rows(tmp_path / "a.jsonl", [{"text": "Ban."}])

    def editing(job, sources, start):
        yield from run_here(job, sources, start)
        write_rows(path, [{"text": "Ben bin."}])

    with pytest.raises(UserError, match="the input changed"):
        write(path, tmp_path / "out.jsonl", editing)
    assert not (tmp_path / "out.jsonl").exists()


def test_jsonl_keeps_ids_and_columns_as_they_were_typed(tmp_path):
    more = '"price":1.10,"big":123456789012345678901234,"tags":{"a":[1,null]},"zip":"007"'
    (tmp_path / "a.jsonl").write_text(f'{{"n":1,"id":"x","text":"Ban.","summary":"Own",{more}}}')
    write(tmp_path / "a.jsonl", tmp_path / "out.jsonl", id="n")
    written = (tmp_path / "out.jsonl").read_text()
    assert written.startswith('{"id":1,"summary":"Ban.",')
    assert written.endswith(f'"input_id":"x","input_summary":"Own",{more}}}\n')


def test_parquet_keeps_each_columns_type(tmp_path, small_chunks):
    kept = {
        "id": pa.array(range(20), pa.int32()),
        "when": pa.array(range(20), pa.timestamp("ns", "Europe/Oslo")),
        "day": pa.array([datetime.date(2020, 1, 2)] * 20),
        "price": pa.array([Decimal("1.10")] * 20, pa.decimal128(9, 2)),
        "raw": pa.array([None] * 19 + [b"\xff"]),
        "parts": pa.array([[{"a": 1}]] * 20, pa.list_(pa.struct({"a": pa.int8()}))),
    }
    pq.write_table(pa.table(kept | {"text": ["Ban."] * 20}), tmp_path / "a.parquet")
    write(tmp_path / "a.parquet", tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.select(list(kept)).equals(pq.read_table(tmp_path / "a.parquet").select(list(kept)))
    assert table["summary"].to_pylist() == ["Ban."] * 20
    write(tmp_path / "a.parquet", tmp_path / "out.jsonl")
    row = lines(tmp_path / "out.jsonl")[19]
    assert (row["id"], row["day"], row["price"], row["raw"]) == (19, "2020-01-02", 1.1, "/w==")


def test_parquet_finds_one_type_for_a_column_that_varies(tmp_path, small_chunks):
    rows = [{"id": n, "text": "Ban.", "size": n, "odd": n, "meta": {}} for n in range(30)]
    rows[0]["size"] = 2**60 + 1
    rows[-1] |= {"size": 0.5, "odd": "x", "late": [1]}
    path = write_rows(tmp_path / "a.jsonl", rows)
    path.write_text(path.read_text() + "{oops\n")
    assert write(path, tmp_path / "out.parquet").failed == 1
    found = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert found["id"] == [*range(30), None] and "line 31" in found["error"][30]
    assert (found["size"][28:30], found["odd"][28:30]) == ([28.0, 0.5], ["28", "x"])
    assert found["late"][28:30] == [None, [1]] and found["sentences"][0][0]["text"] == "Ban."

    (tmp_path / "b.txt").write_text("Ban.")
    write(tmp_path / "b.txt", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["id"][0].as_py().endswith("b.txt")


def test_a_workers_error_is_the_commands(tmp_path):
    write_input(tmp_path, 6)
    options = ["--model=nowhere", "--workers=2", "--output=out.jsonl"]
    assert "nowhere" in Project(tmp_path).run(*COMMAND, *options, ok=False).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_the_stage_resumes(done, small_chunks, monkeypatch, capsys):
    done.set(summarize__input="data/own").stage("summarize")
    whole = files_of(done.root / "results/summaries")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("pipeline.summarize.run_here", stopping)
        done.stage("summarize")
    assert files_of(done.stage("summarize").root / "results/summaries") == whole
    assert "Resuming after" in capsys.readouterr().err and not any(done.root.glob(".resume/*"))


# Two nodes on loopback. A line on standard input kills the second.
CLUSTER = """
import sys
from extsum.batch.cluster import private_start
with private_start():
    from ray.cluster_utils import Cluster
    cluster = Cluster()
    checks = {"health_check_period_ms": 300, "health_check_initial_delay_ms": 0}
    size = {"num_cpus": 1, "num_gpus": 1, "object_store_memory": 100 << 20}
    cluster.add_node(_system_config=checks, **size)
    second = cluster.add_node(**size)
print(cluster.address, flush=True)
sys.stdin.readline()
cluster.remove_node(second, allow_graceful=False)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture
def on_ray(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("ray") / "job")
    project.env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "for-this-test"}
    write_input(project.root, 1500)
    project.run("python", "-c", EAGER, *COMMAND[1:], "--output=alone.jsonl", ok=False)
    return project


def test_local_ray_prints_the_same_rows(tmp_path):
    project = Project(tmp_path)
    project.env["HOME"] = str(tmp_path)  # where Ray makes its token
    write_input(tmp_path, 30)
    alone = project.run(*COMMAND, "--format=jsonl", ok=False)
    spread = project.run(*COMMAND, "--format=jsonl", "--ray=local", "--workers=1", ok=False)
    assert spread.stdout == alone.stdout and spread.stderr.endswith(alone.stderr.split("\n", 1)[1])


def test_a_ray_cluster_loses_a_node_and_no_row(on_ray):
    on_ray.env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps the driver on loopback too
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env=on_ray.env, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        command = ["python", "-c", EAGER, *COMMAND[1:], f"--ray={address}"]
        # The nodes claim GPUs, so an encoder model runs on actors. Their errors are the command's.
        refused = on_ray.run(
            *command, f"--model={ENCODER}", "--tokens=9", "--tokenizer=nowhere.json", ok=False
        )
        assert "cannot load 'nowhere.json'" in refused.stderr
        job = on_ray.start(*command, "--output=out.jsonl")
        wait_for(lambda: saved(on_ray.root, "out.jsonl") > 300)
        print(file=cluster.stdin, flush=True)
        assert saved(on_ray.root, "out.jsonl") < 1400
        assert job.wait(120) == 1 and "1 of 1,512 documents" in on_ray.log
    assert (on_ray.root / "out.jsonl").read_bytes() == (on_ray.root / "alone.jsonl").read_bytes()
