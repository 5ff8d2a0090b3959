"""The test behind `extsum compare`. tests/test_dvc.py runs the command on real experiments."""

from itertools import product

import numpy as np
import pytest

from extsum.metrics.paired import sign_flip_test


def one_set(differences):
    return sign_flip_test(np.array(differences, float)[:, None], ["test"] * len(differences))[0]


def exact_p(weighted):
    signs = np.array(list(product([1, -1], repeat=len(weighted))))
    return np.mean(np.abs(signs @ weighted) >= abs(sum(weighted)) - 1e-9)


def test_five_changed_documents_of_33_give_no_verdict():
    found = one_set([9.1, 4.0, 6.5, 12.2, -1.0] + [0] * 28)
    assert found.p == pytest.approx(0.125, abs=0.015)
    assert found.low <= 0 <= found.high


@pytest.mark.parametrize("seed", range(4))
def test_p_is_that_of_trying_every_sign(seed):
    differences = np.random.default_rng(seed).integers(-3, 8, (12, 1)) / 10
    sets = ["a"] * 3 + ["b"] * 9
    (found,) = sign_flip_test(differences, sets)
    weights = np.repeat([1 / 3, 1 / 9], [3, 9])
    assert found.p == pytest.approx(exact_p(differences[:, 0] * weights), abs=0.015)
    assert (found.low > 0 or found.high < 0) == (found.p <= 0.05)


@pytest.mark.parametrize(
    ("documents", "differing"), [(2, 2), (5, 5), (8, 8), (33, 4), (33, 10), (100, 100)]
)
def test_runs_that_are_alike_get_a_verdict_one_time_in_twenty_at_most(documents, differing):
    trials = 1000
    differences = np.zeros((documents, trials))
    differences[:differing] = np.random.default_rng(0).laplace(0, 5, (differing, trials)).round(2)
    found = sign_flip_test(differences, ["test"] * documents)
    verdicts = np.mean([one.low > 0 or one.high < 0 for one in found])
    assert verdicts <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / trials)


def test_a_real_difference_is_found_and_the_interval_holds_it():
    differences = np.random.default_rng(0).normal(2, 5, (100, 400))
    found = sign_flip_test(differences, ["test"] * 100)
    assert np.mean([one.low > 0 for one in found]) > 0.95  # the t-test's power here is 0.98
    assert np.mean([one.low <= 2 <= one.high for one in found]) == pytest.approx(0.95, abs=0.025)
