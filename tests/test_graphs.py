"""Exported graphs against the torch definition, and models that run without torch."""

import json
import pickle
import random
import shutil
import threading

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REPO, Project, defaults, files_of, paper, sentence
from test_encoders import SETUP

from extsum import Summarizer, UserError
from extsum.networks import export as exporting
from extsum.networks.convert import convert
from extsum.networks.engine import TorchEngine
from extsum.networks.export import arrays_of, export
from extsum.networks.hardware import choose
from extsum.networks.heads import Head
from extsum.networks.network import EncoderModel
from extsum.networks.saved import load_weights, save_weights
from extsum.scoring import graph
from extsum.scoring.encoded import EncoderScorer
from extsum.scoring.graph import GRAPHS_FILE, LEVELS, GraphEngine, Graphs
from extsum.scoring.passage import Passage, Scores
from extsum.scoring.saved import READY, SavedModel
from pipeline.stage.source import fetch_tokenizer
from pipeline.training.pretrained import scratch_encoder
from pipeline.tuning import graphs as tuning

RNG = random.Random(0)
TEXTS = [paper(RNG, number)["text"] for number in range(6)]
NO_TORCH = """
import sys
class Barred:
    def find_spec(name, *_):
        if name in ("torch", "onnx", "transformers"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Barred)
"""
COMMAND = "from extsum.cli.main import main; sys.argv[1:1] = ['summarize', 'data/inbox']; main()"
SCORES = """
import json, sys, extsum
summaries = extsum.Summarizer.load(sys.argv[1]).summarize_many(sys.argv[2:])
print(json.dumps([[s.score for s in summary.all_sentences] for summary in summaries]))
"""


def tiny_model(encoder, **changes):
    torch.manual_seed(0)
    shape = {"layers": 2, "width": 32, "heads": 2, "feed_forward": 64}
    params = defaults("model", **{"scratch": shape, "window": 32, "shortlist": None} | changes)
    tokenizer, light = fetch_tokenizer(str(encoder), None)[0], SavedModel(READY).light()
    model = EncoderModel(scratch_encoder(params, tokenizer.size), params, tokenizer, SETUP, light)
    torch.nn.init.normal_(model.head.score.weight, std=0.2)  # for scores that differ
    if model.head.ngrams:
        torch.nn.init.normal_(model.head.ngrams[1].weight, std=0.1)
    return model


def passages():
    rng = random.Random(1)
    long = " ".join(sentence(rng)[:-1] for _ in range(9))  # it runs over several windows
    many = [sentence(rng) for _ in range(20)]
    given = [(many, None), (["Bavu."], None), ([], None), ([many[0], long], None), (many, "Bavu?")]
    return [Passage.of(sentences, "en", query) for sentences, query in given]


def scores_of(summaries):
    return [[s.score for s in summary.all_sentences] for summary in summaries]


@pytest.mark.parametrize(
    "changes",
    [
        {"head": {"kind": "linear", "features": False}},
        {"head": {"kind": "lstm", "layers": 2}},
        {"head": {"kind": "transformer", "width": None}, "shortlist": 5},
        {"markers": True, "segments": True, "pooling": "cls"},
    ],
)
def test_graphs_give_torchs_scores(encoder, changes):
    model = tiny_model(encoder, **changes)

    def logits(engine):
        scores = EncoderScorer(model.layout, engine).score(passages())
        both = [part for own in scores for part in (own.logits, own.ngram_logits)]
        return np.concatenate([part for part in both if part is not None])

    expected, graphs = logits(TorchEngine(model, choose("cpu", "fp32"))), export(model)
    assert expected.std() > 0.1
    for precision, allowed in {"fp32": 1e-4, "int8": 0.05}.items():
        found = logits(GraphEngine(graphs, arrays_of(model), precision, threads=2))
        assert found == pytest.approx(expected, abs=allowed)


def test_graphs_hold_no_weights_and_no_paths(encoder):
    model = tiny_model(encoder)
    first = export(model)
    torch.nn.init.normal_(model.encoder.words)
    assert export(model) == first
    assert not any(b".py" in one.onnx for one in (first.fp32, first.int8, first.head))


def test_int8_sums_fit_a_processor_without_vnni():
    levels = graph._quantized(np.array([[9, 9, -9, -9], [0, 0, 0, 0]], np.float32))[LEVELS]
    pairs = 255 * levels.astype(int).reshape(2, 2, 2).sum(1)
    assert 2**14 < np.abs(pairs).max() < 2**15


@pytest.fixture(scope="module")
def int8(finished):
    return Summarizer.load(finished.root / "models/best", "cpu", "int8")


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*TEXTS, "", "Crucially " * 300]), min_size=2, max_size=6))
def test_int8_scores_are_exactly_the_same_in_any_batch(int8, texts):
    assert scores_of(int8.summarize_many(texts)) == scores_of(map(int8.summarize, texts))


def test_the_scores_are_the_same_without_torch(finished):
    expected = scores_of(
        Summarizer.load(finished.root / "models/best", "cpu").summarize_many(TEXTS)
    )
    printed = finished.run("python", "-c", NO_TORCH + SCORES, "models/best", *TEXTS).stdout
    assert json.loads(printed) == expected


