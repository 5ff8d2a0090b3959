"""Choosing sentences as a set: the counts, the search, the fit, and the stages around them."""

import json
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Project, sentence, write_rows

from extsum import Summarizer
from extsum.common.errors import UserError
from extsum.scoring.passage import Passage, Scores
from extsum.selection.constraints import Constraints
from extsum.selection.policy import Policy
from extsum.selection.select import select
from extsum.sets.pool import COUNTED_FEATURES, Pool
from extsum.sets.scorer import SetDesign, SetScorer
from extsum.sets.search import best_set
from extsum.text.ngrams import Ngrams
from extsum.text.words import count_words, words
from pipeline.stage.word_counts import count_words_of, without

LINES = st.lists(st.sampled_from(["ab", "cd", "ef", "gh", "ij"]), min_size=1, max_size=7).map(
    " ".join
)


def grams_of(sentences):
    split = list(map(words, sentences))
    return Counter(gram for own in split for gram in [*own, *pairwise(own)])


def example(sentences, reference, group, language="en"):
    return SimpleNamespace(
        sentences=sentences, references=[reference], group=group, language=language
    )


def counts(vocabulary, word):
    return vocabulary.counts[vocabulary.rows(Ngrams([word]).stems)][0].tolist()


def test_common_words_are_counted_and_no_rare_one():
    texts = [
        (["Police came, police left."], ["Policemen came."]),
        (["Police came.", "A secret."], ["Nobody did."]),
        (["Then police came.", "A secret."], ["Police came and police went."]),
    ]
    examples = [example(*text, group) for group, text in enumerate(texts * 4)]
    vocabulary = count_words_of(examples, 100)
    assert counts(vocabulary, "police") == [12, 8, 16, 12]
    assert not any(counts(vocabulary, "secret"))
    assert counts(without(vocabulary, examples[0]), "police") == [11, 7, 14, 11]


def test_no_pair_or_number_is_kept_and_copies_count_once():
    def kept(groups):
        text = ["Maria takes warfarin; call 5550 or ٥٥٥٠ in room b12."]
        return count_words_of([example(text, ["x"], group) for group in groups], 100)

    assert len(kept(range(10)).slots) - 1 == len("Maria takes warfarin call or in room".split())  # noqa: SIM905
    assert len(kept([7] * 50).slots) - 1 == 0


def test_a_small_language_of_a_mix_keeps_its_common_words_common():
    examples = [example(["the"], ["x"], n) for n in range(90)]
    examples += [example(["der"], ["x"], n, "de") for n in range(90, 100)]
    vocabulary = count_words_of(examples, 100)
    assert [counts(vocabulary, word)[0] for word in ("der", "the")] == pytest.approx([100, 100])


@dataclass(frozen=True, kw_only=True)
class Knows(SetDesign):
    """A scorer that is sure of the reference."""

    reference: list
    choose = SetScorer.choose

    @classmethod
    def of(cls, reference):
        length = sum(map(count_words, reference))
        return cls(
            features=(), vocabulary=None, least_pool=9, mean_reference=length, reference=reference
        )

    def probabilities(self, pool):
        return 1.0 * (Ngrams(self.reference).count(pool.ngrams.keys[pool.places]) > pool.earlier)


@given(
    st.lists(LINES, min_size=1, max_size=5),
    st.lists(LINES, min_size=2, max_size=3),
    st.integers(1, 5),
    st.booleans(),
)
def test_with_the_reference_known_the_search_finds_the_best_set(sentences, reference, budget, tied):
    scorer, count = Knows.of(reference), len(sentences)
    tied &= count > 2  # then the first two exclude each other, and the last needs the first

    def worth(indices):
        picked = [sentences[i] for i in indices]
        size = sum(map(count_words, picked))
        too_long = len(picked) > 1 and size > 3 * scorer.mean_reference
        barred = tied and 0 in indices and 1 in indices
        if too_long or barred or (tied and count - 1 in indices and 0 not in indices):
            return 0
        return (grams_of(picked) & grams_of(reference)).total() / (size + scorer.mean_reference)

    # The search ends at the first size that brings no gain.
    expected = 0
    for size in range(1, min(budget, count) + 1):
        if (best := max(map(worth, combinations(range(count), size)))) <= expected + 1e-12:
            break
        expected = best
    members, conflicts, needs = np.arange(count), np.eye(count, dtype=bool), np.full(count, -1)
    if tied:
        conflicts[0, 1] = conflicts[1, 0] = True
        needs[-1] = 0
    passage, scores = Passage.of(sentences, "en"), Scores(np.zeros(count))
    pool = Pool(passage.ngrams, scores, members, None, scorer.mean_reference)
    rules = Constraints(members, np.ones(count), np.ones(count), budget, 1, conflicts, needs)
    assert worth(best_set(pool, scorer.probabilities(pool), rules, 12)) == pytest.approx(expected)


