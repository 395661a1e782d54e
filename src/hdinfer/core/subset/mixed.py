"""Small generalised least-squares fits under each of several covariances, from products of columns alone."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Lists
from ..jit import kernel
from ..linalg import cholesky, dot, invert, solve_lower, solve_upper


class Models(NamedTuple):
    """With V a model's covariance and T its terms. Each model stands once."""

    shrinkage: Floats  # V^-1 is the identity less these shares of the kinship's eigenvectors
    backgrounds: Ints
    starts: Ints  # of each one's probes: V^-1 T made orthonormal under V, and last V^-1 residual
    squares: Floats  # of the residuals, under V
    free: Floats  # their degrees of freedom


def probes_of(
    rows: Floats, weighed: Floats, variances: Floats, freedom: Floats
) -> tuple[Floats, Floats, float]:
    """From one model's terms and the response, plain and times V^-1: its probes, centres and sum of squares.

    Each term's centre is the share `freedom` of its fitted slope.
    """
    terms, response = rows[:-1], rows[-1]
    root = np.linalg.inv(np.linalg.cholesky(weighed[:-1] @ terms.T + np.diag(1 / variances)))
    basis, centres = root @ weighed[:-1], np.zeros(len(terms))
    for _ in range(2 * bool(freedom.any())):  # the prior leaves a little of each effect to the next step
        centres = freedom * (centres + basis @ (response - centres @ terms) @ root)
    residual = response - centres @ terms
    noise = weighed[-1] - centres @ weighed[:-1] - basis @ residual @ basis
    return np.vstack([basis, noise]), centres, float(noise @ residual)


@kernel
def fit_under_each(
    models: Models,
    rows: Floats,
    rotated: Floats,
    products: Floats,
    targets: Ints,
    neighbours: Lists,
    estimates: Floats,
    inverses: Floats,
    variances: Floats,
) -> None:
    """Regress each model's residual on each row of `targets` and its neighbours, beside the model's terms.

    `products` are those of the rows with the probes. Fills in the targets' slopes, their block of the inverse
    Gram matrix, and the noise's variance.
    """
    t, most = targets.shape[1], 0
    for fit in range(len(targets)):
        most = max(most, neighbours.starts[fit + 1] - neighbours.starts[fit] + t)
    local, shrunk, slopes = np.empty(most, np.int64), np.empty((1, rotated.shape[1])), np.empty((1, most))
    plain, gram, factor = np.empty((most, most)), np.empty((most, most)), np.empty((most, most))
    for fit in range(len(targets)):
        first, background = neighbours.starts[fit + 1] - neighbours.starts[fit], -1
        size, vector = first + t, slopes[0]
        for a in range(size):
            local[a] = neighbours.items[neighbours.starts[fit] + a] if a < first else targets[fit, a - first]
            for b in range(a + 1):
                plain[a, b] = dot(rows[local[a]], rows[local[b]])
        for model in range(len(models.squares)):
            if background != models.backgrounds[model]:
                background = models.backgrounds[model]
                for a in range(size):
                    for m in range(rotated.shape[1]):
                        shrunk[0, m] = models.shrinkage[background, m] * rotated[local[a], m]
                    for b in range(a + 1):
                        gram[a, b] = plain[a, b] - dot(shrunk[0], rotated[local[b]])
            last = models.starts[model + 1] - 1
            for a in range(size):
                vector[a] = products[local[a], last]
                for b in range(a + 1):
                    rest = gram[a, b]
                    for probe in range(models.starts[model], last):
                        rest -= products[local[a], probe] * products[local[b], probe]
                    factor[a, b] = rest
            cholesky(factor, size)
            solve_lower(factor, size, vector)
            left = models.squares[model]
            for a in range(size):
                left -= vector[a] ** 2
            variances[fit, model] = left / max(models.free[model] - size, 1.0)
            if t == 1:  # the table's case, which needs only the last pivot
                root = 1 / factor[first, first] if factor[first, first] > 0 else np.nan
                estimates[fit, model, 0], inverses[fit, model, 0, 0] = vector[first] * root, root**2
                continue
            solve_upper(factor, size, vector)
            inverse = invert(factor, size)
            for a in range(t):
                estimates[fit, model, a] = vector[first + a]
                for b in range(t):
                    inverses[fit, model, a, b] = inverse[first + a, first + b]
