"""The lasso with a partial ridge (Liu, Xu and Li 2020), and its bootstrap.

The lasso's features are refitted without a penalty, and the others with a ridge. Here each feature is also
free of the ridge in its own estimate, or a true effect that the lasso missed would be shrunk to nothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner
from ...core.linalg import COLLINEAR
from ...core.nodewise import Lassos
from ...results.estimates import Estimates
from .bootstrap_draws import blocks_of, draw_noise, refit_lasso
from .correction import Correction, blind_to
from .initial_fit import InitialFit
from .ridge_scores import Ridge

_RIDGE_PER_FEATURE = 0.25  # as if the small effects together had four times the noise's variance


@dataclass(frozen=True, eq=False)
class PartialRidge:
    fit: InitialFit
    targets: Ints
    rows: Floats  # those that take a response to its ridge coefficients
    own: Floats  # each target's row times its column

    @classmethod
    def of(cls, fit: InitialFit, targets: Ints, runner: Runner) -> Self:
        p = len(fit.columns)
        rows = Ridge.of(fit.columns, _RIDGE_PER_FEATURE * p, runner).rows(np.arange(p), runner)
        own = np.where(fit.vanished, np.nan, np.einsum("ij,ij->i", rows, fit.columns))
        return cls(fit, targets, rows, own[targets])

    def coefficients(self, responses: Floats, lassos: Floats) -> Floats:
        """(responses, targets), beside the features of each response's lasso."""
        used, plain = np.flatnonzero(lassos.any(axis=0)), responses @ self.rows.T
        mixing, estimates = self.rows[used] @ self.fit.columns.T, np.empty((len(plain), len(self.targets)))
        for row, held in enumerate(map(np.flatnonzero, lassos[:, used])):
            inverse = np.linalg.pinv(mixing[np.ix_(held, used[held])], COLLINEAR, hermitian=True)
            cross, refit = mixing[held][:, self.targets], np.zeros(lassos.shape[1])
            refit[used[held]] = inverse @ plain[row, used[held]]
            left = self.own - np.einsum("at,at->t", inverse @ cross, cross)
            step = plain[row, self.targets] - refit[used[held]] @ cross
            estimates[row] = refit[self.targets] + step / np.where(left > 1e-8 * self.own, left, np.inf)
        return estimates

    def estimates(
        self, large: Ints, kind: str, draws: int, level: float, seed: int, runner: Runner
    ) -> Estimates:
        """The draws are made around the lasso's fit, with its `large` coefficients unshrunk."""
        fit, targets, held = self.fit, self.targets, np.flatnonzero(self.fit.beta)
        scores = blind_to(held, self.rows[held], self.rows[targets] / self.own[:, None], targets, fit.columns)
        correction, centre = Correction(targets, scores, "robust", False), fit.beta.copy()
        (estimate,), (given_selection,) = correction.apply([fit])
        centre[large] += np.linalg.lstsq(fit.columns[held].T, fit.residual)[0][np.isin(held, large)]
        shared = self, Lassos.of(fit.columns, draws), centre, kind, seed
        squared = sum(runner.map(_squared_errors, blocks_of(draws), *shared, label="Bootstrapping"))
        # A feature that the draws take for zero is seldom selected in them, and so looks too steady.
        std_error = np.maximum(np.sqrt(squared / draws), given_selection)
        plain = fit.estimates(targets, estimate, std_error, level, correction.df(fit))
        return correction.guarded(fit, plain, level)


def _squared_errors(
    block: slice, estimator: PartialRidge, lassos: Lassos, centre: Floats, kind: str, seed: int
) -> Floats:
    fit = estimator.fit
    assert fit.penalty is not None
    noise = draw_noise(block, fit.residual * np.sqrt(fit.room / fit.df), fit.base, kind, seed)
    responses = centre @ fit.columns + noise
    refits = estimator.coefficients(responses, refit_lasso(lassos, responses, fit.penalty))
    return np.asarray(np.sum((refits - centre[estimator.targets]) ** 2, axis=0))
