"""Each safeguard of the default method, on data where the promise breaks without it."""

import numpy as np
import pandas as pd
import pytest
from error_rates import measure
from scenarios import (
    CLEAR,
    NONE,
    STRONG,
    THREE,
    TINY,
    Scenario,
    effects,
    factors,
    genotypes,
    methylation,
    mutations,
)

import hdinfer as hd


def with_and_without(safeguard, scenario, draws):
    return (measure(scenario, draws, without=off, signals=False, threads=1) for off in ((), [safeguard]))


def most_by_chance(draws):
    return 0.05 + 2.5 * (0.05 * 0.95 / draws) ** 0.5


@pytest.mark.parametrize(
    ("safeguard", "scenario", "draws"),
    [
        ("permuted-tests", Scenario("a", genotypes(200, 400), NONE, "skewed"), 100),
        ("permuted-tests", Scenario("b", mutations, NONE, "few events"), 60),
        ("permuted-selection", Scenario("d", methylation, THREE, "skewed"), 200),
    ],
)
def test_it_holds_the_family_wise_error(safeguard, scenario, draws):
    kept, dropped = with_and_without(safeguard, scenario, draws)
    assert kept["FWER"] <= most_by_chance(draws) < dropped["FWER"]


@pytest.mark.parametrize(
    ("safeguard", "scenario", "draws", "covered"),
    [
        ("prior", Scenario("h", mutations, THREE, "survival"), 20, "effects"),
        ("attenuation", Scenario("i", factors(100, 200), CLEAR, "binary"), 80, "effects"),
        ("small-effects", Scenario("j", factors(150, 200), TINY, "survival"), 40, "zeros"),
        ("lost-part", Scenario("k", factors(70), CLEAR, "normal"), 300, "effects"),
        ("pooling", Scenario("l", factors(80), effects(10, 0.3, 1.5), "normal"), 60, "effects"),
    ],
)
def test_it_raises_the_coverage_at_a_modest_price(safeguard, scenario, draws, covered):
    kept, dropped = with_and_without(safeguard, scenario, draws)
    measured = kept[f"Coverage, {covered}"], dropped[f"Coverage, {covered}"]
    assert measured[0] > max(measured[1] + 0.003, 0.92)
    assert kept["Width"] < 1.5 * dropped["Width"]


def test_patterns_keep_a_batchs_proxies_out():
    scenario = Scenario("e", factors(300, 300, "independent", 20), NONE, "normal", batches=2)
    kept, dropped = with_and_without("patterns", scenario, 150)
    assert kept["FWER"] < 0.05 < dropped["FWER"]


def test_pooling_keeps_most_proxies_out():
    kept, dropped = with_and_without(
        "pooling", Scenario("g", factors(80), effects(6, 0.5, 1.5), "normal"), 200
    )
    assert kept["FWER"] < 0.75 * dropped["FWER"]
    assert kept["Power"] > 0.6 * dropped["Power"]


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