def random_scorer(seed):
    random, width = np.random.default_rng(seed), len(COUNTED_FEATURES)
    shapes = {"inner": (width, 3), "inner_bias": (1, 3), "outer": (3, 1), "outer_bias": (1, 1)}
    return SetScorer(
        features=COUNTED_FEATURES,
        vocabulary=count_words_of([example(["ab cd"], ["ab"], n) for n in range(10)], 9),
        least_pool=6,
        mean_reference=4,
        length_law=(2, 0.5) if seed % 2 else None,
        bounds=np.array([[-9.0], [9.0]]),
        **{name: random.normal(size=(2, *shape)) / 5 for name, shape in shapes.items()},
    )


def chosen(sentences, scores, policy):
    return select(Passage.of(sentences, "en"), Scores(np.array(scores, float)), policy)


def trigrams(sentence):
    found = words(sentence)
    return set(zip(found, found[1:], found[2:], strict=False))


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            LINES.map("kl mn {}".format) | LINES.map("He {}".format) | st.text(max_size=9),
            st.floats(-30, 30) | st.just(np.nan),
        )
    ),
    st.sampled_from([("sentences", 1), ("sentences", 4), ("words", 9), ("ratio", 0.5)]),
    st.lists(st.booleans(), min_size=3, max_size=3),
    st.integers(0, 9),
)
def test_a_set_keeps_every_rule_of_a_summary(scored, length, switches, seed):
    sentences, scores = [s for s, _ in scored], np.array([x for _, x in scored], float)
    block, varying, rules = switches
    varying &= length[0] == "sentences"
    policy = Policy(*length, block, random_scorer(seed), varying, rules)
    found = chosen(sentences, scores, policy)
    picked = [sentences[i] for i in found.chosen]
    assert len(set(found.ranked + found.blocked)) == len(picked) + len(found.blocked)
    assert not np.isnan(scores[found.chosen]).any()
    assert bool(picked) == (~np.isnan(scores)).any()
    if block and not rules and all(map(str.isascii, picked)):
        assert all(trigrams(a).isdisjoint(trigrams(b)) for a, b in combinations(picked, 2))
    if length[0] == "words":
        assert len(picked) <= 1 or sum(map(count_words, picked)) <= 9
    elif not varying and not block and not rules:
        assert len(picked) == len(chosen(sentences, scores, policy.by_score()).chosen)


def test_a_length_past_the_best_set_is_filled_by_score():
    sentences = ["ab ab ab ab ab ab ab", "cd ef cd ef cd ef", "gh", "ij ij ij ij ij ij"]
    scorer = Knows.of(["cd ef cd ef cd ef gh"])  # "gh" would raise ROUGE, but is a fragment
    policy, scores = Policy("sentences", 2, True, scorer), [3, 0, 1, 2]
    assert chosen(sentences, scores, policy).ranked == [1, 0]
    assert chosen(sentences, scores, replace(policy, varying=True)).ranked == [1]


def test_a_number_of_sentences_is_spent_on_those_that_say_most():
    brief = "The river flooded two hundred homes in Weirfield on Sunday night alone."
    full = f"{brief[:-1]}, and schools are shut, the county has now made known."
    scorer = Knows.of([brief, "Schools are shut."])
    policy = Policy("sentences", 1, True, scorer, reader_rules=True)
    assert chosen([brief, full], [0, 0], policy).chosen == [1]
    # By ROUGE F1, which rules where the length is free, the added words do not pay their way.
    assert chosen([brief, full], [0, 0], replace(policy, varying=True)).chosen == [0]
    assert chosen([brief, full], [0, 0], replace(policy, reader_rules=False)).chosen == [0]


def test_a_few_likely_words_do_not_earn_a_short_sentence_its_place():
    sentences = [
        "The river flooded two hundred homes in Weirfield on Sunday night alone.",
        "Nobody has seen much sun lately.",
    ]
    policy = Policy(
        "sentences", 2, True, Knows.of([sentences[0], "Nobody has.", "Much sun."]), varying=True
    )
    assert chosen(sentences, [0, 0], policy).chosen == [0, 1]
    assert chosen(sentences, [0, 0], replace(policy, reader_rules=True)).chosen == [0]


def test_short_sentences_count_in_a_document_made_of_them():
    sentences = ["Sales rose.", "Costs fell.", "We hired two.", "The board met to discuss it."]
    policy = Policy("sentences", 3, True, Knows.of(sentences[:2]), varying=True)
    assert chosen(sentences, [0] * 4, policy).chosen == [0, 1]


def test_a_set_brings_along_what_its_sentences_need():
    sentences = [
        "The council met on Monday in the old hall.",
        "Mayor Ames spoke for almost an hour there.",
        "She promised a new bridge over the river.",
    ]
    policy = Policy("sentences", 2, True, Knows.of([*sentences[2:], "Ames"]), reader_rules=True)
    assert chosen(sentences, [1, -5, 2], policy).chosen == [1, 2]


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
    project.set(select__reader_rules=False)  # or they would see to the echoes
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
    plain = summarizer.summarize(
        texts[0], sentences=2, sets=False, block_trigrams=False, reader_rules=False
    )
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
