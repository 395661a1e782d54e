"""The bootstrap of the desparsified lasso (Dezeure, Buhlmann and Zhang 2017)."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.blocks import Runner
from ...core.nodewise import Lassos
from ...problem import Problem
from .bootstrap_draws import blocks_of, draw_noise, refit_lasso
from .correction import Correction
from .initial_fit import InitialFit, fit_lasso


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Redo the lasso and its correction on y* = X beta + noise*, with X and the scores fixed.

    Each lasso is tuned anew by the rule `retune`, or else keeps the first fit's penalty.
    """

    problem: Problem
    fit: InitialFit
    correction: Correction
    kind: str
    retune: str | None
    seed: int

    def statistics(self, draws: int, runner: Runner) -> np.ndarray:
        """(2, draws, targets): draws of (b - beta) / se around the lasso's fit, and around beta = 0."""
        lassos = Lassos.of(self.fit.columns, 2 * draws)
        blocks = blocks_of(draws)
        statistics = np.empty((2, draws, len(self.correction.targets)), np.float32)
        for block, part in zip(
            blocks, runner.map(_draw, blocks, self, lassos, label="Bootstrapping"), strict=True
        ):
            statistics[:, block] = part
        return statistics

    def studentised(self, beta: Floats, noise: Floats, lassos: Lassos) -> Floats:
        fit, responses = self.fit, beta @ self.fit.columns + noise
        assert fit.penalty is not None
        refits = map(self._retuned, responses) if self.retune else refit_lasso(lassos, responses, fit.penalty)
        fits = [fit.refitted(refit, response) for refit, response in zip(refits, responses, strict=True)]
        estimate, std_error = self.correction.apply(fits)
        return (estimate - beta[self.correction.targets]) / std_error

    def _retuned(self, response: Floats) -> Floats:
        problem = replace(self.problem, outcome=self.problem.outcome._replace(y=response))
        serial = Runner(threads=1, progress=False)
        return fit_lasso(problem, self.retune, self.seed, serial, self.fit.selected)[0]


def _draw(block: slice, bootstrap: Bootstrap, lassos: Lassos) -> list[Floats]:
    fit = bootstrap.fit
    # Residuals are smaller than the noise, for which the penalty was chosen.
    inflation = np.sqrt(fit.room / fit.df) if bootstrap.correction.df_adjustment else 1.0
    noise = draw_noise(block, inflation * fit.residual, fit.base, bootstrap.kind, bootstrap.seed)
    return [bootstrap.studentised(beta, noise, lassos) for beta in (fit.beta, np.zeros(len(fit.beta)))]
