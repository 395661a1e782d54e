"""The group bound (Meinshausen 2015): lower confidence bounds on the total effect of groups of features."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...calls import public
from ...core.arrays import Bools, Ints
from ...core.blocks import Runner
from ...core.linalg import orthonormalise, without
from ...core.path.tuning import draw_folds, restandardised, validate_past_best
from ...errors import InputError, check_count, listing
from ...problem import Problem
from .bound_region import Region, radius, vertices
from .residuals import UnitResiduals, shared_notes
from .result import Structure

MOST_DIRECTIONS = 20
MOST_SPLITS = 200
_MOST_CLUSTERED = 2000
_LEAST_HELD_OUT = 8  # beyond the intercept and the covariates


@dataclass(frozen=True, eq=False)
class _Regions:
    """One region per split. A group's bound is the `rank`-th largest of theirs."""

    problem: Problem
    regions: list[Region]
    rank: int

    def may_need(self, group: Bools) -> bool:
        return sum(region.may_need(group) for region in self.regions) >= self.rank

    def bound(self, group: Bools) -> float:
        if not self.may_need(group):
            return 0.0
        norms = sorted(region.least_norm(group) for region in self.regions)
        return norms[-self.rank] * self.problem.outcome_scale

    def group_of(self, features: Any) -> Bools:
        """The columns inside a group. One with a copy outside is not, as the copy can stand in for it."""
        design = self.problem.design
        group = np.ones(design.p + 1, bool)
        group[np.delete(design.column_of, design.locate(features))] = False
        return group[:-1]


@dataclass(frozen=True, eq=False, repr=False)
class GroupBound(Structure):
    """Lower bounds on sums of absolute effects, which hold for all groups at once.

    Effects are per standard deviation of each feature, in the units of y.

    Attributes
    ----------
    bounds : pandas.DataFrame
        One row per group: its `features` (a tuple), `size` and `lower_bound`.
    table : pandas.DataFrame
        The same with one row per member, indexed by `feature`: `group`, `size` and `lower_bound`.
    total : float
        The bound for all the features together.
    """

    bounds: pd.DataFrame
    total: float
    _regions: _Regions

    def bound(self, features: Any) -> float:
        """The bound of any further group. Looking at more groups costs no confidence."""
        return self._regions.bound(self._regions.group_of(features))

    def _leading_rows(self) -> pd.DataFrame:
        rows = self.bounds.sort_values("lower_bound", ascending=False, kind="stable")
        return rows.assign(features=[listing(features, 6) for features in rows["features"]])


@public
def group_bound(
    problem: Problem,
    runner: Runner,
    *,
    groups: Mapping[Hashable, Any] | Iterable[Any] | None = None,
    level: float = 0.95,
    splits: int = 11,
    directions: int = 10,
    seed: int = 0,
) -> GroupBound:
    """Bound the summed absolute effects of groups of features from below, however correlated they are.

    A positive bound shows that the group holds an effect. The noise is taken to be Gaussian, and the
    true effects to be the solution of least l1 norm.

    Parameters
    ----------
    X, y, family, covariates, seed, threads, client, progress
        As in `mnr`, for a continuous outcome.
    groups : dict or list, optional
        Lists of features, by name or in order. By default the features are clustered by correlation,
        and the smallest clusters with a positive bound are reported.
    level : float
        The confidence with which all the bounds hold together.
    splits : int
        The number of random halvings of the samples, at most 200.
    directions : int
        The most dimensions that the held-out half is projected on, at most 20.

    Returns
    -------
    GroupBound
    """
    for option, value, most in (("splits", splits, MOST_SPLITS), ("directions", directions, MOST_DIRECTIONS)):
        check_count(option, value)
        if value > most:
            raise InputError(f"{option} is {value:,}, and the limit is {most}. Give a smaller number.")
    design, needed = problem.design, 2 * (_LEAST_HELD_OUT + len(problem.nuisance))
    if design.n < needed:
        raise InputError(f"group_bound halves the samples, so it needs {needed} here, not {design.n}.")
    data = UnitResiduals.of(problem)
    members = None if groups is None else _named_groups(groups, problem)
    # By Markov's inequality, `rank` of the splits fail together with a chance of at most 1 - level.
    rank = splits // 10 + 1
    seeds = np.random.SeedSequence(seed).spawn(splits)
    shared = problem, directions, (1 - level) * rank / splits
    parts = runner.map(_split, seeds, *shared, label="Splitting")
    regions = _Regions(problem, [region for region in parts if region], rank)
    total = regions.bound(np.ones(design.p, bool))
    if members is None:
        found = _smallest_clusters(regions, data) if total > 0 else []
        members = {k: tuple(design.names[design.features_in(c)].tolist()) for k, c in enumerate(found, 1)}
    masks = (regions.group_of(names) for names in members.values())
    values = list(runner.map(_bound, masks, regions, label="Bounding", total=len(members)))

    bounds = pd.DataFrame(
        {
            "features": pd.Series(list(members.values()), dtype=object),
            "size": np.array([len(names) for names in members.values()], np.int64),
            "lower_bound": np.array(values, float),
        }
    ).set_axis(pd.Index(list(members), name="group", tupleize_cols=False))
    table = bounds.reset_index().explode("features").set_index("features").rename_axis("feature")
    headline = f"Group bounds, {design.n:,} samples, {len(design.names):,} features"
    notes = [
        f"All the features together: {total:.3g}.",
        f"Each bounds the sum of absolute effects per SD. Together they hold at {100 * level:g}%.",
    ]
    return GroupBound(table, headline, notes + shared_notes(problem), bounds, total, regions)


