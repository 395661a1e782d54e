"""What the signals find, what they say of it, and the safeguards that keep them true."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hdinfer as hd
from hdinfer.core.blocks import Runner
from hdinfer.inference.mnr.posterior import kinship
from hdinfer.inference.mnr.search import Options, Search
from hdinfer.inference.mnr.signals.finder import Finder
from hdinfer.problem import build_problem
from hdinfer.results.signals import ErrorRate
from hdinfer.tuning import Tuning

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


def sets(found):
    return [set(features) for features in found["features"]]


def twins(family, seed=0, n=200):
    """Features 0 and 1 are all but equal and raise the outcome; feature 50 lowers it."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 300))
    X[:, 1] = X[:, 0] + 0.02 * rng.standard_normal(n)
    size = 1.5 if family == "binomial" else 0.7
    return X, hd.simulate.outcome(family, size * (X[:, 0] - X[:, 50]), rng), size


def tuned(X, y, **changes):
    """The sets of input positions that are found with some constants changed."""
    problem = build_problem(X, y)
    found = Finder(Search(problem, Options(tuning=Tuning(**changes)), Runner(1))).signals(ErrorRate())
    return [set(problem.design.features_in(signal.columns)) for signal in found.signals]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_signal_has_its_members_direction_effect_and_probability(family):
    X, y, size = twins(family)
    found = hd.signals(X, y, family=family, level=0.99).sort_values("lead")
    assert found["features"].tolist() == [(0, 1), (50,)]
    assert found["direction"].tolist() == ["positive", "negative"]
    assert ((found["ci_low"] < [size, -size]) & (found["ci_high"] > [size, -size])).all()
    assert (found["ci_high"] - found["ci_low"] < 1.3 * size).all()  # of the pair as one, not of either twin
    assert (found["probability"] > 0.99).all()
    assert (found["p_adjusted"] < 1e-4).all()
    assert [sum(shares) for shares in found["shares"]] == pytest.approx([1, 1])
    pd.testing.assert_frame_equal(
        hd.mnr(X, y, family=family, level=0.99).signals().sort_values("lead"), found
    )


def test_a_lone_effect_gets_the_least_squares_interval():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((400, 50)) * 10
    y = 0.3 * X[:, 7] + rng.standard_normal(400)
    row, line = hd.signals(X, y).iloc[0], stats.linregress(X[:, 7], y)
    expected = line.slope + line.stderr * np.array([0, -1.96, 1.96])
    assert row[["estimate", "ci_low", "ci_high"]].tolist() == pytest.approx(expected, abs=0.25 * line.stderr)


@pytest.mark.parametrize("family", FAMILIES)
def test_order_units_and_threads_change_nothing(family):
    X, y, _ = twins(family, 2, 120)
    X, rng = pd.DataFrame(X).add_prefix("g"), np.random.default_rng(0)
    rows, units = rng.permutation(120), pd.Series(rng.choice([-1e4, 1e-3, 7], 300), X.columns)
    moved = (X * units + 5).iloc[rows, rng.permutation(300)].reset_index(drop=True)
    plain = hd.signals(X, y, family=family, threads=1)
    other = hd.signals(
        moved, tuple(np.array(y)[:, rows]) if family == "cox" else y[rows], family=family, threads=3
    )
    assert sets(other) == sets(plain) != []
    numbers = ["p_adjusted", "probability"]
    np.testing.assert_allclose(other[numbers], plain[numbers], rtol=1e-6)
    np.testing.assert_allclose(
        other["estimate"] * units[other["lead"]].to_numpy(), plain["estimate"], rtol=1e-6
    )


def test_interchangeable_separating_features_are_one_signal():
    rng = np.random.default_rng(3)
    X, male = rng.standard_normal((60, 2000)), np.arange(60) < 27
    X[:, :5] += 14 * male[:, None] * [1, 1, -1, 1, 1]
    (found,) = sets(hd.signals(X, male))
    assert found <= set(range(5))
    assert len(found) > 3
    assert sets(hd.signals(X[:, 4:], male)) == [{0}]


def test_copies_share_their_place_and_the_effect_is_in_the_leads_units(base_case):
    X, y = base_case
    found = hd.signals(X.assign(a=-4 * X.g1), y).set_index("lead")
    assert found.loc["a", ["features", "shares", "direction"]].tolist() == [
        ("g1", "a"),
        (0.5, 0.5),
        "negative",
    ]
    plain = hd.signals(X, y).set_index("lead").loc["g1"]
    assert found.loc["a", ["ci_high", "ci_low"]].tolist() == pytest.approx(
        [-plain.ci_low / 4, -plain.ci_high / 4], rel=0.02
    )


