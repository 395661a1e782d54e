import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import hdinfer as hd
from hdinfer.core.path.tuning import draw_folds
from hdinfer.inference.splitting import multi_split as splitting
from hdinfer.inference.splitting.aggregate import Aggregation

RULE = Aggregation.of(100, None)


def test_equal_p_values_cost_the_factor_for_the_search():
    p_values = np.outer([0.001, 0.5], np.ones(100))
    np.testing.assert_allclose(RULE.p_value(p_values, p_values), [3.996 * 0.001 / 0.99, 1], rtol=1e-4)
    np.testing.assert_allclose(Aggregation.of(100, 0.5).p_value(p_values, p_values), [0.002, 1])


def test_the_limit_is_where_the_aggregated_test_starts_to_reject():
    rng = np.random.default_rng(0)
    estimates, errors, df = (
        rng.normal(1, 0.2, (3, 100)),
        rng.uniform(0.2, 0.4, (3, 100)),
        rng.integers(20, 30, (3, 100)) * 1.0,
    )
    estimates[1, 40:] = estimates[2, 5:] = np.nan
    upper = RULE.upper_limit(estimates, errors, df, 0.95)
    assert upper[2] == np.inf
    p_values = np.nan_to_num(2 * stats.t.sf(np.abs(estimates - upper[:, None]) / errors, df), nan=1)[:2]
    ranks = np.arange(6, 100)
    aggregated = (1 - np.log(0.05)) * (np.sort(p_values)[:, ranks - 1] * 100 / ranks).min(axis=1)
    np.testing.assert_allclose(aggregated, 0.05, rtol=1e-7)


def test_splits_that_conflict_leave_no_interval():
    estimates, errors, df = np.tile([[-5.0, 5.0]], 50), np.ones((1, 100)), np.full((1, 100), np.inf)
    assert -RULE.upper_limit(-estimates, errors, df, 0.95) > RULE.upper_limit(estimates, errors, df, 0.95)


def test_one_split_is_least_squares_on_the_other_half(base_case):
    X, y = base_case
    fit = hd.multi_split(X, y, splits=1, errors="classical")
    table = fit.table[np.isfinite(fit.table["std_error"])]
    rows = fit.problem.design.rows[draw_folds(fit.problem.outcome, 2, np.random.default_rng([0, 0])) == 0]
    ols = sm.OLS(y.iloc[rows], sm.add_constant(X.iloc[rows][table.index])).fit()
    assert len(table) > 0
    expected = np.c_[ols.params, ols.pvalues, ols.conf_int(), np.minimum(ols.pvalues * len(table), 1)][1:]
    np.testing.assert_allclose(
        table[["estimate", "p_value", "ci_low", "ci_high", "p_holm"]], expected, rtol=1e-7
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_every_family_finds_its_effect(family):
    X = hd.simulate.features("independent", 200, 40)
    fit = hd.multi_split(X, hd.simulate.outcome(family, 1.2 * X[:, 3], 1), family=family, splits=12)
    table = fit.table
    assert list(fit.signals()["features"]) == [(3,)]
    assert table.loc[3, "ci_low"] < 1.2 < table.loc[3, "ci_high"] < 4
    assert (table["p_value"] <= table["p_holm"]).all() and (
        table["q_value"] <= table["p_holm"] * (1 + 1e-12)
    ).all()
    never = table[np.isinf(table["std_error"])]
    assert len(never) and (
        never[["estimate", "p_value", "ci_low", "ci_high"]] == [0, 1, -np.inf, np.inf]
    ).all(axis=None)


def test_the_family_wise_error_under_the_global_null(base_case):
    rng = np.random.default_rng(0)
    fits = (hd.multi_split(base_case[0], rng.standard_normal(50), splits=4) for _ in range(40))
    assert sum(fit.table["p_holm"].min() <= 0.2 for fit in fits) <= 8


def test_subjects_are_not_divided():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(20), 6)
    false_findings = np.zeros(2)
    for _ in range(10):
        X = rng.standard_normal((20, 100))[subject] + 0.2 * rng.standard_normal((120, 100))
        y = rng.standard_normal(20)[subject] + 0.2 * rng.standard_normal(120)
        fits = (hd.multi_split(X, y, splits=4, clusters=clusters) for clusters in (None, subject))
        false_findings += [fit.table["p_holm"].min() < 0.05 for fit in fits]
    # At a rate of 5%, three or more in ten has a chance of 1%.
    assert false_findings[0] > 2 >= false_findings[1], false_findings


def test_a_twin_that_the_lasso_prefers_is_not_a_finding():
    rng = np.random.default_rng(0)
    false_findings = np.zeros(2)
    for _ in range(20):
        X = rng.standard_normal((80, 30))
        X[:, 1] = X[:, 0] + 0.03 * X[:, 1]
        y = X[:, 0] + rng.standard_normal(80)
        fits = (hd.multi_split(X, y, splits=4, twins=twins) for twins in (False, True))
        false_findings += [fit.table.loc[1, "p_holm"] < 0.05 for fit in fits]
    # At a rate of 5%, four or more in twenty has a chance of 2%.
    assert false_findings[0] > 3 >= false_findings[1], false_findings


def test_effects_that_a_half_misses_do_not_shrink_the_log_odds_ratios(monkeypatch):
    X, y, beta, _ = hd.simulate.study("ar2-logistic", p=200)

    def covered():
        table = hd.multi_split(X, y, splits=20, tuning="cv-1se").table
        return ((table["ci_low"] <= beta) & (beta <= table["ci_high"]))[:5].sum()

    assert covered() == 5
    monkeypatch.setattr(splitting, "stepwise", lambda problem: problem.targets[:0])
    assert covered() < 4
