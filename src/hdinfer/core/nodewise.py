"""Many lassos on one set of columns; above all, each column on the others (Meinshausen and Buhlmann 2006)."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from .arrays import Bools, Floats, Ints
from .blocks import Runner, spans
from .path import TOLERANCE, Paths, gram_paths, lasso_paths, scaled_lassos

MOST_FOR_GRAM = 4500  # columns; the matrix takes 160 MB
_BLOCK_WORK = 2**26  # multiplications in one pass over a block's fits
_POOLED_WORK = 2**30  # the same, for lassos that share their passes over X


class Nodewise(NamedTuple):
    coefficients: csr_array  # (targets, p); the rows of failed fits are empty
    solved: Bools

    def residuals(self, columns: Floats, targets: Ints) -> Floats:
        """Each target less its fit; NaN where that failed."""
        residuals = columns[targets] - self.coefficients @ columns
        residuals[~self.solved] = np.nan
        return np.asarray(residuals)


class Lassos(NamedTuple):
    """Columns, with X'X / n if it fits in memory and enough lassos share it, or else in single precision."""

    columns: Floats
    gram: Floats | None
    single: np.ndarray | None = None

    @classmethod
    def of(cls, columns: Floats, fits: int) -> Self:
        p, n = columns.shape
        if p > MOST_FOR_GRAM or p > 20 * fits:
            return cls.pooled(columns)
        gram = columns @ columns.T
        gram /= n
        return cls(columns, gram)

    @classmethod
    def pooled(cls, columns: Floats) -> Self:
        return cls(columns, None, columns.astype(np.float32))

    @property
    def block_size(self) -> int:
        """How many fits make a block of work."""
        p, n = self.columns.shape
        if self.gram is None:
            return int(np.clip(_POOLED_WORK // (p * n), 32, 256))
        return int(np.clip(_BLOCK_WORK // (p * min(n, p)), 2, 128))

    def without(self, samples: Ints) -> Self:
        """The same on the other samples."""
        kept = np.take(self.columns, np.delete(np.arange(self.columns.shape[1]), samples), axis=1)
        if self.gram is None:
            return self.pooled(kept)
        dropped = self.columns[:, samples]
        gram = dropped @ (dropped.T / -self.columns.shape[1])
        gram += self.gram
        gram *= self.columns.shape[1] / kept.shape[1]
        return type(self)(kept, gram)

    def of_responses(self, responses: Floats, lambdas: Any, **options: Any) -> Paths:
        if self.gram is None:
            return lasso_paths(self.columns, self.single, responses, lambdas, **options)
        return gram_paths(self.gram, responses @ self.columns.T / responses.shape[1], lambdas, **options)

    def of_nodes(self, nodes: Ints, lambdas: Any, **options: Any) -> Paths:
        if self.gram is None:
            return self.of_responses(self.columns[nodes], lambdas, exclude=nodes, **options)
        return gram_paths(self.gram, self.gram[nodes], lambdas, exclude=nodes, **options)

    def steps_to(self, penalty: float) -> Floats:
        """In Gram form, halvings: from a cold start a small penalty lets in too many columns, and is slow."""
        steps = 1 + int(np.log2(0.4 / penalty)) if self.gram is not None and 1e-6 < penalty < 0.2 else 1
        return penalty * 2.0 ** np.arange(steps)[::-1]

    def nodewise(
        self,
        targets: Ints,
        penalty: float,
        runner: Runner,
        tolerance: float = TOLERANCE,
        near: Nodewise | None = None,
    ) -> Nodewise:
        """For each target j, minimise |x_j - X gamma|^2 / 2n + penalty |gamma|_1 with gamma_j = 0."""
        blocks = [
            (targets[span], near and near.coefficients[span]) for span in spans(len(targets), self.block_size)
        ]
        return self._joined(runner.map(_fit_nodes, blocks, self, penalty, tolerance, label="Nodewise lassos"))

    def scaled_nodewise(self, lambda0: float, runner: Runner) -> Nodewise:
        """The same for every column, each at a penalty of `lambda0` times its residuals' size."""
        blocks = [np.arange(span.start, span.stop) for span in spans(len(self.columns), self.block_size)]
        return self._joined(runner.map(_fit_scaled, blocks, self, lambda0, label="Nodewise lassos"))

    def _joined(self, blocks: Iterable[Nodewise]) -> Nodewise:
        if not (parts := list(blocks)):
            return Nodewise(csr_array((0, len(self.columns))), np.zeros(0, bool))
        coefficients = vstack([part.coefficients for part in parts], format="csr")
        return Nodewise(coefficients, np.concatenate([part.solved for part in parts]))


def _fit_nodes(
    block: tuple[Ints, csr_array | None], lassos: Lassos, penalty: float, tolerance: float
) -> Nodewise:
    nodes, near = block
    steps, start = (lassos.steps_to(penalty), None) if near is None else ([penalty], near.toarray())
    return Nodewise(*last_fits(lassos.of_nodes(nodes, steps, start=start, tolerance=tolerance)))


def _fit_scaled(nodes: Ints, lassos: Lassos, lambda0: float) -> Nodewise:
    return Nodewise(*last_fits(scaled_lassos(lassos.columns, lassos.single, nodes, lambda0)))


def last_fits(paths: Paths) -> tuple[csr_array, Bools]:
    """Each path's last coefficients, and whether it got there."""
    steps = paths.loss.shape[1]
    last = paths.coefficients[steps - 1 :: steps] if steps > 1 else paths.coefficients
    return last, np.isfinite(paths.loss[:, -1])
