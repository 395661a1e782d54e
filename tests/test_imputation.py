import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import hdinfer as hd
from hdinfer.core.blocks import Runner
from hdinfer.core.scan import strongest_correlates


def impute(X, **options):
    return hd.prepare(X, missing="impute", threads=1, **options).to_numpy()


def with_gaps(X, share=0.1, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def squared_error(holed, X):
    return np.mean((impute(holed) - X)[np.isnan(holed)] ** 2)


def test_one_neighbour_gives_least_squares():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(60)
    X = np.c_[x, 5 + 2 * x + rng.standard_normal(60)]
    X[:6, 1] = np.nan
    np.testing.assert_allclose(impute(X)[:6, 1], np.polyval(np.polyfit(x[6:], X[6:, 1], 1), x[:6]))


@pytest.mark.parametrize(("covariance", "share"), [("toeplitz", 0.1), ("toeplitz", 0.3), ("ar2", 0.1)])
def test_it_comes_close_to_the_true_conditional_mean(covariance, share):
    """The best prediction, from the true covariance, also copes with neighbours that are missing too."""
    X = hd.simulate.features(covariance, 400, 150)
    holed, lag = with_gaps(X, share), np.abs(np.subtract.outer(np.arange(150), np.arange(150)))
    precision = np.linalg.inv(0.9**lag) if covariance == "toeplitz" else (lag <= 2) * 0.5**lag
    best = X.copy()
    for row, gaps in zip(best, np.isnan(holed), strict=True):
        row[gaps] = -np.linalg.solve(precision[gaps][:, gaps], precision[gaps][:, ~gaps] @ row[~gaps])
    # Estimating the regressions from 400 samples costs some accuracy.
    assert squared_error(holed, X) < 1.1 * np.mean((best - X)[np.isnan(holed)] ** 2)


def test_a_predictor_without_marginal_correlation_is_found():
    signal, nuisance = np.random.default_rng(0).standard_normal((2, 200))
    X = np.c_[signal, signal + nuisance, nuisance]
    holed = X.copy()
    holed[:20, 0] = np.nan
    assert squared_error(holed, X) < 0.05  # 0.5 from the correlate alone


def test_unrelated_features_are_not_overfitted():
    X = hd.simulate.features("independent", 60, 2000)
    holed = with_gaps(X)
    assert squared_error(holed, X) < 1.1 * np.nanmean((np.nanmean(holed, axis=0) - X)[np.isnan(holed)] ** 2)


def test_features_that_share_their_gaps_are_predicted_from_outside():
    rng = np.random.default_rng(0)
    modules = rng.standard_normal((300, 8))
    inside = np.repeat(modules, 30, axis=1) + 0.2 * rng.standard_normal((300, 240))
    X = np.c_[inside, modules + 0.5 * rng.standard_normal((300, 8))]
    holed = X.copy()
    for module in range(8):
        holed[30 * module : 30 * (module + 1), 30 * module : 30 * (module + 1)] = np.nan
    assert squared_error(holed, X) < 0.3  # 0.24 at best, and 1.04 from the mean


def test_a_strong_effect_is_covered_and_stays_with_its_feature():
    rng, covered, false = np.random.default_rng(0), 0, 0
    for draw in range(60):
        X = hd.simulate.features("toeplitz", 200, 100, rng)
        y = 4 * X[:, 50] + rng.standard_normal(200)
        table = hd.mnr(impute(with_gaps(X, seed=draw)), y, threads=1).table
        covered += table.ci_low[50] <= 4 <= table.ci_high[50]
        false += (table.p_holm.drop(50) <= 0.05).any()
    # Three standard errors from the nominal 57 and 3.
    assert covered >= 52
    assert false <= 8


@pytest.mark.parametrize("discrete", [False, True])
def test_order_units_and_threads_do_not_matter(discrete):
    rng, X = np.random.default_rng(0), hd.simulate.features("toeplitz", 40, 300)
    X = with_gaps(np.digitize(X, [0, 1]) if discrete else X)
    rows, columns = rng.permutation(40), rng.permutation(300)
    units = rng.choice([-1e6, 1e-6, 3], 300)
    moved = hd.prepare(((X + 7) * units)[rows][:, columns], missing="impute", threads=2).to_numpy()
    np.testing.assert_allclose(moved / units[columns] - 7, impute(X)[rows][:, columns], atol=1e-9)


def test_copies_stay_copies_whatever_their_gaps():
    X = hd.simulate.features("toeplitz", 100, 40)
    X[:, 20], X[:, 30] = 1 - 2 * X[:, 5], X[:, 5]
    holed = with_gaps(X, 0.2)
    holed[0, [5, 20, 30]] = np.nan
    filled, measured = impute(holed), ~np.isnan(holed[:, [5, 20, 30]]).all(axis=1)
    np.testing.assert_allclose(filled[:, 20], 1 - 2 * filled[:, 5], atol=1e-12)
    np.testing.assert_allclose(filled[:, 30], filled[:, 5], atol=1e-12)
    np.testing.assert_allclose(filled[measured, 5], X[measured, 5], atol=1e-12)


def test_a_feature_with_one_carrier_gets_no_test(base_case):
    X, y = base_case
    X["g30"] = [1, np.nan, np.nan] + [0] * 47
    assert "one sample" in hd.mnr(hd.prepare(X, missing="impute"), y).table.status["g30"]


def test_predictions_stay_within_the_measured_range():
    X = np.exp(hd.simulate.features("toeplitz", 80, 50) * 2)
    holed = with_gaps(X)
    assert (impute(holed) >= np.nanmin(holed, axis=0)).all()


@pytest.mark.parametrize("shape", [(1, 3), (2, 4), (3, 5), (6, 1), (9, 200), (30, 2)])
def test_tiny_matrices_and_empty_samples(shape):
    X = with_gaps(np.random.default_rng(0).standard_normal(shape), 0.3)
    X[0], X[1:2] = 1.0, np.nan
    filled = impute(X)
    assert np.isfinite(filled).all()
    np.testing.assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])


def test_a_sparse_matrix_is_imputed_within_the_memory_budget():
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((20_000, 600), density=0.01, rng=rng, format="csc")
    X.data[::10] = np.nan
    expected = impute(X.toarray())
    tracemalloc.start()
    lazy = hd.prepare(X, missing="impute", memory="1MB", threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < expected.nbytes / 2
    np.testing.assert_allclose(lazy.block(slice(100, 130)), expected[:, 100:130], atol=1e-12)
    assert np.isnan(X.data[::10]).all()


def test_a_search_among_the_leading_columns():
    columns = np.random.default_rng(0).standard_normal((60, 30))
    found = strongest_correlates(columns, np.arange(30, 60), 3, Runner(1), among=30).index
    np.testing.assert_array_equal(found, np.argsort(-np.abs(columns[30:] @ columns[:30].T))[:, :3])


def test_hidden_metabolites_are_recovered(real_data):
    X = np.log2(pd.read_csv(real_data / "mtbls79_missing.csv.gz").iloc[:, -2488:].to_numpy())
    X = (X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)
    holed = with_gaps(X, 0.05)
    assert np.nanmean((impute(holed) - X)[np.isnan(holed)] ** 2) < 0.4  # the mean gives 1
