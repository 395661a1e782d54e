"""Every method gives a sound result on degenerate data. Only too little data excuses an InputError."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hdinfer as hd
from hdinfer import graphs, methods, selection

COLUMN_KINDS = {
    "normal": lambda rng, X: rng.standard_normal(len(X)),
    "constant": lambda rng, X: np.full(len(X), 7.0),
    "copy": lambda rng, X: -2 * X[:, 0],
    "near copy": lambda rng, X: X[:, 0] + 1e-5 * rng.standard_normal(len(X)),
    "sum": lambda rng, X: X[:, :3].sum(axis=1),
    "rare": lambda rng, X: rng.permutation(len(X)) < rng.integers(1, 4),
    "binary": lambda rng, X: rng.random(len(X)) < 0.5,
    "huge": lambda rng, X: 1e100 * rng.standard_normal(len(X)),
    "tiny": lambda rng, X: 1e-100 * rng.standard_normal(len(X)),
    "outlier": lambda rng, X: rng.standard_cauchy(len(X)) ** 3,
}
OUTCOME_KINDS = {
    "noise": lambda rng, x: ("gaussian", rng.standard_normal(len(x))),
    "signal": lambda rng, x: ("gaussian", 3 * x + rng.standard_normal(len(x))),
    "nearly exact": lambda rng, x: ("gaussian", x + 1e-4 * rng.standard_normal(len(x))),
    "classes": lambda rng, x: ("binomial", rng.logistic(size=len(x)) < x),
    "separated": lambda rng, x: ("binomial", x > 0),
    "rare class": lambda rng, x: ("binomial", rng.permutation(len(x)) < 2),
    "large counts": lambda rng, x: ("poisson", rng.poisson(np.exp(9 + 2 * x))),
    "mostly zeros": lambda rng, x: ("poisson", rng.poisson(np.exp(2 * x - 2))),
    "survival": lambda rng, x: ("cox", hd.simulate.outcome("cox", x, rng)),
    "ordered times": lambda rng, x: ("cox", (np.exp(-3 * x), np.ones(len(x)))),
    "all tied": lambda rng, x: ("cox", (np.ones(len(x)), rng.random(len(x)) < 0.7)),
    "one event": lambda rng, x: ("cox", (rng.random(len(x)), np.arange(len(x)) == 0)),
}


FAMILIES = {"gaussian", "binomial", "poisson", "cox"}
# Stated here and not read from the registry, so that a method cannot lose a family unnoticed.
FEWER_FAMILIES = dict.fromkeys(["desparsified_lasso", "ridge_projection"], FAMILIES - {"cox"}) | {
    name: {"gaussian"}
    for name in ("bootstrap_lasso", "scaled_lasso", "reciprocal_lasso", *methods.names("structure"))
}
CHOICES = [("graph", name) for name in graphs.METHODS] + [("selector", name) for name in selection.METHODS]


class Study(NamedTuple):
    X: np.ndarray
    y: Any
    family: str

    @property
    def informative(self):
        """The number of events, of samples in the rarer class, of nonzero counts, or else of samples."""
        if self.family == "binomial":
            return min(np.sum(self.y == 1), np.sum(self.y == 0))
        return np.count_nonzero(self.y[1] if self.family == "cox" else self.y)

    @property
    def varying(self):
        """Which features vary in more than one sample."""
        return np.array([np.unique(x, return_counts=True)[1].max() < len(x) - 1 for x in self.X.T])

    def run(self, method, *, name=None, needs=5, excused=False, **options):
        """The method's result, or None after a refusal that the data justify.

        It must refuse under 5 samples, a single event, or a family that it lacks. Unless `excused`, it must
        run on 14 samples or more, of which `needs` are informative, if any feature varies.
        """
        hopeless = len(self.X) < 5 or (self.family != "poisson" and self.informative < 2)
        hopeless |= self.family not in FEWER_FAMILIES.get(name or method, FAMILIES)
        enough = len(self.X) >= 14 and self.informative >= needs and self.varying.any()
        try:
            result = methods.load(method)(self.X, self.y, **{"family": self.family} | options)
        except hd.InputError:
            if enough and not hopeless and not excused:
                raise
            return None
        assert not hopeless
        return result


@st.composite
def studies(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n, p = draw(st.sampled_from([30, 14, 8, 5, 3])), draw(st.sampled_from([45, 9, 3, 1]))
    X = rng.standard_normal((n, p))
    family, y = OUTCOME_KINDS[draw(st.sampled_from([*OUTCOME_KINDS]))](rng, X[:, 0].copy())
    for j, kind in zip(
        range(p - 1, -1, -1), draw(st.lists(st.sampled_from([*COLUMN_KINDS]), max_size=6)), strict=False
    ):
        X[:, j] = COLUMN_KINDS[kind](rng, X)
    return Study(X, y, family)


def planted(family):
    """One plain effect, of feature 5, beside a column of every degenerate kind."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 20))
    for j, make in enumerate(COLUMN_KINDS.values(), 10):
        X[:, j] = make(rng, X)
    effect = {"gaussian": 2, "binomial": 3, "poisson": 1, "cox": 1.5}[family]
    return Study(X, hd.simulate.outcome(family, effect * X[:, 5], rng), family)


