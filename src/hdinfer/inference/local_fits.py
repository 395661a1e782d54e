"""One small regression per feature: on it, its neighbours, and the selected features."""

import numpy as np

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import Runner, spans
from ..core.subset import SetFit, SubsetModel
from ..errors import InputError
from ..graphs.neighbourhoods import Neighbourhoods
from ..problem import Problem
from ..results.estimates import Estimates
from ..results.result import Model
from .working import WorkingModel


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
        self.problem, self.graph, self.working, self.robust, self.level = (
            problem,
            graph,
            working,
            robust,
            level,
        )
        lists = graph.neighbours
        if most_neighbours is not None and lists.sizes.max(initial=0) > most_neighbours:
            place = np.arange(len(lists.items)) - np.repeat(lists.starts[:-1], lists.sizes)
            lists = Lists.sized(
                np.minimum(lists.sizes, most_neighbours), lists.items[place < most_neighbours]
            )
        self.neighbours = lists

    def estimates(self, runner: Runner) -> Estimates:
        """One row per target of the graph."""
        targets, working = self.graph.targets, self.working
        columns = working.whiten(self.problem.design.columns)
        chosen = np.isin(targets, working.selected)
        inside, outside = np.flatnonzero(chosen), np.flatnonzero(~chosen)
        size = 2**19 if self.problem.family == "gaussian" else 2**15
        rows = [outside[span] for span in spans(len(outside), max(size // self.problem.design.n, 4))]
        jobs = [(targets[part], self.neighbours.take(part)) for part in rows]
        shared = self._model(columns, working.selected)
        parts = list(runner.map(_fit_each, jobs, shared, self.level, label="Fitting"))
        adjusters = Lists.of([list(self.adjusters(j)) for j in targets[inside]])
        parts.append(_fit_each((targets[inside], adjusters), self._model(columns), self.level))
        return Estimates.concatenate(parts).take(np.argsort(np.r_[outside, inside]))

    def _model(self, columns: Floats, fixed: Ints | None = None) -> SubsetModel:
        working, outcome = self.working, self.working.outcome
        base = working.whiten(self.problem.nuisance)
        return SubsetModel(
            outcome._replace(y=working.whiten(outcome.y)),
            columns,
            base if fixed is None else np.vstack([base, columns[fixed]]),
            robust=self.robust,
            clusters=self.problem.clusters,
            start=working.start,
        )

    def adjusters(self, column: int) -> dict[int, str]:
        row = int(np.searchsorted(self.graph.targets, column))
        if row == len(self.graph.targets) or self.graph.targets[row] != column:
            raise InputError(f"{self.problem.design.name(column)} was not tested. Add it to features.")
        roles = dict.fromkeys(self.working.selected.tolist(), "selected")
        for role, others in (
            ("neighbour", self.neighbours.row(row)),
            ("rival", self.working.rivals.get(column, [])),
        ):
            for other in others:
                roles.setdefault(int(other), role)
        roles.pop(column, None)
        return roles

    def fit_set(self, columns: Ints) -> SetFit:
        others = [k for k in dict.fromkeys(k for j in columns for k in self.adjusters(j)) if k not in columns]
        model = self._model(self.working.whiten(self.problem.design.columns[[*columns, *others]]))
        places = np.arange(len(model.columns))
        return model.fit_sets(places[None, : len(columns)], Lists.of([places[len(columns) :]]))[0]


def _fit_each(job: tuple[Ints, Lists], model: SubsetModel, level: float) -> Estimates:
    return Estimates.of(model.fit_each(*job, level=level), level)
