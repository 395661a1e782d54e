from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from sklearn.linear_model import Lasso

import hdinfer as hd
from hdinfer.problem import build_design

DATA = Path(__file__).parent / "data"
PLAIN = {"errors": "classical", "df_adjustment": False}


@pytest.fixture(scope="module")
def stored():
    """Data, hdi's output for it, and the options that both programs were given."""
    X, hdi = pd.read_csv(DATA / "hdi_data.csv"), pd.read_csv(DATA / "hdi_output.csv")
    return X, X.pop("y"), hdi, {"initial": hdi["initial"].to_numpy(), "sigma": 1.6, "errors": "classical"}


def standardised(n, p, seed=0):
    X = hd.simulate.features("toeplitz", n, p, seed)
    return (X - X.mean(axis=0)) / X.std(axis=0)


def scores_of(fit):
    """The score vectors as the columns of an (n, p) array, in the input's order."""
    design = fit.problem.design
    return fit.model.scores[design.column_of][:, np.argsort(design.rows)].T


def test_desparsified_lasso_agrees_with_hdi(stored):
    X, y, hdi, given = stored
    table = hd.desparsified_lasso(X, y, nodewise=0.15, **given).table
    for column in ("estimate", "std_error", "p_value", "p_holm", "ci_low", "ci_high"):
        np.testing.assert_allclose(table[column], hdi[column], rtol=1e-6)
    sandwich = hd.desparsified_lasso(X, y, nodewise=0.15, **given | {"errors": "sandwich"}).table
    np.testing.assert_allclose(sandwich["std_error"], hdi["sandwich_std_error"], rtol=1e-6)


@pytest.mark.parametrize(("rule", "column"), [("cv", "cv_std_error"), ("zhang-zhang", "zhang_std_error")])
def test_nodewise_tuning_is_near_hdis(stored, rule, column):
    X, y, hdi, given = stored
    std_error = hd.desparsified_lasso(X, y, nodewise=rule, **given).table["std_error"]
    np.testing.assert_allclose(std_error, hdi[column], rtol=0.06)  # the folds and the grids differ


def test_ridge_projection_agrees_with_hdi(stored):
    X, y, hdi, given = stored
    table = hd.ridge_projection(X, y, bias="published", **given).table
    for column in ("estimate", "std_error", "p_value", "ci_low", "ci_high"):
        np.testing.assert_allclose(table[column], hdi[f"ridge_{column}"], rtol=1e-6)


def test_zhang_and_zhangs_rule_adds_a_quarter_to_the_variance(base_case):
    tuned, lowered = (hd.desparsified_lasso(*base_case, nodewise=rule) for rule in ("cv", "zhang-zhang"))
    assert 1.22 < np.sum(lowered.model.nodewise**2) / np.sum(tuned.model.nodewise**2) < 1.25


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (hd.desparsified_lasso, {"nodewise": 0}),
        (hd.desparsified_lasso, {}),
        (hd.desparsified_lasso, {"nodewise": "javanmard-montanari", "mu": 0}),
        (hd.ridge_projection, {"penalty": 0}),
        (hd.ridge_projection, {"penalty": 1e-9, "bias": "published"}),
    ],
)
def test_without_penalties_any_start_gives_least_squares(method, options):
    rng = np.random.default_rng(0)
    X, age = hd.simulate.features("toeplitz", 60, 8), rng.standard_normal(60)
    y = X[:, 0] + age + rng.standard_normal(60)
    ols = sm.OLS(y, np.c_[X, age, np.ones(60)]).fit()
    given = {"initial": rng.standard_normal(8), "sigma": ols.scale**0.5, "errors": "classical"}
    table = method(X, y, covariates=age, **given, **options).table
    np.testing.assert_allclose(table["estimate"], ols.params[:8], rtol=1e-7)
    np.testing.assert_allclose(
        table["ci_high"] - table["estimate"], stats.norm.isf(0.025) * ols.bse[:8], rtol=1e-7
    )


def test_orthonormal_features_give_their_products_with_y():
    rng = np.random.default_rng(0)
    X = np.linalg.qr(np.c_[np.ones(30), rng.standard_normal((30, 20))])[0][:, 1:] * 30**0.5
    y = 2 * X[:, 0] + rng.standard_normal(30)
    fit = hd.desparsified_lasso(X, y, nodewise="cv", **PLAIN)
    np.testing.assert_allclose(fit.table["estimate"], X.T @ y / 30, atol=1e-12)
    bounded = hd.desparsified_lasso(X, y, nodewise="javanmard-montanari", mu=0.2)
    np.testing.assert_allclose(scores_of(bounded), 0.8 * X / 30, atol=1e-12)


