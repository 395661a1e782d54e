from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hdinfer as hd

REFERENCE = Path(__file__).parent / "reference"


def exact(edges, count, n=20_000):
    """Samples of a linear causal model whose correlations are exactly the population's."""
    noise = np.random.default_rng(0).standard_normal((n, count))
    X = np.linalg.qr(noise - noise.mean(axis=0))[0]
    for place, (a, b) in enumerate(edges):
        X[:, b] += (0.9 - 0.13 * place) * X[:, a]
    return X


def edges_by_kind(graph):
    return {
        kind: set(zip(rows.index, rows["target"], strict=True)) for kind, rows in graph.table.groupby("kind")
    }


def fisher(correlation, a, b, given, n):
    inverse = np.linalg.inv(correlation[np.ix_([a, b, *given], [a, b, *given])])
    return np.sqrt(n - len(given) - 3) * np.arctanh(
        abs(inverse[0, 1]) / np.sqrt(inverse[0, 0] * inverse[1, 1])
    )


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ([(0, 1), (1, 2)], {"undirected": {(0, 1), (1, 2)}}),
        ([(0, 2), (1, 2)], {"directed": {(0, 2), (1, 2)}}),
        ([(0, 2), (1, 2), (2, 3)], {"directed": {(0, 2), (1, 2), (2, 3)}}),
        ([(0, 2), (1, 2), (2, 3), (1, 3)], {"directed": {(0, 2), (1, 2), (2, 3), (1, 3)}}),
        (
            [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)],
            {"undirected": {(0, 1), (0, 2)}, "directed": {(0, 3), (1, 3), (2, 3)}},
        ),
    ],
    ids=["chain", "collider", "first rule", "second rule", "third rule"],
)
def test_exact_correlations_give_the_equivalence_class(edges, expected):
    assert edges_by_kind(hd.pc(exact(edges, 4))) == expected


def test_a_hidden_cause_shows_as_a_conflict():
    X = exact([(0, 2), (1, 2), (1, 3), (4, 3)], 5)[:, [0, 2, 3, 4]]
    assert edges_by_kind(hd.pc(X)) == {"directed": {(0, 1), (3, 2)}, "conflict": {(1, 2)}}


def test_the_outcome_joins_the_graph():
    X = exact([(0, 2), (1, 2)], 4)
    graph = hd.pc(X[:, [0, 1, 3]], pd.Series(X[:, 2], name="growth"))
    assert sorted(graph.edges_of("growth").index) == [0, 1]
    assert graph.edges_of(2).empty


def test_the_skeleton_equals_r_pcalg():
    X = pd.read_csv(REFERENCE / "structure_data.csv").drop(columns="y")
    stored = {frozenset(pair) for pair in pd.read_csv(REFERENCE / "structure_skeleton.csv").to_numpy()}
    table = hd.pc(X, alpha=0.2).table
    assert set(map(frozenset, zip(table.index, table["target"], strict=True))) == stored
    assert (table["statistic"] > stats.norm.isf(0.1)).all()


def test_pc_simple_finds_the_support_in_a_faithful_population():
    X = exact([(0, 1), (1, 2), (2, 3), (3, 4), (1, 6), (3, 6), (5, 6)], 7)
    assert hd.pc_simple(X[:, :6], X[:, 6]).features == [1, 3, 5]


@pytest.mark.parametrize("seed", range(3))
def test_pc_simple_equals_a_plain_twin_at_every_order(seed):
    X = hd.simulate.features("ar2", 150, 30, seed)
    y = hd.simulate.outcome("gaussian", X[:, :18:3].sum(axis=1), seed + 10)
    correlation, bar = np.corrcoef(np.c_[X, y].T), stats.norm.isf(0.025)
    active, smallest = list(range(30)), np.full(30, np.inf)
    for order in range(5):
        for j in active:
            sets = combinations([k for k in active if k != j], order)
            smallest[j] = min([smallest[j], *(fisher(correlation, j, 30, given, 150) for given in sets)])
        active = [j for j in active if smallest[j] > bar]
        result = hd.pc_simple(X, y, max_order=order)
        assert result.features == active
        np.testing.assert_allclose(result.table["statistic"][active], smallest[active], rtol=1e-9)
    assert len(active) > 4


def test_pc_simple_is_right_across_blocks_of_many_active_features():
    rng = np.random.default_rng(0)
    X = 0.5 * rng.standard_normal((200, 400)) + rng.standard_normal((200, 1))
    y = X[:, :2].sum(axis=1) + 2 * rng.standard_normal(200)
    R = np.corrcoef(np.c_[X, y].T)
    r, between = R[-1, :-1], R[:-1, :-1] - np.eye(400)
    assert (np.sqrt(197) * np.arctanh(r) > 1.96).all()
    partial = (r - r[:, None] * between) / np.sqrt((1 - r[:, None] ** 2) * (1 - between**2))
    np.fill_diagonal(partial, 0.99)
    z = np.sqrt(196) * np.arctanh(np.abs(partial).min(axis=0))
    kept = np.flatnonzero(z > stats.norm.isf(0.025)).tolist()
    assert 0 < len(kept) < 400
    assert hd.pc_simple(X, y, max_order=1).features == kept


def test_an_explosive_search_is_refused_with_the_remedy():
    rng = np.random.default_rng(0)
    factor = rng.standard_normal((600, 1))
    X, y = factor + 2 * rng.standard_normal((600, 1800)), factor[:, 0]
    with pytest.raises(hd.InputError, match="max_order=1"):
        hd.pc_simple(X, y)
    with pytest.raises(hd.InputError, match="at most 12,000 features"):
        hd.pc(np.zeros((10, 12_001)))
