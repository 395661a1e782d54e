"""One outcome beside all the candidates: where a chain starts, and how promising each candidate is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from ....core.arrays import Floats, Ints
from ....problem import Problem
from ....selection.generalised import Generalised, saturated_loglik
from ....selection.least_squares import LeastSquares
from ....selection.scorer import Scorer
from ..components import surviving
from ..generalised import GeneralisedModel
from ..linear import LinearModel
from ..remainder import Remainder
from ..tuning import Tuning
from ..working import WorkingModel
from . import generalised, linear
from .moves import Work
from .prior import TAU_STRIDE, grids, size_prior
from .space import FEATURE, OUTLIER, TAU, Grids, Space

_GLM_MODES = 256  # later modes are as good as independent noise
_COVARIATE_SD = 10.0
_TEMPER = 0.5  # a candidate may owe its chance to a model that no screen has tried


class Frame(ABC):
    """Candidates are numbered through: the p columns, and then the n samples as outliers."""

    columns: Floats
    nuisance: Floats
    grids: Grids
    most: tuple[int, int]  # of each kind in one model
    tries: int  # in one move
    sweeps: int  # through a model's places, before the chains are first compared

    def __init__(self, problem: Problem, working: WorkingModel, remainder: Remainder | None) -> None:
        self.p, self.n, self.remainder = problem.design.p, problem.design.n, remainder
        self.selected = working.selected
        self._scorers: dict[int, Scorer] = {}
        # Features that the user singles out share half of the prior.
        self.log_prior = np.zeros(self.p + self.n)
        if 0 < (named := len(problem.targets)) < self.p / 2:
            self.log_prior[: self.p] = np.log(self.p / (self.p - named) / 2)
            self.log_prior[problem.targets] = np.log(self.p / named / 2)

    def promise(self, members: Ints, tau: int) -> Floats:
        """Free each feature's place in turn, and a new one. A feature gets its largest log share of one.

        A sample gets its largest residual.
        """
        p, scorer = self.p, self.scorer(tau)
        whole, best = scorer.fit(members[members < p]), np.full(p + self.n, -np.inf)
        if whole.failed:
            return best
        score, information, slopes, variance = scorer.outsiders(whole)
        variance = np.maximum(variance, 1e-8 * information + 1e-300)
        score[whole.columns], slopes[:, whole.columns] = 0, 0  # their scores only balance their prior
        slopes[len(scorer.nuisance) + np.arange(len(whole.support)), list(whole.support)] = 1
        for place in range(-1, len(whole.support)):
            fit, gains, term = whole, score**2 / variance, len(scorer.nuisance) + place
            if place >= 0:  # by the whole fit's curvature, which saves a pass over X
                precision = 1 / max(whole.inverse[term, term], 1e-300)
                freed = score + slopes[term] * whole.beta[term] * precision
                gains = freed**2 / (variance + slopes[term] ** 2 * precision)
            if isinstance(scorer, LeastSquares):
                fit = scorer.fit(whole.without(place)) if place >= 0 else whole
                residual = scorer.noise.weigh(scorer.y - fit.beta @ scorer.terms(fit.support))
                np.fmax(best[p:], np.abs(residual) / (residual.std() + 1e-300), out=best[p:])
            logs = _TEMPER * (gains / fit.variance / 2 + self.log_prior[:p])
            logs -= logs.max()
            np.fmax(best[:p], logs - np.log(np.exp(logs).sum()), out=best[:p])
        return best

    def space(self, pool: Ints) -> tuple[Space, Callable[[], Work]]:
        """The models of these candidates, features first, and a maker of one chain's buffers."""
        kinds = np.where(pool < self.p, FEATURE, OUTLIER)
        outliers = pool[kinds == OUTLIER, None] - self.p == np.arange(self.n)
        others = np.vstack([outliers, self.nuisance])
        rows, eigenvalues, new_work = self._rows(self.columns[pool[kinds == FEATURE]], others)
        sizes, nuisance = size_prior(self.most, (self.p, self.n)), len(self.nuisance)
        space = Space(rows, kinds, self.log_prior[pool], nuisance, self.n, eigenvalues, sizes, self.grids)
        return space, partial(new_work, space, sum(self.most) + nuisance + 2)

    def _lean_to_remainder(self, bare: Scorer, tuning: Tuning) -> None:
        """Move the prior on tau towards what is left by the features that survive beside the components.

        A batch's proxies explain it more cheaply than any remainder can. So the more the outcome hints at a
        batch, short of calling for components, the less may proxies talk tau down. `bare` has the selection.
        """
        if not (self.remainder and self.remainder.counts):
            return
        left = self.remainder.restricted(
            bare, surviving(bare, tuple(range(len(bare.columns))), self.remainder)
        )
        counts = [min(count, self.remainder.counts[0]) for count in (2, 4)] + self.remainder.counts
        hint = np.interp(left.extra_gain(counts) - self.remainder.price, tuning.hint, [0, 1])
        misfit = left.deviances[::TAU_STRIDE][: len(self.grids.taus)]
        lean = np.minimum(tuning.lean * (misfit - misfit.min()), tuning.most_lean)
        self.grids.log_prior[TAU, : len(misfit)] -= hint * lean

    @abstractmethod
    def scorer(self, tau: int) -> Scorer:
        """For screening, at this step of the grid."""

    @abstractmethod
    def _rows(self, features: Floats, others: Floats) -> tuple[Floats, Floats, Callable[..., Work]]: ...


