import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from statsmodels.stats.multitest import multipletests

import hdinfer as hd
from hdinfer.results.mixture import fit_mixture
from hdinfer.results.multiplicity import METHODS, discoveries, z_scores

P_VALUES = st.lists(st.floats(0, 1), min_size=1, max_size=30)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("holm", "holm"), ("bonferroni", "bonferroni"), ("bh", "fdr_bh"), ("by", "fdr_by")]
)
@given(P_VALUES)
def test_classical_adjustments_equal_statsmodels(ours, theirs, p_values):
    expected = multipletests(p_values, method=theirs)[1]
    np.testing.assert_allclose(hd.adjust([np.nan, *p_values], ours), [np.nan, *expected], 1e-12, 1e-300)


@pytest.mark.parametrize("method", METHODS)
def test_further_hypotheses_count_as_p_values_of_one(method):
    p_values = np.random.default_rng(0).random(120) ** 6
    padded = hd.adjust(np.r_[p_values, np.ones(400)], method)[:120]
    np.testing.assert_allclose(METHODS[method](p_values, 520), padded, rtol=1e-9)


def test_storey_scales_by_the_share_of_nulls():
    p_values = [0.001, 0.002, 0.01, 0.02, 0.03, 0.2, 0.3, 0.5, 0.6, 0.9]
    np.testing.assert_allclose(hd.adjust(p_values, "storey"), 0.6 * hd.adjust(p_values, "bh"))


def test_the_mixture_recovers_its_components():
    rng = np.random.default_rng(0)
    scores = np.r_[rng.normal(0, 1, 95_000), rng.normal(5, 1, 5000)]
    fit = fit_mixture(scores, np.ones(len(scores), int))
    # Each bound is about four standard errors of the smaller component's estimate.
    np.testing.assert_allclose(fit.share, [0.95, 0.05], atol=0.003)
    np.testing.assert_allclose(fit.centre, [0, 5], atol=0.06)
    np.testing.assert_allclose(fit.scale, np.sqrt(2), atol=0.12)
    np.testing.assert_allclose(fit.shape, 2, atol=0.3)
    null = stats.gennorm(fit.shape[0], fit.centre[0], fit.scale[0])
    at = np.array([-1.0, 2.0, 9.0])
    np.testing.assert_allclose(fit.null_tail(at), fit.share[0] * null.sf(at), rtol=1e-9)


def test_the_mixture_holds_its_rate_under_an_inflated_null():
    rng = np.random.default_rng(1)
    p_values = stats.norm.sf(np.r_[rng.normal(0.3, 1.3, 9500), rng.normal(7, 1, 500)])
    found = hd.adjust(p_values, "mixture") < 0.05
    assert found[9500:].mean() > 0.98
    assert found[:9500].sum() / found.sum() < 0.08  # 5%, and three standard errors
    assert (hd.adjust(p_values, "bh")[:9500] < 0.05).sum() > 200


def test_the_mixture_finds_nothing_in_noise_and_one_signal_in_it():
    p_values = np.random.default_rng(2).random((100, 500))
    assert (
        sum(hd.adjust(row, "mixture").min() < 0.05 for row in p_values) <= 11
    )  # 5%, and three standard errors
    assert all(hd.adjust([1e-12, *row], "mixture")[0] < 1e-3 for row in p_values[:30])


@given(st.integers(0, 300), st.floats(0.1, 300), st.integers(0, 99))
def test_mixture_q_values_rise_with_p_and_ignore_order(count, power, seed):
    p_values = np.sort(np.random.default_rng(seed).random(count) ** power)
    q_values = hd.adjust(p_values, "mixture")
    assert (np.diff(q_values) >= 0).all()
    assert ((q_values >= hd.adjust(p_values, "storey") * (1 - 1e-9) - 1e-300) & (q_values <= 1)).all()
    np.testing.assert_array_equal(hd.adjust(p_values[::-1], "mixture")[::-1], q_values)


def test_z_scores_of_p_values():
    p_values = pd.Series([0.5, 0.025, 1e-200, None, 0, 1], list("abcdef"), "Float64")
    scores = z_scores(p_values)
    np.testing.assert_allclose(scores[:"d"], stats.norm.isf([0.5, 0.025, 1e-200, np.nan]), atol=1e-12)
    assert np.isfinite(scores["e":]).all()
    assert scores["e"] > scores["c"] > scores["a"] > scores["f"]


def test_z_scores_survive_underflow():
    X = hd.simulate.features("independent", 404, 3)
    y = X @ [30, 20, 0] + np.random.default_rng(1).standard_normal(404)
    fit = hd.mnr(X, y, graph=np.ones((3, 3), bool), remainder=False, errors="classical")
    assert fit.table["p_value"].tolist()[:2] == [0, 0]
    for t, z in zip(fit.table["statistic"][:2], z_scores(fit), strict=False):
        top = stats.t.logpdf(t, 400)
        tail = integrate.quad(lambda x, top=top: np.exp(stats.t.logpdf(x, 400) - top), t, 2 * t)[0]
        assert special.log_ndtr(-z) == pytest.approx(np.log(2 * tail) + top, rel=1e-6)


def test_a_result_is_adjusted_by_name(base_case):
    X, y = base_case
    fit = hd.mnr(X.assign(g30=1.0), y)
    p_values = fit.table["p_value"]
    for method in METHODS:
        pd.testing.assert_series_equal(hd.adjust(fit, method), hd.adjust(p_values, method))
    assert hd.adjust(fit, "bonferroni")["g1"] == 59 * p_values["g1"]
    found = discoveries(fit, "by", 0.1)
    assert found.index[0] == "g1"
    assert set(found.index) == set(X.columns[hd.adjust(fit, "by") <= 0.1])
    assert discoveries(fit, alpha=1e-100).empty


def test_adjusted_values_are_never_adjusted_again(base_case):
    fit = hd.mnr(*base_case)
    fit.table["p_value"], fit.table["q_value"] = np.nan, fit.table["p_holm"]
    for method in METHODS:
        assert hd.adjust(fit, method).tolist() == fit.table["p_holm"].tolist()


@pytest.mark.parametrize("bad", [[0.1, 1.5], [-0.1], ["a"], [[0.1, 0.2]], 0.5, None, [np.inf]])
def test_what_is_not_p_values_is_refused(bad):
    with pytest.raises(hd.InputError):
        hd.adjust(bad)
