"""Screening-based MNR, and the simplified algorithm for causal structure."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import hdinfer as hd
from hdinfer.families import FAMILIES
from hdinfer.results.multiplicity import METHODS

BOTH = pytest.mark.parametrize("method", ["screening_mnr", "causal"])


def closest(X, values, count):
    return X.corrwith(values).abs().nlargest(count).index


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_each_row_is_the_published_subset_regression(base_case, family):
    X, y = base_case
    if family == "binomial":
        y = (y + np.random.default_rng(0).normal(0, 3, 50) > 0).astype(float)
    table = hd.screening_mnr(X, y, size=3, selection_size=2, errors="classical", published=True).table
    for name in X:
        members = closest(X, X[name], 4).union(closest(X, y, 2))
        fit = (sm.OLS if family == "gaussian" else sm.Logit)(y, sm.add_constant(X[members]))
        fit = fit.fit() if family == "gaussian" else fit.fit(disp=False)
        expected = [fit.params[name], fit.pvalues[name], *fit.conf_int().loc[name]]
        found = table.loc[name, ["estimate", "p_value", "ci_low", "ci_high"]].astype(float)
        np.testing.assert_allclose(found, expected, atol=1e-6)  # where Newton's steps stop


def test_the_published_errors_are_classical_for_a_linear_model_only(base_case):
    X, y = base_case
    assert hd.screening_mnr(X, y).options == {"size": 7, "errors": "robust", "published": False}
    published = {"size": 7, "selection_size": 7, "errors": "classical", "published": True}
    assert hd.screening_mnr(X, y, published=True).options == published
    assert hd.causal(X, y, published=True).options == published | {"selection_size": 12}
    assert hd.screening_mnr(X, y > 0, published=True).options["errors"] == "robust"
    assert hd.causal(X, y, clusters=np.arange(50) // 2, published=True).options["errors"] == "robust"


@BOTH
def test_an_effect_with_no_marginal_correlation_is_found(method):
    X, y, *_ = hd.simulate.study("ar2")  # the third effect is masked by the others
    tables = [getattr(hd, method)(X, y, published=published).table for published in (False, True)]
    assert tables[0]["p_holm"][2] < 1e-10
    assert (tables[0]["ci_high"] - tables[0]["ci_low"]).median() < 0.5 * (
        tables[1]["ci_high"] - tables[1]["ci_low"]
    ).median()


def test_a_selection_size_adds_the_closest_features(base_case):
    X, y = base_case
    fit = hd.screening_mnr(X, y, selection_size=6)
    held = fit.problem.design.names[fit.problem.design.feature_of[fit.model.working.selected]]
    assert set(closest(X, y, 6)) <= set(held)


def test_causal_tests_the_screened_features_and_counts_them_all(base_case):
    X, y = base_case
    X = X.assign(g30=1.0)
    fit, full = (method(X, y, size=5, published=True) for method in (hd.causal, hd.screening_mnr))
    tested = fit.table.query("status == 'ok'")
    assert set(tested.index) == set(closest(X.drop(columns="g30"), y, 5))
    assert fit.table["status"].value_counts().to_dict() == {"not tested": 54, "ok": 5, "constant": 1}
    assert_frame_equal(tested.iloc[:, :6], full.table.loc[tested.index].iloc[:, :6], rtol=1e-9)
    padded = np.r_[tested["p_value"], np.ones(54)]
    for method in METHODS:
        np.testing.assert_allclose(hd.adjust(fit, method)[tested.index], hd.adjust(padded, method)[:5])
    assert fit.signals().iloc[0, :2].tolist() == [("g1",), pytest.approx(59 * tested.loc["g1", "p_value"])]


def test_screening_is_given_the_covariates(base_case):
    X, y = base_case
    batch = np.repeat([0.0, 5.0], 25)
    X = X.copy()
    X.iloc[:, 30:40] += batch[:, None]
    table = hd.causal(X, y + 10 * batch, covariates=batch, size=3).table
    assert table.loc["g1", "p_holm"] < 1e-4


@BOTH
def test_order_and_units_change_nothing(base_case, method):
    X, y = base_case
    first, second = getattr(hd, method)(X, y), getattr(hd, method)(1e6 * X.iloc[::-1, ::-1], 1e-6 * y)
    np.testing.assert_allclose(first.table["p_value"], second.table["p_value"][X.columns], rtol=1e-6)


@BOTH
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "ordinal"])
def test_pure_noise_seldom_gives_a_finding(method, family):
    X = hd.simulate.features("independent", 60, 80)
    outcomes = (hd.simulate.outcome(family, np.full(60, -1.0), seed) for seed in range(1, 41))
    hits = sum(getattr(hd, method)(X, y, family=family).table["p_holm"].min() < 0.05 for y in outcomes)
    assert hits <= 6  # 5% of 40, and three standard errors


@BOTH
@given(
    n=st.integers(5, 14), p=st.integers(1, 20), family=st.sampled_from([*FAMILIES]), seed=st.integers(1, 99)
)
def test_tiny_inputs_give_a_sound_table_or_an_input_error(method, n, p, family, seed):
    X, y = hd.simulate.features("toeplitz", n, p), hd.simulate.outcome(family, np.zeros(n), seed)
    try:
        table = getattr(hd, method)(X, y, family=family).table
    except hd.InputError as error:
        assert "smaller sizes" not in str(error)  # the default sizes always fit
    else:
        assert (table["p_value"].between(0, 1) == (table["status"] == "ok")).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size is 0"),
        ({"size": 25}, "smaller sizes"),
        ({"selection_size": 1.5}, "selection_size"),
        ({"errors": "sandwich"}, "errors"),
        ({"errors": "classical", "clusters": np.arange(50) // 2}, "independent samples"),
        ({"features": ["g1"]}, "Leave features out"),
        ({"level": 95}, "level"),
    ],
)
def test_bad_options_are_refused(base_case, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.causal(*base_case, **options)
