"""Each graph method against an independent calculation."""

import itertools
from importlib import import_module

import numpy as np
import pytest
from scipy import stats
from sklearn.covariance import graphical_lasso
from sklearn.linear_model import Lasso

import hdinfer as hd
from hdinfer.core.arrays import Lists
from hdinfer.core.blocks import Runner
from hdinfer.core.path.tuning import quantile_lambda, scaled_lasso
from hdinfer.graphs import pair_tests
from hdinfer.graphs.glasso import GraphicalLasso

psi = import_module("hdinfer.graphs.psi")


def standardised(n, p, covariance="toeplitz"):
    return np.ascontiguousarray(stats.zscore(hd.simulate.features(covariance, n, p)).T)


def lags(graph):
    return (graph.edges["feature"] - graph.edges["neighbour"]).abs()


def test_correlation_screening_equals_a_full_sort():
    X = hd.simulate.features("ar2", 40, 300)
    strength = np.abs(np.corrcoef(X.T)) - np.eye(300)
    top, bounded = hd.learn_graph(X, "correlation"), hd.learn_graph(X, "correlation", size=9, threshold=0.4)
    for j in range(300):
        order = np.argsort(-strength[j]).tolist()
        assert top.neighbours(j) == order[:6]
        assert bounded.neighbours(j) == [k for k in order[:9] if strength[j, k] >= 0.4]


def test_the_test_on_a_histogram_equals_the_test_on_every_pair():
    X = hd.simulate.features("ar2", 100, 200)
    strength = np.abs(np.corrcoef(X.T))[np.triu_indices(200, 1)]
    passed = hd.adjust(2 * stats.norm.sf(np.sqrt(97) * np.arctanh(strength)), "mixture") < 0.1
    graph = hd.learn_graph(X, "correlation", size=199, alpha=0.1)
    assert passed.sum() > 100
    assert len(graph.edges) / 2 == pytest.approx(passed.sum(), abs=3)  # the pairs in the cutoff's own bin


def test_a_window_skips_constants_and_ends_at_the_edges():
    X = hd.simulate.features("independent", 10, 8)
    X[:, 3] = 0
    graph = hd.learn_graph(X, "window", size=2)
    assert graph.neighbours(0) == [1, 2]
    assert [set(graph.neighbours(4)[:2]), set(graph.neighbours(4)[2:])] == [{2, 5}, {1, 6}]
    assert hd.learn_graph(X, "window", size=10**6).adjacency.sum() == 7 * 6


@pytest.mark.parametrize("whole", [2048, 9])
def test_psi_statistics_equal_their_definition(monkeypatch, whole):
    monkeypatch.setattr(psi, "_WHOLE_MATRIX", whole)
    monkeypatch.setattr(psi, "_TILE", 7)
    n, p, rng = 60, 25, np.random.default_rng(0)
    columns = standardised(n, p)
    sizes = [0, p - 1, p - 1, *rng.integers(8, size=p - 3)]
    partners = [rng.permutation(np.delete(np.arange(p), j))[:size] for j, size in enumerate(sizes)]
    tiles = list(psi.pair_statistics(columns, Lists.of(partners), 0.0, Runner()))
    found = {(min(i, j), max(i, j)): f for _, pairs in tiles for i, j, f in zip(*pairs, strict=True)}
    assert len(found) == sum(counts.sum() for counts, _ in tiles) == p * (p - 1) / 2
    for i, j in itertools.combinations(range(p), 2):
        held = np.setdiff1d(min(partners[i], partners[j], key=len), [i, j])
        inverse = np.linalg.inv(np.corrcoef(columns[[i, j, *held]]))
        partial = abs(inverse[0, 1]) / np.sqrt(inverse[0, 0] * inverse[1, 1])
        # The ridge of 1e-8 moves a statistic by that times the condition number.
        assert found[i, j] == pytest.approx(np.sqrt(n - len(held) - 3) * np.arctanh(partial), abs=1e-5)


def test_psi_recovers_a_chain_with_the_true_neighbours_first():
    graph = hd.learn_graph(hd.simulate.features("toeplitz", 400, 300), "psi")
    assert (lags(graph) == 1).sum() == 2 * 299
    assert (lags(graph) > 1).mean() < 0.1  # twice the false discovery rate asked for
    assert (graph.edges["rank"][lags(graph) == 1] <= 2).all()
    assert (graph.adjacency != graph.adjacency.T).nnz == 0


