"""Each set's lead, refitted beside the other leads and the background: its interval and its p-value."""

from dataclasses import replace

import numpy as np
from scipy import special

from ....core.arrays import Floats, Lists
from ....core.linalg import squares
from ....core.subset import SubsetModel
from ....results.estimates import Estimates, critical_value
from ....results.overall import ALPHA
from ..average import Average
from ..posterior.sample import Posterior
from ..working import WorkingModel


def refit_leads(posterior: Posterior, robust: bool, level: float) -> Estimates:
    """By the table's own fit and test, so they owe nothing to the prior on the slopes.

    A p-value is multiplied by the number of features. The choice of the other leads is a search too, so it is
    raised to that of a test that nothing has an effect. Half of that test's level goes to the best lead
    alone, and half to all the leads together, shared among all the sets that they could have been.
    """
    model, leads = posterior.model, posterior.leads
    problem, count, p = model.problem, len(leads), len(model.columns)
    each = np.arange(count)

    def fits(working: WorkingModel) -> SubsetModel:
        return working.subset_model(
            problem.nuisance, model.columns[:0], robust=robust, clusters=problem.clusters
        )

    rows, working, others = model.columns[leads], Average.over(posterior).working, [each.tolist()] * count
    # A doubtful set may be the other half of one effect, which the two would hide from each other.
    likely = each[[own.probabilities[-1] > model.tuning.least_probability(ALPHA) for own in posterior.sets]]
    unadjusted = fits(model.start).on(model.start.whiten(rows))
    plain = unadjusted.fit_each(np.tile(each, 2), Lists.of([[]] * count + [likely] * count))
    if model.linear:
        beside = fits(working).on(working.whiten(rows), working.own_variances[leads])
    else:
        if background := posterior.setting[0]:
            # With x - c V^-1 x in the fit, the slope of x is that of generalised least squares.
            adjusted = model.rows(leads)
            rows = np.vstack([rows, _rest(adjusted, model.weigh(adjusted, background))])
            others = [[*own, count + place] for place, own in enumerate(others)]
        beside = fits(working).on(rows)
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
    owner = np.full(len(model.odds), -1)
    for place, each in enumerate(posterior.sets):
        owner[each.members] = place
    for state, fit in zip(posterior.states, posterior.fits, strict=True):
        held = owner[state.members] == np.arange(len(leads))[:, None]
        signs = held * np.sign(leads @ fit.parts.T * fit.slopes)
        sums, variances = signs @ fit.slopes, np.vecdot(signs @ fit.covariance, signs).clip(min=0)
        moments += held.any(axis=1), sums, sums**2 + variances
    mean, square = moments[1:] / np.where(moments[0], moments[0], np.nan)
    reach = critical_value(level) * np.sqrt(np.abs(square - mean**2))
    return mean - reach, mean + reach


def _rest(rows: Floats, directions: Floats) -> Floats:
    """Each row less its projection on its own direction."""
    slopes = np.vecdot(rows, directions) / (squares(directions) + 1e-300)
    return np.asarray(rows - slopes[:, None] * directions)
