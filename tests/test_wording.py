"""The numbers and sentences that the summary and the report share."""

import re

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer.results.rounding import interval_texts, p_texts, significant


def test_numbers_are_rounded_once_and_keep_their_digits():
    values = [0.123496, 0.99996, 99.96, 1234.9, -2.5e7, 1.5e-5, 0, np.nan, -np.inf]
    assert significant(values) == [
        "0.123",
        "1.00",
        "100",
        "1230",
        "-2.50e+07",
        "1.50e-05",
        "0",
        "",
        "unbounded",
    ]
    assert p_texts([0.04496, 1, 0, np.nan]) == ["0.045", "1", "<1e-300", ""]


def test_a_ratio_is_never_infinite_or_zero_and_its_limits_differ():
    logs = np.array([[900, -900, np.inf], [0, -np.inf, 50], [4e-4, 3e-4, 5e-4]])
    assert list(zip(*interval_texts(logs, logs=True), strict=True)) == [
        (">1e+300", "<1e-300", "unbounded"),
        ("1.00", "unbounded", "5.18e+21"),
        ("1.00040", "1.00030", "1.00050"),
    ]


@pytest.mark.parametrize("unit", [1e-8, 1e4])
def test_where_raw_units_say_nothing_the_ratio_is_per_standard_deviation(base_case, unit):
    X, y = base_case
    fit = hd.mnr(X * unit, y + 3 * X.g1 > 0)
    signal = fit.signals().iloc[0]
    ratio = np.exp(signal.estimate * unit * X[signal.lead].std(ddof=0))
    assert float(re.search(r"(\S+) +\[.*\] +SD", fit.summary())[1]) == float(f"{ratio:.3g}")
    for text in (fit.summary(), fit.explain(signal.lead).summary()):
        assert "per SD" in text
        assert not re.search(r"\binf\b|[\[ ]0[,\] ]+\[|\[0,", text)


def test_each_direction_is_in_the_outcomes_own_words():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((200, 20))).add_prefix("g")
    eta, always = X.g0 - X.g1, np.ones(200)
    sick = eta + 0.5 * rng.logistic(size=200) > 0
    counts = pd.Series(rng.poisson(np.exp(eta / 2)), name="attacks")
    for y, options, rises, falls in [
        ((eta + rng.standard_normal(200)).rename("HDL"), {}, "Higher g0 goes with higher HDL", "lower HDL"),
        (sick.map({True: "AML", False: "ALL"}), {}, "g0 is higher in AML than in ALL", "g1 is lower in AML"),
        (
            sick.map({True: "AML", False: "ALL"}),
            {"event_level": "ALL"},
            "g0 is lower in ALL",
            "g1 is higher in ALL",
        ),
        (
            sick.astype(int).rename("case"),
            {},
            "g0 is higher in case = 1 than in case = 0",
            "g1 is lower in case = 1",
        ),
        (
            counts,
            {"family": "poisson"},
            "g0 goes with a higher count of attacks",
            "g1 goes with a lower count",
        ),
        ((rng.exponential(np.exp(-eta)), always), {}, "g0 goes with shorter survival", "g1 goes with longer"),
    ]:
        fit = hd.mnr(X, y, **options)
        meanings = fit.signals().set_index("lead")["meaning"]
        assert rises in meanings["g0"] and falls in meanings["g1"]
        assert all(meaning in fit.summary() for meaning in meanings)


def test_finding_nothing_is_not_told_as_no_effect():
    rng = np.random.default_rng(0)
    summary = hd.mnr(rng.standard_normal((60, 100)), rng.standard_normal(60)).summary()
    assert "An empty list does not show that there is no effect" in summary
    assert "% chance" not in summary
