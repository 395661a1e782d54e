"""Whether a signal's effect is one number: the same in every cohort, and at every time."""

import numpy as np
from scipy import special

from ....core.arrays import Floats, Ints, Lists
from ....core.hazards import proportional_hazards
from ....problem import Problem
from ....problem.interaction import Interactions
from ....results.estimates import Estimates
from ....results.signals import Signal
from ..search import Search


def checked(sets: list[Signal], beside: list[Signal], search: Search) -> list[Signal]:
    """In one model of their leads and those `beside` them."""
    problem, leads = search.problem, np.array([each.columns[0] for each in sets + beside], np.int64)
    if not sets:
        return sets
    if isinstance(design := problem.design, Interactions):
        leads = np.r_[leads, design.main_of[leads]]
    if problem.family.survival:
        p_values = _hazard_tests(problem, leads)
        sets = [each._replace(p_proportional=p) for each, p in zip(sets, p_values, strict=False)]
    if problem.origin.cohorts:
        sets = [_in_cohorts(each, leads, search) for each in sets]
    return sets


def _hazard_tests(problem: Problem, leads: Ints) -> Floats:
    own = problem.covariates.columns[: len(problem.covariates.scale)]
    return proportional_hazards(problem.outcome, np.vstack([problem.design.columns[leads], own]))


def _in_cohorts(signal: Signal, leads: Ints, search: Search) -> Signal:
    """With a slope in each, and Cochran's test that they are equal."""
    problem, options, lead = search.problem, search.options, signal.columns[0]
    each, columns = np.arange(len(problem.origin.cohorts)), problem.design.columns
    model = search.start.subset_model(
        problem.nuisance, columns[leads[leads != lead]], robust=options.robust, clusters=problem.clusters
    )
    parts = search.start.whiten((problem.outcome.stratum == each[:, None]) * columns[lead])
    raw = model.on(parts).fit_each(each, Lists.of([each] * len(each)), level=options.level)
    fits, known = Estimates.of(raw, options.level), raw.status == "ok"
    effects = np.where(known, [fits.estimate, fits.ci_low, fits.ci_high], np.nan).T
    if known.sum() < 2:
        return signal._replace(cohorts=effects)
    slopes, precisions = fits.estimate[known], fits.std_error[known] ** -2
    scatter = precisions @ (slopes - np.average(slopes, weights=precisions)) ** 2
    return signal._replace(cohorts=effects, p_heterogeneity=special.chdtrc(known.sum() - 1, scatter))
