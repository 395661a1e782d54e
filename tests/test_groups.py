"""Tests of groups, and the files that name them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdinfer as hd
from hdinfer.core.arrays import Lists
from hdinfer.files.gene_sets import read_gene_sets
from hdinfer.inference.mnr.groups.api import simes
from hdinfer.inference.mnr.groups.scores import leading_components

SETS = {f"m{k}": list(range(40 * k, 40 * k + 40)) for k in range(10)}


def modules(rng, n=160):
    """Ten modules of 40 features, which share one pattern too."""
    drivers = rng.standard_normal((n, 10)) + 0.8 * rng.standard_normal((n, 1))
    return drivers.repeat(40, axis=1) + rng.standard_normal((n, 400))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_only_the_module_with_the_effects_adds_anything(family):
    rng = np.random.default_rng(0)
    X = modules(rng)
    size = {"binomial": 1.6, "poisson": 0.5}.get(family, 0.8)
    table = hd.mnr(X, hd.simulate.outcome(family, size * X[:, :40].mean(axis=1), rng), family=family).groups(
        SETS
    )
    assert table.index[table["p_holm"] <= 0.05].tolist() == ["m0"]
    assert np.sum(table["q_marginal"] <= 0.05) > 4
    assert set(table.loc["m0", "leads"]) < set(SETS["m0"])


def test_an_overlap_passes_no_effect_on():
    rng = np.random.default_rng(1)
    X = modules(rng)
    sets = SETS | {
        "wide": range(80),
        "most": range(400),
        "echo": range(40, 75),
        "scattered": range(41, 400, 9),
    }
    Y = 1.5 * X[:, :40].mean(axis=1, keepdims=True) + rng.standard_normal((160, 12))
    declared = sum(fit.groups(sets)["p_holm"] <= 0.05 for fit in hd.mnr_many(X, Y).values())
    assert declared[["m0", "wide", "most"]].tolist() == [12, 12, 12]
    assert declared.drop(["m0", "wide", "most"]).sum() <= 2


def test_one_member_is_enough_and_its_twin_outside_takes_that_away():
    rng = np.random.default_rng(2)
    X = modules(rng)
    y = X[:, 3] + rng.standard_normal(160)
    sets = {"holds it": [3, *range(50, 400, 7)], "alone": [3], "echoes it": range(4, 40)}
    assert (hd.mnr(X, y).groups(sets)["p_holm"] <= 0.05).tolist() == [True, True, False]
    table = hd.mnr(np.c_[X, 2 * X[:, 3]], y).groups(sets)
    assert (table["q_marginal"] < 1e-6).all()
    assert not (table["p_holm"] <= 0.05).any()
    assert table.loc["alone", "status"] == "each member has a copy outside it"


def test_modules_are_learned_whatever_the_signs_and_not_from_a_covariate():
    rng = np.random.default_rng(3)
    X, batch = modules(rng) * rng.choice([-1, 1], 400), np.arange(160) % 2
    y = rng.standard_normal(160)
    found = hd.mnr(X + 5 * batch[:, None], y, covariates=batch).groups()
    found = pd.concat([found, hd.mnr(X, y).groups()])
    purity = [np.bincount(np.array(each) // 40).max() / len(each) for each in found["features"]]
    assert len(found) >= 16
    assert np.median(purity) == 1
    assert hd.mnr(rng.standard_normal((160, 400)), y).groups().empty


def test_absent_names_are_counted_and_symbols_serve(base_case):
    X, y = base_case
    symbols = pd.DataFrame({"symbol": ["TP53", "TP53", "MYC"]}, ["g1", "g2", "g3"])
    fit = hd.mnr(hd.prepare(X.assign(g9=1.0), annotation=symbols), y)
    table = fit.groups({"a": ["TP53", "g3", "MYC", "nope", "nope"], "b": ["nope"], "c": {"g9"}, "d": []})
    assert table[["size", "absent"]].to_numpy().tolist() == [[3, 1], [0, 1], [1, 0], [0, 0]]
    assert table["status"].tolist()[:3] == ["ok", "X has none of its members", "none of its members varies"]
    assert table.loc["a", "p_holm"] == table.loc["a", "p_value"]
    assert "X lacks members of 2 of them, and all of 2" in fit.summary()
    for sets, words in [
        ({"a": ["x"]}, "same kind of names"),
        ({"a": "g1, g2"}, "list of"),
        (["g1"], "mapping"),
    ]:
        with pytest.raises(hd.InputError, match=words):
            fit.groups(sets)


def test_the_components_are_near_those_of_the_singular_values():
    rng = np.random.default_rng(4)
    columns = np.ascontiguousarray(modules(rng)[:, :55].T)
    scores, weights = np.empty((1, 2, 160)), np.empty(55)
    leading_components(
        columns, Lists.of([range(55)]), columns[:0], rng.standard_normal((2, 160)), scores, weights
    )
    likeness = scores[0] @ np.linalg.svd(columns)[2][:2].T / np.sqrt(160)
    np.testing.assert_allclose(np.abs(likeness), np.eye(2), atol=0.05)


@given(st.lists(st.lists(st.integers(0, 19), unique=True), min_size=1, max_size=5))
def test_simes_is_its_definition(groups):
    p_values = np.random.default_rng(5).random(20)
    expected = [
        min((p * len(g) / k for k, p in enumerate(sorted(p_values[g]), 1)), default=np.nan) for g in groups
    ]
    np.testing.assert_allclose(simes(p_values, Lists.of(groups)), expected)


@pytest.mark.parametrize(
    "text",
    [
        "A\thttp\tg1\tg2\nB, c\t\tg3\n",
        '\ufeff# sets\r\n\r\nA\tna\tg1\t g2 \t\t\r\n"B, c"\t\tg3\t\t\r\n\t\t\r\n',
        "My sets\nA\t\tg1\tg2\nB, c\t\tg3\nA\tagain\tg1\tg2",
    ],
)
def test_a_gmt_file_is_read_as_it_is_saved(tmp_path, text):
    (tmp_path / "sets.gmt.gz").write_bytes(gzip.compress(text.encode()))
    assert read_gene_sets(tmp_path / "sets.gmt.gz") == {"A": ["g1", "g2"], "B, c": ["g3"]}


@pytest.mark.parametrize(
    ("text", "words"),
    [("A,na,g1,g2\nB,na,g3\n", "tabs"), ("", "no gene set")],
)
def test_a_doubtful_gmt_file_is_refused(tmp_path, text, words):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(hd.InputError, match=words):
        read_gene_sets(tmp_path / "sets.gmt")
    with pytest.raises(hd.InputError, match="There is no file"):
        read_gene_sets(tmp_path / "absent.gmt")
