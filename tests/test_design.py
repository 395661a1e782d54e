"""The design: finding features in it, and the order of its samples."""

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer.problem import build_design


def balanced(n, p):
    return np.random.default_rng(0).permuted(np.tile(np.arange(n) % 2.0, (p, 1)), axis=1).T


def test_a_ranked_mask_names_the_features_that_it_marks(base_case):
    fit = hd.mnr(*base_case)
    mask = fit.ranked().p_holm < 0.05
    assert set(fit.joint(mask).table.index) == set(mask.index[mask]) == {"g1", "g10", "g20"}
    assert hd.mnr(*base_case, features=mask).table.index.tolist() == ["g1", "g10", "g20"]


@pytest.mark.parametrize(
    ("names", "labels", "positions"),
    [
        (["a", "b", "c"], ["c", "b", "a"], [1, 2]),
        (["a", "b", "c", "d"], ["d", "a", "b"], [0, 3]),
        ([0, 1, 2], [2, 0, 1], [0, 2]),
        ([2, 0, 1], None, [1, 2]),
        (["a", "b", "c"], None, [0, 1]),
    ],
)
@pytest.mark.parametrize("dtype", [bool, "boolean"])
def test_a_mask_is_matched_by_label_if_it_has_any(base_case, names, labels, positions, dtype):
    design = build_design(base_case[0].iloc[:, : len(names)].set_axis(names, axis=1))
    assert design.locate(pd.Series([True, True, False], labels, dtype)).tolist() == positions


def test_a_mask_for_other_features_is_refused(base_case):
    design = build_design(base_case[0])
    with pytest.raises(hd.InputError, match="no feature named 'other g1'"):
        design.locate(pd.Series(True, "other " + design.names))


@pytest.mark.parametrize(("n", "p", "unbalanced"), [(60, 150, 0), (60, 150, 1), (200, 40, 0), (20, 30, 0)])
def test_tied_samples_are_ordered_by_their_values(n, p, unbalanced):
    X, rng = balanced(n, p), np.random.default_rng(1)
    X[: n // 2, :unbalanced] = 0
    rows, units = rng.permutation(n), rng.choice([-1e3, 0.1, 7], p)
    moved = build_design(X[rows][:, rng.permutation(p)] * units + 5)
    np.testing.assert_array_equal(rows[moved.rows], build_design(X).rows)


@pytest.mark.parametrize("method", ["screening_mnr", "multi_split", "desparsified_lasso"])
def test_row_order_changes_no_p_value_on_balanced_features(method):
    X, rng = balanced(60, 150), np.random.default_rng(1)
    y, rows = 2 * X[:, 0] - X[:, 1] + rng.standard_normal(60), rng.permutation(60)
    plain, moved = (getattr(hd, method)(X[each], y[each]).table for each in (np.arange(60), rows))
    np.testing.assert_allclose(moved["p_value"], plain["p_value"], rtol=1e-6)


@pytest.mark.parametrize("method", ["screening_mnr", "multi_split", "desparsified_lasso"])
def test_row_order_changes_no_p_value_where_rows_of_x_are_equal(method):
    rng = np.random.default_rng(2)
    X = rng.integers(2, size=(120, 6)).astype(float)
    y, rows = X[:, 0] + 0.5 * X[:, 1] + rng.standard_normal(120), rng.permutation(120)
    plain, moved = (getattr(hd, method)(X[each], y[each]).table for each in (np.arange(120), rows))
    np.testing.assert_allclose(moved["p_value"], plain["p_value"], rtol=1e-6)
