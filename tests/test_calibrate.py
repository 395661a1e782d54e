"""Calibration: the outcomes that a method is handed, and the verdict on methods whose errors are known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import hdinfer as hd

N = 300
X = hd.simulate.features("independent", N, 4)
AGE = np.random.default_rng(1).standard_normal(N)


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def result(estimate, error):
    reach = 1.96 * error
    p_value = 2 * special.ndtr(-abs(estimate / error))
    table = {"p_value": p_value, "ci_low": estimate - reach, "ci_high": estimate + reach}
    return SimpleNamespace(table=pd.DataFrame(table))


def least_squares(X, y, family):
    fit = sm.OLS(y, sm.add_constant(np.asarray(X))).fit()
    return result(fit.params[1:], fit.bse[1:])


def drawn(y, X=X, draws=30, **options):
    """The outcomes that a method receives, and the calibration."""
    outcomes = []

    def spy(X, y, family, **variables):
        outcomes.append(y)
        return result(np.zeros(X.shape[1]), 1.0)

    calibration = hd.calibrate(X, y, method=spy, draws=draws, **options)
    return np.array(outcomes), calibration


def planted(calibration, draws):
    beta, effects = np.zeros((draws, X.shape[1])), calibration.effects
    beta[effects["draw"], effects["feature"]] = effects["effect"]
    return beta / X.std(axis=0)


def test_a_score_keeps_its_values_and_their_shares(rng):
    y = rng.choice(3, N, p=[0.85, 0.1, 0.05])
    outcomes, _ = drawn(y, signals=0)
    assert [np.mean(outcomes == k) for k in range(3)] == pytest.approx(np.bincount(y) / N, abs=0.012)


def test_real_effects_leave_the_noise_and_covariates_keep_theirs(rng):
    noise = rng.lognormal(size=N)
    outcomes, calibration = drawn(10 * X[:, 0] + 20 * AGE + noise, covariates=AGE, effect=1)
    fits = [sm.OLS(y, sm.add_constant(np.c_[AGE, X])).fit() for y in outcomes[::3]]
    left = np.concatenate([fit.resid for fit in fits])
    assert (left.std(), stats.skew(left)) == pytest.approx((noise.std(), stats.skew(noise)), rel=0.25)
    assert np.mean([fit.params[1] for fit in fits]) == pytest.approx(20, rel=0.1)
    assert "without those of 0" in calibration.summary()


def test_outliers_that_a_rare_feature_could_fit_stay_in_the_noise(rng):
    rare = np.arange(N) < 2
    outcomes, _ = drawn(rng.standard_normal(N) + 30 * rare, np.c_[X, rare], effect=0.01)
    assert np.mean(outcomes[::3] > 20) == pytest.approx(2 / N, rel=0.5)


def test_no_effect_makes_a_rare_feature_absurdly_deadly():
    carriers = np.eye(N, 3).repeat(2, axis=0)[:N]
    effects = drawn(None, carriers, family="cox", draws=6)[1].effects["effect"]
    assert effects.abs().max() / carriers.std() == pytest.approx(6, rel=0.01)  # the log hazard ratio


def test_the_share_of_cases_survives_strong_effects():
    y = np.where(np.arange(N) < 30, "ill", "well")
    outcomes, calibration = drawn(y, event_level="ill")
    strong = calibration.effects.query("kind == 'strong'")
    assert strong["effect"].abs().between(3, 5).all()
    assert outcomes[strong["draw"]].mean() == pytest.approx(0.1, abs=0.015)
    assert calibration.effects["draw"].nunique() == 20  # the other ten have no effect


def test_counts_keep_their_mean_spread_zeros_and_offset(rng):
    exposure = rng.choice([1, 4], N)
    y = rng.poisson(5 * exposure * rng.gamma(3, 1 / 3, N)) * (rng.random(N) < 0.6)
    outcomes, _ = drawn(y, family="poisson", offset=np.log(exposure), signals=0)
    for figure in (np.mean, np.std, lambda y: np.mean(y == 0)):
        assert figure(outcomes) == pytest.approx(figure(y), rel=0.08)
    assert outcomes[:, exposure == 4].mean() / outcomes[:, exposure == 1].mean() == pytest.approx(4, rel=0.1)


def test_survival_keeps_each_stratums_times_ties_and_censoring(rng):
    site = np.arange(N) % 2
    time, event = np.ceil(rng.exponential(5 + 20 * site)), rng.random(N) < 0.2 + 0.5 * site
    for times, events in drawn((time, event), strata=site, draws=3)[0]:
        assert sorted(zip(site, times, events, strict=True)) == sorted(zip(site, time, event, strict=True))
        assert np.mean(times == time) < 0.2


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_the_planted_effects_are_the_true_coefficients(family, rng):
    y = hd.simulate.outcome(family, AGE, rng)

    def coefficients(y):
        if family == "cox":
            return sm.PHReg(y[0], np.c_[AGE, X], y[1]).fit().params
        link = getattr(sm.families, family.title())()
        return sm.GLM(y, sm.add_constant(np.c_[AGE, X]), link).fit().params[1:]

    outcomes, calibration = drawn(y, family=family, covariates=AGE, effect=0.6, draws=18)
    fits, beta = np.array([coefficients(y) for y in outcomes]), planted(calibration, 18)
    # The slope's standard error is 0.05 for the logistic fits, which are also biased upwards by 3%.
    assert np.sum(fits[:, 1:] * beta) / np.sum(beta**2) == pytest.approx(1, abs=0.12)
    assert fits[:, 0].mean() == pytest.approx(coefficients(y)[0], abs=0.15)


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_clusters_keep_their_correlation(correlation, rng):
    pairs = np.arange(N) // 2
    y = hd.simulate.outcome("gaussian", np.zeros(N), rng, clusters=pairs, correlation=correlation)
    outcomes, _ = drawn(y, clusters=pairs, signals=0)
    within = [np.corrcoef(each[..., ::2].ravel(), each[..., 1::2].ravel())[0, 1] for each in (outcomes, y)]
    assert within[0] == pytest.approx(within[1], abs=0.1)


def test_labelled_inputs_stay_lined_up_and_missing_samples_stay_out(rng):
    ids = [f"s{i}" for i in range(N)]
    y = pd.Series(5 * AGE + rng.standard_normal(N), ids).mask(np.arange(N) == 7)
    ordered, shuffled = (
        hd.calibrate(X, y, covariates=age, draws=3).table
        for age in (pd.Series(AGE, ids), pd.Series(AGE, ids).sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(ordered, shuffled)
    assert np.isnan(drawn(y, draws=2)[0]).nonzero()[1].tolist() == [7, 7]


@pytest.mark.parametrize(
    ("family", "is_hard"),
    [
        ("gaussian", lambda y: stats.skew(y) > 1.5),
        ("binomial", lambda y: y.mean() < 0.2),
        ("poisson", lambda y: y.var() > 1.5 * y.mean()),
        ("cox", lambda y: y[1].mean() < 0.3),
    ],
)
def test_without_y_half_of_the_draws_are_hard(family, is_hard):
    outcomes, calibration = drawn(None, family=family, signals=0, draws=10)
    assert sum(map(is_hard, outcomes)) == 5
    assert "Give it as y" in calibration.summary()


def test_skewed_noise_exposes_classical_errors_and_normal_noise_does_not(rng):
    X = rng.lognormal(size=(70, 150))
    skewed, normal = (
        hd.calibrate(X, y, errors="classical", signals=0, draws=30).table["verdict"]
        for y in (rng.lognormal(size=70), rng.standard_normal(70))
    )
    assert skewed["fwer"] == skewed["signals_fwer"] == "off target" != normal["fwer"]


def test_a_failure_in_one_kind_of_draw_is_not_averaged_away():
    def fails_on_skew_alone(X, y, family):
        fit = result(np.zeros(4), 1e3)
        if stats.skew(y) > 1.5 and abs(np.corrcoef(X.T, y)[-1, :-1]).max() < 0.12:
            fit.table.loc[0, "p_value"] = 0.0
        return fit

    calibration = hd.calibrate(X, method=fails_on_skew_alone, draws=36)
    assert calibration.kinds["verdict"]["all", "all", "fwer"] != "off target"
    assert calibration.verdict == "off target"
    assert "with no effect and the noise 'skewed'" in calibration.summary()


def test_no_error_in_ten_draws_shows_nothing():
    _, calibration = drawn(AGE, signals=0, draws=10)
    assert calibration.table["high"]["fwer"] == pytest.approx(1 - 0.05 ** (1 / 10))
    assert "Too few draws to tell: about 200" in calibration.summary()
    assert drawn(AGE, signals=0, draws=calibration.draws_needed)[1].verdict == "on target"


def test_a_valid_method_is_seldom_called_off_target():
    runs = [hd.calibrate(X, AGE, method=least_squares, draws=12, seed=seed) for seed in range(20)]
    assert sum(run.verdict == "off target" for run in runs) <= 1


def test_signals_are_scored_as_sets():
    def naming(*sets):
        fit = SimpleNamespace(table=result(np.zeros(4), 1).table, signals=lambda: {"features": sets})
        return hd.calibrate(X, AGE, method=lambda X, y, family: fit, signals=1, draws=9).table["value"]

    # One set of all the features is false only in the third of the draws that have no effect.
    whole, apart = naming((0, 1, 2, 3)), naming((0, 1), (2, 3))
    assert whole[["signals_fwer", "signals_power", "power"]].tolist() == pytest.approx([1 / 3, 1, 0])
    assert (apart["signals_fwer"], naming()["signals_power"]) == (1, 0)


def test_a_table_without_names_is_read_in_the_order_of_the_columns():
    named, plain = (
        hd.calibrate(each, method=least_squares, draws=6).table
        for each in (pd.DataFrame(X).add_prefix("g"), X)
    )
    pd.testing.assert_frame_equal(named, plain)
    assert "signals_fwer" not in named.index


def test_calibration_matches_the_known_power_of_a_t_test(rng):
    X = hd.simulate.features("independent", 400, 50)
    calibration = hd.calibrate(X, 7 * rng.standard_normal(400), draws=300)
    # Holm's bar among 50 is z = 3.29, and 80% power needs 0.84 more, in units of 1 / sqrt(400).
    assert calibration.detectable_effect == pytest.approx((3.29 + 0.84) / 20, rel=0.12)
    assert calibration.table["value"]["coverage_signal"] == pytest.approx(0.95, abs=0.03)
    assert "Every rate is on target" in calibration.summary()


def test_calibration_takes_any_method_and_exposes_a_bad_one():
    X = hd.simulate.features("toeplitz", 60, 40)

    def marginal(X, y, family):
        return hd.mnr(X, y, family=family, graph=np.eye(40, dtype=bool), selector=[], remainder=False)

    assert "coverage_null, fwer" in hd.calibrate(X, method=marginal, draws=30).summary()
    quick, plain = (
        hd.calibrate(X, method=each, draws=5, family="cox")
        for each in ("mnr", lambda *a, **k: hd.mnr(*a, **k))
    )
    pd.testing.assert_frame_equal(quick.table, plain.table)
    assert np.isnan(hd.calibrate(X, method="ridge_projection", draws=3, signals=0).detectable_effect)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event_level": "ill"}, "there is no y"),
        ({"y": AGE[:5]}, "one per row"),
        ({"y": AGE, "strata": AGE > 0}, "survival times only"),
        ({"y": AGE + X[:, 0], "covariates": np.c_[AGE, X[:, 0]]}, "determine the outcome"),
        ({"signals": 5}, "Plant fewer"),
        ({"method": lambda X, y, family: y}, "no table"),
        ({"method": lambda X, y, family: result(np.zeros(9), 1)}, "one row per column"),
        ({"method": least_squares, "covariates": AGE}, "covariates=..."),
        ({"family": "poisson", "effect": 1e4}, "smaller effects"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.calibrate(X, draws=2, **options)
