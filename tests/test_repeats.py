import numpy as np
import pandas as pd
import pytest
import scipy.sparse.csgraph
from scipy.spatial.distance import pdist

import hdinfer as hd
from hdinfer.problem import build_design, build_problem
from hdinfer.problem.repeats import joined
from hdinfer.problem.repeats.sketch import sketch


def sets_in(X):
    design = build_design(X)
    if design.repeats is None:
        return set()
    rows = pd.Series(design.rows).groupby(design.repeats)
    return {frozenset(members) for _, members in rows if len(members) > 1}


def entered_twice(X, count, noise=0.0):
    """X with its first rows again at the end, and those pairs."""
    again = X[:count] + noise * X.std(axis=0) * np.random.default_rng(5).standard_normal(X[:count].shape)
    return np.vstack([X, again]), {frozenset({i, len(X) + i}) for i in range(count)}


@pytest.fixture
def repeated(base_case):
    """s1 and s2 once more, each with an outcome of its own."""
    X, y = base_case
    again = {"s1": "t1", "s2": "t2"}
    return pd.concat([X, X[:2].rename(again)]), pd.concat([y, y[:2].rename(again) + 1])


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize(("n", "count"), [(100, 1), (100, 50), (100, 100), (3000, 40)])
def test_exact_and_near_repeats_are_found(n, count, noise):
    X, pairs = entered_twice(hd.simulate.features("toeplitz", n, 300), count, noise)
    assert sets_in(X) == pairs


def test_rounded_and_many_entries_are_found():
    X = hd.simulate.features("ar2", 60, 200)
    X = np.vstack([X, X[0].round(), X[1].round(1), X[1].round(2), *[X[2]] * 9])
    assert sets_in(X) == {frozenset({0, 60}), frozenset({1, 61, 62}), frozenset({2, *range(63, 72)})}


def test_repeats_are_found_among_mutations():
    X = (np.random.default_rng(0).random((100, 500)) < 0.05) * 1.0
    X[-2:] = 0  # alike, but for lack of mutations
    X, pairs = entered_twice(X, 50)
    assert sets_in(X) == pairs


def test_repeats_are_found_beside_many_near_empty_rows():
    rng = np.random.default_rng(0)
    X, pairs = entered_twice((rng.random((100, 500)) < np.repeat([0.1, 0.001], 50)[:, None]) * 1.0, 3)
    assert sets_in(X) == pairs


def one_region(rng):
    """Siblings share a stretch of any length, so a few share nearly all."""
    first, second = rng.binomial(2, 0.4, (2, 100, 300))
    return np.vstack([first, np.where(np.arange(300) < 300 * rng.random((100, 1)), first, second)])


CHANCE = {
    "few features": lambda rng: rng.standard_normal((200, 3)),
    "few binary features": lambda rng: rng.integers(2, size=(30, 8)),
    "sparse mutations": lambda rng: rng.random((300, 400)) < 0.003,
    "two empty rows": lambda rng: (rng.random((50, 500)) < 0.05) * (np.arange(50) > 1)[:, None],
    "zero-heavy counts": lambda rng: rng.poisson(np.exp(rng.normal(0, 2, (150, 1)) + rng.normal(-4, 2, 300))),
    "one factor": lambda rng: (
        rng.normal(size=(100, 1)) * rng.normal(size=500) + rng.normal(0, 0.1, (100, 500))
    ),
    "subtypes": lambda rng: np.repeat(rng.normal(size=(6, 500)), 8, axis=0) + rng.normal(0, 0.15, (48, 500)),
    "unlogged": lambda rng: rng.lognormal(0, 3, (100, 200)),
    "one region": one_region,
}


@pytest.mark.parametrize("kind", CHANCE)
def test_rows_that_agree_by_chance_are_no_repeats(kind):
    rng = np.random.default_rng(0)
    assert not any(sets_in(CHANCE[kind](rng)) for _ in range(10))


def test_order_and_units_do_not_matter():
    """With noise up to and past the limit, so that only some repeats are found."""
    rng = np.random.default_rng(0)
    X, pairs = entered_twice(
        hd.simulate.features("independent", 700, 100), 350, np.linspace(0, 0.45, 350)[:, None] ** 2 * 3
    )
    rows = rng.permutation(len(X))
    moved = sets_in(((X + 5) * rng.choice([-1e6, 1e-6], 100))[rows][:, rng.permutation(100)])
    assert set() < sets_in(X) < pairs
    assert {frozenset(rows[list(members)]) for members in moved} == sets_in(X)


