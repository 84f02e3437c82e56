import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymcdm.methods import TOPSIS
from pymcdm.weights import critic_weights

from coterie.evaluation.ranking import critic, normalise, signed_ranks, topsis


@given(st.integers(0, 10_000), st.integers(4, 12), st.integers(2, 8))
def test_critic_and_topsis_agree_with_pymcdm(seed, methods, metrics):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(methods, metrics)) * random.uniform(0.1, 100, metrics)
    signs = random.choice([-1, 1], metrics)
    normalised = normalise(scores, signs > 0)
    weights = critic(normalised)
    # pymcdm's CRITIC takes every column as higher-is-better.
    assert weights == pytest.approx(critic_weights(scores * signs))
    assert topsis(normalised, weights) == pytest.approx(TOPSIS()(scores, weights, signs, validation=False))


def test_a_missing_score_is_the_worst_and_a_constant_metric_has_no_weight():
    scores = np.array([[1, np.nan, 5], [3, 4, 5], [2, 2, 5]])
    normalised = normalise(scores, np.array([True, False, True]))
    assert normalised.tolist() == [[0, 0, 0], [1, 0, 0], [0.5, 1, 0]]
    assert critic(normalised)[2] == 0


@pytest.mark.parametrize(
    ("scores", "closeness"),
    [([[1], [3], [2]], [0, 1, 0.5]), ([[1, 2], [2, 4]], [0, 1]), ([[1, 2]], [1]), ([[1, 1], [1, 1]], [1, 1])],
)
def test_metrics_that_never_disagree_still_rank(scores, closeness):
    normalised = normalise(np.array(scores, float), np.array(True))
    assert topsis(normalised, critic(normalised)) == pytest.approx(closeness)


def test_signed_ranks_by_hand():
    # Only the smallest of six differences is negative. 2 of the 64 sign patterns are as extreme on each side.
    first, second = np.array([0.0, 2, 3, 4, 5, 6, 7]), np.array([1.0, 0, 0, 0, 0, 0, 7])
    assert signed_ranks(first, second) == pytest.approx((20, 1, 4 / 64))
    assert signed_ranks(first, first) == (0, 0, 1)
