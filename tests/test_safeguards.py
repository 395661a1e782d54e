"""Each safeguard of the default method, on data where the promise breaks without it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from error_rates import measure
from scenarios import (
    NONE,
    STRONG,
    THREE,
    Scenario,
    effects,
    factors,
    genotypes,
    methylation,
    mutations,
)

import hdinfer as hd
from hdinfer.inference.mnr.average import Average
from hdinfer.selection.least_squares import LeastSquares
from hdinfer.selection.search import search


def with_and_without(safeguard, scenario, draws):
    return (measure(scenario, draws, without=off, signals=False, threads=1) for off in ((), [safeguard]))


def most_by_chance(draws):
    return 0.05 + 2.5 * (0.05 * 0.95 / draws) ** 0.5


@pytest.mark.parametrize(
    ("safeguard", "scenario", "draws"),
    [
        ("permuted-tests", Scenario("a", genotypes(200, 300), NONE, "skewed"), 40),
        ("permuted-tests", Scenario("b", mutations, NONE, "few events"), 40),
        ("background", Scenario("e", factors(300, 200, "independent", 20), NONE, "normal", batches=2), 20),
        ("pooling", Scenario("g", factors(60, 150), effects(8, 0.5, 1.5), "normal"), 40),
    ],
)
def test_it_holds_the_family_wise_error(safeguard, scenario, draws):
    kept, dropped = with_and_without(safeguard, scenario, draws)
    assert kept["FWER"] <= most_by_chance(draws) < dropped["FWER"]


def test_the_prior_raises_the_coverage_of_rare_mutations_at_a_modest_price():
    kept, dropped = with_and_without("prior", Scenario("h", mutations, THREE, "survival"), 10)
    assert kept["Coverage, effects"] > 0.9 > dropped["Coverage, effects"]
    assert kept["Width"] < 1.5 * dropped["Width"]


def test_estimates_of_zero_vary_as_much_as_their_errors_say():
    """A mean over models that lack the feature is too near zero, and so would that of a real effect be."""
    scenario = Scenario("k", factors(60, 150), effects(8, 0.5, 1.5), "normal")
    kept, dropped = with_and_without("lost-part", scenario, 10)
    assert 0.95 < kept["Coverage, zeros"] < dropped["Coverage, zeros"] - 0.005


def test_omitted_effects_do_not_shrink_a_log_hazard_ratio():
    rng = np.random.default_rng(0)
    X = hd.simulate.features("independent", 400, 100)
    Y = {k: hd.simulate.outcome("cox", X[:, 0] + X[:, 1:] @ rng.normal(0, 0.08, 99), rng) for k in range(4)}
    pooled, plain = (
        hd.mnr_many(X, Y, **options).table.estimate.xs(0, level=1).mean()
        for options in ({}, {"selector": [0], "remainder": False})
    )
    assert abs(pooled - 1) < 0.1 < 1 - plain


def test_a_variant_whose_carriers_are_all_cases_has_no_near_upper_limit():
    rng = np.random.default_rng(0)
    X = rng.binomial(1, 0.02, (500, 30))
    row = hd.mnr(X, (X[:, 0] == 1) | (rng.random(500) < 0.1)).table.loc[0]
    assert row.ci_low > 0 and row.ci_high * X[:, 0].std() > 4  # Firth's own limit is near 1.3 per SD


def test_a_background_does_not_outdo_a_variant_that_decides_a_rare_disease():
    rng = np.random.default_rng(0)
    X = genotypes(500, 300)(rng)
    rare = np.argsort(abs(X.mean(axis=0) - 0.2))[:24:4]
    for fit in hd.mnr_many(X, {j: rng.logistic(size=500) < 9 * (X[:, j] > 0) - 6 for j in rare}).values():
        assert len(fit.signals()) == 1


def test_a_stepwise_search_takes_no_feature_that_only_fits_outliers():
    X, _, draws = Scenario("d", methylation, NONE, "skewed").study(np.random.default_rng(0), 40)
    columns, ones = np.ascontiguousarray(X.T), np.ones((1, len(X)))
    kept, dropped = (
        np.mean([len(search(LeastSquares(columns, ones, y, permute)).support) > 0 for y, _ in draws])
        for permute in (True, False)
    )
    assert kept <= most_by_chance(40) < dropped


def test_rare_features_that_fit_outliers_do_not_hide_them_from_the_permutation_test(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.random((200, 400)) < np.geomspace(0.01, 0.1, 400)
    effect = 2.0 * X[:, -3:].sum(axis=1, keepdims=True)
    Y = effect + 2 * rng.choice(3, (200, 40), p=[0.85, 0.1, 0.05])
    fits = hd.mnr_many(X, Y, family="gaussian", features=range(397)).values()
    monkeypatch.setattr(Average, "without_outlier_fits", lambda self: self.working.selected)
    hidden = [np.nanmin(replace(fit.model).estimates(fit.runner).p_value) * 397 <= 0.05 for fit in fits]
    assert sum(fit.table.p_holm.min() <= 0.05 for fit in fits) <= 2 < sum(hidden)


def test_one_outlier_split_between_two_samples_is_no_finding():
    """A feature's neighbour absorbs the sum of the two samples in which three markers differ."""
    rng = np.random.default_rng(0)
    X, y = rng.binomial(2, 0.4, (300, 500)).astype(float), rng.standard_normal(300)
    X[:2, 0], y[0] = 1, 14
    X[:, 1], X[:, 2] = X[:, 0] + (np.arange(300) == 0), X[:, 0] + (np.arange(300) < 2)
    row = hd.mnr(X, y).table.loc[1]
    assert abs(row.statistic) > 4 or row.std_error > 3
    assert row.p_value > 1 / 3000  # the outlier falls on one of the two in 2 of 300 permutations


