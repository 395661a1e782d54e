"""Each set's lead, refitted beside the other leads and the background: its interval and its p-value."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from ....core.arrays import Floats, Lists
from ....core.linalg import squares
from ....core.random_effect import Whitener
from ....core.subset import SubsetModel
from ....results.estimates import Estimates, critical_value
from ..linear import LinearModel
from ..working import WorkingModel
from .posterior import Posterior


def refit_leads(posterior: Posterior, robust: bool, level: float) -> Estimates:
    """By the table's own fit and test, so they owe nothing to the prior on the slopes.

    A p-value is multiplied by the number of features. The choice of the other leads is a search too, so it is
    raised to that of a test that nothing has an effect. Half of that test's level goes to the best lead
    alone, and half to all the leads together, shared among all the sets that they could have been.
    """
    model, leads = posterior.model, posterior.leads
    problem, count, p = model.problem, len(leads), len(model.columns)
    each = np.arange(count)

    def fits(working: WorkingModel, rows: Floats) -> SubsetModel:
        errors = {"robust": robust, "clusters": problem.clusters}
        return working.subset_model(problem.nuisance, rows[:0], True, **errors).on(rows)

    rows, patterns = model.start.whiten(model.columns[leads]), model.rows(posterior.patterns)
    shrinkage, others = model.shrinkage[posterior.setting[0]], [each.tolist()] * count
    # A doubtful set may be the other half of one effect, which the two would hide from each other.
    likely = each[[own.probabilities[-1] > model.tuning.least_probability for own in posterior.sets]]
    plain = fits(model.start, rows).fit_each(np.tile(each, 2), Lists.of([[]] * count + [likely] * count))
    if isinstance(model.start, LinearModel):
        whiten: Whitener = partial(model.kinship.damp, shares=1 - np.sqrt(1 - shrinkage))
        own_effect = model.ratios[posterior.setting[0]] * model.weights[leads].min()  # which is no noise
        whitened = replace(model.start, whiteners=(*model.start.whiteners, whiten), own_variance=own_effect)
        beside = fits(replace(whitened, components=whiten(patterns)), whiten(rows))
    else:
        if shrinkage.any():
            # With x - c V^-1 x in the fit, the slope of x is that of generalised least squares.
            adjusted = model.rows(leads)
            rows = np.vstack([rows, _rest(adjusted, model.kinship.damp(adjusted, shrinkage))])
            others = [[*own, count + place] for place, own in enumerate(others)]
        beside = fits(replace(model.start, components=patterns), rows)
    refits = Estimates.of(beside.fit_each(each, Lists.of(others), level=level), level)

    tests = np.where(np.isin(leads, problem.targets), len(problem.targets), p)
    p_values = np.r_[Estimates.of(plain, level).p_value, refits.p_value].reshape(3, count)
    alone, given, given_background = np.nan_to_num(p_values, nan=1.0) * tests
    together = np.nan_to_num(beside.test_sets(each[None], Lists.of([[]]))[0].p_value, nan=1.0)
    choices = min(special.comb(p, count), 1e250) * count * (count + 1)
    anything = min(2 * alone.min(), 2 * choices * together, 1)
    adjusted = np.minimum(given, given_background).clip(anything, 1)
    widened = refits.widened(*_credible_limits(posterior, level))
    return replace(widened, p_value=np.fmax(adjusted, refits.p_value))


def _credible_limits(posterior: Posterior, level: float) -> tuple[Floats, Floats]:
    """Of each set's summed effect, over the models that hold a member. A refit takes one model as given."""
    model, moments = posterior.model, np.zeros((3, len(posterior.sets)))
    leads = model.columns[posterior.leads]
    for state in posterior.states:
        fit, held = (
            model.fit(state),
            np.array([np.isin(state.members, each.members) for each in posterior.sets]),
        )
        signs = held * np.sign(leads @ model.rows(state.members).T)
        sums, variances = signs @ fit.slopes, np.vecdot(signs @ fit.covariance, signs).clip(min=0)
        moments += held.any(axis=1), sums, sums**2 + variances
    mean, square = moments[1:] / np.where(moments[0], moments[0], np.nan)
    reach = critical_value(level) * np.sqrt(np.abs(square - mean**2))
    return mean - reach, mean + reach


def _rest(rows: Floats, directions: Floats) -> Floats:
    """Each row less its projection on its own direction."""
    slopes = np.vecdot(rows, directions) / (squares(directions) + 1e-300)
    return np.asarray(rows - slopes[:, None] * directions)
