"""Ridge regression's estimates as linear functions of the outcome."""

from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner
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
        return (
            cls(axes.T, d, axes / d[:, None] @ columns, kept)
            if p < n
            else cls(columns @ (axes.T / d), d, axes, kept)
        )

    def rows(self, targets: Ints) -> Floats:
        """Of H."""
        return self.V[targets] * (self.kept / self.d) @ self.Ut
