"""Multi sample splitting (Meinshausen, Meier and Buhlmann 2009)."""

from typing import Any, Literal

import numpy as np
from scipy import special

from ...calls import public
from ...core.arrays import Floats, Ints
from ...core.blocks import Runner
from ...core.subset import Errors
from ...errors import (
    InputError,
    check_choice,
    check_count,
    check_probability,
    check_switches,
    listing,
)
from ...problem import Problem
from ...result import Result
from ...results.estimates import Estimates
from ...results.facts import Done
from ...results.multiplicity import benjamini_hochberg
from ...selection.stepwise import stepwise
from .aggregate import Aggregation
from .halves import choose, find_twins, fit_half, held


@public
def multi_split(
    problem: Problem,
    runner: Runner,
    *,
    splits: int = 100,
    tuning: Literal["cv", "cv-1se"] = "cv",
    twins: bool = True,
    quantile: float | None = None,
    errors: Literal["robust", "classical"] = "robust",
    level: float = 0.95,
    seed: int = 0,
) -> Result:
    """Select features by the lasso on half the samples, test them on the rest, and combine many splits.

    Parameters
    ----------
    X, y, family, event_level, covariates, clusters, strata, offset, features, errors, level, seed
        As for `mnr`. Clusters are never divided between the halves.
    threads, client, progress
        As for `mnr`.
    splits : int
    tuning : {"cv", "cv-1se"}
        The lasso with the least cross-validated error, or the sparsest within one standard error of it.
        The second misses more true features, which makes false findings likelier.
    twins : bool
        Also adjust for each selected feature's closest correlates. The lasso often picks the same wrong one
        of two in every split, which is then a false finding.
    quantile : float, optional
        Combine the splits at this one quantile, such as 0.5, in place of searching those above 0.05.

    Returns
    -------
    Result
        `p_holm` and `q_value` hold the method's own family-wise and false discovery values, which need no
        further adjustment. `p_value` and the interval are for one feature alone. A feature that is seldom
        selected gets the estimate 0, a p-value of 1 and the whole line.
    """
    check_count("splits", splits)
    check_choice("tuning", tuning, ("cv", "cv-1se"))
    check_choice("errors", errors, ("robust", "classical"))
    check_switches(twins=twins)
    if quantile is not None and quantile != 1:
        check_probability("quantile", quantile)
    _check_halves(problem)
    rule, targets = Aggregation.of(splits, quantile), problem.targets
    drawn = list(runner.map(choose, range(splits), problem, tuning, seed, label="Splitting"))
    correlates = find_twins(problem.design.columns, drawn, runner) if twins else None
    # Outside the linear model, an effect that one half misses shrinks all the other half's estimates.
    always = stepwise(problem) if errors == "robust" and not problem.family.linear else targets[:0]
    features = [held(split, correlates, always) for split in drawn]
    tested = [
        np.intersect1d(split.chosen, np.intersect1d(each, targets))
        for split, each in zip(drawn, features, strict=True)
    ]
    # The aggregation never reads the fits of a feature that is seldom selected.
    often = np.bincount(np.concatenate(tested), minlength=problem.design.p) >= rule.ranks[0]
    jobs = [
        (split.samples, each, own[often[own]])
        for split, each, own in zip(drawn, features, tested, strict=True)
    ]
    fits = list(runner.map(fit_half, jobs, problem, errors == "robust", label="Testing"))
    estimates, p_adjusted = _combine(fits, np.array([len(own) for own in tested]), targets, rule, level)

    options: dict[str, Any] = {
        "splits": splits,
        "tuning": tuning,
        "twins": twins,
        "errors": errors,
        "seed": seed,
    }
    options |= {"quantile": quantile} if quantile else {}
    notes = ["p_holm and q_value hold the method's own adjusted p-values. Do not adjust them again."]
    if seldom := int(np.isinf(estimates.std_error).sum()):
        notes.append(
            f"{seldom:,} features were selected too seldom to be estimated: their intervals are unbounded."
        )
    if empty := [problem.design.name(j) for j in problem.targets[np.isnan(estimates.ci_low)]]:
        notes.append(f"The splits contradict each other, so that no interval is left, for {listing(empty)}.")
    return Result(
        problem,
        problem.targets,
        estimates,
        Done(
            "multi_split",
            "splitting",
            Errors(problem.family, errors == "robust", problem.clusters is not None),
        ),
        method="Multi sample splitting",
        level=level,
        options=options,
        notes=notes,
        p_holm=p_adjusted,
        q_value=_step_up(p_adjusted),
    )


def _step_up(p_adjusted: Floats) -> Floats:
    """The article's false discovery rule: the k-th smallest family-wise value, over k."""
    return benjamini_hochberg(np.where(p_adjusted == 1, 1.0, p_adjusted / max(len(p_adjusted), 1)))


def _check_halves(problem: Problem) -> None:
    needed = 2 * (len(problem.covariates.names) + 5)
    if problem.outcome.effective_size < needed:
        raise InputError(
            f"Splitting needs at least {needed} samples (or events, or twice the rarer class), and there are "
            f"{problem.outcome.effective_size}. Use hd.mnr."
        )
    if problem.clusters is not None and problem.clusters.max() < 9:
        cause = f"{problem.repeats} Each set counts as one cluster. " if problem.repeats else ""
        raise InputError(f"{cause}Splitting needs at least 10 clusters. Use hd.mnr.")


def _combine(
    fits: list[tuple[Ints, Floats]], sizes: Ints, targets: Ints, rule: Aggregation, level: float
) -> tuple[Estimates, Floats]:
    """The estimates, and the family-wise p-values. `sizes` counts the tests of each split."""
    found, times = np.unique(np.concatenate([columns for columns, _ in fits]), return_counts=True)
    often = found[times >= rule.ranks[0]]
    table = np.full((6, len(often), len(fits)), np.nan)
    for split, (columns, rows) in enumerate(fits):
        kept = np.isin(columns, often)
        table[:, np.searchsorted(often, columns[kept]), split] = rows[:, kept]
    estimate, std_error, p_values, below, above, df = table

    def spread(values: Floats, otherwise: float) -> Floats:
        full = np.full(len(targets), otherwise)
        full[np.searchsorted(targets, often)] = values
        return full

    middle = spread(np.nanmedian(estimate, axis=1), 0.0)
    p_value = spread(rule.p_value(p_values, estimate), 1.0)
    low = spread(-rule.upper_limit(-estimate, below, df, level), -np.inf)
    high = spread(rule.upper_limit(estimate, above, df, level), np.inf)
    empty = low > high
    low[empty] = high[empty] = np.nan
    statistic = np.sign(middle) * np.abs(special.ndtri(p_value / 2))
    errors, status = spread(np.nanmedian(std_error, axis=1), np.inf), np.full(len(targets), "ok", object)
    adjusted = spread(rule.p_value(p_values * sizes, estimate), 1.0)
    return Estimates(
        middle, errors, statistic, p_value, low, high, status, np.full(len(low), np.inf)
    ), adjusted
