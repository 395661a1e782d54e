"""Ridge projection (Buhlmann 2013)."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ...calls import public
from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...errors import check_choice, check_number, check_switches
from ...problem import Problem
from ...result import Result
from ...results.estimates import two_sided
from ...results.facts import Done
from .initial_fit import (
    ERRORS,
    Correction,
    cautions,
    default_initial,
    describe,
    fit_initial,
)
from .max_statistic import ADJUSTMENTS, MaxStatistic

_EXPONENT = 0.45  # the lasso's error is taken to be at most sigma (log p / n) to this power


@public
def ridge_projection(
    problem: Problem,
    runner: Runner,
    *,
    initial: Any = None,
    sigma: float | None = None,
    penalty: float = 1.0,
    bias: Literal["scaled", "published"] = "scaled",
    df_adjustment: bool | None = None,
    errors: Literal["robust", "classical", "sandwich"] = "robust",
    adjustment: Literal["holm", "westfall-young"] = "holm",
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Test each feature by ridge regression, corrected with a lasso for the features that it mixes in.

    Tests and intervals allow for a bound on the bias that is left, and so are conservative.

    Parameters
    ----------
    X, y, family, event_level, covariates, offset, features, level, seed, threads, client, progress
        As for `mnr`. Survival times are refused.
    initial, sigma, errors, adjustment
        As for `desparsified_lasso`.
    penalty : float
        The k of (X'X + k I)^-1 X'y, for features of variance 1.
    bias : {"scaled", "published"}
        "scaled" also corrects the ridge's shrinkage, and scales the bound with the noise level. The
        "published" form does neither, so its p-values change with the units of y.
    df_adjustment : bool, optional
        As for `desparsified_lasso`. On by default if the features are too many for least squares, unless
        `initial` gives coefficients or `bias` is "published".

    Returns
    -------
    Result
        Its `joint` tests a group by the largest absolute statistic.
    """
    check_number("penalty", penalty)
    check_switches(df_adjustment=df_adjustment)
    check_choice("bias", bias, ("scaled", "published"))
    check_choice("errors", errors, ERRORS)
    check_choice("adjustment", adjustment, ADJUSTMENTS)
    initial = default_initial(problem) if initial is None else initial
    fit = fit_initial(problem, initial, seed, runner, sigma=sigma, robust=errors != "classical")
    targets, (p, n), published = problem.targets, fit.columns.shape, bias == "published"
    variance = n / (n - 1)  # of a column; the penalty and the bound are stated for variance 1

    V, d, Ut = np.linalg.svd(fit.columns, full_matrices=False)
    rank = int(np.sum(d > 1e-8 * d[0]))
    V, d, Ut = V[:, :rank], d[:rank], Ut[:rank]
    kept = d**2 / (d**2 + penalty * variance)
    # The ridge fit H y estimates P beta, where P = V diag(kept) V', or nearly V V'.
    left = V[targets] if published else V[targets] * kept
    diagonal = np.einsum("ij,ij->i", left, V[targets])
    diagonal[fit.vanished[targets]] = np.nan
    scores = V[targets] * (kept / d) @ Ut / diagonal[:, None]
    if df_adjustment is None:
        df_adjustment = fit.penalty is not None and not published and p >= fit.room
    correction = Correction(targets, scores, errors, df_adjustment)
    (estimate,), (std_error,) = correction.apply([fit])
    if published:
        estimate -= left @ ((1 - kept) * (fit.beta @ V)) / diagonal

    blocks = [(targets[span], left[span]) for span in spans(len(targets), 2**22 // p)]
    mixed = np.concatenate([[], *runner.map(_largest_other, blocks, V, label="Bounding the bias")])
    noise = 1 / (problem.outcome_scale * np.sqrt(variance)) if published else fit.sigma
    bound = mixed / diagonal * noise * (np.log(p) / n) ** _EXPONENT

    df = correction.df(fit)
    plain, allowance = fit.estimates(targets, estimate, std_error, level, df), bound / std_error
    p_value = two_sided(np.maximum(np.abs(plain.statistic) - allowance, 0), df)
    estimates = replace(plain, p_value=p_value, ci_low=plain.ci_low - bound, ci_high=plain.ci_high + bound)
    model = MaxStatistic(problem, targets, estimates, scores, df, level, seed, allowance)
    p_holm = model.family_wise(adjustment)

    options = {"initial": describe(initial), "penalty": penalty, "bias": bias, "df_adjustment": df_adjustment}
    options |= {"errors": errors, "adjustment": adjustment, "seed": seed} | (
        {"sigma": sigma} if sigma else {}
    )
    return Result(
        problem,
        targets,
        estimates,
        Done("ridge_projection", adjustment),
        method="Ridge projection",
        level=level,
        options=options,
        notes=[*fit.notes, *cautions(problem), *model.notes(adjustment)],
        model=model,
        p_holm=p_holm,
    )


def _largest_other(block: tuple[Ints, Floats], V: Floats) -> Floats:
    """The largest absolute entry off the diagonal, in some rows of P."""
    targets, left = block
    rows = left @ V.T
    rows[np.arange(len(targets)), targets] = 0
    return np.asarray(np.abs(rows).max(axis=1))
