"""Labels and codes in the outcome: the right model, or a question. And notes on suspect values."""

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer.problem import build_problem

RNG = np.random.default_rng(3)
X = pd.DataFrame(RNG.normal(size=(120, 30)), [f"s{i}" for i in range(120)]).add_prefix("g")
DEATH, VISIT = RNG.exponential(np.exp(-X.g0.to_numpy())), RNG.exponential(2, 120)
TIME, EVENT = np.minimum(DEATH, VISIT), DEATH <= VISIT
Y = 1.5 * X.g1 + RNG.normal(size=120)


def coded(y, **options):
    """The outcome as the model sees it, in the input's order."""
    problem = build_problem(X, y, **options)
    return problem.outcome.y[np.argsort(problem.design.rows)].tolist()


def notes(X, y, **options):
    return " ".join(build_problem(X, y, **options).notes)


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        *((1, 0), (2, 1), (True, False), ("1", "0"), ("Dead", "Alive"), ("yes", "No"), ("DOD", "censored")),
        *(("1:DECEASED", "0:LIVING"), ("1:Recurred/Progressed", "0:DiseaseFree"), ("1:A", "0:Z")),
    ],
)
def test_event_flags_that_are_certain(yes, no):
    assert coded((TIME, np.where(EVENT, yes, no))) == EVENT.tolist()


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        *(("DOD", "NED"), ("Progressed", "Progression free"), ("relapsed", "remission"), ("D", "A")),
        *(("dead", "relapse"), ("failure", "alive"), ("negative", "positive"), (1, 9), (-1, 1)),
    ],
)
def test_other_event_flags_are_asked_about(yes, no):
    y = TIME, np.where(EVENT, yes, no)
    with pytest.raises(hd.InputError, match="--event-level"):
        build_problem(X, y)
    assert coded(y, event_level=yes) == EVENT.tolist()


@pytest.mark.parametrize("name", ["censored", "OS_CNSR", "is alive"])
def test_a_flag_named_for_censoring_is_asked_about(name):
    y = TIME, pd.Series(~EVENT, X.index, int, name)
    with pytest.raises(hd.InputError, match=f"called {name}, so 1 could mean censored"):
        build_problem(X, y)
    assert coded(y, event_level=0) == EVENT.tolist()
    assert coded((TIME, pd.Series(np.where(EVENT, "dead", "alive"), name=name))) == EVENT.tolist()


def test_the_later_of_two_ordered_levels_is_the_event():
    grade = pd.Categorical(np.where(EVENT, "high", "low"), ["none", "low", "high"], ordered=True)
    assert coded(grade) == coded(pd.Series(grade, X.index)[::-1]) == coded((TIME, grade)) == EVENT.tolist()
    assert build_problem(X, grade).classes == ("low", "high")
    polars = pytest.importorskip("polars")
    assert coded(polars.Series(list(grade), dtype=polars.Enum(["low", "high"]))) == EVENT.tolist()
    backwards = pd.Categorical(np.where(EVENT, "dead", "alive"), ["dead", "alive"], ordered=True)
    with pytest.raises(hd.InputError, match="--event-level"):
        build_problem(X, (TIME, backwards))


def test_classes_keep_their_words():
    y = np.where(EVENT, "AML", "ALL")
    assert build_problem(X, y).classes == ("ALL", "AML")
    assert build_problem(X, y, event_level="ALL").classes == ("AML", "ALL")
    assert build_problem(X, EVENT + 1.0).classes == ("1", "2")
    assert build_problem(X, Y).classes is None


@pytest.mark.parametrize("family", [None, "gaussian", "poisson"])
@pytest.mark.parametrize(
    "y",
    [["1", "2", "3"] * 40, pd.Categorical([1, 2, 3] * 40), pd.Categorical([0.5, 1, 2] * 40, ordered=True)],
)
def test_three_classes_are_no_quantity(y, family):
    if family is None and getattr(y, "ordered", False):
        assert build_problem(X, y).family.ordered
        return
    with pytest.raises(hd.InputError, match="y has 3 classes"):
        build_problem(X, y, family=family)


