import math
import random
import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extsum.common.errors import UserError
from pipeline.preparing import labels
from pipeline.preparing.overlap import Overlap

SENTENCE = st.lists(st.sampled_from("abcdefgh"), max_size=7)
DOCUMENT = st.lists(SENTENCE, max_size=8)
REFERENCES = st.lists(st.lists(SENTENCE, min_size=1, max_size=3), min_size=1, max_size=2)


def worth(document, picks, references):
    def grams(sentences, n):
        return Counter(tuple(s[i : i + n]) for s in sentences for i in range(len(s) - n + 1))

    def f1(reference, n):
        mine, theirs = grams([document[i] for i in picks], n), grams(reference, n)
        hits = (mine & theirs).total()
        return hits and 2 / (mine.total() / hits + theirs.total() / hits)

    return max(f1(reference, 1) + f1(reference, 2) for reference in references)


def subsets(items, size):
    return [picks for k in range(1, size + 1) for picks in combinations(items, k)]


@given(DOCUMENT, REFERENCES, st.integers(1, 4))
def test_exhaustive_labels_match_brute_force(document, references, size):
    best = max(
        (worth(document, s, references) for s in subsets(range(len(document)), size)), default=0
    )
    found = labels.exhaustive(Overlap(document, references), size)
    assert len(found) <= size
    assert worth(document, found, references) == pytest.approx(best)


@given(DOCUMENT, REFERENCES, st.integers(1, 4))
def test_each_greedy_step_is_the_best_one(document, references, size):
    overlap = Overlap(document, references)
    before, after = labels.greedy(overlap, size - 1), labels.greedy(overlap, size)
    options = [before, *([*before, i] for i in range(len(document)) if i not in before)]
    assert set(before) <= set(after)
    assert worth(document, after, references) == pytest.approx(
        max(worth(document, option, references) for option in options)
    )


@given(DOCUMENT, REFERENCES, st.integers(1, 4))
def test_soft_labels_match_a_softmax_over_all_sets(document, references, size):
    useful = [i for i in range(len(document)) if worth(document, [i], references)]
    weights = {s: math.exp(worth(document, s, references) / 0.05) for s in subsets(useful, size)}
    total = sum(weights.values()) or 1
    expected = [sum(w for s, w in weights.items() if i in s) / total for i in range(len(document))]
    overlap = Overlap(document, references)
    found = labels.soft(overlap, size, 0.05, labels.greedy(overlap, size))
    assert found.tolist() == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def long_document():
    rng = random.Random(0)
    document = [[str(rng.randrange(3000)) for _ in range(15)] for _ in range(2000)]
    planted = sorted(rng.sample(range(2000), 26))
    return Overlap(document, [[document[i] for i in planted]]), planted


def test_soft_labels_find_a_long_reference(long_document):
    overlap, planted = long_document
    found = labels.soft(overlap, 26, 0.05, labels.greedy(overlap, 26))
    assert np.flatnonzero(found > 0.5).tolist() == planted


def test_labels_for_a_book_take_memory_in_proportion():
    rng = random.Random(0)
    document = [[str(rng.randrange(30_000)) for _ in range(20)] for _ in range(11_000)]
    planted = sorted(rng.sample(range(11_000), 650))
    tracemalloc.start()
    overlap = Overlap(document, [[document[i] for i in planted]])
    oracle = labels.greedy(overlap, 650)
    labels.soft(overlap, 40, 0.05, oracle)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert oracle == planted
    assert peak < 100e6


def test_exhaustive_labels_refuse_too_many_sets(long_document):
    with pytest.raises(UserError, match="labels.method.*2,000,000"):
        labels.exhaustive(long_document[0], 26)
