"""The one step from a first fit to an estimate, with the guards for its errors and its tails."""

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.linalg import COLLINEAR
from ...core.permutation import restore_outliers
from ...core.subset.least_squares import PERMUTED_FROM, permuted_statistics
from ...results.estimates import Estimates
from .initial_fit import LEAST_SQUARE, InitialFit

ERRORS = ("robust", "classical", "sandwich")


def blind_to(held: Ints, along: Floats, scores: Floats, targets: Ints, columns: Floats) -> Floats:
    """The scores, moved `along` some rows until no error in the `held` coefficients reaches another estimate.

    One step leaves a share of those errors, which for large, correlated effects is most of the bias.
    """
    if len(held) == 0:
        return scores
    duals = np.linalg.pinv(along @ columns[held].T, COLLINEAR) @ along
    moved = scores - np.where(targets[:, None] == held, 0, scores @ columns[held].T) @ duals
    before, own = (np.einsum("ij,ij->i", each, columns[targets]) for each in (scores, moved))
    return np.asarray(moved * (before / np.where(np.abs(own) > COLLINEAR**0.5, own, np.nan))[:, None])


class Correction:
    """b_j = beta_j + scores[j] @ residual, with its standard error."""

    def __init__(self, targets: Ints, scores: Floats, errors: str, df_adjustment: bool) -> None:
        self.targets, self.scores, self.errors, self.df_adjustment = targets, scores, errors, df_adjustment
        self.squares = scores**2
        self.lengths = np.sqrt(self.squares.sum(axis=1))

    def apply(self, fits: list[InitialFit]) -> tuple[Floats, Floats]:
        """The estimates and their standard errors, each (fits, targets)."""
        residuals = np.array([fit.residual for fit in fits])
        # Bellec and Zhang (2022): the lasso has absorbed a share s / n of whatever the residual would show.
        inflation = np.array([[fit.room / fit.df if self.df_adjustment else 1.0] for fit in fits])
        step = residuals @ self.scores.T
        estimate = np.array([fit.beta[self.targets] for fit in fits]) + inflation * step
        classical = np.sqrt(inflation) * np.outer([fit.sigma for fit in fits], self.lengths)
        if self.errors == "classical":
            return estimate, classical
        spread = residuals**2 @ self.squares.T - step**2 / residuals.shape[1]
        sandwich = inflation * np.sqrt(np.maximum(spread, LEAST_SQUARE * self.lengths**2))
        if self.errors == "sandwich":
            return estimate, sandwich
        searched = np.array([[1 + fit.optimism * self.df_adjustment] for fit in fits])
        return estimate, searched * np.maximum(classical, sandwich)

    def df(self, fit: InitialFit) -> float:
        """Robust errors allow for the noise level's being estimated."""
        return fit.df if self.errors == "robust" and fit.known_sigma is None else np.inf

    def guarded(
        self, fit: InitialFit, estimates: Estimates, level: float, bias: Floats | float = 0.0
    ) -> Estimates:
        """Robust tests must also pass by permutation, for a score may rest on a few samples."""
        if self.errors != "robust":
            return estimates
        unit = fit.sigma * self.lengths * (np.sqrt(fit.room / fit.df) if self.df_adjustment else 1.0)
        sizes = np.maximum(np.abs(estimates.estimate) - bias, 0) / unit
        rows, p_value = np.flatnonzero(sizes**2 > PERMUTED_FROM), np.zeros(len(sizes))
        # The lasso may have fitted the very outliers on which a score rests, so each gets its own fit back.
        own, residual = self.targets[rows], restore_outliers(fit.basis, fit.residual)
        noise = (residual + fit.beta[own, None] * fit.columns[own]) * fit.roots
        tails = permuted_statistics(self.scores[rows] / fit.roots, sizes[rows], noise, fit.room)
        p_value[rows] = special.fdtrc(1, fit.room, tails)
        return estimates.no_surer_than(p_value, level)
