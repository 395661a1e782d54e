"""The overall test, the explained share, the marginal table, and the summary that tells them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import hdinfer as hd
from hdinfer.core.families import Outcome
from hdinfer.families import BINOMIAL
from hdinfer.inference.mnr.explained import seen_shares
from hdinfer.inference.mnr.overall import cauchy_combination, upper_tail

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


def factors(rng, n=120, p=400):
    return rng.standard_normal((n, 4)) @ rng.standard_normal((4, p)) / 2 + rng.standard_normal((n, p))


def overall_tests(X, ys, **options):
    return [fit.overall() for fit in hd.mnr_many(X, dict(enumerate(ys)), features=[0], **options).values()]


@pytest.mark.parametrize("family", FAMILIES)
def test_one_part_sees_a_large_effect_and_the_other_many_small_ones(family):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 2000))
    X[:, 1000:] += 0.12 * (shared := rng.standard_normal(200))[:, None]
    size = 2.0 if family == "binomial" else 0.8
    one, many = overall_tests(
        X, [hd.simulate.outcome(family, size * x, rng) for x in (X[:, 0], shared)], family=family
    )
    assert one.p_value < 1e-4 < 1e-3 < one.p_dense
    assert many.p_value < 1e-4 < many.p_sparse


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_the_level_holds_beside_a_covariate_that_the_features_follow(family):
    rng = np.random.default_rng(1)
    X = factors(rng, 80, 150)
    age = X[:, 0] / X[:, 0].std() + 0.3 * rng.standard_normal(80)
    ys = [hd.simulate.outcome(family, (1 + (family == "binomial")) * age, rng) for _ in range(100)]
    p_values = np.array([each.p_value for each in overall_tests(X, ys, family=family, covariates=age)])
    assert np.mean(p_values <= 0.05) <= 0.1  # 2.3 standard errors
    assert np.mean(p_values <= 0.3) >= 0.1
    assert np.median([each.p_value for each in overall_tests(X, ys[:9], family=family)]) < 0.05


def test_subjects_are_no_evidence_if_they_are_declared():
    rng, subject = np.random.default_rng(2), np.arange(120) // 4
    X = factors(rng, 30)[subject] + rng.standard_normal((120, 400))
    ys = [rng.standard_normal(30)[subject] + 0.5 * rng.standard_normal(120) for _ in range(30)]
    declared, ignored = overall_tests(X, ys, clusters=subject), overall_tests(X, ys[:5])
    assert sum(each.significant for each in declared) <= 4
    assert np.mean([each.explained_low for each in declared]) < 0.05
    assert all(each.significant for each in ignored)


def test_subjects_whose_count_of_samples_follows_the_outcome_are_no_evidence():
    rng, level = np.random.default_rng(0), np.r_[[3.0] * 4, [0.0] * 46]
    subject = np.repeat(np.arange(50), np.where(level > 0, 25, 1))
    X = rng.standard_normal((50, 200))[subject] + 0.7 * rng.standard_normal((len(subject), 200))
    ys = [(level + rng.standard_normal(50))[subject] + 0.5 * rng.standard_normal(len(X)) for _ in range(20)]
    assert sum(each.p_dense <= 0.05 for each in overall_tests(X, ys, clusters=subject)) <= 3


@pytest.mark.parametrize(("family", "noise"), [("gaussian", 1), ("binomial", 3.29), ("cox", 1.645)])
@pytest.mark.parametrize("count", [2, 400])
@pytest.mark.slow
def test_the_explained_share_is_covered(family, noise, count):
    rng = np.random.default_rng(3)
    X = factors(rng, 200)
    etas = [X[:, rng.permutation(400)[:count]] @ rng.standard_normal(count) for _ in range(20)]
    ys = [hd.simulate.outcome(family, eta / eta.std() * np.sqrt(noise), rng) for eta in etas]
    shares = pd.DataFrame(overall_tests(X, ys, family=family))
    assert np.sum((shares.explained_low <= 0.5) & (shares.explained_high >= 0.5)) >= 17
    assert shares.explained.mean() == pytest.approx(0.5, abs=0.12)
    assert shares.explained_low.mean() > 0.1


def test_with_few_features_the_share_is_the_adjusted_r_squared():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((300, 3))
    y = X.sum(axis=1) + rng.standard_normal(300)
    expected = sm.OLS(y, sm.add_constant(X)).fit().rsquared_adj
    assert hd.mnr(X, y).overall().explained == pytest.approx(expected, rel=1e-6)


def test_a_binary_outcome_shows_its_latent_share_as_theory_has_it():
    seen = seen_shares(Outcome.of(BINOMIAL, np.arange(10) < 3), 0.21)[0]  # three cases in ten
    assert seen[-1] == pytest.approx(stats.norm.pdf(stats.norm.ppf(0.3)) ** 2 / 0.21, rel=0.02)
    assert seen[2] == pytest.approx(0.1 * 0.21 * np.pi**2 / 3, rel=0.1)


@given(st.floats(1e-200, 0.49), st.floats(1e-200, 1))
def test_cauchys_rule_lies_between_the_smaller_p_value_and_twice_that(first, second):
    least = min(first, second)
    assert least * (1 - 1e-9) <= cauchy_combination(np.array([first, second])) <= 2 * least * (1 + 1e-9)


def test_the_tail_goes_on_past_the_draws():
    drawn = stats.chi2.ppf((np.arange(4000) + 0.5) / 4000, 2)
    for p_value in (0.3, 0.01, 1e-6):
        assert upper_tail(stats.chi2.isf(p_value, 2), drawn) == pytest.approx(p_value, rel=0.15)


@pytest.mark.parametrize("family", FAMILIES)
def test_classical_marginal_results_are_statsmodels(family):
    rng = np.random.default_rng(5)
    X, age = factors(rng, 90, 120) * 3 + 1, rng.standard_normal(90)
    y = hd.simulate.outcome(family, 0.1 * X[:, 0] + 0.4 * age, rng)
    fit = hd.mnr(X, y, family=family, covariates=age, errors="classical")
    table = fit.marginal()
    assert list(table) == list(fit.table)
    for j in (0, 7, 119):
        terms = np.c_[X[:, j], age, np.ones(90)]
        theirs = {
            "gaussian": lambda t: sm.OLS(y, t).fit(),
            "binomial": lambda t: sm.Logit(y, t).fit(disp=0),
            "poisson": lambda t: sm.Poisson(y, t).fit(disp=0),
            "cox": lambda t: sm.PHReg(y[0], t[:, :2], y[1], ties="efron").fit(),
        }[family](terms)
        expected = theirs.params[0], theirs.bse[0], theirs.pvalues[0], *theirs.conf_int()[0]
        ours = table.loc[j, ["estimate", "std_error", "p_value", "ci_low", "ci_high"]].to_numpy(float)
        np.testing.assert_allclose(ours, expected, rtol=1e-6)


def test_copies_have_marginal_effects_in_their_own_units(base_case):
    X, y = base_case
    table = hd.mnr(X.assign(g30=-10 * X.g1, g31=1.0), y).marginal()
    own, other = table.loc["g1"], table.loc["g30"]
    assert [other.estimate, other.ci_low, other.std_error, other.p_value] == pytest.approx(
        [-own.estimate / 10, -own.ci_high / 10, own.std_error / 10, own.p_value]
    )
    assert table.status[["g30", "g31"]].tolist() == ["ok", "constant"]


def test_marginal_p_values_keep_their_guard_for_rare_features():
    rng = np.random.default_rng(6)
    X, Y = rng.random((100, 300)) < 0.03, rng.lognormal(size=(100, 20))
    robust, plain = (
        sum(fit.marginal()["p_holm"].min() <= 0.05 for fit in hd.mnr_many(X, Y, errors=errors).values())
        for errors in ("robust", "classical")
    )
    assert robust <= 3 < 10 < plain


def test_order_units_and_threads_change_nothing():
    rng = np.random.default_rng(7)
    X = factors(rng)
    y, rows = X[:, :100].mean(axis=1) + rng.standard_normal(120), rng.permutation(120)
    first, second = hd.mnr(X, y, threads=1), hd.mnr(-7 * X[rows, ::-1], 3 * y[rows], threads=3)
    assert vars(second.overall()) == pytest.approx(vars(first.overall()), rel=1e-6)
    np.testing.assert_allclose(
        *(fit.groups()[["size", "p_marginal", "p_value"]] for fit in (first, second)), 1e-6
    )


def test_the_summary_tells_a_spread_relation_from_noise_and_from_a_signal():
    rng = np.random.default_rng(8)
    X = rng.standard_normal((150, 600))
    X[:, :200] += (shared := rng.standard_normal(150))[:, None]
    spread, noise, one = (hd.mnr(X, x + rng.standard_normal(150)) for x in (0.7 * shared, 0, X[:, 500]))
    text = spread.summary()
    assert (
        text.index("are related")
        < text.index("component 1")
        < text.index("Background")
        < text.index("module of")
    )
    diffuse = hd.mnr(X[:, 300:], X[:, 300:].sum(axis=1)).summary()
    assert diffuse.index("are related") < diffuse.index("cannot pin") < diffuse.index("one at a time")
    assert "no evidence" in noise.summary()
    assert noise.overall().explained_low == 0
    assert "p_holm" not in noise.summary()  # no list of the smallest null p-values
    assert "Signals (1)" in one.summary()
    assert pickle.loads(pickle.dumps(spread.detached())).summary() == text
    assert "are related" in hd.signals(X, 0.7 * shared + rng.standard_normal(150)).attrs["notes"][0]


def test_other_methods_have_marginal_results_and_refuse_the_rest_by_name(base_case):
    fit = hd.ridge_projection(*base_case)
    pd.testing.assert_frame_equal(fit.marginal(), hd.mnr(*base_case).marginal())
    for question in (fit.overall, fit.groups):
        with pytest.raises(hd.InputError, match=r"Use hd\.mnr"):
            question()


def test_no_name_can_steer_the_terminal(base_case):
    X, y = base_case
    assert "\x1b" not in hd.mnr(X.rename(columns={"g1": "\x1b[2Jg1"}), y).summary()


@pytest.mark.parametrize("name", ["dlbcl", "colon_surv"])
def test_survival_is_related_to_expression(real_data, name):
    X = pd.read_csv(real_data / f"{name}.csv.gz", index_col=0)
    y = X.pop("time"), X.pop("event")
    assert hd.mnr(X, y, features=X.columns[:1]).overall().p_value < 0.02