@pytest.mark.parametrize(("width", "copies"), [(390, 100), (1000, 100), (1500, 600)])
def test_a_block_of_near_copies_is_found(width, copies):
    rng = np.random.default_rng(4)
    X = rng.binomial(2, 0.3, (400, width)).astype(float)
    X[:, :copies] = np.where(rng.random((400, copies)) < 0.01, X[:, :copies], X[:, [0]])
    y = 0.6 * X[:, 0] + rng.standard_normal(400)
    (found,) = sets(hd.signals(X, y))
    assert 0 in found
    assert found <= set(range(copies))


def test_small_effects_would_absorb_a_block_that_counted_in_full(monkeypatch):
    rng = np.random.default_rng(4)
    X = rng.standard_normal((400, 400))
    X[:, :100] = X[:, [0]] + 0.1 * X[:, :100]
    y = 0.4 * X[:, 0] + rng.standard_normal(400)
    assert len(tuned(X, y)) == 1
    monkeypatch.setattr(kinship, "kinship_weights", lambda columns, *_: np.ones(len(columns)))
    assert tuned(X, y) == []


def test_an_effect_in_a_small_panel_of_correlated_markers_is_found():
    rng, found = np.random.default_rng(15), 0
    for _ in range(10):
        X = hd.simulate.features("toeplitz", 200, 40, rng)
        found += any(20 in each for each in tuned(X, 0.55 * X[:, 20] + rng.standard_normal(200)))
    assert found >= 9


def test_many_plain_effects_among_few_features_are_no_remainder():
    rng = np.random.default_rng(18)
    X = rng.standard_normal((400, 30))
    y = X[:, :14].sum(axis=1) + rng.standard_normal(400)
    assert sorted(map(min, tuned(X, y))) == [*range(14)]


def test_a_pattern_explains_its_best_proxy_away_and_is_named_as_the_rival():
    rng = np.random.default_rng(19)
    batch = rng.choice([-1.0, 1.0], 200)
    X = np.c_[batch, rng.standard_normal((200, 5))] @ rng.standard_normal((6, 400)) + rng.standard_normal(
        (200, 400)
    )
    X[:, 0] = batch + 0.35 * rng.standard_normal(200)
    y = 0.8 * batch + rng.standard_normal(200)
    fit = hd.mnr(X, y)
    assert fit.signals().empty
    assert 0 in tuned(X, y, patterns=0)[0]
    candidate = fit.candidates().iloc[0]
    assert list(fit.candidates().columns) == [*fit.signals().columns, "rival"]
    assert candidate.lead == 0
    assert re.fullmatch(r"a grouping of the samples, which \d+ features follow", candidate.rival)
    assert fit.probabilities()[0] < 0.5 < candidate.probability
    summary = fit.summary()
    assert f"What else could explain it: {candidate.rival}." in summary
    share = float(re.search(r"account for about (\d+)% .* follow it most are 0,", summary)[1])
    explained = 100 * np.corrcoef(batch, y)[0, 1] ** 2  # and in some models the proxy takes it
    assert share == pytest.approx(explained * (1 - fit.probabilities()[0]), abs=8)
    pd.testing.assert_frame_equal(
        pd.DataFrame(hd.signals(X, y).attrs["candidates"]), fit.candidates(), check_dtype=False
    )
    assert hd.mnr(X, y, remainder=False).signals()["lead"][0] == 0


def test_clear_effects_leave_no_candidate_and_no_word_of_a_background():
    fit = hd.mnr(*twins("gaussian")[:2])
    assert fit.candidates().empty
    assert "Background" not in fit.summary()
    probabilities = fit.probabilities()
    assert probabilities.index.equals(fit.table.index)
    assert probabilities[50] > 0.99
    assert probabilities[[0, 1]].sum() == pytest.approx(1, abs=0.1)
    assert probabilities.drop([0, 1, 50]).max() < 0.5


