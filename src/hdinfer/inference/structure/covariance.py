"""The covariance test (Lockhart, Taylor, Tibshirani and Tibshirani 2014) along the exact lasso path."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...calls import public
from ...core.arrays import Floats, Ints
from ...core.blocks import Runner
from ...core.homotopy import Homotopy, Knot
from ...core.linalg import COLLINEAR
from ...errors import InputError, check_count, check_number, check_probability, listing
from ...problem import Problem
from ...selection.stepwise import stepwise
from .residuals import UnitResiduals, column_names, shared_notes
from .result import Structure

MOST_STEPS = 1000
_LEAST_STEPS = 10
_LEAST_DF = 10  # with fewer, the full least-squares fit says too little about the noise


@dataclass(frozen=True, eq=False, repr=False)
class CovarianceTest(Structure):
    """One test for each feature that enters the lasso path: was any signal still missing before it?

    Attributes
    ----------
    table : pandas.DataFrame
        One row per entry, indexed by `step`: the `feature`, which can enter twice; the `knot`, a penalty
        in the units of y for columns of length 1; `statistic`; `p_value`; and `forward_stop`, the
        smallest `alpha` at which the path is followed this far.
    features : list
        The lasso's model at the last step whose `forward_stop` is at most `alpha`, in input order.
        It can hold features with no effect, which entered while a signal was still missing.
    sigma : float
        The noise level that was used.
    """

    features: list[Hashable]
    sigma: float


@public
def covariance_test(
    problem: Problem,
    runner: Runner,
    *,
    sigma: float | None = None,
    steps: int | None = None,
    alpha: float = 0.05,
) -> CovarianceTest:
    """Test, as each feature enters the lasso path, whether the model before it already held every signal.

    That is not a test of the entering feature's own coefficient, and it gives no interval.

    Parameters
    ----------
    X, y, family, covariates, threads, progress
        As in `mnr`, for a continuous outcome.
    sigma : float, optional
        The noise's standard deviation. By default it comes from the full least-squares fit where that
        leaves 10 degrees of freedom, and otherwise from the model that the extended BIC selects.
    steps : int, optional
        The number of entries to test, at most 1,000. By default the path is followed until no later
        step could pass the stopping rule, and for at least 10.
    alpha : float
        The share of needless steps that the stopping rule allows (ForwardStop; G'Sell et al. 2016).

    Returns
    -------
    CovarianceTest
    """
    check_probability("alpha", alpha)
    if steps is not None:
        check_count("steps", steps)
        if steps > MOST_STEPS:
            raise InputError(f"steps is {steps:,}, and the limit is {MOST_STEPS:,}. Ask for fewer.")
    if sigma is not None:
        check_number("sigma", sigma, zero=False)
    data, design = UnitResiduals.of(problem), problem.design
    if sigma is None:
        noise, df, source = _noise(problem, data)
    else:
        noise, df, source = sigma / data.y_length, np.inf, "as given"
    most = steps or min(2 * min(design.p, data.df), MOST_STEPS)
    knots, statistics, spent = [], [], 0.0
    for knot, gain in _entries(data):
        knots.append(knot)
        statistics.append(gain / noise**2)
        spent += float(_stopping_cost(_tail(statistics[-1], df)))
        if len(knots) == most or (steps is None and len(knots) >= _LEAST_STEPS and spent > alpha * most):
            break

    statistic = np.array(statistics, float)
    p_value, index = _tail(statistic, df), pd.RangeIndex(1, len(knots) + 1, name="step")
    running_mean = np.cumsum(_stopping_cost(p_value)) / index.to_numpy()
    forward_stop = np.minimum(np.minimum.accumulate(running_mean[::-1])[::-1], 1)
    table = pd.DataFrame(
        {
            "feature": column_names(design, np.array([knot.entrant for knot in knots], np.int64)),
            "knot": np.array([knot.penalty for knot in knots]) * data.y_length,
            "statistic": statistic,
            "p_value": p_value,
            "forward_stop": forward_stop,
        },
        index,
    )
    passed = np.count_nonzero(forward_stop <= alpha)
    model = np.r_[knots[passed - 1].active, knots[passed - 1].entrant] if passed else np.zeros(0, np.int64)
    chosen = design.names[design.features_in(model)].tolist()
    headline = f"Covariance test, {design.n:,} samples, {len(design.names):,} features"
    notes = [
        f"ForwardStop at {100 * alpha:g}% ends at step {passed}, with: {listing(chosen, 10) or 'nothing'}.",
        "Each p-value asks whether a signal was still missing, not whether that feature has an effect.",
        f"The noise level is {noise * data.y_length:.3g}, {source}.",
    ]
    return CovarianceTest(table, headline, notes + shared_notes(problem), chosen, noise * data.y_length)


def _entries(data: UnitResiduals) -> Iterator[tuple[Knot, float]]:
    """Each entry, and the covariance of y with the fit that the entrant has added by the next knot."""
    path = Homotopy(data.columns, data.y)
    knot = path.advance()
    while knot.penalty > 0:
        following = path.advance()
        if knot.entrant >= 0:
            start = knot._replace(active=np.arange(len(knot.active)))
            without = Homotopy(data.columns[knot.active], data.y, start)
            while without.advance(following.penalty).penalty > following.penalty:
                pass
            yield knot, max(path.covariance - without.covariance, 0.0)
        knot = following


def _noise(problem: Problem, data: UnitResiduals) -> tuple[float, float, str]:
    """The noise level of the unit-length y, its degrees of freedom, and where it came from."""
    model: slice | Ints = slice(None)
    source = "from the full least-squares fit"
    if data.df - problem.design.p < _LEAST_DF:
        model = stepwise(problem)
        source = f"from the {len(model)} features that the extended BIC selects, so p-values are approximate"
    beta, _, rank, _ = np.linalg.lstsq(data.columns[model].T, data.y)
    rest = float(np.sum((data.y - beta @ data.columns[model]) ** 2))
    if rest < COLLINEAR**2:
        raise InputError("The features explain y exactly, so there is no noise to test against. Give sigma.")
    return np.sqrt(rest / (data.df - rank)), float(data.df - rank), source


def _tail(statistic: Any, df: float) -> Floats:
    """Exp(1) with a known noise level, else F(2, df)."""
    return np.asarray(np.exp(-statistic) if df == np.inf else special.fdtrc(2, df, statistic))


def _stopping_cost(p_value: Floats) -> Floats:
    return np.asarray(-special.log1p(-p_value))
