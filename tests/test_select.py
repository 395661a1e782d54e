import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

import hdinfer as hd
from hdinfer.families import FAMILIES
from hdinfer.selection import METHODS

GAUSSIAN_ONLY = {"scaled_lasso", "reciprocal_lasso"}
QUICK = {"bayesian_subset": {"draws": 4000}, "split_and_merge": {"draws": 4000}, "stability": {"draws": 20}}
SIGNALS = [0, 1, 2, 3, 4]


def select(X, y, method="scad", **options):
    return hd.select(X, y, method=method, **{"threads": 1, **QUICK.get(method, {}), **options})


@pytest.mark.parametrize("study", ["toeplitz", "ar2", "ar2-logistic", "ar2-cox"])
@pytest.mark.parametrize("method", ["scad", "mcp", "isis"])
def test_published_designs_are_recovered(study, method):
    found = [select(*hd.simulate.study(study, seed)[:2], method).features for seed in range(5)]
    assert all(features[:5] == SIGNALS for features in found)
    assert sum(map(len, found)) <= 25 + 2  # the extended BIC admits about one false feature in ten data sets


@pytest.mark.parametrize("method", METHODS)
def test_noise_does_not_flood_the_set(method):
    rng = np.random.default_rng(0)
    sizes = [
        len(select(rng.normal(size=(100, 300)), rng.normal(size=100), method).features) for _ in range(4)
    ]
    assert sum(sizes) <= 2


def test_overdispersed_counts_do_not_flood_the_set():
    rng, sets = np.random.default_rng(0), []
    for _ in range(5):
        X = rng.normal(size=(200, 300))
        y = rng.poisson(np.exp(6 + X[:, 0] - X[:, 1]) * rng.gamma(10, 0.1, 200))
        sets.append(select(X, y, family="poisson").features)
    assert all(features[:2] == [0, 1] for features in sets) and sum(map(len, sets)) <= 10 + 2


@pytest.mark.parametrize("method", METHODS)
def test_units_order_and_threads_do_not_matter(method, base_case):
    X, y = base_case
    plain = select(X, y, method)
    changed = select(X.assign(g1=X.g1 * 1e6).iloc[::-1, ::-1], y * 1e-3 + 5, method, threads=2)
    assert "g1" in plain.features and sorted(plain.features) == sorted(changed.features)
    expected = plain.table["estimate"] * 1e-3 * np.where(X.columns == "g1", 1e-6, 1)
    np.testing.assert_allclose(changed.table["estimate"][X.columns], expected, rtol=1e-4, atol=1e-12)


def test_a_given_lambda_equals_scikit_learn(base_case):
    X, y = base_case
    X, y = X * np.arange(1, 61), 7 * y
    found = select(X, y, "lasso", lambdas=1.0)
    peer = Lasso(1.0, tol=1e-12).fit((X - X.mean()) / X.std(ddof=0), y)
    # The solver stops within a ten-thousandth of lambda.
    np.testing.assert_allclose(found.table["estimate"] * X.std(ddof=0), peer.coef_, atol=1e-3)
    assert found.penalty == pytest.approx(1.0)
    np.testing.assert_allclose(found.path.iloc[0], found.coefficients)


def test_the_default_reports_the_refit_and_its_extended_bic(base_case):
    X, y = base_case
    found = select(X, y)
    assert found.features == ["g1", "g10", "g20"]
    fit = sm.OLS(y, sm.add_constant(X[found.features])).fit()
    np.testing.assert_allclose(found.coefficients, fit.params[1:])
    gain = 50 * np.log(fit.ssr / fit.centered_tss) + 3 * np.log(50) + 2 * np.log(60 * 59 * 58 / 6)
    assert found.steps["criterion"].min() - found.steps["criterion"].iloc[0] == pytest.approx(gain)
    assert found.path.index.is_monotonic_decreasing and "g10" in repr(found)


@pytest.mark.parametrize("tuning", ["bic", "cv", "cv-1se"])
def test_other_tunings_report_a_step_of_the_path(tuning, base_case):
    found = select(*base_case, "lasso", tuning=tuning)
    assert {"g1", "g10", "g20"} <= set(found.features)
    np.testing.assert_allclose(found.path.loc[found.penalty, found.features], found.coefficients)
    assert (found.penalty == found.steps["criterion"].idxmin()) == (tuning != "cv-1se")


def test_cross_validated_cox_ends_where_the_fit_separates():
    X, y, *_ = hd.simulate.study("ar2-cox")
    assert select(X, y, tuning="cv", folds=3).features[:5] == SIGNALS


def test_iterating_finds_a_feature_without_marginal_correlation():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(100, 1000)) + rng.normal(size=(100, 1))) / np.sqrt(2)
    y = X[:, :4] @ [5, 5, 5, -7.5] + rng.normal(size=100)
    assert 3 not in select(X, y, "sis").features
    assert select(X, y, "isis").features == [0, 1, 2, 3]
    strongest = np.argsort(-np.abs(np.corrcoef(y, X.T)[0, 1:]))[:21]
    assert select(X, y, "sis", tuning="none").features == sorted(strongest)


