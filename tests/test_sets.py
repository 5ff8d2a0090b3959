"""Choosing sentences as a set: the counts, the search, the fit, and the stages around them."""

import json
import random
from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise, product
from string import ascii_lowercase

import numpy as np
import pytest
from extsum.sets.ngrams import GAP, Grams, count_habits
from hypothesis import given, settings
from hypothesis import strategies as st
from support import WORDS, Project, sentence, write_rows

from extsum import Summarizer
from extsum.common.errors import UserError
from extsum.selection.select import Policy, select, trigrams
from extsum.sets.scorer import Pool, SetScorer, best_set
from extsum.text.words import count_words, words

LINES = st.lists(st.sampled_from(["ab", "cd", "ef", "gh", "ij"]), min_size=1, max_size=7).map(
    " ".join
)


def grams_of(sentences):
    split = list(map(words, sentences))
    return Counter(gram for own in split for gram in [*own, *pairwise(own)])


def key(text):
    return Grams([text]).keys[len(text.split()) - 1 :][:1]


@given(st.lists(LINES | st.just("..."), max_size=6))
def test_each_word_and_pair_within_a_sentence_has_a_key_of_its_own(sentences):
    keys = Grams(sentences).keys
    assert sorted(Counter(keys[keys != GAP]).values()) == sorted(grams_of(sentences).values())


def test_habits_count_common_grams_and_keep_no_rare_one():
    examples = [
        (["Police came, police left."], ["Policemen came."]),
        (["Police came.", "A secret."], ["Nobody did."]),
        (["Then police came.", "A secret."], ["Police came and police went."]),
    ]
    habits = count_habits(examples * 4)
    assert habits.of(key("police")).tolist() == [[12, 8, 16, 12]]
    assert habits.of(key("police came")).tolist() == [[12, 8, 12, 8]]
    assert not habits.of(key("secret")).any()
    assert habits.reference_words == 3
    others = habits.without(*map(Grams, examples[0]))
    assert others.of(key("police")).tolist() == [[11, 7, 14, 11]]
    assert not others.of(key("left")).any()


def test_habits_cannot_be_searched_for_the_words_they_came_from():
    habits = count_habits([([" ".join(WORDS)], ["a"])] * 10)
    guesses = ["".join(letters) for letters in product(ascii_lowercase, repeat=4)]
    passed = habits.of(Grams(guesses).keys[::2]).any(1).sum()
    assert passed > 50 * len(WORDS)


class Knows:
    """A scorer that is sure of the reference."""

    def __init__(self, reference):
        self.reference, self.habits = Grams(reference), count_habits([(["a"], reference)])

    def chances(self, pool):
        return (self.reference.count(pool.keys) > pool.earlier).astype(float)


@given(st.lists(LINES, min_size=1, max_size=5), st.lists(LINES, min_size=2, max_size=3))
def test_with_the_reference_known_the_search_finds_the_best_of_all_sets(sentences, reference):
    length = sum(map(count_words, reference))

    def worth(indices):
        picked = [sentences[i] for i in indices]
        matched = (grams_of(picked) & grams_of(reference)).total()
        return matched / (sum(map(count_words, picked)) + length)

    scorer, everything = Knows(reference), list(range(len(sentences)))
    pool = Pool(sentences, np.zeros(len(sentences)), everything, scorer.habits)
    found = best_set(pool, scorer, lambda taken, index: True)
    # The search ends at the first size that brings no gain.
    sets = (s for k in range(1, len(found) + 2) for s in combinations(everything, k))
    short = (
        s for s in sets if len(s) == 1 or sum(count_words(sentences[i]) for i in s) <= 3 * length
    )
    assert worth(found) == pytest.approx(max(map(worth, short)))


def random_scorer(seed):
    random, habits = np.random.default_rng(seed), count_habits([(["ab cd"], ["ab cd ef gh"])] * 10)
    width = Pool(["ab"], np.zeros(1), [0], habits).features.shape[1]
    layers = (random.normal(size=s) / 5 for s in [(2, width, 3), (2, 1, 3), (2, 3, 1), (2, 1, 1)])
    return SetScorer(habits, np.array(6), np.array([[-9.0], [9.0]]), *layers)


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(
            LINES.map("kl mn {}".format) | st.text(max_size=9), st.floats(-30, 30) | st.just(np.nan)
        )
    ),
    st.sampled_from([("sentences", 1), ("sentences", 4), ("words", 9), ("ratio", 0.5)]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 9),
)
def test_a_set_keeps_every_rule_of_a_summary(scored, length, block, varying, seed):
    sentences, scores = [s for s, _ in scored], np.array([x for _, x in scored], float)
    varying &= length[0] == "sentences"
    policy = Policy(*length, block, random_scorer(seed), varying)
    found = select(sentences, scores, policy)
    picked = [sentences[i] for i in found.chosen]
    assert len(set(found.ranked + found.blocked)) == len(picked) + len(found.blocked)
    assert not np.isnan(scores[found.chosen]).any()
    assert bool(picked) == (~np.isnan(scores)).any()
    if block:
        assert all(trigrams(a).isdisjoint(trigrams(b)) for a, b in combinations(picked, 2))
    if length[0] == "words":
        assert len(picked) <= 1 or sum(map(count_words, picked)) <= 9
    elif not varying and not block:
        assert len(picked) == len(select(sentences, scores, policy.by_score()).chosen)


