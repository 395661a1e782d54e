"""Multi sample splitting (Meinshausen, Meier and Buhlmann 2009)."""

from typing import Any, Literal

import numpy as np
from scipy import special

from ...calls import public
from ...core.arrays import Floats, Ints, Lists
from ...core.blocks import Runner
from ...core.families import Outcome
from ...core.path_tuning import cross_validate, draw_folds, restandardised
from ...core.subset import Errors, SubsetModel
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
from ...results.estimates import Estimates, critical_value
from ...results.facts import Done
from ...results.multiplicity import benjamini_hochberg
from .aggregate import Aggregation

_TWIN_CORRELATION, _MOST_TWINS = 0.8, 3
_LIMIT_LEVEL = 0.995  # about where the aggregation reads each split's interval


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
    shared = problem, tuning, twins, errors == "robust", seed
    fits = list(runner.map(_split, range(splits), *shared, label="Splitting"))
    estimates, p_adjusted = _combine(fits, problem.targets, Aggregation.of(splits, quantile), level)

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


def _parts(outcome: Outcome, clusters: Ints | None, count: int, rng: np.random.Generator) -> Ints:
    """Each sample's part, with clusters kept whole, or else classes and events spread evenly."""
    if clusters is None:
        return draw_folds(outcome, count, rng)
    distinct, which = np.unique(clusters, return_inverse=True)
    return np.asarray(rng.permutation(len(distinct))[which] % count)


def _split(
    number: int, problem: Problem, tuning: str, twins: bool, robust: bool, seed: int
) -> tuple[Ints, Floats]:
    """The selected targets that could be fitted, and for each of them the rows that `_combine` reads."""
    rng = np.random.default_rng([seed, number])
    columns, clusters = problem.design.columns, problem.clusters
    half = _parts(problem.outcome, clusters, 2, rng)
    first, second = np.flatnonzero(half == 1), np.flatnonzero(half == 0)
    choosing, testing = problem.outcome.take(first), problem.outcome.take(second)

    room = testing.effective_size - len(problem.nuisance)
    most = max(room // 2 if problem.family.linear else room // 3, 1)
    folds = _parts(choosing, None if clusters is None else clusters[first], 10, rng)
    part = restandardised(columns, first)[0]
    validated = cross_validate(part, choosing, problem.nuisance[:, first], folds, count=20, max_size=most)
    if not len(validated.path.lambdas):
        return np.zeros(0, np.int64), np.zeros((6, 0))
    beta = validated.path.at(validated.step("1se" if tuning == "cv-1se" else "min"))
    chosen = np.argsort(-np.abs(beta), kind="stable")[: min(most, np.count_nonzero(beta))]
    selected = np.sort((_with_twins(chosen, columns) if twins else chosen)[:most])

    places = np.flatnonzero(np.isin(selected, np.intersect1d(chosen, problem.targets)))
    model = SubsetModel(
        testing,
        np.take(columns[selected], second, axis=1),
        np.take(problem.nuisance, second, axis=1),
        robust=robust,
        clusters=None if clusters is None else np.unique(clusters[second], return_inverse=True)[1],
    )
    others = Lists.of([np.arange(len(selected))] * len(places))  # a target never adjusts itself
    fits = model.fit_each(places, others, level=_LIMIT_LEVEL)
    each = Estimates.of(fits, _LIMIT_LEVEL)
    # A likelihood-ratio interval is lopsided, so each side gets a standard error of its own.
    sides = np.array([each.estimate - each.ci_low, each.ci_high - each.estimate]) / critical_value(
        _LIMIT_LEVEL, fits.df
    )
    rows = np.array([each.estimate, each.std_error, each.p_value, *sides, fits.df])
    sound = (each.status == "ok") & np.isfinite(rows[:3]).all(axis=0)
    return selected[places[sound]], rows[:, sound]


def _with_twins(chosen: Ints, columns: Floats) -> Ints:
    """Each chosen column followed by its close correlates, without repeats."""
    ordered = []
    for column, strength in zip(chosen, np.abs(columns[chosen] @ columns.T) / columns.shape[1], strict=True):
        close = np.flatnonzero(strength >= _TWIN_CORRELATION)
        ordered += [column, *close[np.argsort(-strength[close], kind="stable")][: _MOST_TWINS + 1]]
    return np.array(list(dict.fromkeys(ordered)), np.int64)


def _combine(
    fits: list[tuple[Ints, Floats]], targets: Ints, rule: Aggregation, level: float
) -> tuple[Estimates, Floats]:
    """The estimates, and the family-wise p-values."""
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
    sizes = np.array([len(columns) for columns, _ in fits])
    adjusted = spread(rule.p_value(p_values * sizes, estimate), 1.0)
    return Estimates(
        middle, errors, statistic, p_value, low, high, status, np.full(len(low), np.inf)
    ), adjusted
