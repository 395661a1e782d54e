"""The selectors that search over sets, against enumeration."""

from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special

import hdinfer as hd
from hdinfer.problem import build_problem
from hdinfer.selection.bayesian import posterior_near
from hdinfer.selection.sampler import sample
from hdinfer.selection.search import search
from hdinfer.selection.stepwise import ebic_scorer


def standardised(n, p, seed):
    X = hd.simulate.features("toeplitz", n, p, seed)
    return (X - X.mean(0)) / X.std(0)


def test_reciprocal_lasso_has_its_closed_form_on_orthogonal_columns():
    raw = np.random.default_rng(0).normal(size=(40, 6))
    X = np.linalg.qr(raw - raw.mean(0))[0] * np.sqrt(40)
    z, level = np.array([3, -1.2, 0.76, -0.74, 0.3, 0]), 0.5  # the threshold is (27 level / 32)^(1/3) = 0.75
    found = hd.select(X, X @ z, method="reciprocal_lasso", lambdas=level)
    assert found.features == [0, 1, 2]
    b = found.coefficients.to_numpy()
    np.testing.assert_allclose(2 * b**2 * (np.abs(b) - np.abs(z[:3])), level, rtol=1e-6)
    assert (np.sign(b) == np.sign(z[:3])).all()


@pytest.mark.parametrize("level", [0.3, 0.01, 0.0003])
def test_reciprocal_lasso_equals_enumeration(level):
    X = standardised(40, 5, 1)
    y = X @ [1, -1, 0, 0.5, 0] + np.random.default_rng(1).normal(0, 0.5, 40)
    y -= y.mean()

    def objective(beta):
        return np.mean((y - X @ beta) ** 2) + level * np.sum(1 / np.abs(beta[beta != 0]))

    least = min(
        optimize.minimize(lambda u, s=signs: objective(s * np.exp(u)), np.zeros(5), method="SLSQP").fun
        for signs in np.array(list(product([-1, 0, 1], repeat=5)))
    )
    found = hd.select(X, y, method="reciprocal_lasso", lambdas=level).table["estimate"].to_numpy()
    assert objective(found) == pytest.approx(least, rel=1e-4)  # the accuracy of SciPy's optimiser


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_inclusion_probabilities_equal_enumeration(family):
    X = standardised(100, 6, 2)
    y = hd.simulate.outcome(family, X @ [0.6, 0, 0, 0, -0.5, 0], 2)
    models, values = np.array(list(product([False, True], repeat=6))), []
    for model in models:
        if family == "cox":
            cox = sm.PHReg(y[0], X[:, model] if model.any() else np.zeros((100, 1)), y[1])
            slopes = cox.fit().params if model.any() else np.zeros(1)
            loglik, size = cox.loglike(slopes), y[1].sum()
        else:
            terms = np.column_stack([np.ones(100), X[:, model]])
            fit = sm.OLS(y, terms).fit() if family == "gaussian" else sm.Logit(y, terms).fit(disp=0)
            loglik, slopes = fit.llf, fit.params[1:] * (family != "gaussian")
            size = 100 if family == "gaussian" else 2 * min(y.sum(), 100 - y.sum())
        values.append(loglik - slopes @ slopes / (2 * 2.5**2) - model.sum() * np.log(np.sqrt(size) * 6))
    found = hd.select(X, y, method="bayesian_subset")
    # 80,000 correlated draws leave a standard error of about 0.01.
    np.testing.assert_allclose(found.table["probability"], special.softmax(values) @ models, atol=0.03)


def test_the_sampler_visits_all_sizes_alike(base_case):
    scorer = ebic_scorer(build_problem(*base_case))
    target = posterior_near(scorer, search(scorer), np.arange(60), 60, None)
    visits = sample((0,), target, 50_000).visits[target.min_size :]
    assert len(visits) >= 7
    np.testing.assert_allclose(visits, 1 / len(visits), rtol=0.25)


def test_one_block_is_the_plain_sampler(base_case):
    tables = [
        hd.select(*base_case, method=m, draws=8000).table for m in ("bayesian_subset", "split_and_merge")
    ]
    np.testing.assert_array_equal(tables[0]["probability"], tables[1]["probability"])


def test_split_and_merge_finds_a_masked_feature_on_any_number_of_threads():
    X, y, *_ = hd.simulate.study("ar2", p=2000)
    one, two = (hd.select(X, y, method="split_and_merge", draws=20_000, threads=count) for count in (1, 2))
    assert one.features == [0, 1, 2, 3, 4]
    assert one.table.equals(two.table)


def test_stability_selection_keeps_its_bound():
    rng, false = np.random.default_rng(0), 0
    for _ in range(8):
        X = rng.normal(size=(100, 200))
        found = hd.select(X, X[:, 0] - X[:, 1] + rng.normal(size=100), method="stability", draws=40)
        assert found.features[:2] == [0, 1] and found.table["probability"].sum() <= 10
        false += len(found.features) - 2
    assert false <= 8