def assert_sound(fit, study):
    if fit is None:
        return
    table = fit.table
    good, failed = table[table["status"] == "ok"], table[table["status"] != "ok"]
    assert len(table) == study.X.shape[1]
    assert not (table["status"][~study.varying] == "ok").any()
    assert failed.drop(columns="status").isna().all(axis=None)
    assert np.isfinite(good["estimate"]).all()
    assert good["p_holm"].between(0, 1).all()
    assert (good["ci_low"] <= good["ci_high"]).all()
    assert fit.signals()["p_adjusted"].between(0, 0.05).all()
    assert fit.method in fit.summary()


def assert_finds_the_planted_effect(fit, study, *, screened=False):
    assert_sound(fit, study)
    table = fit.table.rename(index=dict(enumerate(COLUMN_KINDS, 10)))
    assert table.index[table["p_holm"] < 0.01].tolist() == [5]
    assert table.loc[5, "ci_low"] > 0
    assert (5,) in fit.signals()["features"].tolist()
    assert table.loc["constant", "status"] == "constant"
    if not screened:
        assert table.loc["copy", "status"].startswith("copy of")
        assert (table.loc[["normal", "binary", "huge", "tiny", "outlier"], "status"] == "ok").all()


@pytest.mark.parametrize("method", methods.names("intervals"))
def test_degenerate_columns_hide_no_effect(method):
    for family in sorted(FEWER_FAMILIES.get(method, FAMILIES)):
        study = planted(family)
        assert_finds_the_planted_effect(study.run(method), study, screened=method == "causal")


@pytest.mark.parametrize(("option", "name"), CHOICES)
def test_degenerate_columns_hide_no_effect_from_a_graph_or_selector(option, name):
    study = planted("gaussian")
    assert_finds_the_planted_effect(study.run("mnr", name=name, **{option: name}), study)


def test_degenerate_columns_hide_no_structure():
    X, y, _ = planted("gaussian")
    assert [*hd.covariance_test(X, y).features] == [*hd.pc_simple(X, y).features] == [5]
    assert len(hd.pc(X, y).edges_of("y").filter([5], axis=0)) == 1
    bounds = hd.group_bound(X, y)
    assert bounds.bound(range(10, 20)) == 0 < bounds.bound([5])


@settings(max_examples=300)
@given(studies(), st.sampled_from(["robust", "classical"]), st.booleans(), st.booleans())
def test_mnr(study, errors, adjusted, clustered):
    n, p = study.X.shape
    options = {"covariates": np.arange(n) % 3} if adjusted else {}
    options |= {"clusters": np.arange(n) // 2} if clustered and errors == "robust" else {}
    fit = study.run("mnr", errors=errors, **options)
    assert_sound(fit, study)
    if fit is not None:
        good = fit.table[fit.table["status"] == "ok"]
        assert ((good["p_value"] < 0.05) == ((good["ci_low"] > 0) | (good["ci_high"] < 0))).all()
        assert ((good["ci_low"] <= good["estimate"]) & (good["estimate"] <= good["ci_high"])).all()
        assert len(fit.covariates) == adjusted
        for feature in good.index[:1]:
            explained = fit.explain(feature).effects.loc["conditional", "estimate"]
            assert explained == pytest.approx(good.loc[feature, "estimate"])
        members = range(min(3, p))
        try:
            joint = fit.joint(members)
        except hd.InputError:
            assert n < 14 or not set(members) <= set(good.index)
        else:
            assert (0 <= joint.p_value <= 1) == (joint.status == "ok")


@settings(max_examples=120)
@given(
    studies(), st.sets(st.sampled_from(["weights", "interact", "entry", "ordinal", "clusters"]), min_size=1)
)
def test_every_design_and_question(tmp_path, study, designs):
    (X, y, family), rng = study, np.random.default_rng(0)
    every = {
        "weights": 10 ** rng.random(len(X)),
        "interact": np.arange(len(X)) % 2,
        "clusters": np.arange(len(X)) // 2,
    }
    every |= {"entry": y[0] * rng.random(len(X))} if family == "cox" else {}
    family = "ordinal" if "ordinal" in designs and family != "cox" else family
    fit = study.run("mnr", family=family, **{name: every[name] for name in designs & every.keys()})
    assert_sound(fit, study)
    if fit is not None:
        overall = fit.overall()
        assert 0 <= overall.p_value <= 1
        assert 0 <= overall.explained_low <= overall.explained_high <= 1
        assert fit.groups({"all": range(45), "some": range(0, 45, 2)})["p_holm"].dropna().between(0, 1).all()
        fit.report(tmp_path / "report.html")


@pytest.mark.parametrize("method", [name for name in methods.names("intervals") if name != "mnr"])
@given(studies())
def test_other_interval_methods(method, study):
    assert_sound(study.run(method, needs=20 if method == "multi_split" else 5), study)


@pytest.mark.parametrize("method", methods.names("structure"))
@given(studies())
def test_structure_methods(method, study):
    found = study.run(method, needs=30 if method == "group_bound" else 5)
    if found is not None:
        assert f"{len(study.X)} samples" in repr(found)
        assert not np.isinf(found.table.select_dtypes(float).drop(columns="statistic", errors="ignore")).any(
            axis=None
        )


@pytest.mark.parametrize(("option", "name"), CHOICES)
@settings(max_examples=15)
@given(studies())
def test_every_graph_and_selector(option, name, study):
    too_few_to_choose_from = name == "stability" and study.X.shape[1] <= 3
    assert_sound(study.run("mnr", name=name, excused=too_few_to_choose_from, **{option: name}), study)
