"""Ridge regression's estimates as linear functions of the outcome."""

from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...core.spectrum import decompose, smaller_gram


class Ridge(NamedTuple):
    """The fit is H y, and estimates P beta, with P = V diag(kept) V', or nearly V V'."""

    V: Floats
    d: Floats
    Ut: Floats
    kept: Floats

    @classmethod
    def of(cls, columns: Floats, penalty: float, runner: Runner) -> Self:
        """The penalty is stated for features of variance 1."""
        (p, n), (squares, axes) = columns.shape, decompose(smaller_gram(columns, runner))
        d, kept = np.sqrt(squares), squares / (squares + penalty * n / (n - 1))
        if p < n:
            return cls(axes.T, d, _product(axes / d[:, None], columns, runner), kept)
        return cls(_product(columns, axes.T / d, runner), d, axes, kept)

    def rows(self, targets: Ints, runner: Runner) -> Floats:
        """Of H."""
        return _product(self.V[targets] * (self.kept / self.d), self.Ut, runner)


def _product(left: Floats, right: Floats, runner: Runner) -> Floats:
    blocks = [left[span] for span in spans(len(left), max(2**32 // max(right.size, 1), 64))] or [left]
    return np.vstack(list(runner.local().map(np.matmul, blocks, right, label="")))