def _named_groups(groups: Any, problem: Problem) -> dict[Hashable, tuple[Hashable, ...]]:
    remedy = 'Give lists of features, as in [["g1", "g2"], ["g3"]], or a dict of such lists.'
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise InputError(f"groups is {groups!r}. {remedy}")
    design, members = problem.design, {}
    for name, group in groups.items() if isinstance(groups, Mapping) else enumerate(groups, 1):
        if isinstance(group, str) or not isinstance(group, Iterable) or not (group := list(group)):
            raise InputError(f"The group {name} is {group!r}. {remedy}")
        members[name] = tuple(design.names[np.unique(design.locate(group))].tolist())
    return members


def _bound(group: Bools, regions: _Regions) -> float:
    return regions.bound(group)


def _split(seed: np.random.SeedSequence, problem: Problem, directions: int, miss: float) -> Region | None:
    """Choose directions on one half of the samples, and enclose the other half's mean along them."""
    rng, columns, nuisance = np.random.default_rng(seed), problem.design.columns, problem.nuisance
    train, test = np.array_split(rng.permutation(problem.design.n), 2)
    outcome, (trained, factors) = problem.outcome.take(train), restandardised(columns, train)
    fit = validate_past_best(trained, outcome, nuisance[:, train], draw_folds(outcome, 5, rng), count=30)
    beta = fit.path.at(fit.step("min")) * factors

    held, y = columns[:, test], problem.outcome.y[test]
    base = orthonormalise(nuisance[:, test])[0]
    count = min(directions, (len(test) - len(base)) // 2)
    leaders = np.argsort(-np.abs(beta), kind="stable")[: np.count_nonzero(beta)]
    # The prediction, its leading columns, then random blends. All lie in the columns' span.
    rows = np.vstack([beta @ held, held[leaders[:count]], rng.standard_normal((count, len(held))) @ held])
    axes = orthonormalise(np.vstack([base, rows]))[0][len(base) :][:count]
    if len(axes) == 0:
        return None  # no feature varies in this half

    rest = without(y, np.vstack([base, axes]))
    df = len(test) - len(base) - len(axes)
    reach = radius(len(axes), df, miss) * np.sqrt(rest @ rest / df)
    return Region(held @ axes.T, y @ axes.T + reach * vertices(len(axes)), beta)


def _smallest_clusters(regions: _Regions, data: UnitResiduals) -> list[Ints]:
    """The smallest clusters with a positive bound, under average linkage on 1 - |correlation|.

    The bounds hold for all groups at once, so the tree may leave out columns with no link to the outcome.
    """
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    p = len(data.columns)
    unused = ~np.isin(np.arange(p), np.concatenate([region.used for region in regions.regions]))
    leaves = np.sort(np.lexsort((-np.abs(data.columns @ data.y), unused))[:_MOST_CLUSTERED])
    clusters = list(leaves[:, None])
    children: list[list[int]] = [[] for _ in leaves]
    if len(leaves) > 1:
        rows = data.columns[leaves]
        distance = np.maximum(1 - np.abs(squareform(rows @ rows.T, checks=False)), 0)
        for pair in linkage(distance, "average")[:, :2].astype(int).tolist():
            clusters.append(np.concatenate([clusters[child] for child in pair]))
            children.append(pair)

    found = []
    holds_one: list[bool] = []
    for cluster, pair in zip(clusters, children, strict=True):
        holds_one.append(any(holds_one[child] for child in pair))
        group = np.zeros(p, bool)
        group[cluster] = True
        if not holds_one[-1] and regions.bound(group) > 0:
            found.append(cluster)
            holds_one[-1] = True
    return found
