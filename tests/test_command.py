"""The `extsum summarize` command, and the stage beside it."""

import json
import os
import random
import re

import pytest
from support import REPO, Project, paper, wait_for, write_rows

from extsum import Summarizer, UserError
from pipeline.stage.runtime import RuntimeParams
from pipeline.stage.stage import cores

RNG = random.Random(7)
PAPERS = [paper(RNG, number) for number in range(3)]


def test_stage_command_and_api_agree(finished):
    staged = (finished.root / "results/summaries/summaries.jsonl").read_text()
    printed = finished.run("extsum", "summarize", "data/inbox", "--format=jsonl", "--device=cpu")
    assert printed.stdout == staged and not printed.stderr
    summarizer = Summarizer.load(finished.root / "models/best", "cpu")
    for row in map(json.loads, staged.splitlines()):
        text = (finished.root / "data/inbox" / row["id"]).read_text()
        assert row["summary"] == summarizer.summarize(text) != ""
        assert all(text[s["start"] : s["end"]] == s["text"] for s in row["sentences"])


@pytest.fixture
def command(finished, tmp_path):
    def run(*arguments, **options):
        model = f"--model={finished.root / 'models/best'}"
        return Project(tmp_path).run("extsum", "summarize", model, *arguments, **options)

    return run


def test_standard_input(command):
    found = command("-", input=PAPERS[0]["text"]).stdout
    assert sorted(found.splitlines()) == sorted(PAPERS[0]["summary"].splitlines())


def test_all_scores_in_input_order(command, tmp_path):
    write_rows(tmp_path / "a.jsonl", [{"n": "007", "body": ""}, {"n": "b", "body": "Ban. Ben."}])
    options = ["--format=jsonl", "--all-scores", "--text-column=body", "--id-column=n", "--words=1"]
    printed = command("a.jsonl", "-", "--stdin-format=csv", *options, input="n;body\nNA;Bin.\n")
    rows = list(map(json.loads, printed.stdout.splitlines()))
    assert [(row["id"], len(row["sentences"])) for row in rows] == [("007", 0), ("b", 2), ("NA", 1)]
    assert sorted(s["chosen"] for s in rows[1]["sentences"]) == [False, True]


@pytest.mark.parametrize(
    ("format", "given"),
    [
        ("tsv", "text\tid\nBan. Ben. Bin. Bon.\ta\n"),
        ("json", '[{"text": "Ban. Ben. Bin. Bon."}]'),
        ("jsonl", '{"text": "Ban. Ben. Bin. Bon."}'),
    ],
)
def test_a_ratio_of_a_table_on_standard_input(command, format, given):
    options = [f"--stdin-format={format}", "--ratio=0.75", "--precision=fp32"]
    assert len(command("-", *options, input=given).stdout.split()) == 3


def test_the_stage_takes_named_columns(done):
    path = write_rows(done.root / "data/new.jsonl", [{"id": 1, "n": "x", "text": "A.", "b": "B."}])
    done.set(summarize__input=str(path), summarize__text_column="b", summarize__id_column="n")
    row = done.stage("summarize").json("results/summaries/summaries.jsonl")
    assert (row["id"], row["summary"]) == ("x", "B.")


def test_a_bad_row_costs_only_itself(command, done, tmp_path):
    path = write_rows(tmp_path / "a.jsonl", [{"id": n, "text": "Ban. Ben."} for n in range(1000)])
    path.write_bytes(path.read_bytes().replace(b'499, "text": "Ban', b'499, "text": "B\xffn'))
    printed = command("a.jsonl", "--format=jsonl", ok=False)
    rows = list(map(json.loads, printed.stdout.splitlines()))
    assert [row["id"] for row in rows] == list(map(str, range(1000)))
    assert [row["id"] for row in rows if not row.get("summary")] == ["499"]
    assert rows[499].keys() == {"id", "error"} and "a.jsonl, line 500" in rows[499]["error"]
    assert "1 of 1,000 documents" in printed.stderr and "line 500" in printed.stderr

    said = done.set(summarize__input=str(path)).process("summarize").stderr
    assert "Summaries of 999 documents" in said and "1 of 1,000 documents" in said
    staged = (done.root / "results/summaries/summaries.jsonl").read_text()
    assert staged.replace(f"{tmp_path}/", "") == printed.stdout
    assert "==> 499 <==\nerror: " in (done.root / "results/summaries/summaries.txt").read_text()


def test_the_stage_fails_if_no_document_is_good(done):
    write_rows(done.root / "data/new.jsonl", [{"body": "Ban."}])
    with pytest.raises(UserError, match="no column for the text"):
        done.set(summarize__input="data/new.jsonl").stage("summarize")