def test_probabilities_are_calibrated_and_a_list_at_a_false_discovery_rate_finds_more():
    rng, rows, lists = np.random.default_rng(20), [], []
    X = hd.simulate.features("toeplitz", 150, 200, rng)
    betas = rng.normal(0, 0.45, (200, 60)) * (rng.random((200, 60)) < 0.02)
    for fit, beta in zip(
        hd.mnr_many(X, X @ betas + rng.standard_normal((150, 60))).values(), betas.T, strict=True
    ):
        rows.append(pd.DataFrame({"probability": fit.probabilities(), "real": beta != 0}))
        lists.append(
            [
                [beta[list(each)].any() for each in sets(found)]
                for found in (fit.signals(), fit.signals(fdr=0.2))
            ]
        )
    rows = pd.concat(rows)
    for _, part in rows.groupby(pd.cut(rows["probability"], [0.05, 0.2, 0.6, 1])):
        assert part["real"].mean() == pytest.approx(part["probability"].mean(), abs=3 * part["real"].sem())
    usual, longer = (np.concatenate(each) for each in zip(*lists, strict=True))
    assert longer.sum() > 1.1 * usual.sum()
    assert 1 - longer.mean() < 0.2


def test_a_list_has_one_error_rate(base_case):
    with pytest.raises(hd.InputError, match="Give alpha or fdr"):
        hd.signals(*base_case, alpha=0.05, fdr=0.1)
    with pytest.raises(hd.InputError, match="fdr is 5"):
        hd.mnr(*base_case).signals(fdr=5)


def test_a_member_has_its_own_direction():
    rng = np.random.default_rng(21)
    X = rng.standard_normal((200, 100))
    X[:, 1] = -X[:, 0] + 0.02 * X[:, 1]
    fit = hd.mnr(np.c_[X, -X[:, 0]], X[:, 0] + rng.standard_normal(200))
    (signal,) = fit.signals().itertuples()
    assert dict(zip(signal.features, signal.directions, strict=True)) == {
        0: "positive",
        1: "negative",
        100: "negative",
    }
    assert "(the other way)" in fit.summary()


def test_showing_a_result_starts_no_search(base_case, monkeypatch):
    fit, many = hd.mnr(*base_case), hd.mnr_many(base_case[0], {"y": base_case[1]})
    with monkeypatch.context() as patch:
        patch.setattr("hdinfer.inference.mnr.signals.finder.Reading", None)
        assert all("summary()" in repr(each) and "summary()" in each._repr_html_() for each in (fit, many))
    assert str(fit) == fit.summary() == repr(fit)
    assert str(many) == many.summary() == repr(many)


def test_two_correlated_effects_are_two_signals():
    rng = np.random.default_rng(5)
    X = hd.simulate.features("toeplitz", 300, 200, rng)
    assert sorted(hd.signals(X, X[:, 10] + X[:, 13] + rng.standard_normal(300))["features"]) == [(10,), (13,)]


def test_effects_that_show_only_together_are_found():
    rng = np.random.default_rng(6)
    X = rng.standard_normal((200, 60))
    X[:, 1] = X[:, 0] + 0.35 * X[:, 1]
    y = 3 * (X[:, 0] - X[:, 1]) + X[:, 0] * 0.2 + rng.standard_normal(200)
    assert sorted(hd.signals(X, y)["features"]) == [(0,), (1,)]


def test_covariates_strata_and_offsets_take_their_share():
    rng = np.random.default_rng(7)
    X, group = rng.standard_normal((200, 100)), np.arange(200) % 2
    X[:, 0] += 4 * group
    eta = 2 * group + 0.6 * X[:, 9]
    for family, option in [("gaussian", "covariates"), ("poisson", "offset"), ("cox", "strata")]:
        y = hd.simulate.outcome(family, eta, rng)
        assert {0} in sets(hd.signals(X, y, family=family))
        assert sets(hd.signals(X, y, family=family, **{option: 2 * group})) == [{9}]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_clusters_keep_subjects_from_passing_for_evidence(family):
    rng, subject = np.random.default_rng(8), np.arange(200) // 5
    X = rng.standard_normal((40, 150))[subject] + 0.5 * rng.standard_normal((200, 150))
    X[:, 3] = rng.standard_normal(200)
    ys = [hd.simulate.outcome(family, rng.standard_normal(40)[subject] + X[:, 3], rng) for _ in range(6)]
    found = [each for y in ys for each in sets(hd.signals(X, y, family=family, clusters=subject))]
    assert found in ([{3}] * 6, [{3}] * 5)
    assert any(sets(hd.signals(X, y, family=family, remainder=False)) != [{3}] for y in ys)


def test_named_features_alone_can_be_reported_and_pay_only_for_each_other():
    rng = np.random.default_rng(9)
    X = rng.standard_normal((200, 2000))
    noise = rng.standard_normal(200)
    y = X[:, 0] + 0.27 * X[:, 1] + noise - X[:, 1] * (X[:, 1] @ noise) / (X[:, 1] @ X[:, 1])
    assert sets(hd.signals(X, y)) == [{0}]
    assert sets(hd.signals(X, y, features=[1, 2, 3])) == [{1}]


