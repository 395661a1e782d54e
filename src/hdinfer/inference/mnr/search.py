"""One outcome's models: what the table and every later question start from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner
from ...errors import InputError
from ...problem import Problem
from ...tuning import Tuning
from .average import Average
from .posterior.chains import Chains
from .posterior.kinship import Structure
from .posterior.model import SparseModel
from .posterior.sample import Posterior
from .working import WorkingModel, stepwise_model


@dataclass(frozen=True)
class Options:
    remainder: bool = True  # whether there may be a background
    robust: bool = True
    level: float = 0.95
    seed: int = 0
    tuning: Tuning = field(default_factory=Tuning)


@dataclass(eq=False)
class Search:
    """Each part is computed on first use. Outcomes on one X share their `structures`."""

    problem: Problem
    options: Options
    runner: Runner
    structures: dict[bytes, Structure] = field(default_factory=dict)
    given: Ints | None = None  # features that the table holds in place of the posterior's

    def __post_init__(self) -> None:
        if self.problem.kinship and not self.options.remainder:
            raise InputError(
                "kinship describes the background, and these options allow none. Set remainder=True."
            )

    @cached_property
    def start(self) -> WorkingModel:
        return self.start_from(None)

    def start_from(self, given: Ints | None) -> WorkingModel:
        return stepwise_model(self.problem, given, self.options.robust, self.options.tuning)

    def sparse_model(self, background: bool, start: WorkingModel | None = None) -> SparseModel:
        structures, options = self.structures if background else None, self.options
        return SparseModel(
            self.problem, start or self.start, structures, options.robust, self.runner, options.tuning
        )

    def sample(self, model: SparseModel) -> Posterior:
        return Posterior.of(Chains.started(model, self.runner, self.options.seed))

    @cached_property
    def posterior(self) -> Posterior:
        """After its first sweeps, which are enough for the table."""
        return self.sample(self.sparse_model(self.options.remainder))

    @cached_property
    def average(self) -> Average:
        """Classical errors take one model as given, as they do another selector's."""
        if self.given is None and self.options.robust:
            named = len(self.problem.targets) < self.problem.design.p
            return Average.over(self._impartial() if named else self.posterior)
        start = self.start if self.given is None else self.start_from(self.given)
        return self._over_backgrounds(start, self.problem.nuisance[:0])

    def _impartial(self) -> Posterior:
        """Naming some features raises their prior odds for the signals, and must not change their rows."""
        everything = replace(self.problem, requested=np.arange(len(self.problem.design.names)))
        return self.sample(replace(self, problem=everything).sparse_model(self.options.remainder, self.start))

    def beside(self, rows: Floats) -> Average:
        """For fits that hold these rows in place of any features."""
        return self._over_backgrounds(replace(self.start, selected=self.start.selected[:0]), rows)

    def for_covariates(self) -> Average:
        """The background must keep its part along the covariates, or they would take it for their own."""
        covariates = self.problem.covariates
        without = replace(self.problem, covariates=replace(covariates, columns=covariates.columns[:0]))
        start = replace(self.start, selected=self.average.working.selected)
        return replace(self, problem=without)._over_backgrounds(start, covariates.columns)

    def _over_backgrounds(self, start: WorkingModel, rows: Floats) -> Average:
        """That the start's features leave, beside these rows."""
        if self.options.remainder:
            return Average.over(self.sample(self.sparse_model(True, start).holding(rows)))
        held = np.vstack([self.problem.design.columns[start.selected], rows])
        return Average(start.fitted(self.problem.nuisance, held, self.options.tuning))

    def shed(self) -> None:
        """Give up unfinished chains, which are large. They come out the same if the signals need them."""
        if "posterior" in vars(self) and self.posterior.unsettled:
            del self.posterior

    def running_on(self, runner: Runner) -> Self:
        """It outlives the call, and so any cluster. It keeps only the threads."""
        self.runner = replace(runner.local(), progress=runner.progress)
        return self
