"""Predictions, their scores, replication, and saved results."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import d2_tweedie_score, r2_score, roc_auc_score

import hdinfer as hd
from hdinfer.cli import main
from hdinfer.core.families import Outcome
from hdinfer.families import COX, FAMILIES
from hdinfer.prediction.baseline import Baseline
from hdinfer.prediction.scores import score_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:test_prediction")
SAMPLE = Path(__file__).parent / "reference" / "result_version_1.hdinfer"


def cohort(family, n, rng):
    X = pd.DataFrame(hd.simulate.features("toeplitz", n, 80, rng) * 2 + 5).add_prefix("g")
    Z = pd.DataFrame({"age": rng.uniform(20, 80, n), "sex": rng.choice(["F", "M"], n)})
    eta = 0.5 * (X.g3 - X.g50) + ((Z.age - 50) / 30) ** 2 - 0.5 * (Z.sex == "M")
    eta = eta.to_numpy() * (0.4 if family == "poisson" else 1)
    return X, hd.simulate.outcome(family, eta, rng), Z, eta


def saved_and_loaded(fit, folder):
    fit.save(folder / "fit")
    loaded = hd.load(folder / "fit")
    pd.testing.assert_frame_equal(loaded.table, fit.table, check_exact=True)
    for question in ("signals", "candidates", "marginal", "groups"):
        pd.testing.assert_frame_equal(getattr(loaded, question)(), getattr(fit, question)(), check_exact=True)
    pd.testing.assert_series_equal(loaded.probabilities(), fit.probabilities())
    pd.testing.assert_frame_equal(loaded.signals(fdr=0.1), fit.signals(fdr=0.1))
    assert (loaded.summary(), loaded.overall(), loaded.notes) == (fit.summary(), fit.overall(), fit.notes)
    loaded.save(folder / "again")
    for name, each in (("a.html", fit), ("b.html", hd.load(folder / "again"))):
        each.report(folder / name)
    assert (folder / "a.html").read_bytes() == (folder / "b.html").read_bytes()
    return loaded


@pytest.mark.parametrize("family", [*FAMILIES])
def test_a_second_cohort_is_predicted_and_scored_by_a_saved_fit(family, tmp_path):
    rng = np.random.default_rng(0)
    (X, y, Z, _), (X2, y2, Z2, eta) = cohort(family, 400, rng), cohort(family, 500, rng)
    fit = hd.mnr(X, y, family=family, covariates=Z)
    loaded, predicted = saved_and_loaded(fit, tmp_path), fit.predict(X2, covariates=Z2)
    pd.testing.assert_series_equal(loaded.predict(X2.iloc[:, ::-1].assign(new=1), covariates=Z2), predicted)
    assert predicted.attrs["notes"] == []
    assert predicted.corr(pd.Series(eta), method="spearman") > 0.93
    assert fit.predict(X2[:1], covariates=Z2[:1])[0] == pytest.approx(predicted[0])
    check = loaded.validate(X2, y2, covariates=Z2)
    theirs = {
        "gaussian": r2_score,
        "binomial": roc_auc_score,
        "poisson": lambda *both: d2_tweedie_score(*both, power=1),
    }
    if family in theirs:
        assert check.score == pytest.approx(theirs[family](y2, predicted))
    assert check.ci_low < check.score < check.ci_high
    assert check.table.ci_low["gain"] > 0.05
    assert check.table.estimate["calibration slope"] == pytest.approx(1, abs=0.25)
    assert (
        np.abs(check.calibration.predicted - check.calibration.observed).max()
        < 0.4 * check.calibration.observed.std()
    )
    assert check.signals["replicated"].tolist() == [True, True]
    check.report(tmp_path / "check.html")
    assert "2 of 2 replicated" in (tmp_path / "check.html").read_text(encoding="utf-8")


@given(st.integers(0, 999), st.booleans())
def test_the_concordance_counts_every_pair(seed, delayed):
    rng = np.random.default_rng(seed)
    time, risk, stratum, event = (
        rng.integers(low, high, 40) for low, high in ((2, 9), (0, 9), (0, 2), (0, 2))
    )
    entry, weights = rng.integers(0, time) * delayed, rng.uniform(1, 3, 40)
    outcome = Outcome.of(COX, event, time=time, stratum=stratum, entry=entry, weights=weights)
    t = time[:, None]
    known = ((t < time) | (t == time) & (event == 0)) & (entry < t) & (stratum[:, None] == stratum)
    pairs = known * np.outer(weights * event, weights)
    expected = np.sum(pairs * (1 + np.sign(risk[:, None] - risk)) / 2) / pairs.sum()
    assert score_of(outcome, risk * 1.0, np.arange(40), 0 * time).value == pytest.approx(expected)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_the_scores_intervals_cover_with_repeated_samples(family):
    rng = np.random.default_rng(1)

    def drawn(n, copies):
        eta = rng.standard_normal(n)
        y, rows = hd.simulate.outcome(family, eta, rng), np.arange(n).repeat(copies)
        time, y = y if family == "cox" else (eta, y)
        return score_of(Outcome.of(FAMILIES[family], y[rows], time=time[rows]), eta[rows], rows, 0 * rows)

    truth, limits = drawn(100_000, 1).value, np.array([drawn(150, 3).limits(0.95) for _ in range(300)])
    assert 0.91 < np.mean((limits[:, 0] < truth) & (truth < limits[:, 1])) < 0.985


def test_the_baseline_hazard_is_statsmodels():
    rng = np.random.default_rng(2)
    x = rng.standard_normal(100)
    time, event = hd.simulate.outcome("cox", x, rng)
    theirs = sm.PHReg(time, x[:, None], event).fit()
    times, hazard, _ = theirs.baseline_cumulative_hazard[0]  # just before each time
    ours = Baseline.of(Outcome.of(COX, event, time=time), theirs.params * x).surviving(
        np.zeros(1), times - 1e-9
    )
    np.testing.assert_allclose(ours[0], np.exp(-hazard))


def test_a_background_is_predicted_too():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((600, 8)) @ rng.standard_normal((8, 300)) + 2 * rng.standard_normal((600, 300))
    y = X @ rng.standard_normal(300)
    y = 2 * y / y.std() + rng.standard_normal(600)
    dual = np.linalg.solve(X[:200] @ X[:200].T + 900 * np.eye(200), y[:200])
    ridge = r2_score(y[200:], X[200:] @ X[:200].T @ dual)
    assert hd.mnr(X[:200], y[:200]).validate(X[200:], y[200:]).score > ridge - 0.03 > 0.4


def test_another_platform_is_rescaled_and_another_mix_of_samples_is_not():
    rng = np.random.default_rng(4)
    subtype = rng.integers(2, size=600)
    X = rng.standard_normal((600, 200)) + np.outer(subtype, 2 * rng.standard_normal(200))
    y = X[:, 0] + 2 * subtype + rng.standard_normal(600)
    fit, new = hd.mnr(X[:200], y[:200]), X[200:]
    assert not fit.predict(new[subtype[200:] == 1]).attrs["rescaled"]
    for other in (new + 2, new * 3, new + rng.standard_normal(200)):
        with pytest.warns(UserWarning, match="another scale"):
            assert np.abs(fit.predict(other) - fit.predict(new)).max() < 0.5
    with pytest.raises(hd.InputError, match="Give the whole cohort"):
        fit.predict(new[:3] + 5)


def test_a_few_absent_features_have_stand_ins_and_many_are_an_error():
    rng = np.random.default_rng(5)
    (X, y, *_), (X2, y2, *_) = cohort("gaussian", 200, rng), cohort("gaussian", 200, rng)
    fit = hd.mnr(X, y)
    with pytest.warns(UserWarning, match="lacks 2 of"):
        assert fit.predict(X2.drop(columns=["g3", "g9"])).corr(fit.predict(X2)) > 0.93
    assert fit.predict(X2.mask(X2 > 10)).notna().all()
    assert fit.validate(X2.drop(columns="g3"), y2).signals.set_index("lead").replicated.to_dict() == {
        "g3": False,
        "g50": True,
    }
    assert not fit.validate(X2, -y2).signals.replicated.any()
    for new, options, words in [
        (X2.iloc[:, :50], {}, "lacks 30 of"),
        (X2.T, {}, "samples in rows"),
        (X2, {"covariates": y2}, "no covariates"),
        (X2, {"times": [1]}, "survival outcome"),
    ]:
        with pytest.raises(hd.InputError, match=words):
            fit.predict(new, **options)
    with pytest.raises(hd.InputError, match="no predictions"):
        hd.multi_split(X, y).predict(X2)


@pytest.mark.parametrize("transform", ["log1p", "cpm", "clr"])
def test_the_training_transform_is_applied_once(transform):
    rng = np.random.default_rng(6)
    counts = pd.DataFrame(rng.poisson(np.exp(rng.normal(1, 2, 60) + rng.standard_normal((150, 60)))))
    X = hd.prepare(counts, transform=transform, prevalence=0.5, top=30)
    fit = hd.mnr(X, X.iloc[:, 0] + rng.standard_normal(150))
    np.testing.assert_allclose(fit.predict(counts[:4].assign(other=99)), fit.predict(X)[:4])
    with pytest.raises(hd.InputError, match="prepared otherwise"):
        fit.predict(hd.prepare(counts, transform="rank"))


def test_cohorts_treatments_and_exposures_enter_the_predictions():
    rng = np.random.default_rng(7)
    X, code, exposure = rng.standard_normal((600, 40)), np.arange(600) % 2, rng.uniform(1, 3, 600)
    X[:, 0] += code
    name = np.array(["control", "drug"])[code]
    for family, mean, options in [
        ("gaussian", X[:, 0] + 3 * code, {"strata": name}),
        ("binomial", expit(X[:, 0] - 2 * code), {"strata": name}),
        ("gaussian", X[:, 1] + code * (1 + 2 * X[:, 0]), {"interact": name}),
        ("poisson", np.exp(0.5 * X[:, 0] + exposure), {"offset": exposure}),
    ]:
        y = {"gaussian": rng.normal, "poisson": rng.poisson}.get(family, lambda p: rng.random(600) < p)(mean)
        fit = hd.mnr(X, y, family=family, **options)
        assert r2_score(mean, fit.predict(X, **options)) > 0.95
        assert fit.validate(X, y, **options).signals.replicated.all()
        assert hd.cross_validate(X, y, family=family, folds=2, **options).ci_low > 0.3


def test_several_classes_are_predicted_validated_and_saved(tmp_path):
    rng = np.random.default_rng(8)
    X, y = rng.standard_normal((360, 30)), np.resize(["a", "b", "c"], 360)
    X[:, :3] += 2 * (y[:, None] == ["a", "b", "c"])
    fit = saved_and_loaded(hd.mnr(X[:180], y[:180]), tmp_path)
    chances, check = fit.predict(X[180:]), fit.validate(X[180:], y[180:])
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert np.mean(chances.idxmax(axis=1) == y[180:]) > 0.8
    assert {*check.signals.query("replicated")["class"]} == {"a", "b", "c"}
    assert hd.cross_validate(X, y, folds=2).score == pytest.approx(check.score, abs=0.03)


def test_cross_validation_keeps_subjects_whole():
    rng, subject = np.random.default_rng(9), np.arange(160) // 4
    X = rng.standard_normal((40, 100))[subject] + 0.8 * rng.standard_normal((160, 100))
    y = rng.standard_normal(40)[subject] + 0.3 * rng.standard_normal(160)
    assert hd.cross_validate(X, y, clusters=subject, top=80).score < 0.1 < hd.cross_validate(X, y).ci_low


def test_the_receptor_replicates_on_another_platform(real_data):
    first, second = (
        pd.read_csv(real_data / f"breast_er_{name}.csv.gz", index_col=0) for name in ("expo", "vdx")
    )
    check = hd.mnr(first.drop(columns="y"), first.y).validate(second.drop(columns="y"), second.y)
    assert check.signals.set_index("lead").replicated["ESR1"]
    assert check.ci_low > 0.75


def test_a_file_of_version_1_opens_whole(tmp_path):
    """It holds the fit of this study."""
    X, y, Z, _ = cohort("cox", 150, np.random.default_rng(10))
    fit, stored = hd.load(SAMPLE), pd.read_csv(SAMPLE.with_suffix(".csv"))
    np.testing.assert_allclose(fit.predict(X, covariates=Z, times=[0.5])[:5][0.5], stored["alive"])
    assert sorted(fit.signals()["lead"]) == ["g3", "g50"]
    assert fit.table.shape == fit.marginal().shape == (80, 9)
    assert "Adjusted for age, sex" in fit.summary()
    assert fit.validate(X, y, covariates=Z).score > 0.7
    fit.report(tmp_path / "report.html")
    with pytest.raises(hd.InputError, match="needs the data"):
        fit.joint(["g1", "g2"])


def test_a_saved_file_has_no_array_along_the_samples():
    with np.load(SAMPLE) as arrays:
        assert [name for name, each in arrays.items() if 150 in each.shape] == []


def test_a_damaged_or_newer_file_is_named(tmp_path):
    whole, path = SAMPLE.read_bytes(), tmp_path / "fit"
    for content in (b"", whole[:-40], whole[:500] + b"\0" * 9 + whole[509:], b"a,b\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(hd.InputError, match="not a saved result, or is damaged"):
            hd.load(path)
    for head, words in [
        ({"version": 2}, "Upgrade hdinfer"),
        ({"version": 1, "content": {"Popen": {"args": "ls"}}}, "damaged"),
    ]:
        text = json.dumps({"format": "hdinfer-result"} | head).encode()
        with zipfile.ZipFile(path, "w") as archive, archive.open("json.npy", "w") as member:
            np.save(member, np.frombuffer(text, np.uint8))
        with pytest.raises(hd.InputError, match=words):
            hd.load(path)


def test_the_commands_go_from_a_saved_fit_to_its_validation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(11)
    for name in ("first", "second"):
        X, (time, event), Z, _ = cohort("cox", 150, rng)
        np.exp2(X).assign(months=time, died=event, **Z).rename("s{}".format).to_csv(
            f"{name}.csv", index_label="id"
        )
    for command in [
        "fit first.csv --time months --event died --covariates age,sex --transform log --save fit --report "
        "a.html",
        "predict fit second.csv --times 0.5,1 --out alive.csv",
        "validate fit second.csv --out scores.csv --report check.html",
        "report fit --out b.html",
    ]:
        assert not main(command.split())
    assert "2 of 2 replicated" in capsys.readouterr().out
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    alive = pd.read_csv("alive.csv", index_col="sample")
    assert alive.shape == (150, 2) and (alive["0.5"] > alive["1"]).all()
    assert pd.read_csv("scores.signals.csv")["replicated"].all()
