"""How an encoder's outputs are joined with its light model's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extsum.scoring.saved import SavedModel
from extsum.scoring.word_rows import word_rows
from extsum.summarizer.engines import load_scorer
from extsum.text.ngrams import Ngrams
from extsum.text.words import words
from pipeline.stage.prepared import read_split
from pipeline.stage.source import fetch_tokenizer

PARTS = ["rain", "Unbelievable", "(Zürich)", "42", "don't", "well-known", "[SEP]", "<s>", "—"]
SENTENCES = st.lists(st.sampled_from([*PARTS, "\r\n", "  ", "\xa0"]), max_size=8).map(" ".join)


@pytest.fixture(
    scope="module", params=["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"]
)
def tokenizer(request):
    return fetch_tokenizer(request.param, None)[0]


@given(st.lists(SENTENCES, min_size=1, max_size=4), st.integers(1, 30))
def test_each_word_gets_the_token_that_it_starts_with(tokenizer, sentences, cap):
    (tokens,) = tokenizer.encode([sentences], with_ends=True)
    assert tokens.ids.tolist() == tokenizer.encode([sentences])[0].ids.tolist()
    read = np.flatnonzero(tokens.lengths)[::2]
    pooled = np.minimum(tokens.lengths[read], cap)
    each = np.split(tokens.ids, tokens.lengths.cumsum())
    ids = [id for index, count in zip(read, pooled, strict=True) for id in each[index][:count]]
    ngrams, spelled = Ngrams(sentences), [word for text in sentences for word in words(text)]
    found = word_rows(ngrams, tokens, read, pooled)
    for word, row in zip(found.words, found.rows, strict=True):
        piece = tokenizer._backend.decode([ids[row]]).lower().strip(" '#")
        assert spelled[word].replace("ü", "u").startswith(piece.replace("ü", "u")) and piece
    if cap >= tokens.lengths.max():
        assert found.words.tolist() == np.flatnonzero(np.isin(ngrams.owners, read)).tolist()


@pytest.mark.parametrize("freeze", ["none", "all"])
def test_the_tokens_improve_on_the_light_models_logits(prepared, freeze):
    prepared.set(model__shortlist=30, train__freeze=freeze, train__epochs=8)
    prepared.stage("train")
    prepared.stage("validate")
    saved = SavedModel(prepared.root / "models/best")
    examples = read_split(prepared.root / "data/prepared", "train")

    def loss(scorer):
        total = 0
        for example, scores in zip(
            examples, scorer.score([e.passage for e in examples]), strict=True
        ):
            reference, keys = Ngrams(example.references[0]), example.passage.ngrams.keys
            logits = scores.ngram_logits + np.log(len(reference.stems))
            total += (np.logaddexp(0, logits) - (reference.count(keys) > 0) * logits) @ (keys > 0)
        return total

    assert loss(load_scorer(saved, "cpu", "fp32")) < 0.99 * loss(saved.light())


def test_an_encoder_that_learned_nothing_counts_for_little(prepared):
    prepared.set(model__shortlist=30, train__encoder_lr=1e-9, train__head_lr=1e-9)
    prepared.stage("train")
    prepared.stage("validate")
    saved = SavedModel(prepared.root / "models/best")
    passage = read_split(prepared.root / "data/prepared", "test")[0].passage
    scorer = load_scorer(saved, "cpu", "fp32")
    own = scorer.engine.start(scorer.layout([passage]))().logits
    (prior,), (found,) = saved.light().score([passage]), scorer.score([passage])
    assert found.logits == pytest.approx(0.2 * own + 0.8 * prior.logits, abs=1e-5)
