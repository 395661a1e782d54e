import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet, Lasso, LassoCV

from hdinfer import simulate
from hdinfer.core.families import Outcome
from hdinfer.core.path import LASSO, Penalty, gram_paths, lasso_paths, solve_path
from hdinfer.core.path import tuning as path_tuning
from hdinfer.core.path.descent import new_working_set
from hdinfer.core.path.gram import gram_lasso
from hdinfer.core.path.tuning import cross_validate, draw_folds, quantile_lambda, scaled_lasso
from hdinfer.families import FAMILIES

WITH_PATHS = [name for name, family in FAMILIES.items() if not family.ordered]
PENALTIES = {
    "lasso": LASSO,
    "net": Penalty.lasso(0.4),
    "ridge": Penalty.lasso(0),
    "scad": Penalty.scad(),
    "mcp": Penalty.mcp(),
    "mnet": Penalty.mcp(2, 0.8),
}


def make(family="gaussian", n=80, p=120, seed=0, covariance="toeplitz"):
    """Columns, an outcome (with tied times and strata, or an offset), and nuisance rows."""
    rng = np.random.default_rng(seed)
    X = simulate.features(covariance, n, p, rng)
    X = (X - X.mean(0)) / X.std(0)
    covariate = rng.standard_normal(n)
    y = simulate.outcome(family, 0.8 * X[:, 0] - 0.6 * X[:, p // 2] + 0.3 * covariate, rng)
    columns = np.ascontiguousarray(X.T)
    if family == "cox":
        outcome = Outcome.of(FAMILIES[family], y[1], time=y[0].round(2), stratum=np.arange(n) % 2)
        return columns, outcome, covariate[None]
    offset = rng.normal(0, 0.3, n) if family == "poisson" else None
    return columns, Outcome.of(FAMILIES[family], y, offset=offset), np.array([np.ones(n), covariate])


def residual(outcome, eta):
    """The gradient of the log-likelihood in eta, written out plainly."""
    y, eta = outcome.y, eta + outcome.offset
    if not outcome.family.survival:
        means = {"gaussian": lambda: eta, "binomial": lambda: (1 + np.tanh(eta / 2)) / 2}
        return y - means.get(outcome.family.name, lambda: np.exp(eta))()
    gradient, risk = y.copy(), np.exp(eta - eta.max())
    for time, stratum in set(zip(outcome.time[y > 0], outcome.stratum[y > 0], strict=True)):
        at_risk = (outcome.time >= time) & (outcome.stratum == stratum)
        tied = at_risk & (outcome.time == time) & (y > 0)
        for r in range(tied.sum()):
            share = risk * (at_risk - tied * r / tied.sum())
            gradient -= share / share.sum()
    return gradient


def breach(path, step, columns, outcome, nuisance, penalty, factors=1.0):
    """The largest violation of the optimality conditions, over lambda."""
    beta, level = path.at(step), path.lambdas[step]
    gradient = residual(outcome, beta @ columns + path.nuisance[step] @ nuisance) / len(outcome.y)
    l1 = level * factors * penalty.mixing * np.ones(len(beta))
    score = columns @ gradient - level * factors * (1 - penalty.mixing) * beta
    slope = l1
    if penalty.gamma < np.inf:
        slope = np.clip((penalty.gamma * l1 - np.abs(beta)) / (penalty.gamma - penalty.onset), 0, l1)
    gaps = np.where(beta == 0, np.abs(score) - l1, np.abs(score - np.sign(beta) * slope))
    return max(gaps.max(), np.abs(nuisance @ gradient).max(initial=0)) / level


@pytest.mark.parametrize("family", WITH_PATHS)
@pytest.mark.parametrize("name", PENALTIES)
def test_paths_are_optimal(family, name):
    data, factors = make(family), np.r_[1, 0, np.linspace(0.5, 2, 118)]
    path = solve_path(*data, penalty=PENALTIES[name], count=40, ratio=0.05, factors=factors)
    assert len(path.lambdas) >= 12
    for step in range(len(path.lambdas)):
        assert (
            breach(path, step, *data, PENALTIES[name], factors) < 2e-4
        )  # the tolerance times the top factor


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_coarse_scan_misses_no_column(family):
    columns, *rest = make(family, n=100, p=3000)
    columns[5:500] = np.exp(2 * columns[5:500])  # outliers make the coarse copies poor
    columns /= columns.std(axis=1)[:, None]
    path = solve_path(columns, *rest, count=50, ratio=0.03)
    assert len(path.lambdas) == 50
    assert max(breach(path, step, columns, *rest, LASSO) for step in range(50)) < 1e-4


@given(st.sampled_from(WITH_PATHS), st.sampled_from(list(PENALTIES)), st.integers(12, 40), st.integers(1, 60))
def test_any_small_problem_is_solved(family, name, n, p):
    columns, *rest = make(family, n, p, seed=n * p)
    columns = np.vstack([columns, columns[:1], -columns[-1:], np.zeros(n)])
    path = solve_path(columns, *rest, penalty=PENALTIES[name], count=15, ratio=0.05)
    assert len(path.lambdas) >= 1
    assert breach(path, -1, columns, *rest, PENALTIES[name]) < 1e-4


def test_the_automatic_grid_starts_where_the_first_column_enters():
    path = solve_path(*make(), count=2, ratio=0.999)
    assert path.sizes.tolist() == [0, 1]


@pytest.mark.parametrize("mixing", [1, 0.5])
def test_objective_equals_scikit_learn(mixing):
    columns, outcome, nuisance = make()
    path = solve_path(columns, outcome, nuisance[:1], penalty=Penalty.lasso(mixing), count=20)

    def objective(beta, intercept, level):
        size = mixing * np.abs(beta).sum() + (1 - mixing) * beta @ beta / 2
        return np.mean((outcome.y - intercept - beta @ columns) ** 2) / 2 + level * size

    for step in (3, 10, 19):
        level = path.lambdas[step]
        peer = ElasticNet(level, l1_ratio=mixing, tol=1e-10, max_iter=10**6).fit(columns.T, outcome.y)
        ours = objective(path.at(step), path.nuisance[step, 0], level)
        assert ours == pytest.approx(objective(peer.coef_, peer.intercept_, level), rel=1e-6)


def test_orthonormal_columns_give_the_thresholding_rules():
    columns = np.linalg.qr(np.random.default_rng(0).standard_normal((40, 8)))[0].T * np.sqrt(40)
    u = np.array([0.5, -1.5, 1.9, 2.5, -2.9, 3.5, 4, -6])
    soft = np.sign(u) * np.maximum(np.abs(u) - 1, 0)
    middle = np.sign(u) * (np.abs(u) - 3.7 / 2.7) / (1 - 1 / 2.7)
    expected = {
        "lasso": soft,
        "mcp": np.where(np.abs(u) <= 3, 1.5 * soft, u),
        "scad": np.select([np.abs(u) <= 2, np.abs(u) <= 3.7], [soft, middle], u),
    }
    for name, beta in expected.items():
        outcome = Outcome.of(FAMILIES["gaussian"], u @ columns)
        path = solve_path(columns, outcome, penalty=PENALTIES[name], lambdas=[1], tolerance=1e-10)
        np.testing.assert_allclose(path.at(0), beta, atol=1e-9)


@pytest.mark.parametrize("p", [20, 120])
def test_ridge_has_its_closed_form(p):
    columns, outcome, _ = make(p=p)
    path = solve_path(columns, outcome, penalty=PENALTIES["ridge"], lambdas=[2, 0.1], tolerance=1e-8)
    expected = np.linalg.solve(columns @ columns.T + 80 * 0.1 * np.eye(p), columns @ outcome.y)
    np.testing.assert_allclose(path.at(1), expected, atol=1e-8)


def test_no_penalty_gives_least_squares():
    columns, outcome, _ = make(p=20)
    path = solve_path(columns, outcome, lambdas=[0], tolerance=1e-7)
    np.testing.assert_allclose(path.at(0), np.linalg.lstsq(columns.T, outcome.y)[0], atol=1e-8)


def test_batched_and_gram_forms_equal_scikit_learn():
    columns, nodes, lambdas = make()[0], np.array([0, 7, 119]), np.geomspace(0.8, 0.02, 12)
    gram, options = columns @ columns.T / 80, {"exclude": nodes, "tolerance": 1e-8}
    direct = lasso_paths(columns, single := columns.astype(np.float32), columns[nodes], lambdas, **options)
    resumed = lasso_paths(columns, single, columns[nodes], lambdas[-1:], start=np.ones(120), **options)
    np.testing.assert_allclose(resumed.loss[:, 0], direct.loss[:, -1], rtol=1e-6)
    by_gram = gram_paths(gram, gram[nodes], lambdas, **options)
    warm = gram_paths(gram, gram[nodes], lambdas[-1:], start=np.ones(120), **options)
    np.testing.assert_allclose(by_gram.loss + 0.5, direct.loss, rtol=1e-6)
    for k, j in enumerate(nodes):
        peer = Lasso(0.02, fit_intercept=False, tol=1e-12, max_iter=10**6)
        expected = np.insert(peer.fit(np.delete(columns, j, 0).T, columns[j]).coef_, j, 0)
        single = np.zeros(120)
        assert gram_lasso(gram, gram[j], 0.02, j, 1e-10, single, new_working_set(120, 120), np.ones((3, 120)))
        found = [paths.coefficients.toarray()[12 * k + 11] for paths in (direct, by_gram)]
        for beta in (*found, warm.coefficients.toarray()[k], single):
            np.testing.assert_allclose(beta, expected, atol=1e-6)


def test_an_unbounded_gram_problem_fails():
    columns = make(n=10, p=40)[0]
    loss = gram_paths(columns @ columns.T / 10, np.eye(40)[:1], [0.9, 0.001]).loss[0]
    assert np.isfinite(loss[0]) and np.isnan(loss[1])


def test_cross_validation_equals_a_plain_loop():
    columns, outcome, nuisance = make()
    folds = draw_folds(outcome, 5, np.random.default_rng(0))
    found = cross_validate(columns, outcome, nuisance[:1], folds, count=12, ratio=0.05)
    errors = []
    for fold in range(5):
        train = folds != fold
        X = (columns.T - columns.T[train].mean(0)) / columns.T[train].std(0)
        split = [(np.flatnonzero(train), np.flatnonzero(~train))]
        peer = LassoCV(alphas=found.path.lambdas, cv=split, tol=1e-8, max_iter=10**5).fit(X, outcome.y)
        errors.append(peer.mse_path_.ravel())
    # Folds are solved to a thousandth of lambda.
    np.testing.assert_allclose(found.deviance, np.mean(errors, axis=0), rtol=3e-3)
    np.testing.assert_allclose(found.std_error, np.std(errors, axis=0, ddof=1) / np.sqrt(5), rtol=1e-2)
    assert found.step("1se") < found.step("min") == np.argmin(np.mean(errors, axis=0))


def test_scaled_lasso_is_its_own_fixed_point():
    columns, outcome, nuisance = make()
    fit = scaled_lasso(columns, outcome.y, nuisance[:1])
    peer = Lasso(fit.penalty, tol=1e-12, max_iter=10**6).fit(columns.T, outcome.y)
    np.testing.assert_allclose(fit.beta, peer.coef_, atol=1e-6)
    assert fit.sigma == pytest.approx(np.std(outcome.y - peer.predict(columns.T)), rel=1e-6)
    assert scaled_lasso(columns, 1e3 * outcome.y, nuisance[:1]).sigma == pytest.approx(1e3 * fit.sigma)
    assert quantile_lambda(200, 500) == pytest.approx(0.18141, abs=1e-5)
    top = np.abs(columns @ outcome.y).max() / (80 * outcome.y.std())
    assert not scaled_lasso(columns, outcome.y, nuisance[:1], lambda0=1.001 * top).beta.any()
    assert scaled_lasso(columns, outcome.y, nuisance[:1], lambda0=0.999 * top).beta.any()


@pytest.mark.parametrize("effects", [3, 25])
def test_validation_that_stops_past_its_best_finds_the_same_step(effects, monkeypatch):
    monkeypatch.setattr(path_tuning, "_FIRST_SIZE", 16)
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((300, 200))
    outcome = Outcome.of(FAMILIES["gaussian"], columns[:effects].sum(axis=0) + rng.standard_normal(200))
    data = columns, outcome, np.ones((1, 200)), np.arange(200) % 5
    early, whole = (
        run(*data, count=40) for run in (path_tuning.validate_past_best, path_tuning.cross_validate)
    )
    assert early.step("min") == whole.step("min")
    assert (len(early.deviance) < 30) == (effects == 3)
