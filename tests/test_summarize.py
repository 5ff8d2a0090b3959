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
from extsum.common.settings import FORMAT
from extsum.scoring.passage import Scores
from extsum.sets.pool import Pool
from extsum.text.ngrams import Ngrams
from extsum.text.sentences import one_line

RNG = random.Random(7)
PAPERS = [paper(RNG, number) for number in range(3)]


def test_a_key_sentence_is_found_at_token_5000(summarizer):
    rng = random.Random(3)
    sentences = [sentence(rng) for _ in range(600)]
    key = sentences[540] = sentence(rng, key=True)
    assert len(summarizer.scorer.layout.tokenizer.encode([sentences[:540]])[0].ids) > 5000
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
        assert together == "\n".join(one_line(s.text) for s in together.sentences)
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
        (lambda s: s.summarize("a", words="auto"), "tuned in sentences"),
        (lambda s: s.summarize("a", tokens=9), "needs a tokenizer"),
        (lambda s: s.summarize("a", tokens=9, tokenizer="no.json"), "cannot load 'no.json'"),
        (lambda s: s.summarize("a", query=" "), "query"),
        (lambda s: s.summarize_many("a"), "call summarize"),
        (lambda s: s.summarize_many({"name": "Text."}), "not dict"),
        (lambda s: s.summarize_together(None), "not NoneType"),
        (lambda s: s.summarize("a", words=10**400), "words is 1"),
        (lambda s: s.summarize("a", tokens=9, tokenizer=iter), "must give tokens"),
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


STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3", "format-3-light"])
def test_a_stored_model_gives_the_scores_and_summaries_it_gave(name):
    expected = json.loads((STORED / name / "expected.json").read_text())
    summarizer = Summarizer.load(STORED / name, "cpu", "fp32")
    # Older models have since gained the reader's rules, which this text's echoes would set off.
    summary = summarizer.summarize(expected["text"], reader_rules=name >= "format-3")
    scores = np.array([sentence.score for sentence in summary.all_sentences])
    assert scores == pytest.approx(expected["scores"], abs=1e-4)
    assert summary == expected["summary"]
    assert summarizer.policy.reader_rules and bool(summarizer.policy.sets) == (name != "format-1")
    if "query" in expected:
        asked = summarizer.summarize(expected["text"], query=expected["query"]).all_sentences
        assert [s.score for s in asked] == pytest.approx(expected["query_scores"], abs=1e-4)


def test_the_set_scorer_of_format_2_gives_the_probabilities_it_gave():
    expected = json.loads((STORED / "format-2/expected.json").read_text())
    summarizer = Summarizer.load(STORED / "format-2", "cpu", "fp32")
    ngrams = Ngrams([s.text for s in summarizer.summarize(expected["text"]).all_sentences])
    scores, sets = np.array(expected["scores"]), summarizer.policy.sets
    pool = Pool(ngrams, Scores(np.log(scores / (1 - scores))), np.arange(2), sets.vocabulary, 1)
    assert sorted(sets.probabilities(pool)) == pytest.approx(expected["chances"], abs=1e-3)


def test_a_trained_model_says_once_that_a_document_is_in_another_language(finished, caplog):
    german = "Die Brücke über den Fluss bleibt bis zum Ende des Jahres für alle gesperrt. " * 5
    summarizer = Summarizer.load(finished.root / "models/best")
    summarizer.summarize(german, language="de")
    assert not caplog.records
    summarizer.summarize_many([german, german])
    assert ["'en'" in r.message and "'de'" in r.message for r in caplog.records] == [True]
