"""Family-wise p-values and group tests from the law of the largest statistic (Westfall and Young 1993)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.blocks import spans
from ...core.subset import SetTest
from ...errors import InputError
from ...problem import Problem
from ...results.estimates import Estimates, two_sided
from ...results.model import Model
from ...results.multiplicity import holm

ADJUSTMENTS = ("holm", "westfall-young")
MOST_IN_GROUP = 5000  # a joint fit carries its members' covariance matrix
_GAUSSIAN_DRAWS = 10_000
_CHUNK_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class MaxStatistic(Model):
    """Estimates whose errors are linear in the noise, one per entry of the sorted `columns`.

    The error of estimate j is scores[j] @ noise. `allowance` bounds
    its bias, in standard errors. `null_draws` holds bootstrapped statistics, (draws, columns); without
    them the statistics are taken to be jointly normal.
    """

    problem: Problem
    columns: Ints
    estimates: Estimates
    scores: Floats
    df: float
    level: float
    seed: int
    allowance: Floats | None = None
    null_draws: np.ndarray | None = None
    nodewise: Any = None  # the desparsified lasso's scores before they depend on y, to lend

    def family_wise(self, adjustment: str) -> Floats | None:
        """Westfall and Young's step-down p-values, or None to leave the adjustment to Holm's rule."""
        if adjustment == "holm":
            return None
        p_value = self.estimates.p_value
        size = np.abs(self.estimates.statistic) if self.null_draws is not None else _normal_size(p_value)
        sound = np.flatnonzero(self.estimates.status == "ok")
        rows = sound[np.argsort(size[sound], kind="stable")]
        reached, total = np.ones(len(rows)), 1
        for draws in self._null_sizes(rows):
            reached += (np.maximum.accumulate(draws, axis=1) >= size[rows]).sum(axis=0)
            total += len(draws)
        adjusted = np.full(len(p_value), np.nan)
        adjusted[rows[::-1]] = np.maximum.accumulate(reached[::-1] / total)
        if self.null_draws is not None:
            return np.maximum(adjusted, p_value)
        # The exact value lies between these two, and so is known far below the simulation's resolution.
        return np.asarray(np.clip(adjusted, p_value, holm(p_value)))

    def notes(self, adjustment: str) -> list[str]:
        notes = [] if adjustment == "holm" else ["p_holm holds Westfall and Young's family-wise p-values."]
        if self.null_draws is not None:
            notes.append(
                f"No p-value can be below {1 / (len(self.null_draws) + 1):.2g}, which limits q_value."
            )
        return notes

    def simultaneous_reach(self, pivots: np.ndarray | None) -> float:
        """How many standard errors hold all the estimates together; by the bootstrap, if there is one."""
        rows = np.flatnonzero(self.estimates.status == "ok")
        if pivots is not None:
            return float(np.quantile(np.abs(pivots[:, rows]).max(axis=1, initial=0), self.level))
        largest = np.concatenate([draws.max(axis=1, initial=0) for draws in self._null_sizes(rows)])
        return float(-special.stdtrit(self.df, special.ndtr(-np.quantile(largest, self.level))))

    def test_set(self, columns: Ints) -> SetTest:
        """Test that all these coefficients are zero, by their largest absolute statistic."""
        if len(columns) > MOST_IN_GROUP:
            raise InputError(
                f"A joint test takes at most {MOST_IN_GROUP:,} features. For them all together, read the "
                'smallest p_holm of a fit with adjustment="westfall-young".'
            )
        if len(untested := np.setdiff1d(columns, self.columns)):
            raise InputError(f"{self.problem.design.name(untested[0])} was not tested. Add it to features.")
        rows, members, allowance = self._members(columns)
        statistic = float(np.abs(members.statistic).max())
        failures = [status for status in members.status if status != "ok"]
        p_value = np.nan if failures else self._group_p_value(rows, statistic, allowance)
        if self.null_draws is None:  # the members' own tests may have been raised by permutation
            p_value = float(np.maximum(p_value, members.p_value.min()))
        return SetTest(statistic, len(rows), self.df, p_value, failures[0] if failures else "ok", "max |z|")

    def combinations(self, columns: Ints, weights: Floats, level: float) -> Estimates:
        rows, members, allowance = self._members(columns)
        # The errors are widened by the allowance, so that the joint intervals keep it.
        widening = 1 - allowance / special.ndtri((1 - self.level) / 2)
        spread = weights @ (self._directions(rows) * (members.std_error * widening)[:, None])
        return Estimates.wald(weights @ members.estimate, np.linalg.norm(spread, axis=1), level, self.df)

    def correlation(self, columns: Ints) -> Floats:
        directions = self._directions(self._members(columns)[0])
        return directions @ directions.T

    def _members(self, columns: Ints) -> tuple[Ints, Estimates, Floats]:
        rows = np.searchsorted(self.columns, columns)
        return (
            rows,
            self.estimates.take(rows),
            np.zeros(len(rows)) if self.allowance is None else self.allowance[rows],
        )

    def _group_p_value(self, rows: Ints, statistic: float, allowance: Floats) -> float:
        tails = two_sided(np.maximum(statistic - allowance, 0), self.df)
        bars = _normal_size(tails) if self.null_draws is None else statistic
        reached = np.concatenate([(draws >= bars).any(axis=1) for draws in self._null_sizes(rows)])
        share = (reached.sum() + 1) / (len(reached) + 1)
        return float(np.clip(share, tails.max(), tails.sum()) if self.null_draws is None else share)

    def _directions(self, rows: Ints) -> Floats:
        scores = self.scores[rows]
        return np.asarray(scores / np.linalg.norm(scores, axis=1, keepdims=True))

    def _null_sizes(self, rows: Ints) -> Iterator[np.ndarray]:
        """Chunks of absolute statistics under the null, each (draws, rows)."""
        if self.null_draws is not None:
            for span in spans(len(self.null_draws), _CHUNK_CELLS // max(len(rows), 1)):
                yield np.abs(self.null_draws[span][:, rows])
            return
        factor = self._directions(np.sort(rows)).T
        if 0 < len(rows) < len(factor):  # the same correlations from fewer random numbers
            factor = np.asarray(np.linalg.qr(factor, mode="r"))
            factor *= np.where(np.diag(factor) < 0, -1, 1)[:, None]
        factor = factor[:, np.searchsorted(np.sort(rows), rows)]
        rng = np.random.default_rng(self.seed)
        for span in spans(_GAUSSIAN_DRAWS, _CHUNK_CELLS // max(factor.shape)):
            yield np.abs(rng.standard_normal((span.stop - span.start, len(factor))) @ factor)


def _normal_size(p_value: Floats) -> Floats:
    return np.asarray(-special.ndtri(p_value / 2))