def test_the_runtime_keeps_nothing_about_its_user(finished, tmp_path):
    project = Project(tmp_path)
    project.env = {"PATH": project.env["PATH"], "HOME": str(tmp_path)}
    project.run("python", "-c", SCORES, finished.root / "models/best", "Bavu.")
    assert files_of(tmp_path) == {}  # its telemetry would leave an id and a queue of events


@pytest.mark.parametrize("precision", ["auto", "fp32", "bf16", "fp16", "int8"])
def test_each_precision_runs_and_can_be_pickled(finished, summarizer, precision):
    used = Summarizer.load(finished.root / "models/best", device="cpu", precision=precision)
    (scores,) = scores_of([used.summarize(TEXTS[0])])
    assert scores == pytest.approx(scores_of([summarizer.summarize(TEXTS[0])])[0], abs=0.05)
    assert scores_of([pickle.loads(pickle.dumps(used)).summarize(TEXTS[0])]) == [scores]


@pytest.mark.parametrize("limit", [1, 3])
def test_a_workers_limit_on_threads_is_kept(finished, monkeypatch, limit):
    monkeypatch.setenv("OMP_NUM_THREADS", str(limit))
    before = set(threading.enumerate())
    summarizer = Summarizer.load(finished.root / "models/best", "cpu")
    summarizer.summarize_many(TEXTS * 20)
    assert 1 <= len(set(threading.enumerate()) - before) <= limit


def test_the_shift_counts_only_scores_that_can_reach_a_summary():
    exact, rounded = (
        [Scores(np.log(np.array(p) / (1 - np.array(p))))]
        for p in ([0.9, 0.5, 0.1, np.nan], [0.7, 0.8, 0.4, np.nan])
    )
    assert tuning.score_shift(exact, rounded, 1) == pytest.approx((0.2 + 0.3) / 2)


def test_auto_is_int8_only_where_that_keeps_the_scores(done, monkeypatch):
    def precision():
        return Summarizer.load(done.root / "models/best", "cpu").scorer.engine.precision

    assert precision() == "int8"
    monkeypatch.setattr(graph, "_TOP_LEVEL", 1000)  # which overflows 8 bits
    for path in done.root.glob("models/checkpoints/step-*/model.safetensors"):
        weights = load_weights(path)  # made to lean on the layers, which 8 bits change
        save_weights({k: v * (5 if "layers" in k else 1) for k, v in weights.items()}, path)
    done.set(runtime__cache_gb=0).stage("validate")
    assert precision() == done.json("models/best/run.json")["graphs"]["auto"] == "fp32"


def test_a_change_of_select_runs_no_encoder_in_int8_either(done, monkeypatch):
    done.set(test__precision="int8").stage("test")
    precisions, window = set(), GraphEngine._window
    monkeypatch.setattr(
        GraphEngine, "_window", lambda self, x: precisions.add(self.precision) or window(self, x)
    )
    done.set(select__sentences=1).stage("validate").stage("test")
    assert "<q>" not in (done.root / "results/test/test.candidate").read_text()
    assert precisions == {"fp32"}  # the export's own trial


def test_a_model_that_a_trace_gets_wrong_has_no_graphs_and_runs_in_torch(done, monkeypatch, capsys):
    forward = Head.forward  # a trace takes `len` for a constant
    monkeypatch.setattr(Head, "forward", lambda self, x, inputs: forward(self, x, inputs) + len(x))
    done.stage("validate")
    assert "will need the train extra" in capsys.readouterr().err
    assert isinstance(Summarizer.load(done.root / "models/best", "cpu").scorer.engine, TorchEngine)
    with pytest.raises(exporting.NotExportable):
        Summarizer.load(done.root / "models/best", precision="int8")


def test_damaged_graphs_are_named(finished, tmp_path):
    path = shutil.copytree(finished.root / "models/best", tmp_path / "model") / GRAPHS_FILE
    path.write_bytes(path.read_bytes().replace(b"Softmax", b"Hardmax"))
    with pytest.raises(UserError, match=f"{GRAPHS_FILE} is missing or damaged"):
        Summarizer.load(path.parent)


@pytest.mark.parametrize("format", [1, 2])
def test_an_older_model_converts_and_keeps_its_scores(tmp_path, format):
    source = REPO / f"tests/stored/format-{format}"
    before, expected = files_of(source), json.loads((source / "expected.json").read_text())
    assert Summarizer.load(source, precision="int8").summarize(expected["text"])
    convert(source, tmp_path / "new")
    summarizer = Summarizer.load(tmp_path / "new", "cpu")
    summary = summarizer.summarize(expected["text"])
    assert isinstance(summarizer.scorer.engine, GraphEngine) and files_of(source) == before
    assert scores_of([summary])[0] == pytest.approx(expected["scores"], abs=1e-4)
    assert summary == Summarizer.load(source, "cpu", "fp32").summarize(expected["text"])
    with pytest.raises(UserError, match="new exists"):
        convert(source, tmp_path / "new")


def test_a_checkpoint_names_the_command_that_converts_it(done):
    checkpoint = max(done.root.glob("models/checkpoints/step-*"))
    refused = done.run("python", "-c", NO_TORCH + COMMAND, "--model", checkpoint, ok=False)
    assert "extsum convert" in refused.stderr and "train extra" in refused.stderr
    done.run("extsum", "convert", checkpoint, "new")
    assert Graphs.load(done.root / "new").auto == "fp32"
    assert done.run("python", "-c", NO_TORCH + COMMAND, "--model", "new").stdout