def test_a_length_past_the_best_set_is_filled_by_score():
    sentences = ["ab ab ab ab ab ab ab", "cd ef cd ef cd ef", "gh", "ij ij ij ij ij ij"]
    scorer = Knows(["cd ef cd ef cd ef gh"])  # "gh" would raise ROUGE, but is a fragment
    scorer.pool = 9
    policy, scores = Policy("sentences", 2, True, scorer), np.array([3.0, 0, 1, 2])
    assert select(sentences, scores, policy).ranked == [1, 0]
    assert select(sentences, scores, replace(policy, varying=True)).ranked == [1]


def test_short_sentences_count_in_a_document_made_of_them():
    sentences = ["Sales rose.", "Costs fell.", "We hired two.", "The board met to discuss it."]
    scorer = Knows(["Sales rose.", "Costs fell."])
    scorer.pool = 9
    policy = Policy("sentences", 3, True, scorer, varying=True)
    assert select(sentences, np.zeros(4), policy).chosen == [0, 1]


def report(rng):
    """The reference is one to four sentences, which the document repeats in another order."""
    keys = [sentence(rng, key=True) for _ in range(rng.randint(1, 4))]
    echoes = [" ".join(reversed(words(line))).capitalize() + "." for line in keys]
    sentences = [*keys, *echoes, *(sentence(rng) for _ in range(6))]
    rng.shuffle(sentences)
    return {"text": sentences, "summary": keys}


@pytest.fixture(scope="module")
def varied(tmp_path_factory, encoder):
    project = Project(tmp_path_factory.mktemp("varied")).copy_settings().use_tiny(encoder)
    rng = random.Random(0)
    for name, count in {"train": 60, "validation": 40, "test": 30}.items():
        write_rows(project.root / f"data/own/{name}.jsonl", [report(rng) for _ in range(count)])
    for name in ("preprocess", "train", "validate", "test"):
        project.stage(name)
    return project


def test_sets_follow_each_documents_length_and_beat_the_scores_alone(varied):
    systems = varied.json("results/test/details.json")["systems"]
    assert systems["model"]["rouge1"]["f1"] > systems["model_by_score"]["rouge1"]["f1"] + 10
    assert systems["lead_matched"]["sentences"] == systems["model"]["sentences"]
    made, gold = (
        [line.count("<q>") for line in (varied.root / "results/test" / name).open()]
        for name in ("test.candidate", "test.gold")
    )
    assert np.mean(np.equal(made, gold)) > 0.6  # any one length fits about a quarter


def test_the_api_gives_the_stages_sets_and_obeys_a_length(varied):
    summarizer = Summarizer.load(varied.root / "models/best", "cpu")
    texts = [json.loads(row)["text"] for row in (varied.root / "data/own/test.jsonl").open()]
    made = [summary.replace("\n", "<q>") for summary in summarizer.summarize_many(texts)]
    assert made == (varied.root / "results/test/test.candidate").read_text().splitlines()
    assert {len(s.sentences) for s in summarizer.summarize_many(texts, sentences=3)} == {3}
    plain = summarizer.summarize(texts[0], sentences=2, sets=False, block_trigrams=False)
    best = sorted(sentence.score for sentence in plain.all_sentences)[-2:]
    assert sorted(sentence.score for sentence in plain.sentences) == best
    assert summarizer.summarize_many(["", "..."]) == ["", "..."]


def test_a_document_far_longer_than_any_in_training_gets_a_summary_of_the_usual_size(varied):
    rng = random.Random(1)
    text = [sentence(rng, key=True) for _ in range(3000)]
    assert 0 < count_words(Summarizer.load(varied.root / "models/best").summarize(text)) < 80


def test_validating_again_gives_the_same_bytes_and_sets_false_saves_no_counts(varied, tmp_path):
    project, file = varied.clone_to(tmp_path / "p"), "models/best/sets.safetensors"
    project.process("validate")
    assert (project.root / file).read_bytes() == (varied.root / file).read_bytes()
    (project.root / file).write_bytes(b"cut short")
    with pytest.raises(UserError, match="sets.safetensors is missing or damaged"):
        Summarizer.load(project.root / "models/best")
    assert not (project.set(select__sets=False).stage("validate").root / file).exists()


def test_sets_are_left_out_where_they_do_not_win(done):
    rng = random.Random(2)
    texts = [[sentence(rng)] for _ in range(20)]
    write_rows(done.root / "data/own/validation.jsonl", [{"text": t, "summary": t} for t in texts])
    done.stage("preprocess").stage("validate")
    assert done.json("models/best/extsum.json")["select"]["sets"] is False


def test_two_processes_fit_the_same_sets(varied, tmp_path):
    project = varied.clone_to(tmp_path / "p").set(runtime__processes=2)
    project.process("validate")
    assert project.json("reports/validate.json") == varied.json("reports/validate.json")
    assert project.json("models/best/extsum.json")["select"]["varying"]


def test_documents_without_words_are_no_obstacle(done):
    for split, mark in {"train": "!", "validation": "?"}.items():
        rows = [{"text": mark * n, "summary": "..."} for n in range(1, 20)]
        write_rows(done.root / f"data/own/{split}.jsonl", rows)
    assert (
        done.stage("preprocess").stage("validate").json("reports/validate.json")["validation_rouge"]
        == 0
    )


def test_the_baselines_match_the_models_length():
    from benchmarks.baselines import summaries

    sentences = ["Cats purr.", "Rain fell today.", "Rain fell on farms.", "Farms flood.", "Go."]
    sentences += ["Owls hoot.", "Bees hum."]
    found = summaries(sentences, ["One of five words here."], "en")
    assert found["lead, equal words"] == sentences[:2]
    assert found["lead, equal sentences"] == sentences[:1]
    assert found["LexRank, equal sentences"] == ["Rain fell on farms."]
