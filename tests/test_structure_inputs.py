"""What the four tests of structure must all do with awkward input."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdinfer as hd

METHODS = {
    "covariance_test": hd.covariance_test,
    "group_bound": partial(hd.group_bound, splits=2),
    "pc_simple": hd.pc_simple,
    "pc": hd.pc,
}
pytestmark = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def test_order_units_and_threads_change_nothing(method, base_case):
    X, y = base_case
    X, y = X.assign(g30=-X.g1, g31=1.0), y + 12 * X.g1
    rng = np.random.default_rng(0)
    moved = (X * 10.0 ** rng.integers(-6, 7, 60)).iloc[rng.permutation(50), rng.permutation(60)]
    moved["g10"] = X.g10 + 1e6
    first, second = method(X, y, threads=1).table.sort_index(), method(moved, y, threads=2).table.sort_index()
    assert len(first)
    pd.testing.assert_frame_equal(first, second, rtol=1e-6)

    in_units = first.columns.intersection(["knot", "lower_bound"])
    first[in_units] *= 1e6
    pd.testing.assert_frame_equal(first, method(X, 1e6 * y - 7).table.sort_index(), rtol=1e-6)


@pytest.mark.parametrize("option", ["clusters", "strata", "offset", "features"])
def test_an_option_that_cannot_be_honoured_is_refused(method, base_case, option):
    with pytest.raises(hd.InputError, match=f"cannot honour {option}"):
        method(*base_case, **{option: np.arange(50) % 10})


def test_a_binary_outcome_is_refused_unless_declared_continuous(method, base_case):
    X, y = base_case
    with pytest.raises(hd.InputError, match="continuous outcome"):
        method(X, y > 0)
    assert "50 samples" in repr(method(X, y > 0, family="gaussian"))


def test_a_confounder_given_as_a_covariate_leaves_no_finding(method, base_case):
    X, batch = base_case[0].iloc[:, :10], np.arange(50) % 2
    X, y = X.assign(g1=X.g1 + 20 * batch), 30 * batch + np.random.default_rng(5).standard_normal(50)

    def finds(result):
        if hasattr(result, "edges_of"):
            return len(result.edges_of("y")) > 0
        return result.total > 0 if hasattr(result, "total") else "g1" in result.features

    assert finds(method(X, y))
    assert not finds(method(X, y, covariates=pd.DataFrame({"batch": np.where(batch, "a", "b")}, X.index)))


@given(
    n=st.integers(5, 30), p=st.integers(1, 25), levels=st.sampled_from([2, 3, 1000]), seed=st.integers(0, 99)
)
def test_tiny_tied_and_collinear_data_give_a_result_or_an_input_error(method, n, p, levels, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, levels, (n, p)) * (rng.random((n, p)) < rng.choice([0.2, 1]))
    X = np.c_[X, X[:, 0] + X[:, -1]]
    try:
        result = method(X, X[:, -1] + X[:, p // 2] + rng.integers(0, 2, n) * (seed % 3), family="gaussian")
    except hd.InputError:
        return
    table = result.table.query("status == 'ok'") if "status" in result.table else result.table
    numbers = table.select_dtypes(float).to_numpy()
    assert (np.isfinite(numbers) & (numbers >= 0)).all()
    assert "samples" in result._repr_html_()
