"""Ridge projection (Buhlmann 2013)."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ...calls import public
from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...core.linalg import squares
from ...errors import check_choice, check_number, check_switches
from ...problem import Problem
from ...result import Result
from ...results.estimates import two_sided
from ...results.facts import Done
from .correction import ERRORS, Correction, blind_to
from .initial_fit import describe, fit_initial, published_initial
from .max_statistic import ADJUSTMENTS, MaxStatistic
from .ridge_scores import Ridge

_EXPONENT = 0.45  # the lasso's error is taken to be at most sigma (log p / n) to this power
_STANDS_OUT = 1.5  # times the largest of a row of normal entries


@public
def ridge_projection(
    problem: Problem,
    runner: Runner,
    *,
    initial: Any = None,
    sigma: float | None = None,
    penalty: float = 1.0,
    bias: Literal["scaled", "published"] | None = None,
    df_adjustment: bool | None = None,
    errors: Literal["robust", "classical", "sandwich"] | None = None,
    adjustment: Literal["holm", "westfall-young"] = "holm",
    published: bool = False,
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
    bias : {"scaled", "published"}, default "scaled"
        "scaled" also corrects the ridge's shrinkage, scales the bound with the noise level, and lets it
        grow with each close neighbour. The "published" form does not, so its p-values change with the units
        of y.
    df_adjustment : bool, optional
        As for `desparsified_lasso`. On by default if the features are too many for least squares, unless
        `initial` gives coefficients or `bias` is "published".
    published : bool
        Take the article's defaults: ``bias="published"``, and the rest as for `desparsified_lasso`.

    Returns
    -------
    Result
        Its `joint` tests a group by the largest absolute statistic.
    """
    check_number("penalty", penalty)
    check_switches(df_adjustment=df_adjustment, published=published)
    bias, errors = (
        bias or ("published" if published else "scaled"),
        errors or ("classical" if published else "robust"),
    )
    check_choice("bias", bias, ("scaled", "published"))
    check_choice("errors", errors, ERRORS)
    check_choice("adjustment", adjustment, ADJUSTMENTS)
    if initial is None:
        initial = published_initial(problem) if published else "relaxed"
    fit = fit_initial(problem, initial, seed, runner, sigma=sigma, robust=errors != "classical")
    targets, (p, n), scaled = problem.targets, fit.columns.shape, bias == "scaled"

    V, _, _, kept = ridge = Ridge.of(fit.columns, penalty, runner)
    left = V[targets] * kept if scaled else V[targets]
    diagonal = np.einsum("ij,ij->i", left, V[targets])
    diagonal[fit.vanished[targets]] = np.nan
    scores = ridge.rows(targets, runner) / diagonal[:, None]
    if scaled:
        scores = blind_to(fit.selected, ridge.rows(fit.selected, runner), scores, targets, fit.columns)
    if df_adjustment is None:
        df_adjustment = fit.penalty is not None and scaled and p >= fit.room
    correction = Correction(targets, scores, errors, df_adjustment)
    (estimate,), (std_error,) = correction.apply([fit])
    if not scaled:
        estimate -= left @ ((1 - kept) * (fit.beta @ V)) / diagonal

    rows, others = (scores, fit.columns) if scaled else (left / diagonal[:, None], V)
    blocks = [(targets[span], rows[span]) for span in spans(len(targets), max(2**22 // p, 128))]
    shared = others, others.astype(np.float32), scaled
    mixed = np.concatenate([[], *runner.map(_mixed_in, blocks, *shared, label="Bounding the bias")])
    noise = fit.sigma if scaled else np.sqrt((n - 1) / n) / problem.outcome_scale
    bound = mixed * noise * (np.log(p) / n) ** _EXPONENT

    df = correction.df(fit)
    plain, allowance = fit.estimates(targets, estimate, std_error, level, df), bound / std_error
    p_value = two_sided(np.maximum(np.abs(plain.statistic) - allowance, 0), df)
    estimates = replace(plain, p_value=p_value, ci_low=plain.ci_low - bound, ci_high=plain.ci_high + bound)
    estimates = correction.guarded(fit, estimates, level, bound)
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
        notes=[*fit.notes, *model.notes(adjustment)],
        model=model,
        p_holm=p_holm,
    )


def _mixed_in(block: tuple[Ints, Floats], others: Floats, single: np.ndarray, summed: bool) -> Floats:
    """In some rows of P, the largest absolute entry off the diagonal, over that on it.

    Several close neighbours can each bring an error. So `summed` adds the others that stand out from a row.
    """
    targets, left = block
    rough, rows = left.astype(np.float32) @ single.T, np.arange(len(targets))
    rough[rows, targets] = 0
    largest = np.abs(rough, out=rough).argmax(axis=1)
    mixed = np.abs(np.einsum("ij,ij->i", left, others[largest])) * (largest != targets)
    if summed:
        rough[rows, largest], p = 0, len(others)
        owner, partner = np.nonzero(
            rough > _STANDS_OUT * np.sqrt(squares(rough) * (2 * np.log(p) / p))[:, None]
        )
        mixed += np.bincount(owner, np.abs(np.einsum("ij,ij->i", left[owner], others[partner])), len(rows))
    return np.asarray(mixed)
