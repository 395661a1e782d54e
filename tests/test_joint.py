"""Joint fits agree with the table, and their tests keep their level and their power."""

import numpy as np
import pytest
from scenarios import NONE, OUTCOMES, Scenario, factors, mutations

import hdinfer as hd
from hdinfer.results.estimates import NUMBERS

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


def fitted(family):
    rng = np.random.default_rng(0)
    X = hd.simulate.features("toeplitz", 100, 200, rng) * 3
    return hd.mnr(X, hd.simulate.outcome(family, 0.4 * X[:, 0] - 0.2 * X[:, 50], rng), family=family)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_set_of_one_is_the_tables_row(family):
    fit = fitted(family)
    for feature in (0, 1, 2, 49, 50, 51, 120):
        joint, row = fit.joint([feature]), fit.table.loc[feature, NUMBERS].to_numpy(float)
        # The likelihood's limits are solved to a thousandth of a standard error.
        np.testing.assert_allclose(joint.table.loc[feature], row, rtol=1e-3, atol=1e-3 * row[1])
        np.testing.assert_allclose(joint.contrast([1]), joint.table.loc[feature], rtol=1e-6)
        assert joint.p_value == pytest.approx(row[3], rel=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_contrast_is_the_weighted_sum_of_the_estimates(family):
    joint, weights = fitted(family).joint([50, 0, 1]), np.array([2.0, -1.0, 0.5])
    contrast = joint.contrast(weights)
    assert contrast.estimate == pytest.approx(weights @ joint.estimate, rel=1e-3)
    assert contrast.std_error == pytest.approx(np.sqrt(weights @ joint.covariance @ weights), rel=0.15)


@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize(
    ("matrix", "outcome"),
    [
        *((factors(200, 200), kind) for kind in ("skewed", "binary", "counts", "survival")),
        (mutations, "0/1/2 score"),
    ],
)
@pytest.mark.slow
def test_null_sets_keep_the_level_and_do_not_waste_it(matrix, outcome, size):
    rng = np.random.default_rng(1)
    X, _, draws = Scenario("null", matrix, NONE, outcome).study(rng, 20)
    fits = hd.mnr_many(X, dict(enumerate(y for y, _ in draws)), family=OUTCOMES[outcome][0])
    p_values = np.array(
        [
            fit.joint(rng.choice(X.shape[1], size, replace=False)).p_value
            for fit in fits.values()
            for _ in range(8)
        ]
    )
    assert np.mean(p_values < 0.05) < 0.093  # 160 tests: 0.05 and 2.5 standard errors
    assert np.mean(p_values < 0.5) > (0.05 if matrix is mutations else 0.2)


@pytest.mark.parametrize(
    "beta", [np.r_[1.0, np.zeros(39)], 0.2 * (-1.0) ** np.arange(40)], ids=["one", "all"]
)
def test_a_large_set_is_found_with_a_survival_outcome(beta):
    X = hd.simulate.features("independent", 300, 200)
    assert hd.mnr(X, hd.simulate.outcome("cox", X[:, :40] @ beta, 1)).joint(range(40)).p_value < 1e-8


def test_a_set_is_refused_if_it_nearly_outnumbers_the_clusters():
    X = hd.simulate.features("independent", 120, 60)
    fit = hd.mnr(X, hd.simulate.outcome("cox", X[:, 0], 1), clusters=np.arange(120) // 4)
    assert fit.joint(range(20)).status == "ok"
    with pytest.raises(hd.InputError, match="at most 20 features"):
        fit.joint(range(21))
