"""The saddlepoint against counted permutations and known laws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hdinfer.core.permutation import normal_deviance, permutation_deviance, restore_outliers

KINDS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "rare": lambda rng, n: (np.arange(n) < 3) + 0.03 * rng.standard_normal(n),
    "score": lambda rng, n: rng.binomial(2, 0.1, n) * 1.0,
    "martingale": lambda rng, n: -rng.exponential(size=n),
}


def draw(kind, rng, n):
    values = KINDS[kind](rng, n)
    return values - values.mean()


def tail(direction, residual):
    return stats.norm.sf(np.sqrt(permutation_deviance(direction, residual) * (len(direction) - 2.5)))


@pytest.mark.parametrize("noise", ["normal", "skewed", "score", "martingale"])
@pytest.mark.parametrize("feature", ["normal", "skewed", "rare"])
def test_the_tail_is_that_of_counted_permutations(feature, noise):
    rng = np.random.default_rng(0)
    direction = draw(feature, rng, 100)
    shuffled = rng.permuted(np.tile(draw(noise, rng, 100), (50_000, 1)), axis=1)
    order = np.argsort(-(shuffled @ direction))
    for rank in (500, 50):  # a lumpy law is followed to about a factor of 2, where a normal tail errs by 1e4
        assert 0.4 < tail(direction, shuffled[order[rank]]) / (rank / 50_000) < 2.5


def test_normal_samples_give_the_t_test():
    rng = np.random.default_rng(1)
    direction = draw("normal", rng, 400)
    residual = draw("normal", rng, 400) + 0.25 * direction
    assert permutation_deviance(direction, residual) == pytest.approx(
        normal_deviance(direction, residual), rel=0.03
    )


@pytest.mark.parametrize("both", [3, 5, 6])
def test_two_by_two_tables_give_fishers_test(both):
    carrier, case = np.arange(200) < 6, (np.arange(200) >= 6 - both) & (np.arange(200) < 26 - both)
    exact = stats.hypergeom.sf(both - 1, 200, 20, 6)
    assert 0.25 < tail(carrier - carrier.mean(), case - case.mean()) / exact < 1.5  # near the mid-p value


@pytest.mark.parametrize("others", [1e-4, 1e-3, 1e-2])
def test_one_outlier_on_a_lone_carrier_is_a_chance_of_one_in_n(others):
    rng, ratios = np.random.default_rng(3), []
    for _ in range(20):
        direction, residual = np.r_[1, others * rng.standard_normal(199)], np.r_[8, rng.standard_normal(199)]
        rest = stats.norm.sf(np.corrcoef(direction[1:], residual[1:])[0, 1] * 199**0.5)
        ratios.append(tail(direction - direction.mean(), residual - residual.mean()) / (rest / 200))
    assert 0.5 < np.median(ratios) < 2


def test_the_tail_is_never_far_too_small_when_every_carrier_is_a_case():
    rng, case = np.random.default_rng(0), (np.arange(200) < 10) - 0.05
    for direction in (np.arange(200) < 2) + 1e-3 * rng.standard_normal((100, 200)):
        rest = stats.norm.sf(np.corrcoef(direction[2:], case[2:])[0, 1] * 198**0.5)
        assert tail(direction - direction.mean(), case) > 0.25 * stats.hypergeom.sf(1, 200, 10, 2) * rest


@given(st.sampled_from(list(KINDS)), st.sampled_from(list(KINDS)), st.integers(20, 300), st.integers(0, 99))
def test_order_signs_and_units_change_nothing(feature, noise, n, seed):
    rng = np.random.default_rng(seed)
    direction = draw(feature, rng, n)
    residual, order = draw(noise, rng, n) + rng.exponential() * direction, rng.permutation(n)
    plain = permutation_deviance(direction, residual)
    assert 0 <= plain < np.inf
    assert permutation_deviance(-1e3 * direction[order], 1e-3 * residual[order]) == pytest.approx(
        plain, rel=1e-6
    )


def test_an_outlier_is_restored_to_its_size():
    rng = np.random.default_rng(2)
    basis, noise = np.linalg.qr(rng.standard_normal((100, 15)))[0].T, np.r_[30, rng.standard_normal(99)]
    residual = noise - basis @ noise @ basis
    assert residual[0] < 27
    assert restore_outliers(basis, residual)[0] == pytest.approx(30, abs=1)
