"""One small regression per feature: on it, its neighbours, and the selected features."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints, Lists
from ...core.blocks import Runner, spans
from ...core.subset import Errors, SetTest, SubsetModel
from ...errors import InputError
from ...graphs.links import places
from ...graphs.neighbourhoods import Neighbourhoods
from ...problem import Problem
from ...problem.interaction import Interactions
from ...problem.storage import mapping_of
from ...results.estimates import Estimates
from ...results.groups import GroupTests
from ...results.model import Model
from ...results.overall import Overall
from .overall import overall
from .safeguards import widen
from .search import Search
from .signals.finder import Finder
from .tuning import Tuning
from .working import WorkingModel

if TYPE_CHECKING:
    from .groups.api import Grouper

# Up to this size all the columns are whitened at once. Past it, each block whitens those that it needs.
_WHITEN_AT_ONCE_BYTES = 2**27


@dataclass(eq=False)
class LocalFits(Model):
    """The subset regressions of one problem. Each feature keeps at most `most_neighbours` neighbours."""

    problem: Problem
    graph: Neighbourhoods
    working: WorkingModel
    robust: bool
    level: float
    most_neighbours: int | None = None
    tuning: Tuning = field(default_factory=Tuning)
    search: Search | None = None
    finder: Finder | None = None  # without it, the signals are single features

    @property
    def errors(self) -> Errors:
        problem = self.problem
        return Errors(problem.family, self.robust, problem.clusters is not None, problem.outcome.weighted)

    @cached_property
    def neighbours(self) -> Lists:
        lists, most = self.graph.neighbours, self.most_neighbours
        if most is None or lists.sizes.max(initial=0) <= most:
            return lists
        return Lists.sized(np.minimum(lists.sizes, most), lists.items[places(lists) < most])

    def estimates(self, runner: Runner) -> Estimates:
        """One row per target of the graph."""
        targets, selected = self.graph.targets, self.working.selected
        columns, whitening = self._columns(runner)

        def fit(rows: Ints, shared: Ints, adjusters: Lists | None = None) -> Estimates:
            lists = self.neighbours.take(rows) if adjusters is None else adjusters
            cells = 2**19 if self.problem.outcome.least_squares else 2**16
            parts = spans(len(rows), max(cells // columns.shape[1], 4)) or [slice(0, 0)]
            jobs = [(targets[rows[part]], lists.take(np.arange(part.start, part.stop))) for part in parts]
            fixed = columns, whitening, self._subset_model(shared), self.level
            return Estimates.concatenate(list(runner.map(_fit_each, jobs, *fixed, label="Fitting")))

        chosen = np.isin(targets, selected)
        inside, outside = np.flatnonzero(chosen), np.flatnonzero(~chosen)
        # Neighbours often stand close in the input, so blocks in that order share most of their columns.
        outside = outside[np.argsort(self.problem.design.feature_of[targets[outside]])]
        own = Lists.of([list(self.adjusters(j)) for j in targets[inside]])
        both = Estimates.concatenate([fit(outside, selected), fit(inside, selected[:0], own)])
        estimates = both.take(np.argsort(np.concatenate([outside, inside])))
        return self._widened(
            estimates,
            lambda others: np.isin(targets, others),
            lambda rows, proxy: fit(rows, selected[selected != proxy]),
            self.level,
        )

    def _widened(
        self,
        estimates: Estimates,
        involve: Callable[[Ints], Any],
        refit: Callable[[Ints, int], Estimates],
        level: float,
    ) -> Estimates:
        """`involve` tells which rows rest on some columns, and `refit` fits rows without a selected one."""
        refits = [
            (rows, refit(rows, proxy))
            for proxy, others in self.working.doubts.proxied.items()
            if len(rows := np.flatnonzero(involve(others)))
        ]
        return widen(estimates, refits, self.working.doubts, level, self.tuning)

    def _columns(self, runner: Runner) -> tuple[Floats, WorkingModel | None]:
        """The columns to fit, and the whitening that they still need."""
        columns, working = self.problem.design.columns, self.working
        if not working.whitens:
            return columns, None
        few_targets = 4 * len(self.graph.targets) < len(columns)
        no_room = columns.nbytes > _WHITEN_AT_ONCE_BYTES or mapping_of(columns) is not None
        if few_targets or no_room or not runner.shares_memory:
            return columns, working
        whitened = np.empty_like(columns)
        parts = spans(len(columns), max(2**28 // columns.shape[1] ** 2, 128))
        list(runner.map(_whiten, parts, columns, working, whitened, label="Whitening"))
        return whitened, None

    def _subset_model(self, shared: Ints, nuisance: Floats | None = None) -> SubsetModel:
        """A model with no columns yet. Give `nuisance` if its targets will be the other covariates."""
        return self.working.subset_model(
            self.problem.nuisance if nuisance is None else nuisance,
            self.problem.design.columns[shared],
            nuisance is None,
            robust=self.robust,
            clusters=self.problem.clusters,
            permute=self.tuning.permute_tests,
            noise=self._noise,
        )

    @cached_property
    def _noise(self) -> Floats:
        selected = self.problem.design.columns[self.working.selected]
        return self.working.subset_model(self.problem.nuisance, selected, True).sample_of_noise()

    @cached_property
    def _bare_model(self) -> SubsetModel:
        return self._subset_model(self.working.selected[:0])

    def _neighbours_of(self, column: int) -> list[int]:
        row = int(np.searchsorted(self.graph.targets, column))
        if row == len(self.graph.targets) or self.graph.targets[row] != column:
            raise InputError(f"{self.problem.design.name(column)} was not tested. Add it to features.")
        return list(self.neighbours.row(row).tolist())

    def adjusters(self, column: int) -> dict[int, str]:
        roles = self._roles([int(column)])
        return {k: role if k < self._first_main else f"{role}, as a main effect" for k, role in roles.items()}

    @property
    def _first_main(self) -> int:
        """The column at which the main effects behind any interactions start."""
        design = self.problem.design
        return design.products if isinstance(design, Interactions) else design.p

    def _roles(self, members: list[int], unselected: int = -1) -> dict[int, str]:
        """What a set is adjusted for, the most important first."""
        roles = {k: "selected" for k in self.working.selected.tolist() if k != unselected}
        rivals = self.working.doubts.rivals
        for rival in [k for j in members for k in rivals.get(j, ()) if k not in members][
            : self.tuning.most_rivals
        ]:
            roles.setdefault(rival, "rival")
        by_rank = (k for rank in zip_longest(*map(self._neighbours_of, members)) for k in rank)
        neighbours = [k for k in dict.fromkeys(by_rank) if k is not None and k not in members]
        for k in neighbours[: self.most_neighbours and 2 * self.most_neighbours]:
            roles.setdefault(k, "neighbour")
        return {k: role for k, role in roles.items() if k not in members}

    def _on_sets(self, sets: Ints, unselected: int = -1) -> tuple[SubsetModel, Ints, Lists]:
        adjusters = Lists.of([list(self._roles(members, unselected)) for members in sets.tolist()])
        return _gathered(self._bare_model, self.problem.design.columns, self.working, sets, adjusters)

    def test_set(self, columns: Ints) -> SetTest:
        clusters = self.problem.clusters
        # Only the linear model can use variation within clusters.
        most = (
            np.inf
            if clusters is None or self.problem.outcome.least_squares
            else 2 * (clusters.max() + 1) // 3
        )
        if len(columns) > most:
            raise InputError(
                f"With these clusters, a joint test takes at most {most:,} features. Test fewer."
            )
        model, members, adjusters = self._on_sets(columns[:, None])
        fits = model.fit_each(members[:, 0], adjusters)
        each = Estimates.of(fits, self.level)
        if len(columns) == 1:
            return SetTest(
                float(each.statistic[0] ** 2), 1, float(fits.df[0]), float(each.p_value[0]), each.status[0]
            )
        model, members, adjusters = self._on_sets(columns[None])
        whole = model.test_sets(members, adjusters)[0]
        if not self.robust or whole.status != "ok":
            return whole
        # F spreads one large effect over all its degrees of freedom, so the best member counts too.
        best = special.bdtrc(0, len(columns), np.nan_to_num(each.p_value, nan=1.0).min())  # Sidak's rule
        return whole._replace(p_value=float(min(2 * best, 2 * whole.p_value, max(best, whole.p_value))))

    def combinations(self, columns: Ints, weights: Floats, level: float) -> Estimates:
        def fit(rows: Ints, unselected: int = -1) -> Estimates:
            model, members, adjusters = self._on_sets(columns[None], unselected)
            fits = (model.fit_combination(members[0], row, adjusters.items, level) for row in weights[rows])
            return Estimates.concatenate([Estimates.of(each, level) for each in fits])

        everything = fit(np.arange(len(weights)))
        return self._widened(
            everything, lambda others: weights[:, np.isin(columns, others)].any(axis=1), fit, level
        )

    def correlation(self, columns: Ints) -> Floats:
        model, members, adjusters = self._on_sets(columns[None])
        return model.correlation(members[0], adjusters.items)

    def overall(self) -> Overall | None:
        return overall(self.search) if self.search else None

    def modules(self) -> Lists:
        if not self.search:
            return super().modules()
        return self._grouper.modules.cores(self.problem.design.n, self._first_main)

    def test_groups(self, groups: Lists, own: Lists, marginal: Floats, conditional: Floats) -> GroupTests:
        test = self._grouper.test if self.search else super().test_groups
        return test(groups, own, marginal, conditional)

    @cached_property
    def _grouper(self) -> Grouper:
        from .groups.api import Grouper  # sparse matrices are slow to import

        assert self.search
        return Grouper(self.search)

    def covariate_estimates(self) -> Estimates:
        problem = self.problem
        terms = self.working.whiten(problem.covariates.columns)
        model = self._subset_model(
            self.working.selected, problem.nuisance[: len(problem.nuisance) - len(terms)]
        )
        each = np.arange(len(terms))
        return Estimates.of(
            model.on(terms).fit_each(each, Lists.of([each] * len(each)), level=self.level), self.level
        )


def _whiten(part: slice, columns: Floats, working: WorkingModel, whitened: Floats) -> None:
    whitened[part] = working.whiten(columns[part])


def _gathered(
    model: SubsetModel, columns: Floats, working: WorkingModel, targets: Ints, adjusters: Lists
) -> tuple[SubsetModel, Ints, Lists]:
    """The model on whitened copies of just the columns in use, with the indices renumbered to match."""
    used = np.union1d(targets, adjusters.items)
    renumbered = Lists(adjusters.starts, np.searchsorted(used, adjusters.items))
    return model.on(working.whiten(columns[used])), np.searchsorted(used, targets), renumbered


def _fit_each(
    job: tuple[Ints, Lists], columns: Floats, whitening: WorkingModel | None, model: SubsetModel, level: float
) -> Estimates:
    model, targets, adjusters = (
        _gathered(model, columns, whitening, *job) if whitening else (model.on(columns), *job)
    )
    return Estimates.of(model.fit_each(targets, adjusters, level=level), level)
