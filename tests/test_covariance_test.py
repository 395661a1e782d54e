from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import lars_path

import hdinfer as hd

REFERENCE = Path(__file__).parent / "reference"


def unit(X):
    centred = X - X.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0)


def lasso_at(X, y, penalty):
    return lars_path(X, y, method="lasso", alpha_min=penalty / len(y))[2][:, -1]


def test_equals_r_covtest():
    X = pd.read_csv(REFERENCE / "structure_data.csv")
    y, stored = X.pop("y"), pd.read_csv(REFERENCE / "structure_covariance.csv")
    table = hd.covariance_test(X, y, sigma=1, steps=len(stored)).table
    assert table["feature"].tolist() == stored["feature"].tolist()
    np.testing.assert_allclose(table["statistic"], stored["statistic"], atol=6e-5)  # R prints 4 decimals


@pytest.mark.parametrize("seed", range(4))
def test_equals_the_definition_on_paths_with_deletions(seed):
    X, y, *_ = hd.simulate.study("toeplitz", seed, n=40, p=60)
    table = hd.covariance_test(X, y, sigma=2, steps=35).table
    X, y = unit(X), y - y.mean()
    penalties, _, path = lars_path(X, y, method="lasso")
    nonzero = np.abs(path) > 1e-10
    assert (nonzero[:, :-1] & ~nonzero[:, 1:])[:, :35].any()
    expected = []
    for k in range(path.shape[1] - 1):
        for j in np.flatnonzero(~nonzero[:, k] & nonzero[:, k + 1]):
            before = X[:, nonzero[:, k]]
            without = y @ before @ lasso_at(before, y, 40 * penalties[k + 1]) if k else 0
            expected.append((j, 40 * penalties[k], (y @ X @ path[:, k + 1] - without) / 4))
    # Both paths are exact, so only rounding separates them.
    np.testing.assert_allclose(table[["feature", "knot", "statistic"]], expected[:35], rtol=1e-6, atol=1e-7)


def test_orthonormal_columns_have_a_closed_form_and_null_means_of_one_over_k():
    rng, statistics = np.random.default_rng(0), []
    X = np.linalg.qr(unit(rng.standard_normal((120, 100))))[0]
    for _ in range(200):
        y = rng.standard_normal(120)
        table = hd.covariance_test(X, y, sigma=1, steps=3).table
        knots = np.sort(np.abs(y @ X))[::-1][:4]
        np.testing.assert_allclose(table["statistic"], -knots[:3] * np.diff(knots), atol=1e-10)
        np.testing.assert_allclose(table["p_value"], np.exp(-table["statistic"]))
        statistics.append(table["statistic"].to_numpy())
    # Three standard errors of 200 exponential draws, and the limit is in p.
    np.testing.assert_allclose(np.mean(statistics, axis=0), [1, 1 / 2, 1 / 3], rtol=0.25)


def test_few_features_use_the_least_squares_noise_and_the_f_law(base_case):
    X, y = base_case[0].iloc[:, :20], base_case[1]
    result, ols = hd.covariance_test(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    assert result.sigma == pytest.approx(np.sqrt(ols.scale))
    np.testing.assert_allclose(result.table["p_value"], stats.f.sf(result.table["statistic"], 2, 29))


def test_the_estimated_noise_keeps_the_level_with_more_features_than_samples():
    X, rng = hd.simulate.features("ar2", 60, 300), np.random.default_rng(1)
    first = [hd.covariance_test(X, rng.standard_normal(60), steps=1).table["p_value"][1] for _ in range(200)]
    assert np.mean(np.array(first) < 0.05) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 200)


def test_the_default_length_stops_where_the_whole_path_would():
    X = hd.simulate.features("independent", 300, 40)
    y = hd.simulate.outcome("gaussian", X[:, :15] @ 1.3 ** np.arange(15), 1)
    default, whole = hd.covariance_test(X, y), hd.covariance_test(X, y, steps=1000)
    assert default.features == whole.features
    assert set(range(15)) <= set(default.features)
    means = -np.log1p(-whole.table["p_value"]).cumsum() / whole.table.index
    assert means.index[means <= 0.05].max() == (default.table["forward_stop"] <= 0.05).sum()


def test_a_covariate_takes_its_effect_out(base_case):
    X, y = base_case
    assert "g1" in hd.covariance_test(X, y).features
    assert "g1" not in hd.covariance_test(X, y, covariates=X[["g1"]] * 3).table["feature"].tolist()


def test_an_outcome_without_noise_needs_sigma(base_case):
    X = base_case[0]
    with pytest.raises(hd.InputError, match="Give sigma"):
        hd.covariance_test(X.iloc[:, :9], X.g1 + 2 * X.g5)
    assert hd.covariance_test(X, X.g1 + 2 * X.g5, sigma=0.1).features == ["g1", "g5"]