def test_p_adjusted_is_valid_when_nothing_has_an_effect():
    rng = np.random.default_rng(10)
    X = (rng.random((80, 150)) < 0.06) + 0.01 * hd.simulate.features("toeplitz", 80, 150, rng)
    fits = hd.mnr_many(X, rng.lognormal(size=(80, 150)))
    least = np.array([fit.signals(0.5)["p_adjusted"].min() for fit in fits.values()])
    for alpha in (0.05, 0.2):
        assert np.mean(least <= alpha) <= alpha + 2 * np.sqrt(alpha / 150)


def test_a_feature_is_not_chosen_for_fitting_an_outlier():
    rng = np.random.default_rng(11)
    X = rng.standard_normal((70, 200))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1] + 2 * (np.arange(70) == 0)
    y = 2 * X[:, 0] + rng.standard_normal(70) + 12 * (np.arange(70) == 0)
    assert not any(0 in each for each in tuned(X, y, expected_terms=(4.0, 1.5, 1e-300)))
    assert tuned(X, y) == [{0, 1}]


def test_an_unrecorded_batch_gives_no_signal():
    rng = np.random.default_rng(12)
    batch = rng.choice([-1.0, 1.0], 150)
    X = rng.standard_normal((150, 400)) + np.outer(batch, rng.normal(0, 1.5, 400) * (rng.random(400) < 0.1))
    ys = [batch + X[:, 5] + rng.standard_normal(150) for _ in range(5)]
    assert [sets(hd.signals(X, y)) for y in ys] == [[{5}]] * 5
    assert sum(sets(hd.signals(X, y, remainder=False)) != [{5}] for y in ys) > 2


def test_two_tissues_that_differ_everywhere_give_their_best_markers_as_candidates():
    rng, tumour = np.random.default_rng(13), np.arange(80) < 35
    X = rng.standard_normal((80, 1000)) + np.outer(tumour, np.r_[4.5, 4.5, rng.normal(0, 0.8, 998)])
    found = hd.signals(X, tumour)
    assert found.empty
    assert found.attrs["candidates"]["lead"][0] in (0, 1)
    assert "features follow" in found.attrs["candidates"]["rival"][0]


def test_a_hit_of_the_table_is_a_signal_or_a_candidate():
    rng, doubtful = np.random.default_rng(14), 0
    X = rng.standard_normal((120, 200))
    Y = 0.33 * X[:, :3].sum(axis=1, keepdims=True) + rng.standard_normal((120, 25))
    for fit in hd.mnr_many(X, Y).values():
        assert not set(fit.discoveries().index).difference(*sets(fit.signals()), *sets(fit.candidates()))
        assert fit.detached().summary() == fit.summary()
        doubtful += (fit.candidates().probability < 0.8).any()  # which only the table gives
    assert 0 < doubtful < 12


def test_the_summary_shows_the_lead_its_ratio_and_the_members_shares():
    X, y, _ = twins("cox")
    fit = hd.mnr(X, y)
    pair = fit.signals().query("lead != 50").iloc[0]
    assert f"{np.exp(pair.estimate):#.3g} [{np.exp(pair.ci_low):#.3g}" in " ".join(fit.summary().split())
    assert f"{pair.lead} {max(pair.shares):.0%}" in fit.summary()


def test_other_methods_give_single_features_and_no_probability(base_case):
    fit = hd.desparsified_lasso(*base_case)
    found = fit.signals().set_index("lead")
    pd.testing.assert_frame_equal(
        found[["estimate", "ci_low"]],
        fit.discoveries()[["estimate", "ci_low"]],
        check_names=False,
        check_index_type=False,
    )
    assert found["probability"].isna().all()
    assert fit.candidates().empty
    assert set(fit.signals(fdr=0.3)["lead"]) == set(fit.discoveries("bh", 0.3).index)
    with pytest.raises(hd.InputError, match="no posterior"):
        fit.probabilities()


def test_features_that_together_separate_two_classes_by_chance_are_no_finding():
    rng = np.random.default_rng(17)
    fits = hd.mnr_many(rng.standard_normal((40, 3000)), {k: rng.permutation(40) < 20 for k in range(6)})
    assert not any(len(fit.signals()) + len(fit.candidates()) for fit in fits.values())
