import numpy as np
import pytest

import hdinfer as hd

LAGS = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))


@pytest.mark.parametrize(
    ("kind", "covariance"),
    [("toeplitz", 0.9**LAGS), ("ar2", np.linalg.inv((LAGS == 0) + 0.5 * (LAGS == 1) + 0.25 * (LAGS == 2)))],
)
def test_features_have_the_published_covariance(kind, covariance):
    X = hd.simulate.features(kind, 200_000, 8)
    # A covariance of up to 1.84 from 200,000 rows has a standard error below 0.006.
    np.testing.assert_allclose(np.cov(X.T), covariance, atol=0.025)


def test_studies_are_seeded():
    first, again, other = (hd.simulate.study("toeplitz", seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.y, again.y)
    assert not np.array_equal(first.y, other.y)


@pytest.mark.parametrize("n", [300, 31])
def test_logistic_classes_are_balanced(n):
    data = hd.simulate.study("ar2-logistic", n=n)
    assert data.X.shape == (n, 500)
    assert data.y.sum() == n - n // 2


def test_cox_study_censors_about_a_sixth():
    _, event = hd.simulate.study("ar2-cox", n=20_000, p=20).y
    assert 1 - event.mean() == pytest.approx(0.16, abs=0.015)
