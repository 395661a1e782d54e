import numpy as np
import pytest
from scipy import stats

import hdinfer as hd
from hdinfer.inference.lasso.max_statistic import MaxStatistic
from hdinfer.results.estimates import Estimates

STATISTICS = np.array([2.6, -2.3, 2.0, 1.0, 0.3])
P_VALUES = 2 * stats.norm.sf(np.abs(STATISTICS))
SIMULATION_ERROR = 0.015  # three standard errors of a share of 10,000 draws


def model(scores, allowance=None):
    estimates = Estimates.wald(STATISTICS, np.ones(5), 0.95)
    return MaxStatistic(None, np.arange(5), estimates, scores, np.inf, 0.95, 0, allowance)


def test_independent_estimates_give_sidaks_rule():
    independent = model(np.eye(5, 9))
    sidak = 1 - (1 - P_VALUES) ** np.arange(5, 0, -1)
    np.testing.assert_allclose(independent.family_wise("westfall-young"), sidak, atol=SIMULATION_ERROR)
    assert independent.test_set(np.arange(2, 5)).p_value == pytest.approx(sidak[2], abs=SIMULATION_ERROR)
    assert independent.simultaneous_reach(None) == pytest.approx(
        stats.norm.isf((1 - 0.95**0.2) / 2), abs=0.05
    )


def test_identical_estimates_need_no_adjustment():
    np.testing.assert_allclose(
        model(np.ones((5, 3))).family_wise("westfall-young"), P_VALUES, atol=SIMULATION_ERROR
    )


def test_a_bias_allowance_is_added_to_every_draw():
    tail = 2 * stats.norm.sf(2.6 - 0.5)
    p_value = model(np.eye(5), np.full(5, 0.5)).test_set(np.arange(5)).p_value
    assert p_value == pytest.approx(1 - (1 - tail) ** 5, abs=SIMULATION_ERROR)


@pytest.mark.parametrize("method", [hd.desparsified_lasso, hd.ridge_projection])
def test_westfall_young_lies_between_no_adjustment_and_holms(method, base_case):
    holm, fit = method(*base_case).table, method(*base_case, adjustment="westfall-young")
    assert fit.table["p_holm"].between(holm["p_value"], holm["p_holm"]).all()
    assert (fit.table["p_holm"] < holm["p_holm"]).any()
    assert "max |z|" in repr(fit.joint(["g1", "g2"]))
    assert fit.joint(["g1"]).p_value == pytest.approx(holm.loc["g1", "p_value"])
    assert fit.joint(["g1", "g2", "g3"]).p_value < 0.01 < fit.joint(["g41", "g42", "g43"]).p_value


def test_the_joint_covariance_is_that_of_least_squares():
    X = hd.simulate.features("toeplitz", 50, 4) * [1, 2, 3, 4]
    y = hd.simulate.outcome("gaussian", X[:, 0], 1)
    joint = hd.desparsified_lasso(X, y, sigma=2.0, errors="classical").joint([3, 0, 1, 2])
    expected = 4 * np.linalg.inv(50 * np.cov(X[:, [3, 0, 1, 2]].T, ddof=0))
    np.testing.assert_allclose(joint.covariance, expected, rtol=1e-9, atol=1e-12)


def test_a_group_must_have_been_tested(base_case):
    with pytest.raises(hd.InputError, match="g3 was not tested"):
        hd.desparsified_lasso(*base_case, features=["g1", "g2"]).joint(["g1", "g3"])
