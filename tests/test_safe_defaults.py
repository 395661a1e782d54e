"""The other methods' defaults hold their error rates where their published forms do not."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import hdinfer as hd
from hdinfer.core.blocks import Runner
from hdinfer.inference.lasso import correction
from hdinfer.inference.lasso.initial_fit import fit_initial
from hdinfer.inference.lasso.partial_ridge import PartialRidge
from hdinfer.problem import build_problem

CORRECTED = pytest.mark.parametrize("method", ["desparsified_lasso", "ridge_projection"])


def factor_studies(count, effects, n=60, p=200):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 6)) @ rng.standard_normal((6, p)) / 2 + hd.simulate.features("toeplitz", n, p)
    X /= X.std(axis=0)
    for _ in range(count):
        beta = np.zeros(p)
        beta[rng.choice(p, effects, replace=False)] = rng.uniform(0, 2, effects)
        yield X, X @ beta + rng.standard_normal(n), beta


def covered(table, beta):
    return ((table["ci_low"] <= beta) & (beta <= table["ci_high"]))[beta != 0]


@CORRECTED
def test_large_correlated_effects_are_covered(method):
    studies = [hd.simulate.study("toeplitz", seed, n=100, p=150) for seed in range(20)]
    default, published = (
        np.mean([covered(getattr(hd, method)(X, y, published=form).table, beta) for X, y, beta, _ in studies])
        for form in (False, True)
    )
    assert published < 0.7 and default >= 0.88


@CORRECTED
def test_no_error_in_a_selected_coefficient_reaches_another_estimate(method):
    X, y, *_ = hd.simulate.study("toeplitz", n=100, p=150)
    fit = getattr(hd, method)(X, y)
    selected = fit.problem.design.column_of[:5]
    mixing = fit.model.scores @ fit.problem.design.columns[selected].T
    np.testing.assert_allclose(mixing, np.arange(150)[:, None] == selected, atol=1e-8)


@CORRECTED
def test_published_is_the_named_options(base_case, method):
    own = {"nodewise": "cv"} if method == "desparsified_lasso" else {"bias": "published"}
    named = getattr(hd, method)(*base_case, initial="cv-1se", errors="classical", df_adjustment=False, **own)
    assert getattr(hd, method)(*base_case, published=True).table.equals(named.table)


@pytest.mark.parametrize("method", ["desparsified_lasso", "ridge_projection", "bootstrap_lasso"])
def test_a_score_that_rests_on_two_outliers_is_no_finding(method, monkeypatch):
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((200, 80)), rng.standard_normal(200)
    X[:, 0], y[:12] = np.arange(200) < 2, 9
    fit = partial(getattr(hd, method), X, y, **({"penalty": "cv"} if method == "bootstrap_lasso" else {}))
    guarded = fit().table["p_value"][0]
    assert method == "bootstrap_lasso" or fit().joint([0, 1]).p_value >= guarded
    monkeypatch.setattr(correction, "PERMUTED_FROM", np.inf)
    assert guarded > 3 * fit().table["p_value"][0]
    assert guarded > 1e-3  # by chance, two carriers are both outliers once in 300 times


def test_scores_are_freed_of_their_clear_neighbours_only_where_that_is_cheap():
    def leaks(X, nodewise):
        fit = hd.desparsified_lasso(X, X[:, 0] + X[::-1, 1], nodewise=nodewise)
        columns, scores, place = fit.problem.design.columns, fit.model.nodewise, fit.problem.design.column_of
        return np.median(np.abs(np.sum(scores[place[1:]] * columns[place[:-1]], axis=1))), np.sum(
            scores**2, axis=1
        )

    X = hd.simulate.features("ar2", 200, 150)
    assert leaks(X, "relaxed")[0] < 1e-10 < 0.02 < leaks(X, "zhang-zhang")[0]
    X = next(factor_studies(1, 1))[0]
    assert np.max(leaks(X, "relaxed")[1] / leaks(X, "zhang-zhang")[1]) <= 1.5


def test_ridges_bound_grows_with_each_close_neighbour():
    X = hd.simulate.features("independent", 100, 400)
    X[:, 1], X[:, 11:14] = X[:, 0] + 0.5 * X[:, 1], X[:, [10]] + 0.5 * X[:, 11:14]
    table = hd.ridge_projection(X, hd.simulate.outcome("gaussian", np.zeros(100), 1), initial="cv").table
    bound = table["ci_high"] - table["estimate"] - 1.99 * table["std_error"]
    assert bound[10] > 2 * bound[0] > 2 * bound.median()


def test_a_binary_first_fit_gives_firths_estimate():
    X = hd.simulate.features("independent", 80, 2)
    y = hd.simulate.outcome("binomial", X @ [3, -3], 1)
    plain, firth = (hd.mnr(X, y, errors=errors).table["estimate"] for errors in ("classical", "robust"))
    ours = hd.desparsified_lasso(X, y).table["estimate"]
    assert (abs(ours - firth) < 0.4 * abs(plain - firth)).all()


def test_a_narrow_selection_widens_the_errors():
    studies = (build_problem(X, y) for X, y, _ in factor_studies(20, 10))
    fit = next(fit for each in studies if (fit := fit_initial(each, "relaxed", 0, Runner())).optimism > 0.02)
    step = correction.Correction(np.arange(3), fit.columns[:3] / 60, "robust", True)
    widened, plain = step.apply([fit, replace(fit, optimism=0.0)])[1]
    np.testing.assert_allclose(widened / plain, 1 + fit.optimism)


def test_screening_makes_few_false_findings_among_factors():
    def false_findings(published):
        fits = ((hd.screening_mnr(X, y, published=published), beta) for X, y, beta in factor_studies(60, 12))
        return sum(fit.table["p_holm"][beta == 0].min() <= 0.05 for fit, beta in fits)

    assert false_findings(False) <= 7 and false_findings(True) >= 15


def test_the_partial_ridge_covers_what_the_lasso_misses():
    default, baseline = (
        np.mean(
            [
                covered(hd.bootstrap_lasso(X, y, draws=60, **form).table, b)
                for X, y, b in factor_studies(15, 8)
            ]
        )
        for form in ({}, {"estimator": "lasso"})
    )
    assert baseline < 0.6 and default >= 0.87


def test_the_partial_ridge_can_pass_holms_test():
    X, y, *_ = hd.simulate.study("toeplitz")
    assert np.flatnonzero(hd.bootstrap_lasso(X, y).table["p_holm"] < 0.05).tolist() == [0, 1, 2, 3, 4]


def test_the_partial_ridge_solves_its_penalised_least_squares(base_case):
    problem = build_problem(*base_case)
    fit = fit_initial(problem, "cv-1se", 0, Runner())
    columns, y = fit.columns, problem.outcome.y
    drawn = PartialRidge.of(fit, problem.targets, Runner()).coefficients(y[None], fit.beta[None])[0]
    for j in range(60):
        penalties = np.where((fit.beta != 0) | (np.arange(60) == j), 0, 0.25 * 60 * 50 / 49)
        assert drawn[j] == pytest.approx(
            np.linalg.solve(columns @ columns.T + np.diag(penalties), columns @ y)[j]
        )
    reported = hd.bootstrap_lasso(*base_case).table["estimate"].to_numpy()[problem.design.feature_of]
    np.testing.assert_allclose(reported, drawn * problem.units, rtol=1e-6)