def test_numbers_are_a_quantity_in_any_container():
    assert coded(Y.astype(object)) == coded(Y)
    assert coded(Y.astype(str)) == pytest.approx(coded(Y))
    assert coded(np.array([1, 2, 3] * 40, object)) == coded([1, 2, 3] * 40)


@pytest.mark.parametrize(("shift", "code"), [(0, 9), (1, -9), (0, 999)])
def test_a_code_among_two_classes_makes_no_linear_model(shift, code):
    y = np.r_[code, EVENT[1:] + shift]
    with pytest.raises(hd.InputError, match=f"but {code} in sample s0"):
        build_problem(X, y)
    assert build_problem(hd.prepare(X, as_given=True), y, family="gaussian").family.linear


@pytest.mark.parametrize(
    "time",
    [
        np.where(EVENT, TIME, np.nan),
        np.where(EVENT, np.nan, TIME),
        np.where(EVENT | (np.arange(120) < 10), TIME, np.nan),
        pd.Series(TIME, X.index)[EVENT],
    ],
)
def test_times_that_one_level_lacks(time):
    with pytest.raises(hd.InputError, match=r"censored.*--censor-time"):
        build_problem(X, (time, np.where(EVENT, "Dead", "Alive")))


def test_a_few_missing_times_are_left_out():
    time, flags = np.r_[[np.nan] * 8, TIME[8:]], np.where(EVENT, "Dead", "Alive").astype(object)
    flags[:2] = "Not Reported"
    assert coded((time, flags)) == EVENT[8:].tolist()


def test_flags_that_the_censored_lack():
    with pytest.raises(hd.InputError, match="If an empty flag means censored"):
        build_problem(X, (TIME, np.where(EVENT, 1, np.nan)))


def test_row_numbers_from_0_never_meet_those_from_1():
    with pytest.raises(hd.InputError, match="pandas counts from 0"):
        build_problem(X.reset_index(drop=True)[::-1], Y.set_axis(range(1, 121)))


@pytest.mark.parametrize("swapped", [False, True])
def test_shuffled_row_numbers_beside_plain_ones(swapped):
    y, age = Y.reset_index(drop=True), pd.Series(VISIT)
    y, age = (y, age[::-1]) if swapped else (y[::-1], age)
    with pytest.raises(hd.InputError, match="row numbers in different orders"):
        build_problem(X.to_numpy(), y, covariates=age)


def test_a_far_value_is_named():
    assert "far outside" not in notes(X, Y, covariates=VISIT)
    assert "y lies far outside its other values in sample s7 (950)" in notes(X, Y.mask(X.index == "s7", 950))
    assert "time lies far outside its other values in sample s0 (950)" in notes(
        X, (np.r_[950, TIME[1:]], EVENT)
    )
    age = pd.Series(np.r_[-95, VISIT[1:]], name="age")
    assert "age lies far outside its other values in sample s0 (-95)" in notes(X, Y, covariates=age)
    spoilt = X.copy()
    spoilt.loc[["s7", "s9"], "g1"] = 999
    assert "g1 in sample s7 (999), s9 (999)." in hd.mnr(spoilt, Y).summary()


@pytest.mark.parametrize(("y", "hidden"), [(Y, "g1"), ((TIME, EVENT), "g0"), (Y > 0, "g1")])
def test_of_many_far_values_those_are_named_that_hide_an_effect(y, hidden):
    spoilt = X + 999 * np.eye(120, 30)
    found = notes(spoilt, y)
    assert f"effect: {hidden} in sample s{hidden[1]} (" in found
    assert found.count(" in sample ") == 1


def test_a_lone_far_value_is_named_whatever_the_outcome():
    spoilt = X.copy()
    spoilt.loc["s7", "g20"] = 999
    assert "g20 in sample s7 (999)." in notes(spoilt, Y)


