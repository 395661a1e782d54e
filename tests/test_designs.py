"""Delayed entry, weights, ordered outcomes and interactions: exact in the full model, and sound beyond it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cox_designs import NAMES, cox_design
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.miscmodels.ordinal_model import OrderedModel

import hdinfer as hd
from hdinfer.core.families import Outcome, apply_hessian, evaluate, new_derivatives
from hdinfer.families import FAMILIES
from hdinfer.inference.mnr.null_model import NullModel

REFERENCE = Path(__file__).parent / "reference"


def full(X, y, **options):
    graph = ~np.eye(X.shape[1], dtype=bool)
    return (
        hd.mnr(X, y, graph=graph, errors="classical", **options).table[["estimate", "std_error"]].to_numpy()
    )


def sets(found):
    return [set(features) for features in found["features"]]


@pytest.mark.parametrize("name", NAMES)
def test_cox_designs_are_those_of_rs_survival(name):
    (X, y, options), theirs = cox_design(name), pd.read_csv(REFERENCE / "designs_fits.csv")
    ours = full(X, y, **options)
    np.testing.assert_allclose(ours, theirs.query("fit == @name").iloc[:, 1:], rtol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_weighted_fits_and_interactions_are_statsmodels(family):
    rng = np.random.default_rng(0)
    X, w, arm = (
        rng.standard_normal((150, 3)) * [1, 5, 0.1] + 2,
        rng.uniform(1, 10, 150),
        rng.random(150) < 0.4,
    )
    y = hd.simulate.outcome(family, 0.4 * X[:, 0] * arm - 0.5, rng)
    law = {"gaussian": sm.families.Gaussian, "binomial": sm.families.Binomial, "poisson": sm.families.Poisson}
    theirs = sm.GLM(y, sm.add_constant(X), law[family](), var_weights=w).fit(cov_type="HC0", tol=1e-12)
    np.testing.assert_allclose(
        full(X, y, family=family, weights=w), np.c_[theirs.params, theirs.bse][1:], 1e-6
    )
    for variable in (arm * 1.0, 3 * w):
        terms = sm.add_constant(np.c_[variable, X, X * variable[:, None]])
        theirs = sm.GLM(y, terms, law[family]()).fit(tol=1e-12)
        ours = full(X, y, family=family, interact=variable)
        np.testing.assert_allclose(ours, np.c_[theirs.params, theirs.bse][-3:], rtol=1e-6)


def test_the_ordinal_fit_is_statsmodels():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((150, 3))
    y = hd.simulate.outcome("ordinal", X @ [1.5, 0, -0.5], rng)
    theirs = OrderedModel(y, X, distr="logit").fit(method="newton", disp=0)
    expected = np.c_[theirs.params, theirs.bse][:3]
    np.testing.assert_allclose(full(X, 10 * y, family="ordinal"), expected, rtol=1e-5)
    grades = pd.Categorical.from_codes(y, ["none", "low", "high", "grave"], ordered=True)
    np.testing.assert_allclose(full(X, grades), expected, rtol=1e-5)
    with pytest.raises(hd.InputError, match="no certain order"):
        hd.mnr(X, grades.as_unordered(), family="ordinal")

    # With equal weights but for rounding, the sandwich is that of statsmodels' scores.
    scores, inverse = theirs.model.score_obs(theirs.params), theirs.cov_params()
    sandwich = np.sqrt(np.diag(inverse @ scores.T @ scores @ inverse))[:3]
    np.testing.assert_allclose(full(X, grades, weights=1 + 1e-9 * rng.random(150))[:, 1], sandwich, rtol=1e-4)


@given(st.sampled_from([*FAMILIES]), st.booleans(), st.integers(0, 999))
def test_every_likelihood_has_its_own_derivatives(name, weighted, seed):
    rng, family = np.random.default_rng(seed), FAMILIES[name]
    eta, direction, time = 2 * rng.standard_normal(25), rng.standard_normal(25), rng.integers(2, 9, 25)
    y = rng.permutation(np.arange(25) % (2 if family.has_events else 4))
    parts = {"time": time, "entry": rng.integers(0, time), "stratum": rng.integers(2, size=25)}
    outcome = Outcome.of(
        family, y, weights=rng.uniform(0.2, 2, 25) if weighted else None, **(parts if family.survival else {})
    )
    here, ahead, behind = (new_derivatives(outcome) for _ in range(3))
    evaluate(outcome, eta, here)
    rise = evaluate(outcome, eta + 1e-3 * direction, ahead) - evaluate(
        outcome, eta - 1e-3 * direction, behind
    )
    assert rise / 2e-3 == pytest.approx(here.residual @ direction, rel=1e-4, abs=1e-4)
    apply_hessian(outcome, here, direction, product := np.empty(25))
    np.testing.assert_allclose((behind.residual - ahead.residual) / 2e-3, product, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("family", [*FAMILIES])
def test_weights_undo_a_biased_sample_and_their_scale_changes_nothing(family):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((900, 300))
    y = hd.simulate.outcome(family, 0.9 * X[:, 5], rng)
    size = -y[0] if family == "cox" else y
    chance = np.where((size >= np.median(size)) == (X[:, 0] > 0), 0.8, 0.16)
    kept = rng.random(900) < chance
    X, y, w = X[kept], (y[0][kept], y[1][kept]) if family == "cox" else y[kept], 1 / chance[kept]
    assert {0} in sets(hd.signals(X, y, family=family))
    fit, scaled = (hd.mnr(X, y, family=family, weights=each) for each in (w, 1e6 * w))
    assert sets(fit.signals()) == [{5}]
    assert fit.table.p_value[0] > 0.01 < fit.marginal().p_value[0]
    assert fit.table.ci_low[5] < 0.9 < fit.table.ci_high[5]
    assert fit.overall().significant
    assert (fit.groups({"a": range(1, 9), "b": [0, *range(9, 20)]}).p_holm <= 0.05).tolist() == [True, False]
    pd.testing.assert_frame_equal(scaled.table, fit.table, rtol=1e-6)


def test_a_case_cohort_study_keeps_its_power():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((2000, 200))
    time = rng.exponential(20 * np.exp(-0.7 * X[:, 0]))
    kept = (time < 1) | (rng.random(2000) < 0.1)
    y, w = (np.minimum(time, 1)[kept], time[kept] < 1), np.where(time < 1, 1, 10)[kept]
    plain = full(X[kept, :2], y, weights=w)[0, 1]
    assert hd.mnr(X[kept], y, weights=w).table.std_error[1:].median() < 1.25 * plain


def test_bad_weights_and_entries_are_named(base_case):
    X, y = base_case
    time = np.exp(y), np.ones(50)
    for outcome, options, words in [
        (y, {"weights": np.r_[-1, np.ones(49)]}, "negative in sample s1"),
        (y, {"weights": np.r_[1e12, np.ones(49)]}, "sample s1 is over"),
        (y, {"entry": np.zeros(50)}, "entry applies to the cox family"),
        (time, {"entry": np.exp(y).where(y.index == "s4", 0)}, "not before the time in sample s4"),
        (y, {"interact": np.resize(["a", "b", "c"], 50)}, "two arms at a time"),
        (y, {"interact": np.arange(50) < 2}, "only 2 samples"),
        (y, {"interact": np.arange(50) % 2, "selector": "lasso"}, "Leave selector out"),
        (y, {"weights": np.arange(1, 51), "selector": "lasso"}, "no form for weights"),
    ]:
        with pytest.raises(hd.InputError, match=words):
            hd.mnr(X, outcome, **options)
    dropped = hd.mnr(X, y, weights=np.r_[0, np.full(49, 3)])
    pd.testing.assert_frame_equal(dropped.table, hd.mnr(X[1:], y[1:]).table)
    assert "with weight 0: s1" in dropped.summary()


@pytest.mark.parametrize("method", [hd.multi_split, hd.screening_mnr, hd.select, hd.calibrate])
def test_other_methods_refuse_by_name(base_case, method):
    X, y = base_case
    for option in ("weights", "interact", "entry"):
        with pytest.raises(hd.InputError, match=option):
            method(X, y, **{option: np.arange(1, 51)})
    with pytest.raises(hd.InputError, match="ordinal"):
        method(X, y.round(), family="ordinal")


def test_late_entry_that_follows_a_feature_is_no_effect():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((600, 300))
    time, entry = rng.exponential(np.exp(-0.7 * X[:, 5])), 0.7 * np.exp(X[:, 0]) * rng.uniform(0.8, 1, 600)
    X, y, entry = X[time > entry], (time[time > entry], np.ones(np.sum(time > entry))), entry[time > entry]
    assert {0} in sets(hd.signals(X, y))
    assert sets(hd.signals(X, y, entry=entry)) == [{5}]


def test_splitting_a_follow_up_into_rows_changes_no_estimate():
    rng = np.random.default_rng(5)
    X = rng.standard_normal((100, 40))
    time, event = hd.simulate.outcome("cox", X[:, 0], rng)
    cut, twice = time * rng.random(100), np.tile(X, (2, 1))
    rows, entry = (np.r_[cut, time], np.r_[0 * event, event]), np.r_[0 * cut, cut]
    np.testing.assert_allclose(full(twice, rows, entry=entry), full(X, (time, event)), rtol=1e-6)
    fit = hd.mnr(twice, rows, entry=entry, clusters=np.arange(200) % 100)
    assert sets(fit.signals()) == [{0}]
    assert fit.overall().explained_low < 0.38 < fit.overall().explained_high
    with pytest.raises(hd.InputError, match="entered more than once"):
        full(twice, rows, entry=0 * entry)


def test_competing_causes_are_censored_once_the_cause_is_named(base_case):
    X, y = base_case
    cause = np.resize(["relapse", "relapse", "death", "alive"], 50)
    fit = hd.mnr(X, (np.exp(-y), cause), event_level="relapse")
    pd.testing.assert_frame_equal(fit.table, hd.mnr(X, (np.exp(-y), cause == "relapse")).table)
    assert "against alive, death. Those count as censored" in fit.summary()
    with pytest.raises(hd.InputError, match="For competing risks"):
        hd.mnr(X, (np.exp(-y), cause))


def test_an_ordinal_outcome_has_every_answer():
    rng = np.random.default_rng(6)
    X = hd.simulate.features("ar2", 200, 400, rng)
    fit = hd.mnr(X, hd.simulate.outcome("ordinal", X[:, 9] - X[:, 200], rng), family="ordinal")
    assert sorted(fit.signals()["features"]) == [(9,), (200,)]
    share = np.var(X[:, 9] - X[:, 200]) / (np.var(X[:, 9] - X[:, 200]) + np.pi**2 / 3)
    assert 0.1 < fit.overall().explained_low < share < fit.overall().explained_high
    assert fit.groups({"a": range(20), "b": range(50, 90)}).p_holm.lt(0.05).tolist() == [True, False]
    assert "0 < 1 < 2 < 3" in fit.summary()


@pytest.mark.parametrize("family", [*FAMILIES])
def test_only_the_feature_that_changes_the_treatments_effect_is_reported(family):
    rng = np.random.default_rng(7)
    X, treated = hd.simulate.features("ar2", 800, 200, rng), rng.random(800) < 0.3
    X[:, 199], scale = X[:, 199] * treated, 0.4 if family == "poisson" else 1
    y = hd.simulate.outcome(
        family, scale * (1.5 * X[:, 20] - X[:, 60] + treated * (1.5 * X[:, 100] + 0.5)), rng
    )
    arm = pd.Series(np.where(treated, "drug", "control"), name="arm")
    fit = hd.mnr(X, y, family=family, interact=arm, covariates=arm)
    assert sets(fit.signals()) == sets(hd.signals(X, y, family=family, interact=arm)) == [{100}]
    assert fit.discoveries().index.tolist() == [100]
    assert fit.signals().ci_low[0] < 1.5 * scale * 1.1 < fit.signals().ci_high[0] * 1.2
    assert fit.table.status[199] == "varies at one level of arm only"
    assert fit.marginal().p_holm[[20, 60]].min() > 0.05
    assert fit.groups({"main": range(15, 65), "both": range(95, 105)}).p_holm.lt(0.05).tolist() == [
        False,
        True,
    ]
    assert "slope in drug less that in control" in fit.summary()
    assert "selected, as a main effect" in fit.explain(100).adjusted_for["role"].tolist()
    assert fit.overall().significant
    alone = hd.simulate.outcome(family, scale * (1.5 * X[:, 20] - X[:, 60] + treated), rng)
    assert "no evidence" in hd.mnr(X, alone, family=family, interact=arm).summary()


def subtypes(rng):
    X = rng.standard_normal((180, 300))
    subtype = np.array(["Basal", "Her2", "LumA"])[np.arange(180) % 3]
    X[:, 7] += 2 * (subtype == "Basal") - 2 * (subtype == "Her2")
    X[:, 50] += 2 * (subtype == "LumA")
    return X, subtype


def test_each_class_is_set_against_the_rest_with_one_error_rate():
    X, subtype = subtypes(np.random.default_rng(8))
    fit = hd.mnr(X, subtype)
    alone = hd.mnr(X, subtype == "Her2").table
    pd.testing.assert_frame_equal(hd.mnr(X, subtype, event_level="Her2").table, alone)
    np.testing.assert_allclose(fit.table.loc["Her2", "p_value"], alone["p_value"])
    assert fit.table["p_holm"].min() == pytest.approx(900 * fit.table["p_value"].min())
    found = {(row[0], row.features, row.direction) for row in fit.signals().itertuples(index=False)}
    assert {("Basal", (7,), "positive"), ("Her2", (7,), "negative"), ("LumA", (50,), "positive")} <= found
    assert {row[1] for row in found} == {(7,), (50,)}
    pd.testing.assert_frame_equal(hd.signals(X, subtype), fit.signals())
    assert fit.overall().p_value < 1e-10
    assert fit.groups({"a": range(10)}).index.tolist() == [(name, "a") for name in fit]
    assert all(name in fit.summary() for name in fit)


def test_classes_that_cannot_be_fitted_are_refused():
    X, subtype = subtypes(np.random.default_rng(9))
    for method, y, options, words in [
        (hd.mnr, np.r_[["typo"], subtype[1:]], {}, "which typo lacks"),
        (hd.mnr, subtype, {"family": "gaussian"}, "no quantity"),
        (hd.multi_split, subtype, {}, "needs two classes"),
    ]:
        with pytest.raises(hd.InputError, match=words):
            method(X, y, **options)


def test_every_subtype_has_its_markers_as_candidates(real_data):
    X = pd.read_csv(real_data / "tcga_subtype.csv.gz", index_col=0).drop(columns="cov_set")
    fit = hd.mnr(X.drop(columns="y"), X["y"])
    assert fit.overall().p_value < 1e-10
    assert {*fit.signals()["class"], *fit.candidates()["class"]} == {"Basal", "Her2", "LumA"}


def test_covariates_that_determine_the_outcome_are_named():
    rng, batch = np.random.default_rng(0), np.repeat(list("ABC"), 20)
    X, covariates = rng.standard_normal((60, 30)), pd.DataFrame({"age": rng.random(60), "batch": batch})
    with pytest.raises(
        hd.InputError, match=r"determine the outcome, through batch\[B\], batch\[C\]\. .*Add samples"
    ):
        hd.mnr(X, batch != "A", covariates=covariates)
    assert (
        hd.mnr(X, (batch != "A") & (rng.random(60) < 0.6), covariates=covariates).table.p_value.notna().all()
    )


@pytest.mark.parametrize("delayed", [False, True])
def test_times_that_differ_by_rounding_error_are_tied(delayed):
    rng = np.random.default_rng(0)
    X, start, length = rng.standard_normal((200, 3)), rng.integers(0, 6, 200), rng.integers(1, 6, 200)
    event, stop = rng.random(200) < 0.7, start / 12 + length / 12
    assert len(set(stop)) > len(set(start + length))
    months = full(X, (start + length, event), entry=start if delayed else None)
    years = full(X, (stop, event), entry=start / 12 if delayed else None)
    np.testing.assert_allclose(months, years, rtol=1e-9)


def test_rows_of_a_subject_with_several_events_are_a_cluster():
    rng = np.random.default_rng(0)
    X, start = rng.standard_normal((40, 100)).repeat(3, axis=0), np.tile([0.0, 1.0, 2.0], 40)
    stop = start + rng.uniform(0.5, 1, 120)
    once, often = (hd.mnr(X, (stop, event), entry=start) for event in (start == 2, start > 0))
    assert (once.study.clusters, often.study.clusters) == (0, 40)


def test_a_few_very_large_weights_keep_the_overall_tests_level():
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((200, 100)), np.r_[[100.0] * 3, np.ones(197)]
    fits = hd.mnr_many(X, rng.standard_normal((200, 20)), weights=weights).values()
    assert sum(fit.overall().significant for fit in fits) <= 3


def test_the_share_explained_within_clusters_does_not_follow_the_seed():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((200, 100))
    y = 0.5 * X[:, :3].sum(axis=1) + rng.standard_normal(200)
    shares = [hd.mnr(X, y, clusters=np.arange(200) // 4, seed=seed).overall().explained for seed in range(3)]
    assert shares == pytest.approx([0.43] * 3, abs=0.12)
    assert np.ptp(shares) < 0.02


def test_errors_are_centred_and_shuffled_within_strata_of_any_sizes():
    rng, strata = np.random.default_rng(0), np.repeat(range(30), np.tile([2, 2, 4], 10))
    X, y = rng.standard_normal((80, 20)), (rng.exponential(size=80), rng.random(80) < 0.8)
    null = NullModel(hd.mnr(X, y, strata=strata, covariates=rng.random(80)).model.search)
    dummies = null.stratum == np.arange(30)[:, None]
    terms = np.vstack([dummies * null.roots, null.basis])
    rows = rng.standard_normal((3, 80))
    np.testing.assert_allclose(null.adjusted(rows), rows - rows @ np.linalg.pinv(terms) @ terms, atol=1e-10)
    drawn = null.shuffled(5, rng)
    np.testing.assert_allclose(drawn**2 @ dummies.T, np.tile(null.errors**2 @ dummies.T, (5, 1)), atol=1e-12)
    assert len(np.unique(drawn, axis=0)) == 5
