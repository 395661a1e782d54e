"""The models that a chain moves among, as kernels read them, and the law of one term given the others."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.jit import borrowing, inlined
from ....core.linalg import add_scaled, dot, set_scaled

# The kinds of term. A pattern is a leading component of X, and an outlier one sample's own shift.
FEATURE, PATTERN, OUTLIER = range(3)
_EXACT_FIT = 1e-13  # a share of the response's sum of squares that is only rounding
_UNDERFLOW = 60.0  # a log probability this far below the best one stands for all that are smaller


class Space(NamedTuple):
    """A model is some of the terms and a setting: a background, the slopes' scale and the outliers'.

    The terms have lost their fit on the covariates. With V a background's covariance plus the noise's,
    a'V^-1 b is a'b less the `shrinkage` of their products along the eigenvectors.
    """

    gram: Floats
    rotated: Floats  # the terms along the eigenvectors
    information: Floats  # (backgrounds, terms): a'V^-1 a
    shrinkage: Floats  # (backgrounds, eigenvectors)
    log_determinants: Floats  # of V
    spreads: Floats  # the mean variance under V
    free: int  # the samples, less the covariates
    kinds: Ints
    odds: Floats  # each term's prior odds
    most: int  # terms in one model
    ridges: Floats  # (2, scales): prior precisions
    scale_prior: Floats
    background_prior: Floats


class State(NamedTuple):
    """One sparse model."""

    members: Ints
    setting: Ints

    @property
    def key(self) -> tuple[bytes, bytes]:
        return self.members.tobytes(), self.setting.tobytes()


class Work(NamedTuple):
    """One chain's response and buffers."""

    response: Floats  # (backgrounds, terms + 1): a'V^-1 y, and last y'V^-1 y
    free: int  # its degrees of freedom
    cached: Floats  # some terms' rows of a'V^-1 b
    owners: Ints  # of each of those: its term and background, as one number
    cross: Floats  # (most + 2, terms): the rows of a Cholesky factor, and two to spare
    shrunk: Floats
    settings: Ints  # the present one, and a second on offer
    laws: Floats  # of a place's term: the likelihood in either setting, the prior, and the chances
    logs: Floats  # the factors of the two likelihoods

    @classmethod
    def of(cls, space: Space, response: Floats, free: int) -> Work:
        count, modes = space.rotated.shape
        cached = np.empty((min(space.information.size, 2**20 // count | 1), count))
        products = cached, np.full(len(cached), -1), np.empty((space.most + 2, count)), np.empty(modes)
        return cls(
            response, free, *products, np.empty((2, 3), np.int64), np.empty((4, count + 1)), np.empty(2)
        )


@borrowing
def subtract_background(work: Work, space: Space, background: int, rotated: Floats, products: Floats) -> None:
    """Turn a vector's plain products with the terms into those under a background."""
    for m in range(len(rotated) if background else 0):
        work.shrunk[m] = space.shrinkage[background, m] * rotated[m]
    for j in range(len(space.kinds) if background else 0):
        products[j] -= dot(work.shrunk, space.rotated[j])


@borrowing
def _load_products(work: Work, space: Space, background: int, term: int, row: Floats) -> None:
    owner = background * len(space.kinds) + term
    place = owner % len(work.cached)
    if work.owners[place] != owner:
        work.owners[place] = owner
        set_scaled(work.cached[place], 1.0, space.gram[term])
        subtract_background(work, space, background, space.rotated[term], work.cached[place])
    set_scaled(row, 1.0, work.cached[place])


@borrowing
def conditional(work: Work, space: Space, others: Ints, setting: Ints, law: Floats) -> float:
    """Fill in the likelihood of the others with each term, and last of the others alone.

    They are given up to a factor, whose log is returned. With T the terms, R their prior precisions and
    RSS the residual sum of squares of the ridge regression, the likelihood is
    (|R| / |V| |T'V^-1 T + R|)^(1/2) RSS^(-free/2).
    """
    background, count, left, cross = setting[0], len(space.kinds), work.cross[-1], work.cross
    ridges = space.ridges[0, setting[1]], space.ridges[1, setting[2]]
    score, free = law[:count], work.free
    set_scaled(left, 1.0, space.information[background])
    set_scaled(law, 1.0, work.response[background])
    squares, log_factor = law[count], -space.log_determinants[background] / 2
    least = _EXACT_FIT * squares + 1e-200
    for a in range(len(others)):  # Cholesky's factorisation, carried along all the terms
        term, row = others[a], cross[a]
        _load_products(work, space, background, term, row)
        for b in range(a):
            add_scaled(row, -cross[b, term], cross[b])
        ridge = ridges[int(space.kinds[term] == OUTLIER)]
        inverse = 1 / np.sqrt(max(row[term], 0.0) + ridge)
        loading = score[term] * inverse
        for j in range(count):
            row[j] *= inverse
            left[j] -= row[j] ** 2
            score[j] -= loading * row[j]
        squares -= loading**2
        log_factor += np.log(ridge * inverse**2) / 2
    for a in range(len(others)):
        score[others[a]] = 0.0
    squares, roots = max(squares, least), left
    for j in range(count):
        ridge = ridges[1] if space.kinds[j] == OUTLIER else ridges[0]
        variance = max(left[j], 0.0) + ridge
        roots[j] = np.sqrt(max(squares - score[j] ** 2 / variance, least))
        law[j] = np.sqrt(ridge / variance)
    best = np.sqrt(squares)
    for j in range(count):
        best = min(best, roots[j])
    _multiply_by_powers(best, roots, free, cross[-2], law)
    law[count] = np.exp(max(free * np.log(best / np.sqrt(squares)), -_UNDERFLOW))
    return float(log_factor - free * np.log(best))


@inlined
def _multiply_by_powers(best: float, roots: Floats, exponent: int, power: Floats, law: Floats) -> None:
    """By (best / root)^exponent. Repeated squaring works on whole vectors, which exp and log do not."""
    floor, bit = np.exp(-_UNDERFLOW / exponent), 1
    for j in range(len(roots)):
        power[j] = roots[j] = max(best / roots[j], floor)
    while 2 * bit <= exponent:
        bit *= 2
    while bit > 1:
        bit //= 2
        odd = exponent & bit != 0
        for j in range(len(roots)):
            power[j] *= power[j] * roots[j] if odd else power[j]
    for j in range(len(roots)):
        law[j] *= power[j]


@borrowing
def pick(weights: Floats, draw: float) -> int:
    """An index, with a chance in proportion to its weight."""
    left = 0.0
    for weight in weights:
        left += weight * draw
    for j in range(len(weights) - 1):
        left -= weights[j]
        if left < 0:
            return j
    return len(weights) - 1
