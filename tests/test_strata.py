"""Pairs, matched sets and cohorts: exact in the full model, and sound beyond it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from test_designs import REFERENCE, full, sets

import hdinfer as hd
from hdinfer.core.families import Outcome, apply_hessian, evaluate, new_derivatives
from hdinfer.core.strata import contrasts
from hdinfer.families import FAMILIES

PAIR = np.arange(300) // 2


@pytest.mark.parametrize(("name", "size"), [("pairs", 2), ("fours", 4), ("fives", 5), ("cohorts", 80)])
def test_classes_within_strata_are_rs_clogit(name, size):
    data, theirs = pd.read_csv(REFERENCE / "strata_data.csv"), pd.read_csv(REFERENCE / "strata_fits.csv")
    ours = full(data[["a", "b", "c"]], data[name], strata=np.arange(240) // size)
    tolerance = 1e-3 if name == "cohorts" else 1e-6  # the saddlepoint's
    np.testing.assert_allclose(ours, theirs.query("fit == @name").iloc[:, 1:], rtol=tolerance)


def test_one_feature_in_pairs_is_the_paired_t_test():
    rng = np.random.default_rng(0)
    y, treated = rng.standard_normal(150)[PAIR] + rng.standard_normal(300), np.arange(300) % 2
    row = hd.mnr(treated, y, strata=PAIR, errors="classical").table.iloc[0]
    theirs = stats.ttest_rel(y[1::2], y[::2])
    assert (row.p_value, row.ci_low, row.ci_high) == pytest.approx(
        (theirs.pvalue, *theirs.confidence_interval())
    )


@pytest.mark.filterwarnings("ignore:cov_type not fully")
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_quantities_and_counts_are_statsmodels_with_a_term_for_each_stratum(family):
    rng = np.random.default_rng(1)
    X, strata, age = rng.standard_normal((120, 3)), rng.integers(20, size=120), rng.random(120)
    y = hd.simulate.outcome(family, 1.5 + 0.4 * X[:, 0] + 0.1 * (strata % 5), rng)
    law = sm.families.Gaussian() if family == "gaussian" else sm.families.Poisson()
    terms = np.c_[X, age, pd.get_dummies(strata)].astype(float)
    theirs = sm.GLM(y, terms, law).fit(tol=1e-12)
    ours = full(X, y, family=family, strata=strata, covariates=age)
    np.testing.assert_allclose(ours, np.c_[theirs.params, theirs.bse][:3], rtol=1e-6)
    weights = rng.uniform(1, 5, 60).repeat(2)
    terms = np.c_[X, pd.get_dummies(PAIR[:120])].astype(float)
    theirs = sm.GLM(y, terms, law, var_weights=weights).fit(
        cov_type="cluster", cov_kwds={"groups": PAIR[:120], "use_correction": False}, tol=1e-12
    )
    ours = full(X, y, family=family, strata=PAIR[:120], weights=weights)
    np.testing.assert_allclose(ours, np.c_[theirs.params, theirs.bse][:3], rtol=1e-5)


@given(
    st.sampled_from(["binomial", "poisson", "ordinal"]), st.sampled_from([2, 3, 7, 60]), st.integers(0, 999)
)
def test_likelihoods_within_strata_have_their_own_derivatives(name, size, seed):
    rng = np.random.default_rng(seed)
    eta, direction = 1.5 * rng.standard_normal((2, 60))
    y = rng.integers(2 if name == "binomial" else 4, size=120)
    eta, direction = np.tile(eta, 2), np.tile(direction, 2)
    outcome = Outcome.of(FAMILIES[name], y, stratum=np.arange(120) // size)._replace(overdispersion=0.4)
    here, ahead, behind = (new_derivatives(outcome) for _ in range(3))
    assert evaluate(outcome, eta + outcome.stratum, ahead) == pytest.approx(evaluate(outcome, eta, here))
    rise = evaluate(outcome, eta + 1e-4 * direction, ahead) - evaluate(
        outcome, eta - 1e-4 * direction, behind
    )
    assert rise / 2e-4 == pytest.approx(here.residual @ direction, rel=1e-4, abs=1e-4)
    apply_hessian(outcome, here, direction, product := np.empty(120))
    tolerance = 0.02 if size == 60 else 1e-5
    np.testing.assert_allclose((behind.residual - ahead.residual) / 2e-4, product, atol=tolerance)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=9), st.integers(0, 999))
def test_contrasts_keep_the_products_of_centred_values(sizes, seed):
    rng = np.random.default_rng(seed)
    stratum = rng.permutation(np.repeat(range(len(sizes)), sizes))
    rows = rng.standard_normal((2, len(stratum)))
    centred = rows - pd.DataFrame(rows.T).groupby(stratum).transform("mean").to_numpy().T
    kept = np.array([contrasts(row, stratum) for row in rows])
    assert kept.shape[1] == len(stratum) - len(sizes)
    np.testing.assert_allclose(kept @ kept.T, centred @ centred.T, atol=1e-10)


def paired(family, rng):
    """Feature 0 has an effect. Feature 1 only follows the pairs' own levels."""
    level, X = rng.standard_normal(150)[PAIR], rng.standard_normal((300, 120))
    X[:, 1] += 2 * level
    eta = X[:, 0] * (0.4 if family == "poisson" else 1.5) + level
    if family != "binomial":
        return X, hd.simulate.outcome(family, eta, rng)
    first = rng.logistic(size=150) < eta[::2] - eta[1::2]
    return X, np.c_[first, ~first].ravel()