@pytest.mark.parametrize("rows", [0, 3000], ids=["before any output", "midway"])
def test_output_cut_short_by_sigterm_says_so(finished, tmp_path, rows):
    os.mkfifo(tmp_path / "a.jsonl")
    arguments = ["summarize", tmp_path / "a.jsonl", "--format=jsonl"]
    project = Project(tmp_path / "run")
    process = project.start("extsum", *arguments, "--model", finished.root / "models/best")
    with (tmp_path / "a.jsonl").open("w") as pipe:  # open until the signal has been sent
        pipe.writelines(json.dumps({"text": "Ban. " + " " * 200}) + "\n" for _ in range(rows))
        pipe.flush()
        wait_for(lambda: bool(project.log) or not rows)
        process.terminate()
    assert process.wait(30) == 143
    *_, marker, error = project.log.splitlines()
    assert marker.startswith("INCOMPLETE") and "SIGTERM" in error


@pytest.mark.parametrize("format", ["text", "jsonl", "html"])
def test_escape_codes_stay_text(command, tmp_path, format):
    code = "\x1b]0;title\x07\x9b2J\x7f"
    (tmp_path / "in").mkdir()
    write_rows(tmp_path / "in/a.jsonl", [{"id": code, "text": [f"Ban {code}\rben."]}])
    (tmp_path / f"in/{code}.unknown").write_bytes(b"\0\1")
    printed = command("in", f"--format={format}", ok=False)
    assert not re.search("[\x1b\x07\x9b\x7f]", printed.output)
    assert r"\x1b]0;title\x07\x9b2J\x7f.unknown" in printed.stderr
    if format == "jsonl":
        assert json.loads(printed.stdout.splitlines()[-1])["id"] == code
    else:
        assert r"Ban \x1b]0;title\x07\x9b2J\x7f ben." in printed.stdout


def test_switches_reach_the_summary(command, summarizer):
    text = "Ban ben bin bon. Ban ben bin bun. Das ist z. B. gut."
    options = {"sentences": 9, "language": "de", "block_trigrams": False, "sets": False}
    flags = [
        "--sentences=9",
        "--language=de",
        "--no-block-trigrams",
        "--no-sets",
        "--no-reader-rules",
    ]
    expected = summarizer.summarize(text, reader_rules=False, **options)
    assert command("-", *flags, input=text).stdout == f"{expected}\n"
    assert len(expected.sentences) == 3
    flags[2] = "--block-trigrams"
    assert len(command("-", *flags, input=text).stdout.splitlines()) == 2


def test_with_no_model_the_ready_one_runs_without_torch(tmp_path):
    text = (REPO / "data/inbox/model-written-captions.md").read_text()
    project = Project(tmp_path)
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    printed = project.run("extsum", "summarize", "-", input=text)
    assert printed.stdout == f"{Summarizer.load().summarize(text)}\n"
    assert "the ready model" in printed.stderr
    loaded = {line.rpartition("|")[2].strip() for line in printed.stderr.splitlines()}
    assert "numpy" in loaded and not loaded & {"torch", "pandas", "dvc", "jinja2", "tqdm", "psutil"}


def test_rows_bring_their_own_questions_and_sentences_their_places(tmp_path):
    text = "The bridge closed on Monday. The council paid for repairs. Ferries run until May."
    questions = ["Who paid for repairs?", "When do ferries run?", "Which zebra sings?"]
    write_rows(tmp_path / "a.jsonl", [{"text": text, "q": question} for question in questions])
    (tmp_path / "b.vtt").write_text("WEBVTT\n\n01:02.000 --> 01:05.000\n<v Ann>We paid for it.\n")
    options = ["--format=jsonl", "--query-column=q", "--sentences=1"]
    printed = Project(tmp_path).run("extsum", "summarize", "a.jsonl", "b.vtt", *options).stdout
    *rows, spoken = map(json.loads, printed.splitlines())
    expected = [Summarizer.load().summarize(text, query=q, sentences=1) for q in questions]
    assert [row["summary"] for row in rows] == expected and len(set(expected)) == 3
    assert rows[2]["unanswered"] and "unanswered" not in rows[0]
    assert spoken["sentences"][0].keys() - rows[0]["sentences"][0].keys() == {"time", "speaker"}


def test_the_file_that_is_printed_to_is_not_read(finished, tmp_path):
    (tmp_path / "a.txt").write_text("Ban.")
    line = f"extsum summarize . --model {finished.root / 'models/best'} > z.txt"
    Project(tmp_path).run("sh", "-c", line)
    assert (tmp_path / "z.txt").read_text() == "Ban.\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, 64),
        ({"jobs/cpu.max": "400000 100000", "jobs/mine/cpu.max": "max 100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, expected):
    for name, text in {"own": "0::/jobs/mine\n", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("extsum.common.cores._GROUPS", tmp_path)
    monkeypatch.setattr("extsum.common.cores._OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    assert cores(RuntimeParams()) == expected
