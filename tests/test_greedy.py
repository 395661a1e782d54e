"""The neighbour search and the greedy graph, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdinfer as hd
from hdinfer.core import scan
from hdinfer.core.blocks import Runner
from hdinfer.problem import build_design


def assert_finds_the_strongest(columns, targets, count, floor, runner):
    found = scan.strongest_correlates(columns, targets, count, runner, floor)
    strength = np.abs(columns[targets] @ columns.T / columns.shape[1]).round(10)
    strength[np.arange(len(targets)), targets] = -1
    order = np.argsort(-strength, axis=1, kind="stable")[:, :count]
    expected = np.where(np.take_along_axis(strength, order, 1) >= floor, order, -1)
    np.testing.assert_array_equal(found.index, expected)


@given(
    n=st.integers(8, 40),
    p=st.integers(1, 150),
    count=st.integers(1, 12),
    floor=st.sampled_from([0, 0.3]),
    step=st.sampled_from([1, 3]),
    threads=st.integers(1, 3),
)
def test_scan_equals_a_full_sort(n, p, count, floor, step, threads):
    columns = build_design(hd.simulate.features("toeplitz", n, p, [n, p])).columns
    with pytest.MonkeyPatch.context() as patch:  # small blocks and tiles, so that there are many
        patch.setattr(scan, "_BLOCK_CELLS", 40 * n)
        patch.setattr(scan, "_TILE", 16)
        assert_finds_the_strongest(columns, np.arange(0, p, step), count, floor, Runner(threads))


@pytest.mark.parametrize("step", [1, 7])
def test_the_gpu_finds_the_same(step, monkeypatch):
    pytest.importorskip("cupy")
    monkeypatch.setattr(scan, "_GPU_SIDE", 1100)
    columns = build_design(hd.simulate.features("toeplitz", 80, 3000)).columns
    for floor in (0, 0.3):
        assert_finds_the_strongest(columns, np.arange(0, 3000, step), 20, floor, Runner(device="cuda"))


def test_greedy_equals_forward_selection_by_least_squares():
    n, p = 400, 12  # so few features that every correlated one is a candidate
    X = hd.simulate.features("toeplitz", n, p) + hd.simulate.features("ar2", n, p, 1) / 4
    X -= X.mean(axis=0)
    graph = hd.learn_graph(X, threshold=2)

    def left(j, others):
        return np.linalg.lstsq(X[:, others], X[:, j])[1][0] if others else X[:, j] @ X[:, j]

    for j in range(p):
        chosen = []
        while True:
            best = min({*range(p)} - {j, *chosen}, key=lambda k: left(j, [*chosen, k]))
            if (n - len(chosen) - 2) * np.log(left(j, chosen) / left(j, [*chosen, best])) <= 2 * np.log(p):
                break
            chosen.append(best)
        assert graph.neighbours(j) == chosen


def test_neighbours_with_a_weak_marginal_correlation_are_found():
    # In this design lag 2 is a neighbour with correlation 0.15, and lag 3 is none with 0.21.
    X = hd.simulate.features("ar2", 2000, 400)
    graph = hd.learn_graph(X)
    assert np.mean([{j - 2, j - 1, j + 1, j + 2} <= set(graph.neighbours(j)) for j in range(2, 398)]) > 0.95
