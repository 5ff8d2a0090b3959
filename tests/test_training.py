"""The train stage's settings, each seen in what it writes."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from support import defaults, sentence
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from extsum import Summarizer
from extsum.common.errors import UserError
from pipeline.training.optimizer import rate_factor
from pipeline.training.plan import Plan
from pipeline.training.ranking import Ranking


@given(st.lists(st.integers(0, 5), max_size=15), st.integers(0, 4), st.integers(1, 3))
def test_ranking_against_a_simple_model(scores, keep, patience):
    kept, best, waited, decays, since_decay = {}, -1, 0, 0, 0
    ranking = Ranking(keep)
    for step, score in enumerate(scores):
        if not keep or len(kept) < keep:
            kept[step] = score
        elif score > min(kept.values()):
            del kept[max(s for s in kept if kept[s] == min(kept.values()))]
            kept[step] = score
        waited, since_decay = (0, 0) if score > best else (waited + 1, since_decay + 1)
        if since_decay == patience:
            decays, since_decay = decays + 1, 0
        best = max(best, score)

        ranking.history.append((step, score))
        assert sorted(ranking.kept) == sorted(kept)
        assert ranking.kept[0] == scores.index(best)
        assert ranking.patience_left(patience) == patience - waited
        assert ranking.plateaus(patience) == decays


@given(st.lists(st.integers(1, 150), min_size=1), st.sampled_from(["shuffled", "length", "file"]))
def test_each_epoch_sees_each_document_once(costs, order):
    plan = Plan(costs, defaults("train", epochs=2, batch_tokens=100, order=order))
    for epoch in (1, 2):
        steps = [plan.documents(s) for s in range(1, plan.steps + 1) if plan.epoch(s) == epoch]
        seen = sum(steps, [])
        assert (seen if order == "file" else sorted(seen)) == list(range(len(costs)))
        assert all(len(step) == 1 or sum(costs[i] for i in step) <= 100 for step in steps)


def test_length_order_groups_like_documents():
    costs = [10, 50] * 20
    plan = Plan(costs, defaults("train", epochs=1, batch_tokens=100, order="length"))
    assert all(len({costs[i] for i in plan.documents(s)}) == 1 for s in range(1, plan.steps + 1))


@pytest.mark.parametrize(("documents", "steps"), [(10, 30), (200, 400), (1000, 1000)])
def test_auto_epochs_fall_as_the_corpus_grows(documents, steps):
    assert Plan([100] * documents, defaults("train", batch_tokens=100)).steps == steps


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("linear", [0.5, 1, 0.8, 0.6, 0.4, 0.2]),
        ("constant", [0.5, 1, 1, 1, 1, 1]),
        ("step", [0.5, 1, 1, 1, 0.1, 0.1]),
        ("plateau", [0.5, 1, 0.01, 0.01, 0.01, 0.01]),
    ],
)
def test_schedules(schedule, expected):
    params = defaults("train", schedule=schedule, warmup=2, decay_every=2, decay_factor=0.1)
    assert [rate_factor(params, step, 6, 2) for step in range(1, 7)] == pytest.approx(expected)


@pytest.mark.parametrize("step", [1, 5000, 10_000, 50_000])
def test_noam_is_the_papers_formula(step):
    factor = rate_factor(defaults("train", schedule="noam", warmup=10_000), step, 50_000, 0)
    assert 2e-5 * factor == pytest.approx(2e-3 * min(step**-0.5, step * 10_000**-1.5))


@pytest.mark.parametrize(
    "changes",
    [
        {"model__pretrained": True, "train__optimizer": "adam", "train__precision": "fp32"},
        {"model__head__kind": "lstm", "train__optimizer": "adagrad", "train__head_lr": 0.05},
        {"model__head__kind": "linear", "train__precision": "fp16", "train__order": "file"},
        {"train__optimizer": "sgd", "train__encoder_lr": 0.5, "train__head_lr": 0.3},
        {"train__optimizer": "adadelta", "train__encoder_lr": 2, "train__head_lr": 2},
        {"model__markers": True, "model__segments": True, "model__attention_dropout": 0.1},
    ],
    ids=str,
)
def test_each_way_of_training_learns(prepared, changes):
    prepared.set(train__epochs=4, **changes).stage("train").stage("validate")
    assert prepared.json("reports/validate.json")["validation_rouge"] > 85


def test_passes_and_recomputing_change_only_rounding(prepared, tmp_path):
    prepared.set(train__precision="fp32", model__head__dropout=0.0, train__optimizer="sgd")
    other = prepared.set(train__steps=6).clone_to(tmp_path / "other")
    other.set(runtime__pass_tokens=64, runtime__gradient_checkpointing=True).stage("train")
    torch.testing.assert_close(other.last_weights(), prepared.stage("train").last_weights())


def test_clipping_and_the_two_rates_bound_a_step(prepared):
    prepared.set(train__optimizer="sgd", train__schedule="constant", train__weight_decay=0)
    prepared.set(train__encoder_lr=2, train__head_lr=0.5, train__clip_norm=0.001, train__steps=2)
    prepared.set(checkpoint__every_steps=1).stage("train")
    one, two = map(load_file, sorted(prepared.root.glob("models/checkpoints/step-*/*.safetensors")))
    moves = [(two[k] - one[k]).flatten() / (0.5 if k.startswith("head") else 2) for k in one]
    assert torch.cat(moves).norm().item() == pytest.approx(0.001, rel=0.01)


def test_weight_decay_shrinks_the_matrices_alone(prepared):
    prepared.set(train__optimizer="sgd", train__schedule="constant", train__weight_decay=20)
    prepared.set(train__clip_norm=1e-9, train__steps=2, checkpoint__every_steps=1).stage("train")
    one, two = map(load_file, sorted(prepared.root.glob("models/checkpoints/step-*/*.safetensors")))
    shrunk = {name: value * (0.9 if value.dim() > 1 else 1) for name, value in one.items()}
    torch.testing.assert_close(two, shrunk)


def test_when_validation_happens_and_what_is_kept(prepared):
    prepared.set(checkpoint__every_steps=7, checkpoint__from_epoch=2, checkpoint__keep=2)
    prepared.set(checkpoint__metric="loss", checkpoint__documents=4, train__log_every=1)
    prepared.set(checkpoint__sentences=3)
    prepared.set(train__sgd_from_epoch=3, train__sgd_lr=0.25, train__schedule="constant")
    prepared.stage("train")
    train, validation = prepared.curve("train"), prepared.curve("validation")
    later = train[train.epoch >= 2]
    expected = set(later.groupby("epoch").step.max()) | set(later.step[later.step % 7 == 0])
    assert list(validation.step) == sorted(expected)
    assert later.groupby("epoch").learning_rate.max().to_dict() == {2: 0.005, 3: 0.25}

    folders = sorted(prepared.root.glob("models/checkpoints/step-*"))
    steps = [json.loads((folder / "checkpoint.json").read_text())["step"] for folder in folders]
    assert steps == sorted(validation.nsmallest(2, "loss").step)
    predictions = list(map(json.loads, (folders[0] / "predictions.jsonl").read_text().splitlines()))
    assert [row["document"] for row in predictions] == [0, 1, 2, 3]
    assert max(len(row["chosen"]) for row in predictions) == 3
    assert all(np.argmax(row["scores"]) in row["chosen"] for row in predictions)


def test_patience_and_plateau(prepared):
    # At this rate no summary changes, so the first validation is never beaten.
    prepared.set(train__encoder_lr=1e-12, train__head_lr=1e-12, train__warmup=0)
    prepared.set(train__schedule="plateau", train__decay_patience=1, checkpoint__keep=0)
    prepared.set(checkpoint__every_steps=2, checkpoint__patience=3).stage("train")
    assert prepared.json("reports/train.json")["steps"] == 8
    assert list(prepared.curve("train").learning_rate) == [1e-12, 1e-12, 5e-13, 2.5e-13]
    assert len(list(prepared.root.glob("models/checkpoints/step-*"))) == 4


def test_statistics_reach_the_log_and_tensorboard(prepared, capsys):
    prepared.set(train__steps=8, train__log_parameters=True, checkpoint__patience=5).stage("train")
    (logs,) = prepared.root.glob("logs/*")
    for text in ((logs / "train.log").read_text(), capsys.readouterr().err):
        line = next(line for line in text.splitlines() if line.startswith("step 4/8"))
        for name in "loss xent ppl acc lr norm patience docs/s tok/s seconds".split():  # noqa: SIM905
            assert f" {name}=" in line
    board, curve = EventAccumulator(str(logs)).Reload(), prepared.curve("train")
    assert [event.value for event in board.Scalars("train/loss")] == pytest.approx(list(curve.loss))
    assert list(curve.perplexity) == pytest.approx(list(np.exp(curve.loss)), rel=1e-3)
    mean = prepared.last_weights()["head.score.bias"].item()
    assert board.Scalars("parameters/head.score.bias")[-1].value == pytest.approx(mean)
    record = prepared.json("models/checkpoints/run.json")
    assert record["parameters"]["trainable"] == sum(
        w.numel() for w in prepared.last_weights().values()
    )
    assert (record["seed"], record["device"]) == (1, "cpu")
    assert record["versions"]["torch"] == torch.__version__


@pytest.mark.parametrize(
    ("freeze", "layers"), [("embeddings", {"0", "1"}), (1, {"1"}), ("all", set())]
)
def test_starting_from_an_earlier_model_with_parts_frozen(done, freeze, layers):
    shutil.copytree(done.root / "models/best", done.root / "data/pretrained/earlier")
    done.set(model__encoder="data/pretrained/earlier", model__pretrained=True)
    done.set(train__freeze=freeze, train__steps=2, train__encoder_lr=1e-4, train__head_lr=1e-4)
    done.stage("preprocess").stage("train").stage("validate")
    before = load_file(done.root / "data/pretrained/earlier/model.safetensors")
    after = load_file(done.root / "models/best/model.safetensors")
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == set(done.last_weights())
    assert {name.split(".")[2] for name in moved if name.startswith("encoder")} == layers
    assert done.json("reports/validate.json")["validation_rouge"] > 85


def test_the_model_being_replaced_cannot_be_the_start(done):
    with pytest.raises(UserError, match="Copy it into data/pretrained"):
        done.set(model__encoder="models/best").stage("preprocess")


def test_divergence_stops_with_advice_and_usable_checkpoints(prepared):
    prepared.set(train__sgd_from_epoch=2, train__sgd_lr=1e30, train__clip_norm=None)
    with pytest.raises(UserError, match="(?s)not finite. Lower train.encoder_lr.*are in .resume"):
        prepared.stage("train")
    (kept,) = prepared.root.glob(".resume/*/checkpoints/step-*")
    text = sentence(random.Random(0))
    assert Summarizer.load(kept).summarize(text) == text
    assert not (prepared.root / "models/checkpoints").exists()