class LinearFrame(Frame):
    def __init__(
        self,
        problem: Problem,
        working: LinearModel,
        remainder: Remainder | None,
        robust: bool,
        tuning: Tuning,
    ) -> None:
        super().__init__(problem, working, remainder)
        self.columns, nuisance, self.y = problem.design.columns, problem.nuisance, problem.outcome.y
        if problem.clusters is not None:
            self.columns, nuisance, self.y = map(working.whiteners[0], (self.columns, nuisance, self.y))
            self.remainder = remainder and Remainder(self.columns, remainder.runner.local(), tuning)
        self.nuisance = np.vstack([nuisance, working.components])
        self.grids = grids(problem.outcome, self.n, 1.0, remainder, tuning)
        outliers = min(tuning.most_outliers, (self.n - len(self.nuisance)) // 8)
        self.most = max(self.scorer(0).max_size, 1), outliers * robust
        if not len(working.components):
            self._lean_to_remainder(LeastSquares(self.columns[self.selected], nuisance, self.y), tuning)
        self.tries, self.sweeps = tuning.linear_tries, tuning.linear_sweeps

    def scorer(self, tau: int) -> Scorer:
        if tau not in self._scorers:
            noise = self.remainder.noise(TAU_STRIDE * tau) if self.remainder else None
            self._scorers[tau] = LeastSquares(self.columns, self.nuisance, self.y, noise)
        return self._scorers[tau]

    def _rows(self, features: Floats, others: Floats) -> tuple[Floats, Floats, Callable[..., Work]]:
        others = np.vstack([others, self.y])
        rows = np.vstack([features, others])
        if self.remainder is None:
            return rows, np.zeros(self.n), linear.new_work
        effect = self.remainder.effect
        # What lies outside the modes' span. All the modes together span the features.
        rest = effect.damp(others if effect.floor is None else rows, np.ones(len(effect.eigenvalues)))
        variances, axes = np.linalg.eigh(rest @ rest.T)
        beyond = (axes * np.sqrt(np.abs(variances)))[:, variances > 1e-14 * self.n]
        rows = np.hstack([effect.to_modes(rows), np.pad(beyond, ((len(rows) - len(rest), 0), (0, 0)))])
        return rows, np.pad(effect.eigenvalues, (0, beyond.shape[1])), linear.new_work


class GeneralisedFrame(Frame):
    def __init__(
        self, problem: Problem, working: GeneralisedModel, remainder: Remainder | None, tuning: Tuning
    ) -> None:
        super().__init__(problem, working, remainder)
        self.columns = problem.design.columns
        # A constant changes no Cox or ordinal model, and lets its weights stand in for the whole information.
        self.nuisance = np.vstack([np.ones(self.n), problem.covariates.columns, working.components])
        self._scorer = Generalised(self.columns, self.nuisance, working.outcome, working.dispersion)
        bare = self._scorer.bare(self.columns, problem.nuisance).fit(())
        weight = float(bare.curve.weight.mean()) / working.dispersion
        self.grids = grids(problem.outcome, self.n, weight, remainder, tuning)
        sds = [
            _COVARIATE_SD,
            tuning.component_sd / np.sqrt(weight if problem.family.linear else bare.curve.weight.mean()),
        ]
        self._precisions = (
            np.repeat(sds, [len(self.nuisance) - len(working.components), len(working.components)]) ** -2
        )
        self._reach = tuning.reach * problem.family.furthest
        self.most = max(self._scorer.max_size, 1), 0
        if not len(working.components):
            self._lean_to_remainder(self._scorer.bare(self.columns[self.selected], problem.nuisance), tuning)
        self.tries, self.sweeps = tuning.glm_tries, tuning.glm_sweeps

    def scorer(self, tau: int) -> Generalised:
        return self._scorer

    def _rows(self, features: Floats, others: Floats) -> tuple[Floats, Floats, Callable[..., Work]]:
        rows, effect = np.vstack([features, others]), self.remainder and self.remainder.effect
        modes = np.array(effect.modes(_GLM_MODES) if effect else rows[:0])
        eigenvalues = np.array(effect.eigenvalues[:_GLM_MODES] if effect else [])
        likelihood = generalised.Likelihood(
            self._scorer.outcome,
            self._scorer.dispersion,
            saturated_loglik(self._scorer.outcome),
            self._precisions,
            self._reach,
            modes,
            rows @ modes.T,
        )
        return rows, eigenvalues, partial(generalised.new_work, likelihood=likelihood)
