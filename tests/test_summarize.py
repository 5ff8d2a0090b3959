"""The API."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import paper, sentence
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