@pytest.mark.parametrize("method", METHODS)
def test_a_covariate_explains_its_proxy_away(method):
    rng = np.random.default_rng(0)
    X, batch = rng.normal(size=(100, 40)), np.arange(100) % 2
    X[:, 1] += 5 * batch
    y = X[:, 0] + 4 * batch + rng.normal(size=100)
    assert 1 in select(X, y, method).features
    assert select(X, y, method, covariates=np.where(batch, "a", "b")).features == [0]


def test_strata_and_offset_explain_their_proxies_away():
    rng = np.random.default_rng(0)
    X, group = rng.normal(size=(200, 40)), np.arange(200) % 2
    X[:, 1] += 5 * group
    for family, option in (("cox", "strata"), ("poisson", "offset")):
        y = hd.simulate.outcome(family, 0.7 * X[:, 0] + 2 * group, rng)
        assert 1 in select(X, y, family=family).features
        assert select(X, y, family=family, **{option: 2 * group}).features == [0]


def test_copies_share_an_effect_and_constants_have_none(base_case):
    X, y = base_case
    table = select(X.assign(g30=-2 * X.g1, g31=1.0), y).table
    alone = select(X, y).coefficients["g1"]
    assert table.loc[["g1", "g30"], "estimate"].tolist() == pytest.approx([alone / 2, -alone / 4])
    assert table.loc["g31", "status"] == "constant" and np.isnan(table.loc["g31", "estimate"])


def test_mnr_takes_a_name_a_selection_or_a_list(base_case):
    X, y = base_case
    found = select(X, y)
    tables = [hd.mnr(X, y, selector=each, remainder=False).table for each in ("scad", found, found.features)]
    pd.testing.assert_frame_equal(tables[0], tables[1])
    pd.testing.assert_frame_equal(tables[0], tables[2])
    assert hd.mnr(X, y, selector=[]).table["p_value"].notna().all()


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("laso", {}, "method"),
        ("lasso", {"gamma": 3}, "has no option gamma"),
        ("stepwise", {"tuning": "cv"}, "It takes none"),
        ("scad", {"gamma": 2}, "above 2"),
        ("scad", {"folds": 5}, "cross-validation"),
        ("scad", {"tuning": "cv", "folds": 51}, "folds"),
        ("scad", {"size": 5}, "screen"),
        ("scad", {"lambdas": [1, -1]}, "lambdas"),
        ("scad", {"lambdas": "big"}, "lambdas"),
        ("scad", {"clusters": np.arange(50)}, "independent"),
        ("scad", {"features": ["g1"]}, "every feature"),
        ("isis", {"tuning": "none"}, "no penalised model"),
        ("elastic_net", {"mixing": 0}, "ridge"),
        ("ridge", {"tuning": "bic"}, "cv"),
        ("stability", {"cutoff": 0.4}, "above 0.5"),
        ("bayesian_subset", {"draws": 10**9}, "limited"),
        ("split_and_merge", {"size": 40}, "size"),
    ],
)
def test_bad_options_are_refused(method, options, words, base_case):
    with pytest.raises(hd.InputError, match=words):
        select(*base_case, method, **options)


@pytest.mark.parametrize("method", METHODS)
@given(
    st.sampled_from([*FAMILIES]),
    st.integers(5, 30),
    st.sampled_from([1, 2, 5, 40]),
    st.sampled_from([0, 1, 50]),
)
def test_awkward_data_gives_a_selection_or_an_input_error(method, family, n, p, effect):
    family = "gaussian" if method in GAUSSIAN_ONLY else family
    rng = np.random.default_rng([n, p])
    X = rng.normal(size=(n, p)).round(n % 2 * 8)
    X[:, -1] = X[:, : max(p - 1, 1)].sum(axis=1)
    y = hd.simulate.outcome(family, min(effect, 5 if family == "poisson" else 50) * X[:, 0], rng)
    options = dict.fromkeys(QUICK.get(method, {}), 4 if method == "stability" else 1000)
    if method == "ridge":
        options = {"folds": 2}
    try:
        found = select(X, y, method, family=family, **options)
    except hd.InputError as error:
        assert "converge" not in str(error)
    else:
        assert np.isfinite(found.coefficients).all() and len(found.features) < n and repr(found)


@pytest.mark.parametrize("method", METHODS)
def test_every_selector_serves_mnr_on_riboflavin(method, riboflavin):
    X, y = riboflavin
    found = select(X, y, method)
    assert len(found.features) <= 17
    fit = hd.mnr(X, y, selector=found, features=X.columns[:50], remainder=False)
    assert fit.table["p_value"].notna().all()


@pytest.fixture(scope="module")
def riboflavin(real_data):
    table = pd.read_csv(real_data / "riboflavin.csv.gz", index_col=0)
    return table.drop(columns="y"), table["y"]
