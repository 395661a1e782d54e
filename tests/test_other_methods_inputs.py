"""What the desparsified lasso, ridge projection, sample splitting and the bootstrap all promise."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdinfer as hd

METHODS = {
    "desparsified": hd.desparsified_lasso,
    "javanmard": partial(hd.desparsified_lasso, nodewise="javanmard-montanari", adjustment="westfall-young"),
    "desparsified-bootstrap": partial(hd.desparsified_lasso, bootstrap="wild", draws=100),
    "ridge": hd.ridge_projection,
    "split": partial(hd.multi_split, splits=8),
    "bootstrap": partial(hd.bootstrap_lasso, draws=100),
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
IN_UNITS = ["estimate", "std_error", "ci_low", "ci_high"]


def assert_same(table, expected):
    pd.testing.assert_frame_equal(table, expected, rtol=1e-6, atol=1e-9)


@each_method
def test_units_order_and_threads_change_nothing(method, base_case):
    X, y = base_case
    rng, state = np.random.default_rng(0), np.random.get_state()[1].copy()  # noqa: NPY002
    scale = 10.0 ** rng.integers(-6, 7, 60)
    shuffled = ((X + 100) * scale).iloc[rng.permutation(50), rng.permutation(60)]
    table = method(shuffled, 1e-6 * y + 1e-3, threads=2).table.loc[X.columns].rename_axis("feature")
    table[IN_UNITS] = table[IN_UNITS].mul(scale * 1e6, axis=0)
    assert_same(table, method(X, y, threads=1).table)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@each_method
def test_chosen_features_get_their_rows_of_the_full_table(method, base_case):
    chosen, columns = ["g1", "g7", "g20"], [*IN_UNITS, "p_value"]
    assert_same(
        method(*base_case, features=chosen).table[columns], method(*base_case).table.loc[chosen, columns]
    )


@each_method
def test_covariates_absorb_a_batch(method, base_case):
    X, y = base_case
    batch = np.arange(50) % 2
    X = X.add(np.outer(batch, X.columns.isin([f"g{j}" for j in range(30, 40)]) * 3.0)).assign(batch=batch)
    table = method(
        X, y + 8 * batch, covariates=pd.DataFrame({"site": np.array(["a", "b"])[batch]}, X.index)
    ).table
    assert table.loc["g1", "p_value"] < 0.05 and not (table.loc["g30":"g39", "p_holm"] < 0.05).any()
    assert not table.loc["batch", "p_value"] < 1


@each_method
def test_constant_and_copied_features_are_set_aside(method, base_case):
    X, y = base_case
    X = X.assign(g30=1.0, g31=-X["g1"])
    table = method(X, y).table
    assert list(table.index[table["p_value"].isna()]) == ["g1", "g30", "g31"]
    assert method(X, y, features=["g2", "g30"]).table["status"].tolist() == ["ok", "constant"]
    assert method(X, y, features=["g30"]).table["status"].tolist() == ["constant"]


@each_method
@given(
    n=st.sampled_from([5, 6, 12, 30]),
    p=st.sampled_from([1, 2, 5, 40]),
    family=st.sampled_from(["gaussian", "gaussian", "binomial", "poisson"]),
    kind=st.sampled_from(["plain", "rare", "collinear", "exact"]),
)
def test_awkward_data_end_in_a_sound_table_or_an_input_error(method, n, p, family, kind):
    rng = np.random.default_rng(n * p)
    X = rng.standard_normal((n, p))
    if kind == "rare":
        X = (X > 0.8) * 1.0
    if kind == "collinear":
        X[:, -1] = X[:, :2].sum(axis=1)
    y = hd.simulate.outcome(family, X[:, 0], rng)
    if kind == "exact":
        y = {"gaussian": X[:, :2].sum(axis=1), "binomial": X[:, 0] > 0, "poisson": (X[:, 0] > 0) * 1000}[
            family
        ]
    try:
        table = method(X, y, family=family).table
    except hd.InputError:
        return
    sound = table["status"] == "ok"
    assert table["p_value"][sound].between(0, 1).all() and table["p_holm"][sound].between(0, 1).all()
    assert table["p_value"][~sound].isna().all()
    assert not (table["ci_low"] > table["ci_high"]).any()


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (hd.desparsified_lasso, {"nodewise": 0}, "fewer features than samples"),
        (hd.desparsified_lasso, {"nodewise": -1}, "nodewise is -1"),
        (hd.desparsified_lasso, {"nodewise": "zz"}, "Choose one of"),
        (hd.desparsified_lasso, {"mu": 0.1}, "applies only with"),
        (hd.desparsified_lasso, {"draws": 500}, "apply to the bootstrap"),
        (hd.desparsified_lasso, {"bootstrap": "wild", "sigma": 1}, "refits"),
        (hd.desparsified_lasso, {"bootstrap": "wild", "draws": 10**7}, "limit"),
        (hd.desparsified_lasso, {"bootstrap": "wild", "y": np.arange(50) % 2}, "continuous outcome"),
        (hd.desparsified_lasso, {"initial": [1, 2]}, "each of the 60"),
        (hd.desparsified_lasso, {"initial": np.ones(60)}, "sparse"),
        (hd.desparsified_lasso, {"clusters": np.arange(50) // 5}, "independent samples"),
        (hd.ridge_projection, {"y": (np.arange(50), np.ones(50))}, "survival"),
        (hd.ridge_projection, {"y": np.arange(50) % 2, "sigma": 1}, "noise level"),
        (hd.ridge_projection, {"y": np.arange(50) % 2, "initial": "scaled"}, "continuous outcome"),
        (hd.ridge_projection, {"strata": np.arange(50) % 2}, "no form within strata"),
        (hd.ridge_projection, {"df_adjustment": "no"}, "True or False"),
        (hd.multi_split, {"quantile": 0}, "quantile"),
        (hd.multi_split, {"y": np.arange(50) < 3}, "at least 10"),
        (hd.bootstrap_lasso, {"estimator": "ridge"}, "fewer features than samples"),
        (hd.bootstrap_lasso, {"penalty": 0}, "leaves no residual"),
        (hd.bootstrap_lasso, {"draws": 10}, "at least 40"),
    ],
)
def test_what_cannot_be_honoured_is_refused(method, options, message, base_case):
    with pytest.raises(hd.InputError, match=message):
        method(**{"X": base_case[0], "y": base_case[1]} | options)
