"""The light model, the ready one, and an encoder that reads a shortlist."""

import json
import pickle
import random
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from safetensors.numpy import load_file
from support import REPO, Project, defaults, paper, sentence, write_corpus, write_rows
from test_resume import fail_at
from test_sentences import TEXTS

import extsum
from extsum import Summarizer
from extsum.networks.saved import load_model
from extsum.scoring.light.features import LightInputs, light_inputs
from extsum.scoring.passage import Passage
from extsum.scoring.saved import READY, SavedModel
from extsum.text.words import count_words
from pipeline.training.plan import Plan
from pipeline.training.stepper import Stepper

STAGES = ("preprocess", "train", "validate", "test", "summarize")
SAMPLE = (REPO / "data/inbox/model-written-captions.md").read_text()


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("light") / "project").copy_settings()
    project.set(data__corpus="data/own", model__encoder="light", train__batch_tokens=400)
    write_corpus(project.set(runtime__threads=1).root / "data/own")
    for name in STAGES:
        project.stage(name)
    return project


def test_a_light_model_learns_through_the_five_stages(light):
    assert light.json("reports/test.json")["model"]["rouge1"] > 90
    assert not (light.root / "models/best/tokenizer.json").exists()
    row = paper(random.Random(5), 0)
    for folder in (light.root / "models/best", max(light.root.glob("models/checkpoints/step-*"))):
        found = Summarizer.load(folder).summarize(row["text"], sentences=2)
        assert sorted(found.splitlines()) == sorted(row["summary"].splitlines())


def test_a_light_run_resumes_to_the_same_bytes(light, tmp_path, monkeypatch, capsys):
    project = light.clone_to(tmp_path / "stopped")
    fail_at(monkeypatch, Stepper, "step", 30, MemoryError())
    with pytest.raises(MemoryError):
        project.stage("train")
    assert project.stage("train").trained() == light.trained()
    assert "Resuming at step" in capsys.readouterr().err


@pytest.mark.parametrize("query", [None, "When do captions break?"])
def test_numpy_alone_gives_what_torch_gives_in_a_batch(query):
    model = load_model(SavedModel(READY))
    sentences = [s.text for s in extsum.summarize(SAMPLE).all_sentences]
    passages = [Passage.of(own, "en", query) for own in (sentences, sentences[3:4], sentences[:7])]
    inputs = [light_inputs(passage.ngrams, model.vocabulary, query) for passage in passages]
    with torch.no_grad():
        logits, rates = model(LightInputs.joined(inputs))
    scores = model.scorer().score(passages)
    assert np.concatenate([s.logits for s in scores]) == pytest.approx(logits.numpy(), abs=1e-4)
    found = np.concatenate([s.ngram_logits for s in scores])
    assert found == pytest.approx(rates.flatten().numpy(), abs=1e-4)


def test_the_ready_model_is_small_and_needs_no_torch(tmp_path):
    assert sum(path.stat().st_size for path in READY.iterdir()) < 3_000_000
    code = "import sys, extsum; print(extsum.summarize('It rained.'), 'torch' in sys.modules)"
    assert Project(tmp_path).run("python", "-c", code).stdout == "It rained. False\n"


def test_the_ready_models_length_follows_the_document():
    rng = random.Random(0)
    short, long = ([sentence(rng) for _ in range(count)] for count in (60, 2000))
    assert 20 < count_words(extsum.summarize(short)) < count_words(extsum.summarize(long)) / 2
    assert 270 < count_words(extsum.summarize(long, words=300)) <= 300


def test_the_ready_model_finds_each_documents_language():
    german = "Die Brücke wurde am 3. Oktober gesperrt, weil bzw. obwohl sie noch recht neu ist."
    assert (
        extsum.summarize(f"{german} Die Stadt sucht jetzt nach Geld.").all_sentences[0].text
        == german
    )


