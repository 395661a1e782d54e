"""One small regression per feature: on it, its neighbours, and each likely model's features."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING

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
from ...results.estimates import Estimates
from ...results.groups import GroupTests
from ...results.model import Model
from ...results.overall import Overall
from .average import Average
from .fitter import Fitter, SetFit
from .overall import overall
from .scan import mixed_estimates, unrelated
from .search import Options, Search
from .signals.finder import Finder
from .working import WorkingModel

if TYPE_CHECKING:
    from .groups.api import Grouper


@dataclass(eq=False)
class LocalFits(Model):
    """The subset regressions of one problem. Each feature keeps at most `most_neighbours` neighbours."""

    problem: Problem
    graph: Neighbourhoods
    average: Average
    settings: Options
    most_neighbours: int | None = None
    search: Search | None = None
    finder: Finder | None = None  # without it, the signals are single features

    @property
    def working(self) -> WorkingModel:
        return self.average.working

    @property
    def errors(self) -> Errors:
        problem = self.problem
        return Errors.of(problem.outcome, self.settings.robust, problem.clusters is not None)

    @cached_property
    def neighbours(self) -> Lists:
        lists, most = self.graph.neighbours, self.most_neighbours
        if most is None or lists.sizes.max(initial=0) <= most:
            return lists
        return Lists.sized(np.minimum(lists.sizes, most), lists.items[places(lists) < most])

    def estimates(self, runner: Runner) -> Estimates:
        """One row per target of the graph."""
        targets, selected, columns = self.graph.targets, self.working.selected, self.problem.design.columns
        pool, cells = self.average.pool(), 2**19 if self.problem.outcome.least_squares else 2**16

        def fit(rows: Ints, shared: Ints, others: Ints) -> Estimates:
            parts = spans(len(rows), max(cells // columns.shape[1], 4)) or [slice(0, 0)]
            jobs = [(targets[rows[part]], self.neighbours.take(rows[part])) for part in parts]
            fitter = Fitter(self.working, self._subset_model(shared), pool, self.settings.level)
            return Estimates.concatenate(
                list(runner.map(_fit_each, jobs, columns, others, fitter, label="Fitting"))
            )

        chosen = np.isin(targets, selected)
        inside, outside = np.flatnonzero(chosen), np.flatnonzero(~chosen)
        # Neighbours often stand close in the input, so blocks in that order share most of their columns.
        outside = outside[np.argsort(self.problem.design.feature_of[targets[outside]])]
        both = Estimates.concatenate(
            [fit(outside, selected, selected[:0]), fit(inside, selected[:0], selected)]
        )
        return both.take(np.argsort(np.concatenate([outside, inside])))

    def _subset_model(self, shared: Ints) -> SubsetModel:
        """A model with no columns yet."""
        return self.working.subset_model(
            self.problem.nuisance,
            self.problem.design.columns[shared],
            robust=self.settings.robust,
            clusters=self.problem.clusters,
            permute=self.settings.tuning.permute_tests,
            noise=self._noise,
        )

    @cached_property
    def _noise(self) -> Floats:
        selected = self.problem.design.columns[self.average.without_outlier_fits()]
        return self.working.subset_model(self.problem.nuisance, selected).sample_of_noise()

    @cached_property
    def _fitter(self) -> Fitter:
        """For the questions that follow the table."""
        model = self._subset_model(self.working.selected[:0])
        return Fitter(self.working, model, self.average.pool(), self.settings.level)

    def _neighbours_of(self, column: int) -> list[int]:
        row = int(np.searchsorted(self.graph.targets, column))
        if row == len(self.graph.targets) or self.graph.targets[row] != column:
            raise InputError(f"{self.problem.design.name(column)} was not tested. Add it to features.")
        return list(self.neighbours.row(row).tolist())

    def adjusters(self, column: int) -> dict[int, str]:
        roles = dict.fromkeys(self.working.selected.tolist(), "selected")
        for k in self._neighbours_of(column):
            roles.setdefault(k, "neighbour")
        for k in self.average.frequent.tolist():
            roles.setdefault(k, "in some models")
        roles.pop(column, None)
        return {k: role if k < self._first_main else f"{role}, as a main effect" for k, role in roles.items()}

    @property
    def _first_main(self) -> int:
        """The column at which the main effects behind any interactions start."""
        design = self.problem.design
        return design.products if isinstance(design, Interactions) else design.p

    def _around(self, members: Ints) -> Ints:
        """The neighbours of a set, the most important first."""
        by_rank = (k for rank in zip_longest(*map(self._neighbours_of, members)) for k in rank)
        neighbours = [k for k in dict.fromkeys(by_rank) if k is not None and k not in members]
        return np.array(neighbours[: self.most_neighbours and 2 * self.most_neighbours], np.int64)

    def _on_set(self, members: Ints) -> SetFit:
        columns = self.problem.design.columns
        return self._fitter.on_set(columns, members, self._around(members), self.working.selected)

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
        neighbours = Lists.of([self._neighbours_of(column) for column in columns])
        each = self._fitter.each(self.problem.design.columns, columns, neighbours, self.working.selected)
        if len(columns) == 1:
            return SetTest(
                float(each.statistic[0] ** 2), 1, float(each.df[0]), float(each.p_value[0]), each.status[0]
            )
        whole = self._on_set(columns).test()
        if not self.settings.robust or whole.status != "ok":
            return whole
        # F spreads one large effect over all its degrees of freedom, so the best member counts too.
        best = special.bdtrc(0, len(columns), np.nan_to_num(each.p_value, nan=1.0).min())  # Sidak's rule
        return whole._replace(p_value=float(min(2 * best, 2 * whole.p_value, max(best, whole.p_value))))

    def combinations(self, columns: Ints, weights: Floats, level: float) -> Estimates:
        return self._on_set(columns).combinations(weights, level)

    def correlation(self, columns: Ints) -> Floats:
        return self._on_set(columns).correlation()

    def overall(self) -> Overall | None:
        return overall(self.search) if self.search else None

    def mixed_estimates(self) -> Estimates:
        return mixed_estimates(self.search) if self.search else super().mixed_estimates()

    def coefficients(self) -> Floats:
        from .coefficients import predictive_coefficients  # its optimiser is slow to import

        return predictive_coefficients(self.search) if self.search else super().coefficients()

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
        return Grouper(unrelated(self.search))

    def covariate_estimates(self) -> Estimates:
        problem, settings = self.problem, self.settings
        terms, average = problem.covariates.columns, Average(self.working)
        if self.search and self.average.posterior and len(terms):
            with self.search.runner.session():
                average = self.search.for_covariates()
        model = average.working.subset_model(
            problem.nuisance[: len(problem.nuisance) - len(terms)],
            problem.design.columns[average.working.selected],
            robust=settings.robust,
            clusters=problem.clusters,
            noise=self._noise,
        )
        each = np.arange(len(problem.covariates.scale))
        others = Lists.of([np.delete(np.arange(len(terms)), term) for term in each])
        fitter = Fitter(average.working, model, average.pool(), settings.level, of_features=False)
        return fitter.each(terms, each, others, each[:0])


def _fit_each(job: tuple[Ints, Lists], columns: Floats, held: Ints, fitter: Fitter) -> Estimates:
    return fitter.each(columns, *job, held)
