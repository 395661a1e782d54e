"""Learned and given graphs, and their stored form."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import hdinfer as hd
from hdinfer.graphs import METHODS

STORED = Path(__file__).parent / "data" / "graph_version_1.json"


def table(X, y, graph, **options):
    options = {"selector": [], "remainder": False, "errors": "classical"} | options
    return hd.mnr(X, y, graph=graph, **options).table


def assert_same(first, second):
    assert_frame_equal(first, second, rtol=1e-8)  # only the order of sums may differ


@pytest.fixture
def awkward(base_case):
    X, y = base_case
    return X.assign(g30=2.0, g40=-3 * X.g2), y


@pytest.mark.parametrize("method", METHODS)
def test_a_graph_gives_the_table_of_its_method(awkward, method, tmp_path):
    X, y = awkward
    hd.learn_graph(X, method).save(tmp_path / "graph.json")
    graph, named = hd.Graph.load(tmp_path / "graph.json"), table(X, y, method)
    assert len(graph.edges) > 0
    assert_same(table(X, y, graph), named)
    assert_same(table(X, y, tmp_path / "graph.json"), named)
    shuffled = X.sample(frac=1, axis=1, random_state=0).sample(frac=1, random_state=0)
    assert_same(table(shuffled, y, graph).loc[named.index], named)
    some = ["g2", "g7", "g31"]
    for each in (graph, method):
        assert_same(table(X, y, each, features=some).iloc[:, :6], named.loc[some].iloc[:, :6])


@pytest.mark.parametrize("method", METHODS)
def test_units_order_threads_and_constants_change_no_edge(base_case, method):
    X, _ = base_case
    other = (X * np.geomspace(1e-6, 1e6, 60) * np.resize([1, -1], 60)).iloc[::-1, ::-1]
    other.insert(7, "flat", 1.0)
    first, second = hd.learn_graph(X, method, threads=1), hd.learn_graph(other, method, threads=2)
    assert all(first.neighbours(name) == second.neighbours(name) for name in X)
    assert second.neighbours("flat") == []


@pytest.mark.parametrize("method", METHODS)
@given(
    n=st.integers(5, 12), p=st.integers(1, 25), levels=st.sampled_from([2, 3, 1000]), seed=st.integers(0, 99)
)
def test_small_and_collinear_inputs_give_sound_graphs(method, n, p, levels, seed):
    X = np.random.default_rng(seed).integers(levels, size=(n, p)).astype(float)
    X[:, 0] = np.arange(n)
    edges = hd.learn_graph(np.c_[X, X.sum(axis=1)], method).edges
    assert (edges["feature"] != edges["neighbour"]).all()
    assert not edges.duplicated(["feature", "neighbour"]).any()


def test_edges_adjacency_and_neighbours_agree():
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((9, 3)), columns=list("abc"))
    graph = hd.learn_graph(X, "window", size=1)
    assert graph.adjacency.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert graph.edges["feature"].tolist() == list("abbc")
    assert graph.edges["rank"].tolist() == [1, 1, 2, 1]
    assert graph.edges["neighbour"].tolist() == ["b", *graph.neighbours("b"), "b"]
    assert (graph.method, graph.options) == ("window", {"size": 1})
    assert "mean 1.33, at most 2" in repr(graph)
    with pytest.raises(hd.InputError, match="no feature named 'd'"):
        graph.neighbours("d")


def test_copies_are_each_others_first_neighbours(awkward):
    graph = hd.learn_graph(awkward[0], "correlation", size=3)
    assert graph.neighbours("g2")[0] == "g40"
    assert graph.neighbours("g40") == ["g2", *graph.neighbours("g2")[1:]]


def test_a_feature_that_became_constant_leaves_the_lists(base_case):
    X, y = base_case
    found = table(X.assign(g5=0.0), y, hd.learn_graph(X, "window", size=1))
    fit = sm.OLS(y, sm.add_constant(X[["g3", "g4"]])).fit()
    assert found.loc["g4", "std_error"] == pytest.approx(fit.bse["g4"], rel=1e-9)
    assert found.loc["g5", "status"] == "constant"


def test_every_form_of_adjacency_gives_the_subset_fits(base_case):
    X, y = base_case
    adjacency = np.random.default_rng(0).random((60, 60)) < 0.05
    expected = table(X, y, adjacency)
    members = X.columns[adjacency[7] | (X.columns == "g8")]
    fit = sm.OLS(y, sm.add_constant(X[members])).fit()
    assert expected.loc["g8", "p_value"] == pytest.approx(fit.pvalues["g8"], rel=1e-9)

    labelled = pd.DataFrame(adjacency, X.columns, X.columns)
    stored_zeros = scipy.sparse.coo_array((adjacency.ravel() * 1.0, np.indices((60, 60)).reshape(2, -1)))
    forms = [adjacency.tolist(), adjacency * 1, scipy.sparse.csc_matrix(adjacency), stored_zeros]
    forms += [pd.DataFrame(adjacency), labelled.iloc[::-1], labelled.iloc[::-1, ::-1].reset_index(drop=True)]
    for form in forms:
        assert_same(table(X, y, form), expected)
    numbered = table(X.to_numpy(), y.to_numpy(), pd.DataFrame(adjacency).iloc[::-1])
    assert_same(numbered.set_axis(expected.index), expected)


def test_graphs_for_other_features_are_refused(base_case):
    X, y = base_case
    graph = hd.learn_graph(X)
    for data, other, message in (
        (X.drop(columns="g3"), graph, "only the graph has g3"),
        (X.rename(columns={"g3": "h3"}), graph, "only X has h3"),
        (X, pd.DataFrame(np.eye(60), X.columns + "x", X.columns + "x"), "other features"),
        (X, np.eye(59), "shape"),
        (X, None, "shape"),
        (X, X.corr(), "other than 0 and 1"),
        (X, np.full((60, 60), np.nan), "other than 0 and 1"),
        (X, "psy", "Choose one of"),
    ):
        with pytest.raises(hd.InputError, match=message):
            table(data, y, other)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("psi", {"size": 3}),
        ("psi", {"alpha": 5}),
        ("window", {"size": 0}),
        ("greedy", {"threshold": "abc"}),
        ("correlation", {"threshold": 2}),
        ("correlation", {"size": 2.5}),
        ("glasso", {"penalty": 0}),
        ("glasso", {"penalty": "bic"}),
    ],
)
def test_bad_options_are_refused(base_case, method, options):
    with pytest.raises(hd.InputError, match=next(iter(options))):
        hd.learn_graph(base_case[0], method, **options)


@pytest.mark.parametrize(
    "names",
    [range(3), ["1", "NA", "é\n"], [400.5, 401.0, 402.0], pd.MultiIndex.from_product([["a"], [1, 2, 3]])],
)
def test_a_saved_graph_fits_names_of_any_kind(base_case, names, tmp_path):
    X, y = base_case[0].iloc[:, :3].set_axis(names, axis=1), base_case[1]
    hd.learn_graph(X, "window", size=np.int64(1)).save(tmp_path / "graph.json")
    graph = hd.Graph.load(tmp_path / "graph.json")
    assert graph.options == {"size": 1}
    X = X.set_axis(X.columns.to_flat_index(), axis=1)
    assert_same(table(X, y, graph), table(X, y, graph.adjacency))


@pytest.mark.parametrize("name", ["graph.json", "graph"])
def test_a_saved_graph_is_found_by_its_name_as_text(base_case, tmp_path, name):
    hd.learn_graph(base_case[0]).save(tmp_path / name)
    assert_same(table(*base_case, str(tmp_path / name)), table(*base_case, "greedy"))
    with pytest.raises(hd.InputError, match="Cannot read"):
        table(*base_case, str(tmp_path / "absent.json"))
    with pytest.raises(hd.InputError, match="Choose one of"):
        table(*base_case, "gredy")


def test_version_1_files_open():
    graph = hd.Graph.load(STORED)
    assert {name: graph.neighbours(name) for name in graph.names} == {
        "TP53": ["MDM2", "CDKN1A"],
        "CDKN1A": ["TP53"],
        "XIST": [],
        "MDM2": ["TP53"],
    }
    assert (graph.method, graph.options["alpha"]) == ("psi", 0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"format": "other"}, "not a saved graph"),
        ({"neighbours": [3, 1, 0, 4]}, "damaged"),
        ({"neighbours": [3, 1, 0, -1]}, "damaged"),
        ({"neighbours": [3, 1, 0, 0.5]}, "damaged"),
        ({"sizes": [2, 1, 0, 2]}, "damaged"),
        ({"features": ["a", "a", "b", "c"]}, "damaged"),
        ({"features": [[], 1, 2, 3]}, "damaged"),
        ({"method": None}, "damaged"),
    ],
)
def test_damaged_files_are_refused(tmp_path, change, message):
    (tmp_path / "graph.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(hd.InputError, match=message):
        hd.Graph.load(tmp_path / "graph.json")


def test_other_files_are_refused(tmp_path):
    with pytest.raises(hd.InputError, match="Cannot read"):
        hd.Graph.load(tmp_path / "graph.json")
    for content in (STORED.read_bytes()[:50], b"\xff\x00\x80", b"[" * 10**5, b""):
        (tmp_path / "graph.json").write_bytes(content)
        with pytest.raises(hd.InputError, match="not a saved graph"):
            hd.Graph.load(tmp_path / "graph.json")
