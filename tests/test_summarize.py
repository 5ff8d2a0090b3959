"""The API, the command and the stage."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Project, paper, sentence, write_rows
from test_sentences import TEXTS

from extsum import Summarizer, UserError
from extsum.networks.saved import FORMAT
from extsum.sets.scorer import Pool

RNG = random.Random(7)
PAPERS = [paper(RNG, number) for number in range(3)]


def test_a_key_sentence_is_found_at_token_5000(summarizer):
    rng = random.Random(3)
    sentences = [sentence(rng) for _ in range(600)]
    key = sentences[540] = sentence(rng, key=True)
    assert len(summarizer.scorer.model.tokenizer.encode([sentences[:540]])[0].ids) > 5000
    assert summarizer.summarize(" ".join(sentences), sentences=1) == key


def test_every_sentence_of_a_book_is_scored(summarizer):
    rng = random.Random(3)
    summary = summarizer.summarize([sentence(rng) for _ in range(5000)])
    assert [s.score is not None for s in summary.all_sentences] == [True] * 5000


@settings(max_examples=40)
@given(st.lists(TEXTS | st.sampled_from([p["text"] for p in PAPERS]), min_size=2, max_size=4))
def test_summaries_are_verbatim_and_do_not_depend_on_their_batch(summarizer, texts):
    for text, together in zip(texts, summarizer.summarize_many(texts), strict=True):
        alone = summarizer.summarize(text)
        assert all(text[s.start : s.end] == s.text for s in together.all_sentences)
        assert together == "\n".join(s.text for s in together.sentences)
        assert [s.start for s in together.sentences] == sorted(s.start for s in together.sentences)
        expected = [s.score for s in alone.all_sentences]
        assert [s.score for s in together.all_sentences] == pytest.approx(expected, abs=1e-4)


def test_empty_documents_keep_their_place(summarizer):
    assert summarizer.summarize_many(iter(["", "Ban.", " \n", []])) == ["", "Ban.", "", ""]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.summarize(None), "must be text"),
        (lambda s: s.summarize("a", sentences=0), "sentences is 0"),
        (lambda s: s.summarize("a", sentence=2), "unknown key 'sentence'"),
        (lambda s: s.summarize("a", sentences=2, words=9), "only one of"),
        (lambda s: s.summarize_many("a"), "call summarize"),
    ],
)
def test_bad_arguments(summarizer, call, message):
    with pytest.raises(UserError, match=message):
        call(summarizer)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "extsum.json"])
def test_a_damaged_model_is_named(finished, tmp_path, name):
    path = shutil.copytree(finished.root / "models/best", tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UserError, match=f"{name} is missing or damaged"):
        Summarizer.load(path.parent)


def test_a_newer_format_is_refused(finished, tmp_path):
    path = shutil.copytree(finished.root / "models/best", tmp_path / "model") / "extsum.json"
    path.write_text(path.read_text().replace(f'"format": {FORMAT}', '"format": 99'))
    with pytest.raises(UserError, match="format 99; upgrade"):
        Summarizer.load(path.parent)


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_stored_model_gives_the_scores_and_summaries_it_gave(format):
    folder = Path(__file__).parent / f"stored/format-{format}"
    expected = json.loads((folder / "expected.json").read_text())
    summarizer = Summarizer.load(folder, "cpu", "fp32")
    summary = summarizer.summarize(expected["text"])
    scores = np.array([sentence.score for sentence in summary.all_sentences])
    assert scores == pytest.approx(expected["scores"], abs=1e-4)
    assert summary == expected["summary"]
    if sets := summarizer.policy.sets:
        sentences = [sentence.text for sentence in summary.all_sentences]
        pool = Pool(sentences, np.log(scores / (1 - scores)), [0, 1], sets.habits)
        assert sorted(sets.chances(pool)) == pytest.approx(expected["chances"], abs=1e-3)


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
