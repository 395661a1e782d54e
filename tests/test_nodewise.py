import numpy as np
import pytest
from sklearn.linear_model import Lasso

from hdinfer import simulate
from hdinfer.core.blocks import Runner
from hdinfer.core.nodewise import Lassos
from hdinfer.problem import build_design

RUNNER = Runner(threads=2)


def nodewise_lasso(columns, targets, *settings, **options):
    return Lassos.of(columns, len(targets)).nodewise(targets, *settings, **options)


def columns_of(n, p):
    return build_design(simulate.features("toeplitz", n, p)).columns


@pytest.mark.parametrize("targets", [np.arange(200), np.array([3, 150])], ids=["gram", "columns"])
def test_each_node_is_scikit_learns_lasso(targets):
    columns = columns_of(40, 200)
    fit = nodewise_lasso(columns, targets, 0.1, RUNNER, tolerance=1e-9)
    for row in (0, -1):
        j = targets[row]
        peer = Lasso(0.1, fit_intercept=False, tol=1e-14, max_iter=10**6)
        expected = np.insert(peer.fit(np.delete(columns, j, 0).T, columns[j]).coef_, j, 0)
        np.testing.assert_allclose(fit.coefficients.toarray()[row], expected, atol=1e-7)


def test_the_precision_estimate_nearly_inverts_the_covariance():
    columns, targets, penalty = columns_of(40, 200), np.arange(200), 0.1
    products = nodewise_lasso(columns, targets, penalty, RUNNER).residuals(columns, targets) @ columns.T / 40
    assert np.diag(products).min() > penalty / 2
    np.fill_diagonal(products, 0)
    assert np.abs(products).max() <= penalty * (1 + 2e-4)  # the solver's tolerance is 1e-4 of the penalty


def test_no_penalty_gives_the_inverse_and_a_large_one_no_edges():
    columns, targets = columns_of(100, 10), np.arange(10)
    fit = nodewise_lasso(columns, targets, 0.0, RUNNER, tolerance=1e-8)
    tau = np.mean(fit.residuals(columns, targets) * columns, axis=1)
    precision = (np.eye(10) - fit.coefficients.toarray()) / tau[:, None]
    np.testing.assert_allclose(precision, np.linalg.inv(columns @ columns.T / 100), atol=1e-6)
    assert nodewise_lasso(columns, targets, 1.0, RUNNER).coefficients.nnz == 0