def test_the_error_splits_into_noise_and_bias_and_the_adjustment_is_bellec_and_zhangs():
    X, noise, beta = standardised(50, 80), np.random.default_rng(1).standard_normal(50), np.zeros(80)
    beta[[0, 30]] = 2, -1
    y = X @ beta + noise
    lasso = Lasso(0.1 * y.std(), tol=1e-14, max_iter=10**6).fit(X, y)
    fit = hd.desparsified_lasso(X, y, initial=0.1, nodewise=0.2, **PLAIN)
    Z = scores_of(fit)
    mixing = Z.T @ X - np.eye(80)
    np.testing.assert_allclose(
        fit.table["estimate"] - beta, Z.T @ noise + mixing @ (beta - lasso.coef_), atol=1e-7
    )

    adjusted = hd.desparsified_lasso(X, y, initial=0.1, nodewise=0.2, errors="classical").table
    residual, df = y - lasso.predict(X), 49 - np.count_nonzero(lasso.coef_)
    np.testing.assert_allclose(adjusted["estimate"], lasso.coef_ + Z.T @ residual * 49 / df, atol=1e-7)
    expected = np.linalg.norm(Z, axis=0) * 7 * np.linalg.norm(residual) / df
    np.testing.assert_allclose(adjusted["std_error"], expected, rtol=1e-6)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_glm_takes_one_newton_step(family):
    X = hd.simulate.features("ar2", 200, 5)
    y = hd.simulate.outcome(family, 0.4 * X[:, 0], 1)
    offset = {"offset": np.linspace(0, 1, 200)} if family == "poisson" else {}
    link = sm.families.Poisson() if family == "poisson" else sm.families.Binomial()
    model = sm.GLM(y, np.c_[X, np.ones(200)], link, **offset)
    mle = model.fit(tol=1e-13)
    options = {"family": family, "nodewise": 0, "errors": "classical", **offset}
    table = hd.desparsified_lasso(X, y, initial=mle.params[:5], **options).table
    np.testing.assert_allclose(table[["estimate", "std_error"]].T, [mle.params[:5], mle.bse[:5]], rtol=1e-5)

    start = mle.params[:5] / 2
    intercept = sm.GLM(y, np.ones(200), link, offset=X @ start + offset.get("offset", 0)).fit(tol=1e-13)
    point = np.r_[start, intercept.params]
    stepped = point - np.linalg.solve(model.hessian(point), model.score(point))
    table = hd.desparsified_lasso(X, y, initial=start, **options).table
    np.testing.assert_allclose(table["estimate"], stepped[:5], rtol=1e-5)


def test_javanmard_and_montanaris_scores_solve_their_program():
    X, y = standardised(15, 20), np.random.default_rng(1).standard_normal(15)
    Z = scores_of(hd.desparsified_lasso(X, y, nodewise="javanmard-montanari", mu=0.4))
    assert np.abs(Z.T @ X - np.eye(20)).max() <= 0.4 + 1e-8
    bounds = optimize.LinearConstraint(X.T, np.eye(20)[3] - 0.4, np.eye(20)[3] + 0.4)
    best = optimize.minimize(
        lambda z: z @ z, np.zeros(15), jac=lambda z: 2 * z, constraints=bounds, tol=1e-14
    )
    np.testing.assert_allclose(Z[:, 3], best.x, atol=1e-6)


def test_a_bound_that_cannot_be_met_is_raised(base_case):
    fit = hd.desparsified_lasso(base_case[0][:20], base_case[1][:20], nodewise="javanmard-montanari", mu=0.01)
    assert (fit.table["status"] == "ok").all()
    assert "was raised for 60 features" in " ".join(fit.notes)


def test_work_on_x_is_reused_only_for_the_same_x(base_case):
    X, y = base_case
    first = hd.desparsified_lasso(X, y)
    other = y + X["g40"]
    pd.testing.assert_frame_equal(
        hd.desparsified_lasso(X[X.columns[::-1]], other, nodewise=first).table[::-1],
        hd.desparsified_lasso(X, other).table,
    )
    for changed in ({"X": X**3}, {"covariates": np.arange(50.0)}, {"y": y > 0}, {"y": y[1:]}):
        with pytest.raises(hd.InputError, match="nodewise"):
            hd.desparsified_lasso(**{"X": X, "y": y} | changed, nodewise=first)


def test_ridge_intervals_agree_with_its_tests_and_its_projection_is_one(base_case):
    X, y = base_case
    fit = hd.ridge_projection(X, y, level=0.7, penalty=0, initial="cv")
    table = fit.table
    assert (((table["ci_low"] > 0) | (table["ci_high"] < 0)) == (table["p_value"] < 0.3)).all()
    columns = build_design(X).columns
    projection = np.linalg.pinv(columns.T, rcond=1e-10) @ columns.T
    np.testing.assert_allclose(projection @ projection, projection, atol=1e-10)
    assert np.trace(projection) == pytest.approx(49)
    np.testing.assert_allclose(
        fit.model.scores @ columns.T * np.diag(projection)[:, None], projection, atol=1e-10
    )


def test_ridge_corrects_its_shrinkage_of_close_twins():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 1)) + 0.1 * rng.standard_normal((100, 2))
    y = 30 * X[:, 0] + rng.standard_normal(100)
    ols = sm.OLS(y, np.c_[X, np.ones(100)]).fit()
    scaled, published = (
        hd.ridge_projection(X, y, initial="cv", bias=bias).table for bias in ("scaled", "published")
    )
    assert (np.abs(scaled["estimate"] - ols.params[:2]) < ols.bse[:2] / 2).all()
    assert (np.abs(published["estimate"] - ols.params[:2]) > 5 * ols.bse[:2]).all()


@pytest.mark.parametrize("method", [hd.desparsified_lasso, hd.ridge_projection])
def test_overdispersed_counts_and_unequal_noise_keep_their_error_rate(method):
    rng, rejected = np.random.default_rng(0), []
    for _ in range(15):
        X = rng.standard_normal((100, 120))
        counts = rng.poisson(5 * rng.gamma(1, 1, 100))
        rejected.append(method(X, counts, family="poisson").table["p_value"] < 0.05)
    assert np.mean(rejected) < 0.065  # three standard errors above 5% of 1,800 tests
    y = X[:, 0] * rng.standard_normal(100)
    robust, classical = (method(X, y, errors=errors).table for errors in ("robust", "classical"))
    assert robust["std_error"][0] > 1.1 * classical["std_error"][0]