def test_rare_variants_are_no_far_values():
    assert "far outside" not in notes(np.random.default_rng(0).binomial(2, 0.02, (120, 400)), Y)


def test_counts_and_proportions_are_told_their_transform():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(2, 1, 600), (120, 600))
    shares = counts / counts.sum(axis=1, keepdims=True)
    assert "--transform cpm" in notes(counts, Y)
    assert all("--transform clr" in notes(values, Y) for values in (shares, (100 * shares).round(3)))
    for values in (X, counts % 3, rng.random((120, 600)), hd.prepare(counts, transform="cpm")):
        assert "--transform" not in notes(values, Y)


@pytest.mark.parametrize(
    ("y", "does"),
    [
        (X.g5 > 0, "separates the outcome"),
        ((np.exp(X.g5), np.ones(120)), "orders the survival times"),
        ((np.exp(-X.g5), EVENT), "orders the survival times"),
    ],
)
def test_only_the_separating_feature_is_blamed(y, does):
    status = hd.mnr(X, y, errors="classical").table.status
    assert status["g5"] == f"no finite estimate: it {does}"
    assert set(status.drop("g5")) == {f"no estimate beside g5, which {does}"}


def test_separation_by_a_covariate_by_two_features_or_in_a_few_carriers():
    status = hd.mnr(X.drop(columns="g5"), X.g5 > 0, covariates=X.g5, errors="classical").table.status
    assert set(status) == {"no estimate beside g5, which separates the outcome"}
    status = hd.mnr(X, X.g5 + X.g6 > 0, errors="classical").table.status
    assert status.str.contains("together").all()
    carriers = EVENT & (np.arange(120) < 8)
    status = hd.mnr(X.assign(g5=carriers), EVENT, errors="classical").table.status
    assert status[status != "ok"].to_dict() == {"g5": "no finite estimate: it separates the outcome"}


@pytest.mark.parametrize(
    "name", ["isCensored", "osCens", "event_free", "Progression-free", "Survivor", "survival", "in remission"]
)
def test_a_flag_named_for_the_good_outcome_is_asked_about(name):
    flags = pd.Series(~EVENT, X.index, name=name).astype(int)
    with pytest.raises(hd.InputError, match="event_level"):
        coded((TIME, flags))
    assert coded((TIME, flags), event_level=0) == EVENT.tolist()


@pytest.mark.parametrize("name", ["survival_status", "relapse_free_event", "Disease Free Status", "license"])
def test_a_flag_named_for_the_event_is_taken(name):
    assert coded((TIME, pd.Series(EVENT.astype(int), X.index, name=name))) == EVENT.tolist()


def test_a_number_that_contradicts_its_word_is_asked_about():
    with pytest.raises(hd.InputError, match="event_level"):
        coded((TIME, np.where(EVENT, "0:DECEASED", "1:LIVING")))


@pytest.mark.parametrize(
    "form", [lambda m: m.astype(object), pd.Series.to_dict, pd.Series.to_frame, lambda m: m.where(m)]
)
def test_every_form_of_a_labelled_mask_is_matched_by_label(form):
    mask = pd.Series(X.columns.isin(["g1", "g3"]), X.columns)[::-1]
    assert build_problem(X, Y, features=form(mask)).requested.tolist() == [1, 3]


def test_row_numbers_from_zero_and_one_are_refused_once_rows_are_lacking_or_shuffled():
    zero, one = range(120), range(1, 121)
    for features, y in (
        (X.set_axis(one), Y.set_axis(zero).drop([5, 7])),
        (X.set_axis(zero).drop(9), Y.set_axis(one)),
        (X.set_axis(zero), Y.set_axis(one)[::-1]),
        (X.set_axis(one)[::-1], Y.set_axis(zero)),
    ):
        with pytest.raises(hd.InputError, match="look like row numbers"):
            build_problem(features, y)
    assert build_problem(X.set_axis(one), Y.set_axis(one).drop([1, 120])).design.n == 118
    assert build_problem(X.set_axis(zero), Y.set_axis(zero).drop([0, 119])).design.n == 118
