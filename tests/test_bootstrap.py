import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import Lasso, Ridge

import hdinfer as hd


@pytest.fixture(scope="module")
def tall():
    X = hd.simulate.features("ar2", 24, 4)
    y = hd.simulate.outcome("gaussian", X @ [2, -2, 2, 2], 1)
    return X, y, sm.OLS(y, np.c_[X, np.ones(24)]).fit()


def excludes_zero(table):
    return (table["ci_low"] > 0) | (table["ci_high"] < 0)


@pytest.mark.parametrize("estimator", ["lasso", "ridge"])
def test_without_a_penalty_the_variance_is_that_of_least_squares(tall, estimator):
    X, y, ols = tall
    threshold = {"threshold": 0} if estimator == "lasso" else {}
    table = hd.bootstrap_lasso(X, y, estimator=estimator, penalty=0, draws=4000, **threshold).table
    np.testing.assert_allclose(table["estimate"], ols.params[:4], rtol=1e-6)
    # 4,000 draws give a standard deviation to 1.1%.
    np.testing.assert_allclose(table["std_error"], ols.bse[:4] * np.sqrt(19 / 24), rtol=0.04)


def test_the_wild_bootstrap_gives_whites_variance(tall):
    X, y, ols = tall
    table = hd.bootstrap_lasso(
        X, y, estimator="lasso", penalty=0, threshold=0, bootstrap="wild", draws=4000
    ).table
    np.testing.assert_allclose(table["std_error"], ols.HC0_se[:4], rtol=0.04)


def test_the_estimates_are_scikit_learns(tall):
    X, y, _ = tall
    for estimator, peer in (("lasso", Lasso(0.1 * y.std(), tol=1e-12)), ("ridge", Ridge(2.4))):
        table = hd.bootstrap_lasso(X, y, estimator=estimator, penalty=0.1, draws=40).table
        np.testing.assert_allclose(
            table["estimate"] * X.std(axis=0), peer.fit(X / X.std(axis=0), y).coef_, atol=1e-6
        )


def test_the_lassos_interval_undoes_its_shrinkage(base_case):
    table = hd.bootstrap_lasso(*base_case, estimator="lasso", penalty="cv-1se").table
    assert (table.loc["g1", ["ci_low", "ci_high"]].mean() - table.loc["g1", "estimate"]) > 0.1
    assert (excludes_zero(table) == (table["p_value"] <= 0.05)).all()


def test_in_least_squares_the_studentised_draws_follow_t(tall):
    X, y, ols = tall
    options = {"initial": 0, "nodewise": 0, "errors": "classical", "bootstrap": "residual"}
    table = hd.desparsified_lasso(X, y, draws=8000, **options).table
    np.testing.assert_allclose(table["std_error"], ols.bse[:4], rtol=1e-6)
    reach = (table["ci_high"] - table["ci_low"]) / (2 * table["std_error"])
    assert reach.mean() == pytest.approx(stats.t.isf(0.025, 19), abs=0.06)  # 2.09, where the normal has 1.96


@pytest.mark.parametrize("bootstrap", ["residual", "wild"])
def test_the_desparsified_bootstrap_finds_the_effects(base_case, bootstrap):
    fit = hd.desparsified_lasso(*base_case, bootstrap=bootstrap, level=0.8)
    table = fit.table
    assert (excludes_zero(table) == (table["p_value"] <= 0.2)).all()
    assert table["p_value"].min() == 1 / 1001 and (table["p_holm"] >= table["p_value"]).all()
    assert {"g1"} <= set(table.index[table["p_holm"] < 0.05]) <= {"g1", "g10", "g20"}
    assert fit.joint(["g1", "g2"]).p_value < 0.01 < fit.joint(["g41", "g42"]).p_value


def test_the_bootstraps_family_wise_error_under_the_null(base_case):
    X, rng = base_case[0], np.random.default_rng(0)
    first = hd.desparsified_lasso(*base_case)
    options = {"nodewise": first, "bootstrap": "residual", "draws": 100, "threads": 1}
    smallest = [
        hd.desparsified_lasso(X, rng.standard_normal(50), **options).table["p_holm"].min() for _ in range(60)
    ]
    assert 0.05 < np.mean(np.array(smallest) <= 0.2) < 0.35  # three standard errors around 20%


def test_retuning_and_simultaneous_intervals(base_case):
    def widths(**options):
        table = hd.desparsified_lasso(*base_case, initial="scaled", **options).table
        return (table["ci_high"] - table["ci_low"]).to_numpy()

    kept, retuned = (widths(bootstrap="wild", draws=100, retune=retune) for retune in (False, True))
    assert (kept != retuned).all() and np.median(retuned / kept) == pytest.approx(1, abs=0.15)
    # Bonferroni's rule for 60 features widens an interval by 1.8 times.
    assert 1.4 < np.median(widths(bootstrap="wild", simultaneous=True) / kept) < 2.2
    assert 1.6 < np.median(widths(simultaneous=True) / widths()) < 1.85
