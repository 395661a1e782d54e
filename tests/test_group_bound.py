import numpy as np
import pytest
from scipy import optimize

import hdinfer as hd
from hdinfer.core.pursuit import basis_pursuit
from hdinfer.inference.structure.bound_region import Region, radius, vertices


@pytest.mark.parametrize("discrete", [False, True])
def test_basis_pursuit_equals_scipy(discrete):
    rng = np.random.default_rng(0)
    columns, targets = rng.standard_normal((80, 6)), rng.standard_normal((20, 6))
    if discrete:  # ties and degenerate vertices
        columns, targets = columns.round(), targets.round()
    support, beta = basis_pursuit(columns, targets)
    np.testing.assert_allclose(np.einsum("ka,kab->kb", beta, columns[support]), targets, atol=1e-10)
    signed = np.hstack([columns.T, -columns.T])
    least = [optimize.linprog(np.ones(160), A_eq=signed, b_eq=target).fun for target in targets]
    np.testing.assert_allclose(np.abs(beta).sum(axis=1), least, atol=1e-7)  # SciPy's tolerance


def test_adding_columns_as_needed_equals_the_whole_program():
    rng = np.random.default_rng(1)
    columns = rng.standard_normal((300, 4)) * np.r_[5, 5, np.ones(298)][:, None]
    corners = 3 * columns[0] + 2 * columns[1] + vertices(4)
    region, signed = Region(columns, corners, np.zeros(300)), np.hstack([columns.T, -columns.T])
    norms = np.array([optimize.linprog(np.ones(600), A_eq=signed, b_eq=corner).fun for corner in corners])
    for members in ([0], [0, 1], np.r_[:2, region.used], range(200)):
        group = np.isin(np.arange(300), members)
        whole = optimize.linprog(
            np.r_[group, group, np.zeros(24)],
            np.r_[np.ones(600), -norms][None],
            [0],
            np.block([[signed, -corners.T], [np.zeros(600), np.ones(24)]]),
            np.r_[np.zeros(4), 1],
        )
        assert whole.fun > 0
        assert region.least_norm(group) == pytest.approx(whole.fun, abs=1e-6)


@pytest.mark.parametrize(("q", "df"), [(1, 5), (3, 8), (10, 24)])
def test_the_hull_misses_the_noise_as_often_as_promised(q, df):
    rng = np.random.default_rng(2)
    noise = rng.standard_normal((3000, q)) / np.sqrt(rng.chisquare(df, (3000, 1)) / df)
    needed = np.abs(basis_pursuit(vertices(q), noise)[1]).sum(axis=1)
    assert np.mean(needed > radius(q, df, 0.1)) == pytest.approx(0.1, abs=0.017)  # three standard errors


def test_bounds_grow_with_the_group_and_stay_below_the_truth():
    X, y, beta, _ = hd.simulate.study("toeplitz", p=100)
    groups = [range(size) for size in (1, 3, 5, 10, 30, 100)]
    result = hd.group_bound(X, y, groups=groups)
    bounds = result.bounds["lower_bound"].to_numpy()
    assert (np.diff(bounds) > -1e-6).all()
    assert bounds[3] > 0
    assert (bounds <= np.cumsum(np.abs(beta) * X.std(axis=0))[[0, 2, 4, 9, 29, 99]]).all()
    assert bounds[-1] == result.total == result.bound(range(100))
    assert len(result.table) == 149


@pytest.mark.parametrize("effect", [0, 1, 30])
def test_the_features_without_an_effect_get_no_bound_however_strong_the_others(effect):
    """Strong effects are the hard case: in few dimensions, other columns can explain them more cheaply."""
    rng, false_claims = np.random.default_rng(3), 0
    X = rng.standard_normal((80, 3)) @ rng.standard_normal((3, 120)) + rng.standard_normal((80, 120))
    for _ in range(8):
        y = X[:, :12] @ rng.choice([-effect, effect], 12) + rng.standard_normal(80)
        result = hd.group_bound(X, y, groups=[range(12 * bool(effect), 120)], splits=3)
        false_claims += result.bounds["lower_bound"].iloc[0] > 0
    assert false_claims <= 1


@pytest.mark.parametrize("difference", [0, 0.01])
def test_twins_get_a_bound_only_together(difference):
    X = hd.simulate.features("independent", 120, 40)
    X[:, 1] = X[:, 0] + difference * X[:, 1]
    result = hd.group_bound(X, hd.simulate.outcome("gaussian", 4 * X[:, 0], 1))
    assert result.bound([0]) == result.bound([1]) == 0
    assert result.bounds["features"].tolist() == [(0, 1)]
    assert 1 < result.bounds["lower_bound"].iloc[0] < 4 * X[:, 0].std()


@pytest.mark.parametrize("groups", ["g1", ["g1", "g2"], [[]], [["g0"]], 3])
def test_bad_groups_are_refused(base_case, groups):
    with pytest.raises(hd.InputError):
        hd.group_bound(*base_case, groups=groups)
