"""One split of the samples: select on one half, and fit on the other."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Lists
from ...core.blocks import Runner
from ...core.families import Outcome
from ...core.path.tuning import draw_folds, restandardised, validate_past_best
from ...core.scan import strongest_correlates
from ...core.subset import SubsetModel
from ...problem import Problem
from ...results.estimates import Estimates, critical_value

_FOLDS = 5
_TWIN_CORRELATION, _MOST_TWINS = 0.8, 3
_LIMIT_LEVEL = 0.995  # about where the aggregation reads each split's interval


class Split(NamedTuple):
    samples: Ints  # of the half that tests
    chosen: Ints  # by the lasso, the largest first
    most: int  # features in the testing half's fit


def choose(number: int, problem: Problem, tuning: str, seed: int) -> Split:
    rng, clusters = np.random.default_rng([seed, number]), problem.clusters
    half = _parts(problem.outcome, clusters, 2, rng)
    first, second = np.flatnonzero(half == 1), np.flatnonzero(half == 0)
    choosing = problem.outcome.take(first)
    room = problem.outcome.take(second).effective_size - len(problem.nuisance)
    most = max(room // 2 if problem.family.linear else room // 3, 1)
    folds = _parts(choosing, None if clusters is None else clusters[first], _FOLDS, rng)
    part = restandardised(problem.design.columns, first)[0]
    validated = validate_past_best(part, choosing, problem.nuisance[:, first], folds, count=20, max_size=most)
    if not len(validated.path.lambdas):
        return Split(second, second[:0], most)
    beta = validated.path.at(validated.step("1se" if tuning == "cv-1se" else "min"))
    chosen = np.flatnonzero(beta)
    return Split(second, chosen[np.argsort(-np.abs(beta[chosen]), kind="stable")][:most], most)


def held(split: Split, twins: Ints | None, always: Ints) -> Ints:
    """The features of the testing half's fit. `twins` has a row for each column, in which -1 is no twin."""
    ordered = split.chosen if twins is None else np.c_[split.chosen, twins[split.chosen]].ravel()
    return np.sort(
        np.array(
            [k for k in dict.fromkeys([*always.tolist(), *ordered.tolist()]) if k >= 0][: split.most],
            np.int64,
        )
    )


def find_twins(columns: Floats, splits: list[Split], runner: Runner) -> Ints:
    """The closest correlates of every column that a lasso chose."""
    chosen = np.unique(np.concatenate([split.chosen for split in splits]))
    close = strongest_correlates(columns, chosen, _MOST_TWINS, runner, _TWIN_CORRELATION).index
    twins = np.full((len(columns), close.shape[1]), -1)
    twins[chosen] = close
    return twins


def fit_half(job: tuple[Ints, Ints, Ints], problem: Problem, robust: bool) -> tuple[Ints, Floats]:
    """Of some samples and features: the targets that could be fitted, and six rows of figures for them."""
    (samples, features, targets), clusters = job, problem.clusters
    if len(places := np.searchsorted(features, targets)) == 0:
        return targets, np.zeros((6, 0))
    model = SubsetModel(
        problem.outcome.take(samples),
        np.take(problem.design.columns[features], samples, axis=1),
        np.take(problem.nuisance, samples, axis=1),
        robust=robust,
        clusters=None if clusters is None else np.unique(clusters[samples], return_inverse=True)[1],
    )
    others = Lists.of([np.arange(len(features))] * len(places))  # a target never adjusts itself
    fits = model.fit_each(places, others, level=_LIMIT_LEVEL)
    each, critical = Estimates.of(fits, _LIMIT_LEVEL), critical_value(_LIMIT_LEVEL, fits.df)
    # A likelihood-ratio interval is lopsided, so each side gets a standard error of its own.
    sides = np.array([each.estimate - each.ci_low, each.ci_high - each.estimate]) / critical
    rows = np.array([each.estimate, each.std_error, each.p_value, *sides, fits.df])
    sound = (each.status == "ok") & np.isfinite(rows[:3]).all(axis=0)
    return targets[sound], rows[:, sound]


def _parts(outcome: Outcome, clusters: Ints | None, count: int, rng: np.random.Generator) -> Ints:
    """Each sample's part, with clusters kept whole, or else classes and events spread evenly."""
    if clusters is None:
        return draw_folds(outcome, count, rng)
    distinct, which = np.unique(clusters, return_inverse=True)
    return np.asarray(rng.permutation(len(distinct))[which] % count)