@pytest.mark.parametrize("family", [*FAMILIES])
def test_pairs_have_every_answer_however_they_are_given(family, tmp_path):
    rng = np.random.default_rng(2)
    X, y = paired(family, rng)
    X[:, 119] = rng.standard_normal(150)[PAIR]
    fit = hd.mnr(X, y, family=family, strata=PAIR)
    assert sets(fit.signals()) == [{0}]
    assert fit.table.ci_low[0] < (0.4 if family == "poisson" else 1.5) < fit.table.ci_high[0]
    assert fit.table.status[119] == "constant within each stratum"
    assert fit.marginal().query("p_holm < 0.05").index.tolist() == [0]
    assert fit.overall().explained_low > 0.05
    assert fit.groups({"a": [0, *range(5, 12)], "b": range(1, 5)}).p_holm.lt(0.05).tolist() == [True, False]
    fit.report(tmp_path / "report.html")
    assert "strata had its own" in (tmp_path / "report.html").read_text()
    order = rng.permutation(300)
    donor, y = PAIR[order].astype(str), (y[0][order], y[1][order]) if family == "cox" else y[order]
    named = hd.mnr(X[order], y, family=family, covariates=pd.DataFrame({"donor": donor}))
    pd.testing.assert_frame_equal(named.table, fit.table, rtol=1e-5)
    assert "taken as strata" in hd.mnr(X[order], y, family=family, clusters=donor).summary()


def test_pairs_stay_clusters_where_the_comparison_between_them_counts():
    rng = np.random.default_rng(3)
    X, level = rng.standard_normal((300, 40)), rng.standard_normal(150)[PAIR]
    assert hd.mnr(X, rng.standard_normal(300), clusters=PAIR).study.clusters == 150
    assert hd.mnr(X, level > 0, clusters=PAIR).study.clusters == 150
    assert hd.mnr(X[PAIR], level + rng.standard_normal(300), clusters=PAIR).study.clusters == 150


def test_heavy_tails_in_pairs_give_no_false_rows():
    rng = np.random.default_rng(4)
    X = rng.standard_t(2, (120, 200))
    fits = hd.mnr_many(X, rng.standard_t(2, (120, 30)), strata=PAIR[:120]).values()
    assert sum((fit.marginal().p_holm < 0.05).any() for fit in fits) <= 4


def test_strata_that_cannot_answer_are_named():
    X, y = paired("binomial", rng := np.random.default_rng(5))
    for method, outcome, options, words in [
        (hd.mnr, PAIR % 2, {"strata": PAIR}, "strata determine the outcome"),
        (hd.mnr, PAIR * 1.0, {"strata": PAIR}, "strata determine it"),
        (hd.mnr, y, {"strata": PAIR, "weights": rng.uniform(1, 2, 300)}, "one weight"),
        (hd.mnr, y, {"strata": PAIR, "selector": "lasso"}, "survival times only"),
        (hd.mnr, y, {"covariates": pd.get_dummies(PAIR).iloc[:, 1:]}, "strata="),
        (hd.multi_split, y, {"strata": PAIR}, "Use hd.mnr"),
        (hd.multi_split, y, {"clusters": PAIR}, "strata="),
        (hd.desparsified_lasso, y, {"covariates": PAIR.astype(str)}, "strata="),
        (hd.calibrate, y, {"strata": PAIR}, "survival times only"),
    ]:
        with pytest.raises(hd.InputError, match=words):
            method(X, outcome, **options)
    with pytest.raises(hd.InputError, match="varies within a stratum"):
        hd.mnr(X[PAIR], y, strata=PAIR)
    fit = hd.mnr(X, np.r_[True, True, y[2:]], strata=np.r_[PAIR[:-1], 999])
    assert "Left out 4 of the samples" in fit.summary()


def test_cohorts_have_their_own_scale_noise_and_effect():
    rng = np.random.default_rng(6)
    code, X = np.arange(360) % 3, rng.standard_normal((360, 150))
    y = (
        X[:, 0] * (1 + (code == 2))
        + 0.5 * X[:, 1]
        + 5 * code
        + rng.standard_normal(360) * (1 + 3 * (code == 1))
    )
    cohort = np.array(["Oslo", "Lyon", "Graz"])[code]
    measured = X * np.exp(rng.standard_normal((3, 150)))[code] + 3 * rng.standard_normal((3, 150))[code]
    prepared = hd.prepare(measured, strata=cohort)
    np.testing.assert_allclose(prepared.groupby(cohort).std(), 1)
    fit = hd.mnr(prepared, y, strata=cohort)
    found = fit.signals().set_index("lead")
    assert found.index.tolist() == [0, 1]
    assert found.loc[0, "ci_low[Graz]"] < 2 < found.loc[0, "ci_high[Graz]"]
    assert found.loc[0, "estimate[Oslo]"] == pytest.approx(1, abs=0.25)
    assert found.p_heterogeneity.lt(0.01).tolist() == [True, False]
    assert fit.table.std_error[2:].median() < 0.1  # 0.13 with one noise for all
    assert all(words in fit.summary() for words in ("in each cohort: Graz", "These differ", "noise's size"))
    with pytest.raises(hd.InputError, match="too few to standardise"):
        hd.prepare(X, strata=np.arange(360) // 2)


def test_a_crossover_finds_the_baseline_feature_that_changes_the_treatments_effect():
    rng = np.random.default_rng(7)
    X, treated = rng.standard_normal((150, 100))[PAIR], np.arange(300) % 2
    y = 3 * X[:, 5] + treated * X[:, 0] + rng.standard_normal(150)[PAIR] + rng.standard_normal(300)
    fit = hd.mnr(X, y, strata=PAIR, interact=treated)
    assert sets(fit.signals()) == [{0}]
    assert fit.table.ci_low[0] < 1 < fit.table.ci_high[0]
