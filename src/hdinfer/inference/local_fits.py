"""One small regression per feature: on it, its neighbours, and the selected features."""

from functools import cached_property
from itertools import zip_longest

import numpy as np

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import Runner, spans
from ..core.subset import SetFit, SubsetModel
from ..errors import InputError
from ..graphs.links import places
from ..graphs.neighbourhoods import Neighbourhoods
from ..problem import Problem
from ..results.estimates import Estimates
from ..results.result import Model
from ..selection.working import WorkingModel
from .signals import find_signals
from .widening import widen

# Up to this size all the columns are whitened at once. Past it, each block whitens those that it needs.
_WHITEN_AT_ONCE_BYTES = 2**27
_MOST_RIVALS = 2


class LocalFits(Model):
    """The subset regressions of one problem. Each feature keeps at most `most_neighbours` neighbours."""

    def __init__(
        self,
        problem: Problem,
        graph: Neighbourhoods,
        working: WorkingModel,
        *,
        robust: bool,
        level: float,
        most_neighbours: int | None = None,
    ) -> None:
        self.problem, self.graph, self.working = problem, graph, working
        self.robust, self.level, self.most_neighbours = robust, level, most_neighbours
        lists = graph.neighbours
        if most_neighbours is not None and lists.sizes.max(initial=0) > most_neighbours:
            kept = lists.items[places(lists) < most_neighbours]
            lists = Lists.sized(np.minimum(lists.sizes, most_neighbours), kept)
        self.neighbours = lists

    def estimates(self, runner: Runner) -> Estimates:
        """One row per target of the graph."""
        targets, selected = self.graph.targets, self.working.selected
        columns, whitening = self._columns(runner)

        def fit(rows: Ints, shared: Ints, adjusters: Lists | None = None) -> Estimates:
            lists = self.neighbours.take(rows) if adjusters is None else adjusters
            cells = 2**19 if self.problem.family == "gaussian" else 2**16
            parts = spans(len(rows), max(cells // columns.shape[1], 4)) or [slice(0, 0)]
            jobs = [(targets[rows[part]], lists.take(np.arange(part.start, part.stop))) for part in parts]
            fixed = columns, whitening, self.subset_model(shared), self.level
            return Estimates.concatenate(list(runner.map(_fit_each, jobs, *fixed, label="Fitting")))

        chosen = np.isin(targets, selected)
        inside, outside = np.flatnonzero(chosen), np.flatnonzero(~chosen)
        # Neighbours often stand close in the input, so blocks in that order share most of their columns.
        outside = outside[np.argsort(self.problem.design.feature_of[targets[outside]])]
        own = Lists.of([list(self.adjusters(j)) for j in targets[inside]])
        both = Estimates.concatenate([fit(outside, selected), fit(inside, selected[:0], own)])
        estimates = both.take(np.argsort(np.concatenate([outside, inside])))
        self._runner, self._p_values = runner.local(), estimates.p_value

        refits = []
        for proxy, others in self.working.doubts.displacers.items():
            if len(rows := np.flatnonzero(np.isin(targets, others))):
                refits.append((rows, fit(rows, selected[selected != proxy])))
        return widen(estimates, refits, self.working, self.level)

    def _columns(self, runner: Runner) -> tuple[Floats, WorkingModel | None]:
        """The columns to fit, and the whitening that they still need."""
        columns, working = self.problem.design.columns, self.working
        if not working.whiteners:
            return columns, None
        few_targets = 4 * len(self.graph.targets) < len(columns)
        if few_targets or columns.nbytes > _WHITEN_AT_ONCE_BYTES or not runner.shares_memory:
            return columns, working
        whitened = np.empty_like(columns)
        parts = spans(len(columns), max(2**28 // columns.shape[1] ** 2, 32))
        list(runner.map(_whiten, parts, columns, working, whitened, label="Whitening"))
        return whitened, None

    def subset_model(self, selected: Ints | None = None, nuisance: Floats | None = None) -> SubsetModel:
        """A model with no columns yet, whose base also holds the `selected` ones."""
        working, columns = self.working, self.problem.design.columns
        base = [self.problem.nuisance if nuisance is None else nuisance]
        base += [] if working.components is None else [working.components]
        base += [] if selected is None else [columns[selected]]
        return SubsetModel(
            working.outcome._replace(y=working.whiten(working.outcome.y)),
            np.zeros((0, 0)),
            working.whiten(np.vstack(base)),
            robust=self.robust,
            clusters=self.problem.clusters,
            start=working.start,
            omitted=working.omitted,
            own_variance=working.own_variance if nuisance is None else 0.0,
        )

    @cached_property
    def _bare_model(self) -> SubsetModel:
        return self.subset_model()

    def _neighbours_of(self, column: int) -> list[int]:
        row = int(np.searchsorted(self.graph.targets, column))
        if row == len(self.graph.targets) or self.graph.targets[row] != column:
            raise InputError(f"{self.problem.design.name(column)} was not tested. Add it to features.")
        return list(self.neighbours.row(row).tolist())

    def adjusters(self, column: int) -> dict[int, str]:
        return self._roles([int(column)])

    def _roles(self, members: list[int]) -> dict[int, str]:
        """What a set is adjusted for, the most important first."""
        roles = dict.fromkeys(self.working.selected.tolist(), "selected")
        rivals = self.working.doubts.rivals
        for rival in [k for j in members for k in rivals.get(j, ()) if k not in members][:_MOST_RIVALS]:
            roles.setdefault(rival, "rival")
        by_rank = (k for rank in zip_longest(*map(self._neighbours_of, members)) for k in rank)
        neighbours = [k for k in dict.fromkeys(by_rank) if k is not None and k not in members]
        for k in neighbours[: self.most_neighbours and 2 * self.most_neighbours]:
            roles.setdefault(k, "neighbour")
        return {k: role for k, role in roles.items() if k not in members}

    def fit_sets(self, sets: Ints) -> list[SetFit]:
        """One joint fit per row of columns."""
        adjusters = Lists.of([list(self._roles(members)) for members in sets.tolist()])
        model, sets, adjusters = _gathered(
            self._bare_model, self.problem.design.columns, self.working, sets, adjusters
        )
        return model.fit_sets(sets, adjusters)

    def fit_set(self, columns: Ints) -> SetFit:
        return self.fit_sets(columns[None])[0]

    def signals(self, alpha: float) -> list[tuple[Ints, float]] | None:
        with self._runner.session() as runner:
            return find_signals(
                self.problem, self.graph, self._promising(), self._p_values, self.fit_sets, alpha, runner
            )

    def _promising(self) -> Ints:
        """The selected columns, then the rest by how much they could add."""
        working = self.working
        residual = self.subset_model(working.selected).residual
        for whitener in reversed(working.whiteners):
            residual = whitener(residual)
        promise = np.abs(self.problem.design.columns @ residual)
        promise[working.selected] = np.inf
        return np.argsort(-promise, kind="stable")

    def covariate_estimates(self) -> Estimates:
        problem = self.problem
        terms = self.working.whiten(problem.covariates.columns)
        model = self.subset_model(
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
