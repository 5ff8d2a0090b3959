"""The validate and test stages."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
from rouge_score.rouge_scorer import RougeScorer
from safetensors.torch import load_file, save_file
from support import MARKER, files_of, paper, write_rows

from extsum.metrics.intervals import interval, mean
from extsum.metrics.rouge import KINDS
from extsum.networks.engine import TorchEngine
from extsum.scoring.cache import Cache
from pipeline.stage.prepared import read_split


def lines(project, name):
    return (project.root / "results/test" / name).read_text().splitlines()


def test_the_report_matches_rouge_score_run_by_hand(finished):
    rows = list(map(json.loads, (finished.root / "data/own/test.jsonl").read_text().splitlines()))
    summaries = {
        "model": [line.replace("<q>", "\n") for line in lines(finished, "test.candidate")],
        "lead": ["\n".join(row["text"].split(". ")[:3]) for row in rows],
        "lead_matched": ["\n".join(row["text"].split(". ")[:2]) for row in rows],
        "oracle": [row["summary"] for row in rows],
    }
    report, scorer = finished.json("reports/test.json"), RougeScorer(KINDS, use_stemmer=True)
    details = finished.json("results/test/details.json")["systems"]
    assert report == {
        s: {k: details[s][k]["f1"] for k in KINDS} for s in ("model", "lead", "oracle")
    }
    for system, texts in summaries.items():
        scores = [scorer.score(row["summary"], text) for row, text in zip(rows, texts, strict=True)]
        for kind in ("rouge1", "rougeLsum"):
            precision, recall, f1 = 100 * np.mean([score[kind] for score in scores], 0)
            assert details[system][kind]["f1"] == pytest.approx(f1, abs=0.006)
            found = details[system][kind]
            assert [found["precision"], found["recall"]] == pytest.approx(
                [precision, recall], abs=0.006
            )
    assert report["model"]["rouge1"] > 90 > 50 > report["lead"]["rouge1"]
    assert lines(finished, "test.ids") == [row["id"] for row in rows]
    assert (details["oracle"]["sentences"], details["oracle"]["oracle_recall"]) == (2, 100)


def test_odd_documents_named_sets_and_several_references(done):
    rng = random.Random(1)
    odd = [
        {"id": "empty", "text": "", "summary": "Ban."},
        {"id": "short", "text": "Ban <q> ben\nbin", "summary": [["Don."], ["Ban <q> ben bin"]]},
        {"id": "unreferenced", "text": "Ban.", "summary": ""},
    ]
    (done.root / "data/own/test.jsonl").unlink()
    write_rows(done.root / "data/own/test-a.jsonl", odd)
    write_rows(done.root / "data/own/test-b.jsonl", [paper(rng, n) for n in range(6)])
    before = (done.root / "data/prepared/train.arrow").read_bytes()
    done.set(test__limited_recall=True).stage("preprocess").stage("test")
    assert (done.root / "data/prepared/train.arrow").read_bytes() == before
    assert lines(done, "test.candidate")[:3] == ["", "Ban < q > ben bin", "Ban."]
    assert lines(done, "test.2.gold")[:3] == ["", "Ban < q > ben bin", ""]
    report = done.json("reports/test.json")
    a, b = (report["sets"][name]["rouge1"] for name in ("test-a", "test-b"))
    assert a == 33.33 and report["model"]["rouge1"] == pytest.approx((a + b) / 2, abs=0.01)
    for limited, gold in zip(
        lines(done, "limited.candidate")[3:], lines(done, "test.gold")[3:], strict=True
    ):
        assert len(limited.replace("<q>", " ").split()) == len(gold.replace("<q>", " ").split())
    assert report["limited_recall"]["model"]["rouge1"] > report["limited_recall"]["lead"]["rouge1"]
    files = [f"results/test/test.{name}" for name in ("candidate", "gold", "2.gold")]
    overall = json.loads(done.run("extsum", "rouge", *files, "--json").stdout)["rouge1"]
    assert overall == pytest.approx((3 * a + 6 * b) / 9, abs=0.01)


@pytest.mark.parametrize("method", ["greedy", "exhaustive"])
def test_hard_labels_mark_the_references_sentences(prepared, method):
    prepared.set(labels__method=method).stage("preprocess")
    for example in read_split(prepared.root / "data/prepared", "train"):
        assert list(example.labels) == [s in example.references[0] for s in example.sentences]


def test_a_token_cap_is_counted(prepared):
    prepared.set(model__max_tokens=32, train__steps=1)
    for name in ("train", "validate", "test"):
        prepared.stage(name)
    cut = {
        name: sum(len(e.tokens.ids) - 30 for e in read_split(prepared.root / "data/prepared", name))
        for name in ("train", "test")
    }
    assert prepared.json("reports/train.json")["train_tokens_cut"] == cut["train"]
    assert prepared.json("reports/test.json")["tokens_cut"] == cut["test"]


@pytest.mark.parametrize(
    ("changes", "unit", "low", "high"),
    [
        ({}, "sentences", 2, 2),
        ({"select__words": "auto", "select__block_trigrams": "auto"}, "words", 15, 28),
        ({"select__ratio": "auto"}, "ratio", 0.1, 0.3),
        ({"select__sentences": 5}, "sentences", 5, 5),
    ],
)
def test_the_length_is_tuned_and_saved(done, changes, unit, low, high):
    saved = done.set(**changes).stage("validate").json("models/best/extsum.json")["select"]
    assert saved["unit"] == unit and low <= saved["length"] <= high


def test_the_average_is_used_only_if_it_wins(done):
    # Two checkpoints, equally far to either side of a good one.
    first, second, *others = sorted(done.root.glob("models/checkpoints/step-*"))
    good = done.last_weights()
    for folder in others:
        shutil.rmtree(folder)
    for folder, shift in ((first, 8), (second, -8)):
        moved = good | {"head.score.bias": good["head.score.bias"] + shift}
        save_file(moved, folder / "model.safetensors")
    done.set(validate__metric="loss").stage("validate")
    torch.testing.assert_close(load_file(done.root / "models/best/model.safetensors"), good)
    done.set(validate__metric="rouge").stage("validate")  # a shift changes no summary: a tie
    assert done.json("models/best/run.json")["chosen"] == first.name
    done.set(validate__metric="loss", validate__average=False).stage("validate")
    assert "average" not in done.json("models/best/run.json")["candidates"]


def test_changing_select_does_not_run_the_encoder(done, monkeypatch):
    before = lines(done.set(test__precision="fp32").stage("test"), "test.candidate")
    with monkeypatch.context() as patch:
        patch.delattr(TorchEngine, "_encode")
        patch.setattr("pipeline.validate.save_graphs", lambda *_: {})  # it tries made-up text
        done.set(select__sentences=1).stage("validate").stage("test")
        assert lines(done, "test.candidate") != before
        with pytest.raises(AttributeError):  # but another precision gives other vectors
            done.set(test__precision="fp16").stage("test")


def test_the_cache_is_bounded_and_drops_the_least_used(tmp_path):
    cache = Cache(tmp_path / "cache.db", 1_000_000)
    for number in range(50):
        cache.update({bytes([number]): bytes(100_000)}, used=[bytes([0]), bytes([number])])
    assert cache.get(bytes([0])) and cache.get(bytes([49])) and not cache.get(bytes([30]))
    assert (tmp_path / "cache.db").stat().st_size < 1_300_000


def test_intervals_match_the_normal_formula():
    values = np.random.default_rng(1).normal(40, 10, (400, 1))
    half = 1.96 * values.std() / 20
    found = interval(values, ["a"] * 400)
    assert found[0] == pytest.approx([values.mean() - half, values.mean() + half], abs=0.1)
    assert np.array_equal(found, interval(values, ["a"] * 400))
    assert mean(np.array([[0.0], [10], [10]]), ["a", "b", "b"]) == [5]


def test_models_and_reports_hold_no_text(finished):
    for folder in ("models", "reports"):
        for name, data in files_of(finished.root / folder).items():
            assert MARKER.encode() not in data.lower(), name
    card = (finished.root / "models/best/README.md").read_text()
    assert "Corpus: `own`, 60 training documents" in card and "(this model)" in card


def test_the_labels_follow_their_size_and_temperature(prepared):
    def labels(**changes):
        prepared.set(**changes).stage("preprocess")
        return [e.labels.copy() for e in read_split(prepared.root / "data/prepared", "train")]

    assert [own.sum() for own in labels(labels__size=1)] == pytest.approx([1] * 60, abs=1e-5)
    cold, hot = (labels(labels__size=2, labels__temperature=value) for value in (0.001, 10))
    assert all(own.max() > 0.99 for own in cold) and all(own.max() < 0.7 for own in hot)


@pytest.mark.parametrize(("block", "blocks"), [(True, True), (False, False), ("auto", False)])
def test_blocking_where_the_reference_repeats_itself(done, block, blocks):
    def row(name):
        keys = [f"Crucially balo bara crucially {word} crucially." for word in ("dilo", "kura")]
        return {"text": [f"Gavu {name} mivu.", *keys], "summary": keys}

    for split in ("validation", "test"):
        write_rows(done.root / f"data/own/{split}.jsonl", [row(split)])
    done.set(select__sentences=2, select__block_trigrams=block, select__reader_rules=False)
    systems = done.stage("preprocess").stage("validate").stage("test")
    systems = systems.json("results/test/details.json")["systems"]
    assert systems["model_unblocked"]["rouge1"]["f1"] == 100
    assert (systems["model"]["rouge1"]["f1"] < 100) == blocks
    # Two of the two sentences' eight trigrams are repeats.
    assert systems["model"]["repeated_trigrams"] == (0 if blocks else 25)


def test_the_language_reaches_the_stages_and_the_command(done):
    write_rows(done.root / "data/own/test.jsonl", [{"text": "Häuser.", "summary": "Haus."}])
    done.set(data__language="de", train__steps=1, runtime__threads="auto")
    for name in ("preprocess", "train", "validate", "test"):
        done.stage(name)
    assert done.json("reports/test.json")["model"]["rouge1"] == 100
    command = ["extsum", "rouge", "results/test/test.candidate", "results/test/test.gold", "--json"]
    for language, expected in {"de": 100, "en": 0}.items():
        assert json.loads(done.run(*command, "--language", language).stdout)["rouge1"] == expected


def test_int8_in_the_test_stage(done):
    before = lines(done, "test.candidate")
    assert lines(done.set(test__precision="int8").stage("test"), "test.candidate") == before
