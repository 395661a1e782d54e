"""Large cohorts, in which only the leading modes of X are found. The limits are lowered to small sizes."""

import signal
import time

import numpy as np
import pytest

import hdinfer as hd
from hdinfer.core import spectrum
from hdinfer.core.blocks import Runner, interruptible
from hdinfer.core.random_effect import RandomEffect
from hdinfer.problem import build_design


@pytest.fixture
def cohort(monkeypatch):
    monkeypatch.setattr(spectrum, "MOST_FOR_ALL", 100)
    monkeypatch.setattr(spectrum, "LEADING", 60)
    rng = np.random.default_rng(1)
    X = rng.standard_normal((600, 4)) @ rng.standard_normal((4, 600)) / 4
    X += hd.simulate.features("independent", 600, 600)
    return X / X.std(axis=0), rng


def test_the_leading_modes_keep_the_largest_eigenvalues_and_the_trace(cohort):
    columns = build_design(cohort[0]).columns
    effect, K = RandomEffect.of_features(columns, Runner()), columns.T @ columns / 600
    np.testing.assert_allclose(
        effect.eigenvalues[:4] + effect.floor, np.linalg.eigvalsh(K)[:-5:-1], rtol=1e-3
    )
    within = np.diag(effect.eigenvalues + effect.floor)
    np.testing.assert_allclose(effect.basis @ K @ effect.basis.T, within, atol=1e-9)
    assert effect.eigenvalues.sum() + 600 * effect.floor == pytest.approx(600)


def test_many_small_effects_leave_the_intervals_and_the_share_right(cohort):
    X, rng = cohort
    covered, errors = [], []
    for _ in range(10):
        beta = rng.normal(0, 0.05, 600)
        beta[7] = 1
        fit = hd.mnr(X, y := X @ beta + rng.standard_normal(600))
        covered.append((fit.table["ci_low"] <= beta) & (beta <= fit.table["ci_high"]))
        errors.append(fit.overall().explained - np.var(X @ beta) / np.var(y))
    assert 0.935 < np.mean(covered) < 0.97
    assert abs(np.mean(errors)) < 0.1
    assert fit.signals()["features"][0] == (7,)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_order_units_and_threads_change_nothing(cohort, family):
    X, rng = cohort
    y = hd.simulate.outcome(family, X[:, 0] + X @ rng.normal(0, 0.05, 600))
    plain, moved = hd.mnr(X, y), hd.mnr(-3 * X[::-1, ::-1], y[::-1], threads=1)
    np.testing.assert_allclose(moved.table["p_value"][::-1], plain.table["p_value"], rtol=1e-5)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_ctrl_c_does_not_wait_for_a_decomposition():
    finished = []
    gram = np.random.default_rng(0).standard_normal((1500, 1500))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    with pytest.raises(KeyboardInterrupt):
        interruptible(lambda: finished.extend(np.linalg.eigh(gram) for _ in range(2)), len(gram))
    signal.signal(signal.SIGALRM, before)
    for _ in range(600):
        time.sleep(0.05 * (len(finished) < 2))
    assert len(finished) == 2  # in another thread: in ours, the interrupt would have ended it


def test_an_error_in_a_long_call_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        interruptible(lambda: 1 / 0, 10**4)