@settings(max_examples=150)
@given(TEXTS, TEXTS)
def test_any_text_gets_a_verbatim_summary(text, query):
    for options in ({}, {"words": 5}, {"query": f"a{query}"[:500]}):
        summary = extsum.summarize(text, **options)
        assert bool(summary) == (bool(text.strip()) and not summary.unanswered)
        assert all(text[s.start : s.end] == s.text and 0 <= s.score <= 1 for s in summary.sentences)


def test_a_summary_survives_pickling():
    summary = extsum.summarize(SAMPLE)
    copy = pickle.loads(pickle.dumps(summary))
    assert (copy, copy.all_sentences) == (summary, summary.all_sentences)


def test_training_starts_from_the_ready_model_and_learns_new_words(light, tmp_path):
    project = light.clone_to(tmp_path / "p").set(model__encoder="ready", train__freeze="embeddings")
    for name in STAGES[:4]:
        project.stage(name)
    assert project.json("reports/test.json")["model"]["rouge1"] > 85
    before, after = (
        load_file(f / "model.safetensors") for f in (READY, project.root / "models/best")
    )
    old, new = (Summarizer.load(f).scorer.vocabulary for f in (READY, project.root / "models/best"))
    assert len(new.slots) > len(old.slots) + 100
    kept = after["encoder.embeddings"][np.isin(new.slots, old.slots)]
    assert np.array_equal(kept, before["encoder.embeddings"])


def test_no_part_of_a_mix_drowns_another():
    parts = ["large"] * 900 + ["small"] * 225
    plan = Plan([10] * len(parts), defaults("train", epochs=1, batch_tokens=100), parts)
    seen = Counter(parts[i] for step in range(1, plan.steps + 1) for i in plan.documents(step))
    assert seen["large"] / seen["small"] == pytest.approx(2, rel=0.1)  # the root of 900 / 225


def test_marks_alone_train_a_model_and_judge_it(light, tmp_path):
    project, rng = light.clone_to(tmp_path / "p"), random.Random(0)
    shutil.rmtree(project.root / "data/own")
    rows = []
    for _ in range(120):
        flags = rng.sample([1, 1, 0, 0, 0, 0, 0, 0], 8)
        rows.append({"text": [sentence(rng, key) for key in flags], "picked": flags})
    write_rows(project.root / "data/own/all.jsonl", rows)
    for name in STAGES[:4]:
        project.set(data__columns__labels="picked").stage(name)
    systems = project.json("results/test/details.json")["systems"]
    assert min(systems["model"]["marked_precision"], systems["model"]["marked_recall"]) > 90
    assert systems["lead"]["marked_precision"] < 60


@pytest.fixture(scope="module")
def shortlisted(tmp_path_factory, _prepared):
    project = _prepared.clone_to(tmp_path_factory.mktemp("shortlisted") / "project")
    for name in STAGES[1:4]:
        project.set(model__shortlist=4).stage(name)
    return project


def test_an_encoder_reads_only_its_shortlist_and_every_sentence_is_scored(shortlisted):
    assert shortlisted.json("reports/test.json")["model"]["rouge1"] > 90
    rng = random.Random(3)
    sentences = [sentence(rng) for _ in range(60)]
    key = sentences[-1] = sentence(rng, key=True)
    summarizer = Summarizer.load(shortlisted.root / "models/best")
    summary = summarizer.summarize(sentences, sentences=1)
    assert summary == key and not summary.tokens_cut
    assert None not in [s.score for s in summary.all_sentences]
    (document,) = summarizer.scorer.layout([Passage.of(sentences, "en")])
    assert len(document.read) == 4 and len(document.ids) < 60


def test_the_api_gives_a_shortlisted_models_test_summaries(shortlisted):
    texts = [json.loads(row)["text"] for row in (shortlisted.root / "data/own/test.jsonl").open()]
    made = Summarizer.load(shortlisted.root / "models/best").summarize_many(texts)
    expected = (shortlisted.root / "results/test/test.candidate").read_text().splitlines()
    assert [summary.replace("\n", "<q>") for summary in made] == expected