def test_the_sketch_ignores_signs_and_estimates_distances():
    columns = build_design(hd.simulate.features("independent", 50, 1000)).columns
    points = sketch(columns)
    np.testing.assert_array_equal(points, sketch(columns * np.resize([1, -1, -1], 1000)[:, None]))
    ratios = pdist(points, "sqeuclidean") / (pdist(columns.T, "sqeuclidean") / 1000)
    assert ratios.mean() == pytest.approx(1, abs=0.1)  # three standard errors of 50 x 32 squares


def test_joined_gives_the_connected_components():
    left, right = np.random.default_rng(0).integers(200, size=(2, 150))
    links = scipy.sparse.coo_array((np.ones(150), (left, right)), (200, 200))
    np.testing.assert_array_equal(
        joined(200, left, right), scipy.sparse.csgraph.connected_components(links)[1]
    )


@pytest.mark.parametrize("method", [hd.mnr, hd.screening_mnr, hd.causal, hd.multi_split])
def test_repeats_are_treated_as_clusters(repeated, method):
    X, y = repeated
    options = {"splits": 4} if method is hd.multi_split else {}
    fit, declared = method(X, y, **options), method(X, y, clusters=[*range(50), 0, 1], **options)
    pd.testing.assert_frame_equal(fit.table, declared.table)
    assert any("(s1, t1), (s2, t2)" in note and "one cluster" in note for note in fit.notes)
    assert not any("entered" in note for note in declared.notes)


def test_repeats_merge_the_given_clusters(repeated):
    problem = build_problem(*repeated, clusters=np.arange(52) // 2)
    clusters = pd.Series(problem.clusters, repeated[0].index[problem.design.rows])
    assert set(clusters.index[clusters == clusters["s1"]]) == {"s1", "s2", "t1", "t2"}
    assert clusters.nunique() == 25
    assert any("merged" in note for note in problem.notes)


REFUSING = [
    *[(name, {}) for name in ("desparsified_lasso", "ridge_projection", "bootstrap_lasso", "group_bound")],
    *[(name, {}) for name in ("covariance_test", "pc", "pc_simple")],
    *[(name, {"errors": "classical"}) for name in ("screening_mnr", "causal", "multi_split")],
    ("mnr", {"errors": "classical"}),
    ("select", {}),
]


@pytest.mark.parametrize(("name", "options"), REFUSING)
def test_methods_without_clusters_name_the_repeats(repeated, name, options):
    with pytest.raises(hd.InputError, match=r"\(s1, t1\), \(s2, t2\).*Keep one entry.*independent=True"):
        getattr(hd, name)(*repeated, **options)


def test_pc_without_an_outcome_names_the_repeats(repeated):
    with pytest.raises(hd.InputError, match=r"\(s1, t1\)"):
        hd.pc(repeated[0])


@pytest.mark.parametrize(("count", "noise"), [(1, 0), (25, 0), (25, 0.01)])
def test_a_continuous_outcome_entered_twice_is_refused(base_case, count, noise):
    rows = np.r_[:50, :count]
    X, y = (part.to_numpy()[rows] for part in base_case)
    y += noise * np.random.default_rng(0).standard_normal(len(y))
    for clusters in (None, rows):
        with pytest.raises(hd.InputError, match=r"\(0, 50\).*outcomes agree"):
            hd.mnr(X, y, clusters=clusters)


def test_too_few_samples_remain():
    with pytest.raises(hd.InputError, match="only 4 independent samples"):
        hd.mnr(np.tile(hd.simulate.features("ar2", 4, 50), (3, 1)), np.arange(12.0))


def test_samples_can_be_declared_independent(repeated):
    X, y = repeated
    for declared in (hd.prepare(X, independent=True), hd.prepare(hd.prepare(X, independent=True), top=50)):
        fit = hd.ridge_projection(declared, y)
        assert fit.problem.clusters is None
        assert any("declared to be different" in note for note in fit.notes)
    lazy = hd.prepare(scipy.sparse.csr_array(X.to_numpy()), independent=True)
    assert build_problem(lazy, y.to_numpy()).clusters is None
    assert build_problem(X, y, clusters=np.arange(52)).clusters.max() == 51


def test_survival_times_entered_twice_give_no_false_findings():
    rng, rows, false = np.random.default_rng(0), np.r_[:80, :80], 0
    for _ in range(30):
        X, (time, event) = rng.standard_normal((80, 100)), hd.simulate.outcome("cox", np.zeros(80), rng)
        false += (hd.mnr(X[rows], (time[rows], event[rows]), threads=1).table.p_holm <= 0.05).any()
    assert false <= 5  # three standard errors above the nominal 1.5


def test_siblings_are_no_repeats_but_seven_pairs_of_mice_are(real_data):
    X = pd.read_csv(real_data / "mice_hdl.csv.gz").iloc[:, 2:].to_numpy(float)
    assert [len(members) for members in sets_in(X)] == [2] * 7
    assert not sets_in(X[::4][:390, :1500])
    assert not sets_in(X[:1590, :400])