def test_psi_finds_next_to_nothing_among_independent_features():
    found = [
        len(hd.learn_graph(hd.simulate.features("independent", 100, 80, s), "psi").edges) for s in range(40)
    ]
    assert np.count_nonzero(found) <= 6  # 5% of 40, and three standard errors


def test_the_crowding_cutoff_keeps_the_strongest_pairs():
    statistic = np.linspace(1, 9, 1000)
    cutoff = psi._crowding_cutoff(pair_tests.histogram(statistic), 100)
    assert 98 <= np.count_nonzero(statistic >= cutoff) <= 100


def test_nodewise_neighbours_are_scikit_learns_supports():
    columns, slopes = standardised(40, 50, "ar2"), np.zeros((50, 50))
    for j in range(50):
        others = np.arange(50) != j
        slopes[j, others] = Lasso(0.25, tol=1e-12, max_iter=10**5).fit(columns[others].T, columns[j]).coef_
    for rule, combine in (("or", np.maximum), ("and", np.minimum)):
        graph, strength = hd.learn_graph(columns.T, "nodewise", penalty=0.25, rule=rule), np.abs(slopes)
        strength = combine(strength, strength.T)
        np.testing.assert_array_equal(graph.adjacency.toarray(), strength > 0)
        # The slopes are solved to 1e-4 of the penalty, so closer ones may swap.
        assert all((np.diff(strength[j, graph.neighbours(j)]) < 1e-3).all() for j in range(50))


def test_nodewise_defaults_to_the_scaled_lasso():
    columns, level = standardised(100, 60), quantile_lambda(100, 60)
    fits = [scaled_lasso(np.delete(columns, j, 0), columns[j], lambda0=level) for j in range(60)]
    slopes = np.abs([np.insert(fit.beta, j, 0) for j, fit in enumerate(fits)])
    found, strength = hd.learn_graph(columns.T, "nodewise").adjacency.toarray(), np.maximum(slopes, slopes.T)
    assert strength[~found].max() < 0.01  # noise levels settle to within a few percent
    assert np.mean(strength[found] > 0) > 0.95


def dense(precision):
    matrix = np.diag(precision.diagonal)
    matrix[precision.rows, precision.others] = precision.values
    return matrix


@pytest.mark.parametrize(("n", "p", "covariance"), [(200, 30, "ar2"), (25, 40, "ar2"), (80, 20, "toeplitz")])
def test_the_graphical_lasso_equals_scikit_learns(n, p, covariance):
    columns = standardised(n, p, covariance)
    solver = GraphicalLasso(columns)
    for penalty in (0.4, 0.2):
        _, expected = graphical_lasso(np.corrcoef(columns), penalty, tol=1e-9, enet_tol=1e-12, max_iter=2000)
        # Both stop near 1e-7 on W, and inverting it magnifies that.
        np.testing.assert_allclose(dense(solver.solve(penalty, 1e-7)), expected, atol=1e-5)
    edges = hd.learn_graph(columns.T, "glasso", penalty=0.2).adjacency.toarray()
    np.fill_diagonal(expected, 0)
    assert edges[np.abs(expected) > 1e-3].all()
    assert np.count_nonzero(edges & (expected == 0)) <= 2


def test_the_graphical_lasso_meets_its_optimality_conditions():
    columns = standardised(40, 150)
    precision = dense(GraphicalLasso(columns).solve(0.15))
    gap = np.linalg.inv(precision) - np.corrcoef(columns)
    np.fill_diagonal(precision, 0)
    # Sweeps stop at changes of 1e-4, and the inverse magnifies what is left.
    np.testing.assert_allclose(gap[precision != 0], 0.15 * np.sign(precision[precision != 0]), atol=2e-3)
    assert np.abs(gap).max() < 0.15 + 2e-3


def test_the_extended_bic_equals_its_formula_and_keeps_a_chain():
    columns = standardised(200, 40)
    solver = GraphicalLasso(columns)
    precision = solver.solve(0.5, 1e-7)
    theta, edges = dense(precision), len(precision.rows) / 2
    expected = 200 * (np.sum(theta * np.corrcoef(columns)) - np.linalg.slogdet(theta)[1])
    assert solver.extended_bic(precision) == pytest.approx(expected + edges * np.log(200 * 40**2), rel=1e-5)
    assert (lags(hd.learn_graph(columns.T, "glasso", penalty="ebic")) == 1).sum() == 2 * 39


@pytest.mark.parametrize("method", ["psi", "glasso", "nodewise"])
def test_too_many_features_are_refused(method):
    with pytest.raises(hd.InputError, match="at most"):
        hd.learn_graph(hd.simulate.features("independent", 10, 31_000), method)
