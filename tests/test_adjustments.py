"""What the default allows for: curves, unequal noise, depth, and hazards that are not proportional."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cox_designs import NAMES, cox_design
from test_designs import REFERENCE, full, sets

import hdinfer as hd
from hdinfer.core.hazards import proportional_hazards
from hdinfer.families import FAMILIES
from hdinfer.problem import build_problem


@pytest.mark.parametrize("family", [*FAMILIES])
def test_a_feature_that_shares_a_curve_in_age_is_no_finding(family):
    rng = np.random.default_rng(0)
    X, age = rng.standard_normal((400, 60)), pd.Series(rng.uniform(20, 80, 400), name="age")
    curve = ((age - 50) ** 2 / 270 - 1.1).to_numpy()
    X[:, 0] += 2 * curve
    y = hd.simulate.outcome(family, curve + 0.02 * (age.to_numpy() - 50), rng)
    fit = hd.mnr(X, y, family=family, covariates=age)
    assert fit.signals().empty
    assert min(fit.table.p_holm.min(), fit.marginal().p_holm.min(), fit.overall().p_value) > 0.01
    assert fit.covariates.index.tolist() == ["age"]
    assert fit.covariates.ci_low["age"] < 0.02 < fit.covariates.ci_high["age"]
    assert hd.mnr(X, y, family=family, covariates=age, errors="classical").table.p_holm[0] < 1e-4


def test_curves_keep_to_the_events_and_the_one_that_matters_comes_first():
    rng = np.random.default_rng(1)
    X, covariates = rng.standard_normal((200, 5)), rng.standard_normal((200, 10))
    terms = build_problem(
        X, covariates[:, 7] ** 2 + rng.standard_normal(200) > 3, covariates=covariates
    ).covariates
    assert "covariates_7" in terms.curved
    assert len(terms.columns) <= 16


def test_covariates_interact_with_the_treatment_too():
    rng = np.random.default_rng(2)
    X, (sex, arm) = rng.standard_normal((200, 40)), rng.integers(2, size=(2, 200))
    X[:, 0] += 5 * sex
    y = 2 * sex * arm + rng.standard_normal(200)
    assert hd.signals(X, y, interact=arm, covariates=sex).empty
    theirs = sm.OLS(y, sm.add_constant(np.c_[sex, arm, sex * arm, X[:, :2], X[:, :2] * arm[:, None]])).fit()
    ours = full(X[:, :2], y, interact=arm, covariates=sex)
    np.testing.assert_allclose(ours, np.c_[theirs.params, theirs.bse][-2:], rtol=1e-8)


@pytest.mark.parametrize("family", ["gaussian", "cox"])
def test_a_curved_main_effect_is_no_interaction_of_its_own_or_of_a_correlate(family):
    rng = np.random.default_rng(3)
    X, arm = rng.standard_normal((600, 40)), rng.integers(2, size=600)
    X[:, 0] = 0.6 * X[:, 0] + 0.8 * X[:, 1] + 1.5 * (arm - 0.5)
    y = hd.simulate.outcome(family, 0.6 * X[:, 0] ** 2, rng)
    fit = hd.mnr(X, y, interact=arm)
    assert fit.signals().empty
    assert min(fit.table.p_holm.min(), fit.overall().p_value) > 0.01
    assert len(hd.signals(X, y, interact=arm, errors="classical"))


def test_a_control_arm_is_the_reference_whatever_the_alphabet_says(base_case):
    fit = hd.mnr(*base_case, interact=np.resize(["Placebo", "drug"], 50))
    assert fit.study.modifier.arms == ("Placebo", "drug")


def test_a_more_variable_group_gives_no_findings():
    rng = np.random.default_rng(4)
    group = np.arange(200) < 40
    X, Y = rng.standard_normal((200, 200)) * (1 + group[:, None]), rng.standard_normal((200, 40))
    fits = hd.mnr_many(X, Y * (1 + 2 * group[:, None]), covariates=group).values()
    assert sum(fit.table.p_holm.min() < 0.05 for fit in fits) <= 4
    assert sum(fit.overall().significant for fit in fits) <= 5
    assert all("noise's size" in " ".join(fit.notes) for fit in fits)


def sequenced(deeper, rng):
    y, shares = np.arange(120) % 2, np.exp(rng.normal(0, 2.5, 300))
    depth = 20_000 * np.exp(rng.normal(0, 0.3, 120)) * deeper**y
    return pd.DataFrame(
        rng.negative_binomial(2, 2 / (2 + depth[:, None] * shares / shares.sum()))
    ), pd.Series(y)


@pytest.mark.parametrize("transform", ["cpm", "clr"])
def test_depth_is_adjusted_for_where_it_follows_the_outcome(transform):
    rng = np.random.default_rng(5)
    counts, y = sequenced(2.0, rng)
    X = hd.prepare(hd.prepare(counts, transform=transform), prevalence=0.2)
    fit = hd.mnr(X.sample(frac=1, random_state=0), y)
    assert fit.study.covariates == ["depth"]
    assert fit.overall().p_value > 0.01 > hd.mnr(X.to_numpy(), y).overall().p_value
    assert hd.mnr(hd.prepare(sequenced(1.0, rng)[0], transform=transform), y).study.covariates == []
    with pytest.raises(hd.InputError, match="Thin the counts"):
        hd.mnr(hd.prepare(sequenced(30.0, rng)[0], transform=transform), y)


@pytest.mark.parametrize("name", NAMES)
def test_the_test_of_proportional_hazards_is_rs(name):
    (X, y, options), theirs = cox_design(name), pd.read_csv(REFERENCE / "designs_zph.csv")
    problem = build_problem(X, y, **options)
    outcome = problem.outcome
    if outcome.weighted:  # as in R, where their scale counts
        outcome = outcome.reweighted(options["weights"].to_numpy()[problem.design.rows])
    ours = proportional_hazards(outcome, problem.design.columns[problem.design.column_of])
    np.testing.assert_allclose(ours, theirs.query("fit == @name").p, rtol=1e-6)


def test_the_summary_names_an_effect_that_fades():
    rng = np.random.default_rng(6)
    X = rng.standard_normal((400, 50))
    early, late = (
        rng.exponential(np.exp(-1.2 * X[:, 0] - 0.7 * X[:, 1])),
        rng.exponential(np.exp(-0.7 * X[:, 1])),
    )
    fit = hd.mnr(X, (np.where(early < 0.5, early, 0.5 + late), np.ones(400)))
    assert sorted(sets(fit.signals()), key=min) == [{0}, {1}]
    assert fit.signals().set_index("lead").p_proportional.lt(0.01).to_dict() == {0: True, 1: False}
    assert "not proportional" in fit.summary()
