"""MNR's subset fits against statsmodels and plain NumPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats

import hdinfer as hd

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]
N, P = 150, 7
COMPLETE = np.ones((P, P), bool)


def draw(family, seed=0):
    rng = np.random.default_rng(seed)
    X = hd.simulate.features("ar2", N, P, rng) * np.arange(1, P + 1) + 3
    y = hd.simulate.outcome(family, 0.4 * (X[:, 0] - 3) - 0.1 * (X[:, 3] - 3), rng)
    return X, (np.round(y[0], 2), y[1]) if family == "cox" else y  # rounding ties most times, some at 0


def reference(family, X, y, **options):
    """Estimates and their covariance, without the intercept."""
    if family == "cox":
        fit = sm.PHReg(y[0], X, y[1], ties="efron", **options).fit(tol=1e-12)
        return fit.params, fit.cov_params()
    kind = {
        "gaussian": sm.families.Gaussian,
        "binomial": sm.families.Binomial,
        "poisson": sm.families.Poisson,
    }
    fit = sm.GLM(y, sm.add_constant(X), kind[family](), **options).fit(tol=1e-13)
    return fit.params[1:], fit.cov_params()[1:, 1:]


def assert_equal_fit(table, estimate, covariance):
    np.testing.assert_allclose(table["estimate"], estimate, rtol=1e-6)
    np.testing.assert_allclose(table["std_error"], np.sqrt(np.diag(covariance)), rtol=1e-6)


@pytest.mark.parametrize("remainder", [None, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_complete_graph_gives_the_full_fit(family, remainder):
    X, y = draw(family)
    fit = hd.mnr(X, y, family=family, graph=COMPLETE, errors="classical", remainder=remainder)
    assert_equal_fit(fit.table, *reference(family, X, y))


def test_a_remainder_changes_nothing_in_a_full_linear_fit():
    X, _ = draw("gaussian")
    y = X @ (0.5 / np.arange(1, P + 1)) + np.random.default_rng(1).standard_normal(N)
    fit = hd.mnr(X, y, graph=COMPLETE, selector=[], errors="classical", remainder=True)
    assert_equal_fit(fit.table, *reference("gaussian", X, y))


@pytest.mark.parametrize("family", FAMILIES)
def test_sparse_graph_gives_the_subset_fits(family):
    X, y = draw(family)
    chain = np.abs(np.subtract.outer(np.arange(P), np.arange(P))) == 1
    fit = hd.mnr(X, y, family=family, graph=chain, selector=[0, 3], errors="classical")
    for j in range(P):
        subset = [j, *({0, 3, *np.flatnonzero(chain[j])} - {j})]
        estimate, covariance = reference(family, X[:, subset], y)
        assert_equal_fit(fit.table.loc[[j]], estimate[:1], covariance[:1, :1])


@pytest.mark.parametrize("family", FAMILIES)
def test_covariates_are_dummy_coded_and_estimated(family):
    X, y = draw(family)
    rng = np.random.default_rng(2)
    covariates = pd.DataFrame({"age": rng.normal(60, 9, N), "site": rng.choice(["a", "b", "c"], N)})
    coded = pd.get_dummies(covariates, drop_first=True).to_numpy(float)
    fit = hd.mnr(X, y, family=family, covariates=covariates, selector=range(P), errors="classical")
    estimate, covariance = reference(family, np.hstack([X, coded]), y)
    assert_equal_fit(pd.concat([fit.table, fit.covariates]), estimate, covariance)
    assert list(fit.covariates.index) == ["age", "site[b]", "site[c]"]


def test_strata_and_offset():
    groups = np.arange(N) % 3
    X, y = draw("cox")
    fit = hd.mnr(X, y, strata=groups, graph=COMPLETE, errors="classical")
    assert_equal_fit(fit.table, *reference("cox", X, y, strata=groups))
    X, y = draw("poisson")
    fit = hd.mnr(X, y, family="poisson", offset=np.log1p(groups), graph=COMPLETE, errors="classical")
    assert_equal_fit(fit.table, *reference("poisson", X, y, offset=np.log1p(groups)))


@pytest.mark.parametrize("family", FAMILIES)
def test_joint_fit_is_the_wald_or_f_test(family):
    X, y = draw(family)
    joint = hd.mnr(X, y, family=family, graph=COMPLETE, errors="classical").joint([4, 1, 3])
    estimate, covariance = reference(family, X, y)
    estimate, covariance = estimate[[4, 1, 3]], covariance[np.ix_([4, 1, 3], [4, 1, 3])]
    np.testing.assert_allclose(joint.covariance, covariance, rtol=1e-6)
    wald = estimate @ np.linalg.solve(covariance, estimate)
    df = N - P - 1 if family == "gaussian" else np.inf
    expected = stats.f.sf(wald / 3, 3, df) if family == "gaussian" else stats.chi2.sf(wald, 3)
    assert joint.p_value == pytest.approx(expected, rel=1e-5)
    reach = stats.t.isf(0.025 / 3, df) * np.sqrt(np.diag(covariance))
    np.testing.assert_allclose(joint.table["ci_high"], estimate + reach, rtol=1e-6)
    contrast, weights = joint.contrast({4: 1, 3: -1}), np.array([1, 0, -1])
    assert contrast["estimate"] == pytest.approx(weights @ estimate, rel=1e-6)
    assert contrast["std_error"] == pytest.approx(np.sqrt(weights @ covariance @ weights), rel=1e-6)


def test_robust_linear_errors_are_the_larger_of_two():
    X, y = draw("gaussian")
    y = y + (X[:, 1] - 3) * np.random.default_rng(3).standard_normal(N)
    table = hd.mnr(X, y, graph=COMPLETE, remainder=False).table
    design = sm.add_constant(X)
    full = sm.OLS(y, design).fit()
    leverage, weights = full.get_influence().hat_matrix_diag, np.linalg.pinv(design)[1:]
    own = weights**2 / np.sum(weights**2, axis=1, keepdims=True)
    sandwich = np.sqrt(
        np.sum(weights**2 * full.resid**2 * (1 - leverage + own) / (1 - leverage) ** 2, axis=1)
    )
    assert np.all((full.HC2_se[1:] < sandwich) & (sandwich < full.HC3_se[1:]))
    floor = full.bse[1:] * np.sqrt(np.minimum(full.resid**2, 9 * full.scale).sum() / full.ssr)
    assert 0 < np.sum(sandwich > floor) < P
    np.testing.assert_allclose(table["std_error"], np.maximum(floor, sandwich), rtol=1e-8)


@pytest.mark.parametrize("separated", [False, True])
def test_logistic_tests_and_intervals_invert_firths_likelihood(separated):
    X, y = draw("binomial")
    X, y = X[:60, :3] - 3, (X[:60, 0] > 3).astype(float) if separated else y[:60]
    design, prior = sm.add_constant(X), np.diag(np.r_[0, X.var(axis=0) / 2.5**2])

    def loss(beta):
        eta = design @ beta
        weight = np.exp(-np.logaddexp(0, eta) - np.logaddexp(0, -eta))
        penalty = beta @ prior @ beta - np.linalg.slogdet(design.T * weight @ design + prior)[1]
        return np.logaddexp(0, eta).sum() - y @ eta + penalty / 2

    best = optimize.minimize(loss, np.zeros(4), tol=1e-9)

    def own_penalty(beta):
        weight = special.expit(design @ beta) * special.expit(-design @ beta)
        return -np.log(np.linalg.inv(design.T * weight @ design + prior)[1, 1]) / 2

    def root(value):
        starts = np.zeros(3), np.delete(best.x, 1) * value / best.x[1]  # the surface can have two peaks
        peaks = [optimize.minimize(lambda rest: loss(np.insert(rest, 1, value)), start) for start in starts]
        peak = min(peaks, key=lambda each: each.fun)
        outwards = value > best.x[1] > 0 and value * X[:, 0].std() < 5  # its own penalty does not fall here
        waived = max(own_penalty(best.x) - own_penalty(np.insert(peak.x, 1, value)), 0) * outwards
        return np.sqrt(2 * (peak.fun - best.fun - waived))

    row = hd.mnr(X, y, graph=np.ones((3, 3), bool), selector=[], remainder=False).table.loc[0]
    assert row["estimate"] == pytest.approx(best.x[1], rel=1e-3)
    assert row["statistic"] == pytest.approx(root(0), rel=1e-5)
    # The limits are solved to about a thousandth of a standard error.
    assert [root(row["ci_low"]), root(row["ci_high"])] == pytest.approx([1.96, 1.96], abs=5e-3)


def test_cox_sandwich_is_lin_and_weis():
    rng = np.random.default_rng(4)
    subjects = np.arange(2000) // 4
    X = rng.standard_normal((500, 2))[subjects] + 0.3 * rng.standard_normal((2000, 2))
    time, event = hd.simulate.outcome("cox", 0.3 * X[:, 0], rng, clusters=subjects, correlation=0.7)
    table = hd.mnr(X, (time, event), clusters=subjects, selector=[0, 1], remainder=False).table
    beta, bread = reference("cox", X, (time, event))
    share = (time >= time[event == 1, None]) * np.exp(X @ beta)
    share /= share.sum(axis=1, keepdims=True)
    means = share @ X
    scores = share.T @ means - share.sum(axis=0)[:, None] * X
    scores[event == 1] += X[event == 1] - means
    summed = scores.reshape(500, 4, 2).sum(axis=1) @ bread
    # Ours corrects for leverage, which adds under 1% with 500 clusters.
    np.testing.assert_allclose(table["std_error"], np.sqrt(np.sum(summed**2, axis=0)), rtol=0.01)
    assert np.all(table["std_error"] > 1.3 * np.sqrt(np.diag(bread)))


def test_null_p_values_are_uniform_with_the_true_graph_and_support():
    X = hd.simulate.features("toeplitz", 30, 40)
    noise = np.random.default_rng(5).standard_normal((30, 150))
    fits = hd.mnr_many(X, X[:, [0]] + noise, selector=[0], errors="classical", features=[20])
    assert stats.kstest(fits.table["p_value"], "uniform").pvalue > 0.01