def test_a_rare_mutation_without_events_gets_a_finite_estimate():
    rng = np.random.default_rng(1)
    X, time, event = rng.standard_normal((150, 30)), rng.exponential(size=150), rng.random(150) < 0.5
    X[:, 0] = ~event & (np.cumsum(~event) <= 3)
    for y, family in (((time, event), "cox"), (event * (1 + rng.poisson(2, 150)), "poisson")):
        row = hd.mnr(X, y, family=family).table.loc[0]
        assert row.status == "ok"
        assert -50 < row.ci_low < row.estimate < 0 < row.ci_high
        assert row.p_value > 0.05


def test_a_feature_that_orders_the_times_is_found_and_spoils_no_other():
    X = hd.simulate.features("independent", 80, 100)
    table = hd.mnr(X, (np.exp(-X[:, 0]), np.ones(80))).table
    assert (table.status == "ok").all()
    assert table.index[table.p_holm < 0.05].tolist() == [0]


def test_carriers_who_die_first_are_found():
    """The first deaths have almost the same martingale residual, so this needs the likelihood ratio."""
    rng = np.random.default_rng(2)
    X = np.exp(1.5 * rng.standard_normal((120, 50)))
    risk = 0.8 * X[:, 0] / X[:, 0].std()
    fits = hd.mnr_many(X, {draw: hd.simulate.outcome("cox", risk, draw) for draw in range(40)}, features=[0])
    assert np.mean(fits.table.p_value < 1e-6) > 0.8


def test_outliers_elsewhere_do_not_drown_an_effect():
    rng = np.random.default_rng(3)
    X = rng.lognormal(0, 0.7, (80, 30))
    y = X[:, 0] / X[:, 0].std() + 0.7 * rng.standard_normal(80)
    y[np.argsort(X[:, 0])[45]] += 12
    assert hd.mnr(X, y).table.p_value[0] < hd.mnr(X, y, errors="classical").table.p_value[0] < 1e-4


@pytest.mark.parametrize("outcome", ["skewed", "few cases", "rare counts", "survival"])
def test_intervals_exclude_zero_exactly_when_the_test_rejects(outcome):
    X, _, [(y, _)] = Scenario("m", genotypes(200, 400), THREE, outcome).study(np.random.default_rng(4), 1)
    for level in (0.95, 0.999):
        table = hd.mnr(X, y, family="poisson" if "counts" in outcome else None, level=level).table.dropna()
        np.testing.assert_array_equal(table.ci_low * table.ci_high > 0, table.p_value < 1 - level)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_one_repeated_sample_changes_little(family):
    X, _, [(_, beta)] = Scenario("n", genotypes(400, 200), STRONG, "normal").study(
        np.random.default_rng(5), 1
    )
    y = hd.simulate.outcome(family, X @ beta / 3, 6)
    alone, paired = (hd.mnr(X, y, clusters=each).table for each in (None, np.maximum(np.arange(400), 1)))
    widths = (paired.ci_high - paired.ci_low) / (alone.ci_high - alone.ci_low)
    assert 0.95 < widths.quantile(0.1) <= widths.quantile(0.9) < 1.1


def test_an_outcome_of_the_subject_is_not_fitted_within_subjects(base_case):
    X, y = base_case
    subjects = pd.Series(np.arange(50) // 2, y.index)
    with pytest.raises(hd.InputError, match=r"same for all the samples of a cluster.*Average"):
        hd.mnr(X, y.groupby(subjects).transform("mean"), clusters=subjects)
