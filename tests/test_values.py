"""Awkward values: each gives the right result or one clear error."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import hdinfer as hd

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


def outcome_for(family, X):
    return hd.simulate.outcome(family, (X.g1 - 0.6 * X.g20).to_numpy(), 3)


def assert_same(table, other, columns=("p_value", "p_holm", "q_value")):
    np.testing.assert_allclose(table[list(columns)], other.loc[table.index, list(columns)], rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_units_and_shifts_of_features_change_no_p_value(base_case, family):
    X, _ = base_case
    y = outcome_for(family, X)
    plain = hd.mnr(X, y, family=family).table
    moved = X.assign(g1=X.g1 * 1e6, g2=X.g2 * -1e-6, g3=X.g3 + 1e6, g4=X.g4 * 1e200, g5=X.g5 * 1e-200)
    table = hd.mnr(moved, y, family=family).table
    assert_same(table, plain)
    np.testing.assert_allclose(table.estimate[:2] * [1e6, -1e-6], plain.estimate[:2], rtol=1e-6)


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e6), (1e200, 0)])
def test_units_of_the_outcome_rescale_the_estimates(base_case, factor, shift):
    X, y = base_case
    plain, table = hd.mnr(X, y).table, hd.mnr(X, y * factor + shift).table
    assert_same(table, plain)
    np.testing.assert_allclose(table.ci_high / factor, plain.ci_high, rtol=1e-6)


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_order_and_threads_change_nothing(family, discrete):
    rng = np.random.default_rng(0)
    values = hd.simulate.features("toeplitz", 60, 900)
    X = pd.DataFrame(np.digitize(values, [0.3, 1.3]) if discrete else values).add_prefix("g")
    y = outcome_for(family, X)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    plain = hd.mnr(X, y, family=family, threads=1)
    rows = rng.permutation(60)
    moved = tuple(part[rows] for part in y) if family == "cox" else y[rows]
    other = hd.mnr(X.iloc[rows, rng.permutation(900)], moved, family=family, threads=3)
    assert_same(other.table, plain.table, ["p_value", "ci_low", "ci_high"])
    assert [*map(set, other.signals().features)] == [*map(set, plain.signals().features)]
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_a_constant_feature_keeps_its_row_and_affects_no_other(base_case):
    X, y = base_case
    table = hd.mnr(X.assign(g30=0.1), y).table
    assert table.status["g30"] == "constant"
    assert table.loc["g30"].drop("status").isna().all()
    assert_same(hd.mnr(X.drop(columns="g30"), y).table, table)
    for graph in ("greedy", "correlation", "window", "psi"):
        assert "constant" in hd.mnr(X.assign(g30=0.1), y, features=["g30"], graph=graph).summary()


@pytest.mark.parametrize("factor", [1, -1, 2.54])
def test_copies_are_reported_as_a_pair(base_case, factor):
    X, y = base_case
    fit = hd.mnr(X.assign(g30=factor * X.g1), y)
    assert fit.table.p_value[["g1", "g30"]].isna().all()
    assert fit.table.status[["g1", "g30"]].tolist() == ["copy of g30", "copy of g1"]
    assert ("g1", "g30") in fit.signals().features.tolist()
    assert fit.joint(["g1", "g30"]).p_value < 1e-6


def test_a_sum_of_features_is_no_hit_of_the_table_and_hides_no_signal(base_case):
    X, y = base_case
    fit = hd.mnr(X.assign(g30=X.g1 + X.g2), y + 4 * X.g2)
    rows = fit.table.loc[["g1", "g2", "g30"]]
    assert (rows.status.str.startswith("collinear") | (rows.p_holm > 0.5)).all()
    assert all({"g1", "g2", "g10", "g20"} & set(features) for features in fit.signals().features)
    assert {"g2", "g10", "g20"} <= set(sum(fit.signals().features, ()))


def test_one_sample_gives_no_confident_p_value(base_case):
    X, y = base_case
    single, double = np.arange(50) == 7, np.isin(np.arange(50), [7, 8])
    table = hd.mnr(X.assign(g30=single, g31=double), y + 30 * single).table
    assert table.status["g30"] == "varies in one sample only"
    assert table.p_value["g31"] > 0.05


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_missing_feature_values_are_named(base_case, value):
    X, y = base_case
    X.loc[["s3", "s9"], "g7"] = value
    with pytest.raises(hd.InputError, match=r"2 missing.*g7 in sample s3.*impute.*drop"):
        hd.mnr(X, y)


def test_samples_with_a_missing_outcome_or_covariate_are_left_out(base_case):
    X, y = base_case
    age = pd.Series(np.arange(50.0) % 7, X.index, name="age")
    gone = ["s1", "s2", "s3"]
    complete = hd.mnr(X.drop(gone), y.drop(gone), covariates=age.drop(gone))
    y[["s1", "s2"]], age["s3"], X.loc["s1", "g5"] = np.nan, np.nan, np.nan
    fit = hd.mnr(X, y, covariates=age)
    assert_same(fit.table, complete.table)
    assert "2 samples with y missing" in fit.summary()
    assert "1 sample with age missing" in fit.summary()


def test_labelled_outcomes_are_matched_by_id(base_case):
    X, y = base_case
    plain = hd.mnr(X, y).table
    assert_same(hd.mnr(X, y[::-1]).table, plain)
    numbered, y_numbered = X.reset_index(drop=True), y.reset_index(drop=True)
    assert_same(hd.mnr(numbered, y_numbered.sort_values()).table, plain)
    assert_same(hd.mnr(numbered[::-1], y_numbered).table, plain)
    summary = hd.mnr(X, y.rename({"s4": "stray"})).summary()
    assert "unmatched in y: s4" in summary
    assert "unmatched in X: stray" in summary
    with pytest.raises(hd.InputError, match="share no sample id"):
        hd.mnr(X, y.rename(str.upper))
    with pytest.raises(hd.InputError, match="repeats the sample ids s5"):
        hd.mnr(X, y.rename({"s4": "s5"}))


def test_labelled_inputs_agree_with_each_other_when_x_has_no_ids(base_case):
    X, y = base_case
    values, age = X.drop(columns="g10").to_numpy(), X.g10
    assert_same(hd.mnr(values, y, covariates=age[::-1]).table, hd.mnr(values, y, covariates=age).table)


def test_a_transposed_matrix_is_recognised(base_case):
    X, y = base_case
    for wrong in (X.T, X.T.to_numpy()):
        with pytest.raises(hd.InputError, match="transposed"):
            hd.mnr(wrong, y)


@pytest.mark.parametrize(("no", "yes"), [(1, 2), (False, True), ("control", "case"), ("ALL", "AML")])
def test_binary_outcomes_in_any_coding(base_case, no, yes):
    X, y = base_case
    plain = hd.mnr(X, (y > 0).astype(int)).table
    coded = (y > 0).map({False: no, True: yes})
    fit = hd.mnr(X, coded)
    assert_same(fit.table, plain, ["estimate", "p_value"])
    assert f"The event is y = {yes}" in fit.summary()
    assert "odds ratio" in fit.summary()
    np.testing.assert_allclose(hd.mnr(X, coded, event_level=no).table.estimate, -plain.estimate, rtol=1e-5)


def test_separation_gives_a_finite_significant_estimate(base_case):
    X, _ = base_case
    table = hd.mnr(X, X.g1 > 0).table
    assert np.isfinite(table.drop(columns="status")).all(axis=None)
    assert table.index[table.p_holm < 0.05].tolist() == ["g1"]
    classical = hd.mnr(X, X.g1 > 0, errors="classical").table.loc["g1"]
    assert np.isnan(classical.p_value)
    assert "separates" in classical.status


def test_pure_noise_gives_a_full_table_and_no_discovery(base_case):
    fit = hd.mnr(base_case[0], np.random.default_rng(9).standard_normal(50))
    assert (fit.table.status == "ok").all()
    assert fit.table.p_holm.min() > 0.05
    assert fit.signals().empty
    assert "Signals: none" in fit.summary()


def test_models_are_sized_by_the_events():
    X = hd.simulate.features("toeplitz", 300, 200)
    time, _ = hd.simulate.outcome("cox", X[:, 0] + X[:, 50] + X[:, 99] + X[:, 150])
    event = time < np.sort(time)[10]
    for y in ((np.minimum(time, np.sort(time)[10]), event), event):
        fit = hd.mnr(X, y)
        assert max(len(fit.explain(j).adjusted_for) for j in range(0, 200, 25)) <= 7
        assert (fit.table.status == "ok").all()


def test_a_batch_covariate_removes_the_batch_effect(base_case):
    X, _ = base_case
    batch, genes = np.arange(50) % 2, [f"g{j}" for j in range(30, 40)]
    X[genes] += 3 * batch[:, None]
    Y = 3 * batch[:, None] + np.random.default_rng(0).standard_normal((50, 60))
    table = hd.mnr_many(X, Y, covariates=np.where(batch, "late", "early"), features=genes).table
    assert 0.02 < np.mean(table.p_value < 0.05) < 0.075  # 600 tests: 0.05 within three standard errors


def test_every_container_gives_the_dense_answer(base_case):
    X, y = base_case
    values, y = np.where(X > 0, X, 0).astype(np.float32), y.to_numpy()
    plain = hd.mnr(values.astype(float), y).table
    frozen = values.copy()
    frozen.flags.writeable = False
    for same in (frozen, sparse.csr_matrix(values), sparse.coo_array(values), values.tolist()):
        assert_same(hd.mnr(same, y).table, plain, ["estimate", "p_value"])
    own = np.asfortranarray(values, float)
    hd.mnr(own, y)
    np.testing.assert_array_equal(own, values)


def test_one_feature_gives_simple_regression(base_case):
    X, y = base_case
    row = hd.mnr(X[["g1"]], y, errors="classical").table.loc["g1"]
    assert row.p_value == pytest.approx(stats.linregress(X.g1, y).pvalue, rel=1e-8)
    assert hd.mnr(X[["g1"]], y).signals().features.tolist() == [("g1",)]


def test_ranking_survives_underflow():
    X = hd.simulate.features("independent", 2000, 20)
    fit = hd.mnr(X, hd.simulate.outcome("gaussian", X[:, :3] @ [30, 60, 0.4], 1))
    assert fit.table.p_value[:2].tolist() == [0, 0]
    assert 0 < fit.table.p_value[2] < 1e-40
    assert fit.ranked().index[:3].tolist() == [1, 0, 2]
    assert fit.signals().features[:3].tolist() == [(1,), (0,), (2,)]


def test_chosen_features_get_the_same_rows():
    X, y, *_ = hd.simulate.study("ar2")
    table = hd.mnr(X, y, features=[400, 3, 17]).table
    assert table.index.tolist() == [3, 17, 400]
    assert_same(table, hd.mnr(X, y).table, ["estimate", "p_value", "ci_low"])


def test_features_named_on_two_levels(base_case):
    X, y = base_case
    fit = hd.mnr(X.set_axis(pd.MultiIndex.from_product([["rna"], X.columns]), axis=1), y)
    assert fit.signals().features[0] == (("rna", "g1"),)
    assert fit.explain(("rna", "g1")).effects.p_value["conditional"] == fit.table.p_value.iloc[0]


def test_the_html_summary_escapes_names(base_case):
    X, y = base_case
    page = hd.mnr(X.rename(columns={"g1": "<b>x</b>"}), y).summary()._repr_html_()
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page


ONES, STEPS = np.ones(50), np.arange(50.0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"y": 0 * y}, "y is constant"),
        (lambda X, y: {"y": ["case"] * 50, "family": "binomial"}, "y is constant"),
        (lambda X, y: {"X": X.assign(leak=2 * y)}, "leak is the outcome itself"),
        (lambda X, y: {"covariates": y.rename("leak")}, "leak is the outcome itself"),
        (lambda X, y: {"X": X.assign(tissue="lung")}, "not numeric: tissue"),
        (lambda X, y: {"y": (STEPS - 1, ONES)}, "negative in sample s1"),
        (lambda X, y: {"y": (STEPS, 0 * ONES)}, "No sample has an event"),
        (lambda X, y: {"y": (STEPS, STEPS == 3)}, "too few events"),
        (lambda X, y: {"y": STEPS - 1, "family": "poisson"}, "needs counts.*s1"),
        (lambda X, y: {"y": STEPS / 2, "family": "poisson"}, "needs counts"),
        (lambda X, y: {"y": y[:49].to_numpy()}, "49 values but X has 50 rows"),
        (lambda X, y: {"y": ["a", "b", "c", "d", "e"] * 10, "family": "gaussian"}, "no quantity"),
        (lambda X, y: {"family": "cox"}, r"y=\(time, event\)"),
        (lambda X, y: {"family": "normal"}, "Choose one of: gaussian"),
        (lambda X, y: {"strata": STEPS}, "Every stratum lacks a second sample"),
        (lambda X, y: {"offset": ONES}, "offset applies to the poisson family"),
        (lambda X, y: {"event_level": 1}, "event_level applies"),
        (lambda X, y: {"clusters": STEPS // 2, "errors": "classical"}, "With clusters"),
        (lambda X, y: {"clusters": STEPS % 2}, "only 2 subjects"),
        (lambda X, y: {"features": ["G11"]}, "Did you mean 'g11'"),
        (lambda X, y: {"selector": list(X)}, "sparser selector"),
        (lambda X, y: {"level": 95}, "between 0 and 1"),
        (lambda X, y: {"threads": 0}, "at least 1"),
        (lambda X, y: {"memory": "lots"}, "8GB"),
        (lambda X, y: {"X": X[:4], "y": y[:4]}, "Only 4 samples"),
        (lambda X, y: {"X": np.broadcast_to(0.0, (50, 6_000_000)), "y": STEPS}, "limit is 5,000,000"),
    ],
)
def test_bad_input_names_its_cause(base_case, change, message):
    X, y = base_case
    with pytest.raises(hd.InputError, match=message):
        hd.mnr(**{"X": X, "y": y} | change(X, y))
