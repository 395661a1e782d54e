"""Ridge regression's estimates as linear functions of the outcome."""

from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Floats, Ints


class Ridge(NamedTuple):
    """The fit is H y, and estimates P beta, with P = V diag(kept) V', or nearly V V'."""

    V: Floats
    d: Floats
    Ut: Floats
    kept: Floats

    @classmethod
    def of(cls, columns: Floats, penalty: float) -> Self:
        """The penalty is stated for features of variance 1."""
        n, (V, d, Ut) = columns.shape[1], np.linalg.svd(columns, full_matrices=False)
        rank = int(np.sum(d > 1e-8 * d[0]))
        return cls(V[:, :rank], d[:rank], Ut[:rank], d[:rank] ** 2 / (d[:rank] ** 2 + penalty * n / (n - 1)))

    def rows(self, targets: Ints) -> Floats:
        """Of H."""
        return self.V[targets] * (self.kept / self.d) @ self.Ut
