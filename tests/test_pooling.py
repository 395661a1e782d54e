"""The pooled fits, against a plain NumPy twin that fits every model by generalised least squares."""

import numpy as np
import pytest
from scenarios import factors

import hdinfer as hd


@pytest.fixture(scope="module")
def fit():
    """With doubt about the features, and a background."""
    rng = np.random.default_rng(2)
    X = factors(120, 200, count=12)(rng)
    return hd.mnr(X, X[:, ::40] @ np.full(5, 0.4) + X @ rng.normal(0, 0.06, 200) + rng.standard_normal(120))


def least_squares(model, state, local, count):
    """The first coefficients and their covariance, with every other term of the model as a random effect."""
    X, y = model.columns, model.problem.outcome.y
    others = np.setdiff1d(state.members[state.members < model.pooled_terms], local)
    small = np.where(np.isin(range(len(X)), local), 0, model.weights) * model.ratios[state.setting[0]]
    terms = model.rows(others) * model.sds[0, state.setting[1]]
    inverse = np.linalg.inv(np.eye(len(y)) + X.T * small @ X + terms.T @ terms)
    unscaled = np.linalg.inv(X[local] @ inverse @ X[local].T)
    residual = y - (slopes := unscaled @ X[local] @ inverse @ y) @ X[local]
    variance = residual @ inverse @ residual / (len(y) - 1 - len(local))
    return slopes[:count], variance * unscaled[:count, :count]


@pytest.mark.parametrize("features", [[0], [1], [77], [40, 41, 150]])
def test_the_models_are_joined_by_rubins_rules(fit, features):
    posterior, members = fit.model.average.posterior, fit.problem.design.column_of[features]
    assert len({state.key for state in posterior.states}) > 10
    assert any(state.setting[0] for state in posterior.states)
    local = np.r_[members, fit.model._around(members)]
    each = [least_squares(posterior.model, state, local, len(members)) for state in posterior.states]
    estimates, covariances = map(np.array, zip(*each, strict=True))
    within, between = covariances.mean(axis=0), 1.05 * np.atleast_2d(np.cov(estimates.T))
    absent = np.mean([~np.isin(members, state.members) for state in posterior.states], axis=0)
    lost = absent**2 * np.minimum(between.diagonal() / within.diagonal(), 0.5)

    spread = fit.model._on_set(members).spread
    # The kinship is made in single precision.
    np.testing.assert_allclose(spread.within[0], within, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(spread.between[0], between, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(spread.pooled[0], estimates.mean(axis=0) * (1 + lost), atol=1e-5)
    if len(features) == 1:
        expected = spread.pooled[0, 0] * fit.problem.units[members[0]]
        assert fit.table.estimate[features[0]] == pytest.approx(expected, rel=1e-4)


def test_a_covariate_keeps_its_level_where_the_background_follows_it():
    rng = np.random.default_rng(0)
    X = factors(150, 200)(rng)
    covariate = X[:, :60].mean(axis=1) / X[:, :60].mean(axis=1).std() + 0.3 * rng.standard_normal(150)
    Y = X @ rng.normal(0, 0.08, (200, 20)) + rng.standard_normal((150, 20))
    fits = hd.mnr_many(X, Y, covariates=covariate).values()
    assert sum(fit.covariates.p_value.iloc[0] < 0.05 for fit in fits) <= 3


def test_many_outcomes_keep_no_unfinished_chains_and_find_the_same():
    rng = np.random.default_rng(1)
    X = factors(60, 150)(rng)
    y = X[:, ::15] @ rng.normal(0, 1, 10) + rng.standard_normal(60)
    alone, among = hd.mnr(X, y), hd.mnr_many(X, {"y": y})["y"]
    assert alone.model.search.posterior.unsettled
    assert "posterior" not in vars(among.model.search)
    np.testing.assert_array_equal(alone.probabilities(), among.probabilities())
