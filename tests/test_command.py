"""The `extsum summarize` command, and the stage beside it."""

import json
import random
import shutil

import pytest
from support import Project, paper, write_rows

from extsum import Summarizer, UserError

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


def test_a_late_error_leaves_nothing_that_looks_complete(command, done, tmp_path):
    path = write_rows(tmp_path / "a.jsonl", PAPERS * 600)
    path.write_text(path.read_text() + "{oops\n")
    printed = command("a.jsonl", "--format=jsonl", ok=False)
    assert "a.jsonl, line 1801" in printed.stderr
    assert printed.stdout.splitlines()[-1].startswith("INCOMPLETE")
    assert command("a.jsonl", "--format=html", ok=False).stdout == ""
    shutil.rmtree(done.root / "results")
    with pytest.raises(UserError, match="line 1801"):
        done.set(summarize__input=str(path)).stage("summarize")
    assert not any((done.root / "results").iterdir())
