"""Any family but the linear one, by Laplace's approximation to its own likelihood.

A model is fitted by Newton's method. Its working response, with every weight set to their mean, then gives
the volume of its posterior and what small effects would add. A move ranks all the terms by their score tests
beside the others, and fits the likely ones.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.families import Outcome
from ....core.jit import borrowing, inlined
from ....core.linalg import add_scaled, cholesky, dot, set_scaled
from ....core.newton import FitBuffers, maximise, new_buffers
from ....selection.generalised import Generalised, saturated_loglik
from .space import Space, Work, subtract_background

KNOWN_VARIANCE = 2**20  # the degrees of freedom that turn the linear law into that of score tests
_TOLERANCE = 0.5  # a squared distance in standard errors, after which one more step is taken on trust


class Likelihood(NamedTuple):
    outcome: Outcome
    dispersion: float
    saturated: float  # the highest log-likelihood that there can be
    tries: int  # the most fits in a move
    rows: Floats  # the terms, and then the covariates
    probes: np.ndarray  # the eigenvectors and then the terms, in single precision to stay in the cache
    start: Floats  # for each row, the coefficient that the next fit starts from
    fit: FitBuffers
    held: Ints  # the rows of the fitted model, the covariates first
    design: Floats  # their values, and then the working response
    beta: Floats
    rotated: Floats  # the working response along the eigenvectors
    grams: Floats  # of the fitted terms and the response: the plain one, and room for a factor
    chances: Floats
    exact: Floats  # the fitted model's log likelihood in either setting

    @classmethod
    def of(cls, scorer: Generalised, modes: Floats, most: int, tries: int) -> Likelihood:
        """The scorer's columns are the terms. The wide prior on its covariates keeps every fit finite."""
        outcome, rows = scorer.outcome, np.vstack([scorer.columns, scorer.nuisance])
        fit = new_buffers(outcome, size := len(scorer.nuisance) + most + 1)
        np.fill_diagonal(fit.ridge, scorer.precisions(0)[0] * scorer.dispersion)
        if outcome.family.survival:  # beside a constant, its weights stand in for the whole information
            outcome = outcome._replace(profiled=0)
        data = outcome, scorer.dispersion, saturated_loglik(outcome), tries, rows
        probes = np.concatenate([modes, scorer.columns], dtype=np.float32)
        model = len(scorer.columns) + np.arange(size), np.empty((size, rows.shape[1])), np.empty(size)
        buffers = np.empty(len(modes)), np.empty((2, size, size)), np.empty(len(rows)), np.empty(2)
        return cls(*data, np.ascontiguousarray(probes), np.zeros(len(rows)), fit, *model, *buffers)


@borrowing
def _regress(
    own: Likelihood, work: Work, space: Space, terms: Ints, background: int, ridge: float
) -> tuple[float, float]:
    """For the fitted model's working response: the log of the determinants' factor, and the RSS."""
    size, shrunk, factor = len(terms), work.shrunk[: len(work.shrunk) * (background > 0)], own.grams[1]
    for a in range(size + 1):
        row = space.rotated[terms[a]] if a < size else own.rotated
        for m in range(len(shrunk)):
            shrunk[m] = space.shrinkage[background, m] * row[m]
        for b in range(a + 1):
            shared = dot(shrunk, space.rotated[terms[b]] if b < size else row)
            factor[a, b] = own.grams[0, a, b] - shared + ridge * (a == b < size)
    cholesky(factor, size + 1)
    log_factor = -space.log_determinants[background] / 2
    for a in range(size):
        log_factor += np.log(ridge / max(factor[a, a] ** 2, ridge)) / 2
    return log_factor, factor[size, size] ** 2 + 1e-200


@borrowing
def _fit(own: Likelihood, work: Work, space: Space, count: int, settings: Ints) -> None:
    """Fit the first `count` terms that are held, and set `own.exact`. Minus infinity if the fit fails."""
    fixed, design, curve = len(own.rows) - len(space.kinds), own.design, own.fit.curve
    size, terms = fixed + count, own.held[fixed : fixed + count]
    for a in range(size):
        own.beta[a] = own.start[own.held[a]]
        set_scaled(design[a], 1.0, own.rows[own.held[a]])
    value = maximise(
        own.outcome, design, size, size, own.beta, size < 0, _TOLERANCE * own.dispersion, own.fit
    )
    if not np.isfinite(value):
        set_scaled(own.start, 0.0, own.start)
        own.exact[0] = own.exact[1] = -np.inf
        return
    weight, response = 1e-100, design[size]
    for each in curve.weight:
        weight += each / len(response)
    set_scaled(response, (weight * own.dispersion) ** -0.5, curve.residual)
    for a in range(fixed, size):
        add_scaled(response, own.beta[a] * (weight / own.dispersion) ** 0.5, design[a])
    for m in range(len(own.rotated) * (settings[0, 0] + settings[1, 0] > 0)):
        own.rotated[m] = dot(own.probes[m], response)
    for a in range(count + 1):
        own.grams[0, count, a] = dot(response, design[fixed + a])
        for b in range(a + 1 if a < count else 0):
            own.grams[0, a, b] = space.gram[terms[a], terms[b]]
    none = settings[0, 0] * 0
    fitted = _regress(own, work, space, terms, none, own.fit.ridge[-1, -1] / weight)[1]
    for side in range(2):
        background, ridge = settings[side, 0], space.ridges[0, settings[side, 1]]
        log_factor, squares = _regress(own, work, space, terms, none, ridge)
        own.exact[side] = value / own.dispersion + log_factor - (squares - fitted) / 2
        if background:
            log_mixed, mixed = _regress(own, work, space, terms, background, ridge)
            spread = space.spreads[background]  # the outcome's own variance stays as it is
            gain = space.free * (np.log(spread) + 1 - spread * mixed / squares) / 2
            # With few cases one step overshoots. A fit gains at most its correlation times all that is left.
            most = np.sqrt(max(1 - mixed / squares, 0.0)) * (own.saturated - value) / own.dispersion
            own.exact[side] += log_mixed - log_factor + min(gain, most)


@inlined
def respond(own: Likelihood, work: Work, space: Space, others: Ints, settings: Ints) -> None:
    """Fit the others, and make their working response that of the linear model."""
    count, fixed = len(space.kinds), len(own.rows) - len(space.kinds)
    for a in range(len(others)):
        own.held[fixed + a] = others[a]
    _fit(own, work, space, len(others), settings)
    for j in range(count):
        own.chances[j] = dot(own.probes[len(own.rotated) + j], own.design[fixed + len(others)])
    for background in settings[: 1 + (settings[0, 0] != settings[1, 0]), 0]:
        set_scaled(work.response[background], 1.0, own.chances)
        subtract_background(work, space, background, own.rotated, work.response[background])
        work.response[background, count] = KNOWN_VARIANCE / space.spreads[background]


@inlined
def _chances_of_a_fit(laws: Floats, most: int, chances: Floats) -> None:
    """The root of each term's odds against the best, which forgives the score test's errors; `most` in all.

    The third row of `laws` is the prior. A term that does not raise the likelihood moves the fit so little
    that its score test stands. Only such terms keep their place in the laws, as ratios to the others alone.
    """
    none, first, second, total = laws.shape[1] - 1, 1e-300, 1e-300, 0.0
    for j in range(none + 1):
        first, second = max(first, laws[2, j] * laws[0, j]), max(second, laws[2, j] * laws[1, j])
    for j in range(none + 1):
        slight = laws[0, j] <= laws[0, none] and laws[1, j] <= laws[1, none]
        chances[j] = 0.0 if slight else np.sqrt(laws[2, j] * max(laws[0, j] / first, laws[1, j] / second))
        laws[0, j], laws[1, j] = slight * laws[0, j] / laws[0, none], slight * laws[1, j] / laws[1, none]
        total += chances[j]
    set_scaled(chances, min(most / total, 1.0), chances)


@inlined
def correct(
    own: Likelihood,
    work: Work,
    space: Space,
    size: int,
    leaver: int,
    settings: Ints,
    laws: Floats,
    logs: Floats,
    draw: float,
) -> None:
    """Fit a systematic sample of the terms that includes the leaver. Each counts as one over its chance."""
    chances, last = own.chances, len(own.rows) - len(space.kinds) + size
    _chances_of_a_fit(laws, own.tries, chances)
    point = draw
    if leaver >= 0 and chances[leaver] > 0:
        point *= chances[leaver]
        for j in range(leaver):
            point = (point + chances[j]) % 1
    logs[0], logs[1] = max(own.exact[0], -1e200), max(own.exact[1], -1e200)
    for term in range(len(space.kinds)):
        point -= chances[term]
        if point >= 0 and (term != leaver or chances[term] == 0):
            continue
        point += point < 0
        likeness = space.gram[term, leaver] / (space.gram[term, term] + 1e-9) * (leaver >= 0)
        own.held[last] = term
        if abs(likeness) > 0.5:  # it takes over the leaver's slope. Any other term starts where it last ended
            own.start[term] = likeness * own.start[leaver]
        _fit(own, work, space, size + 1, settings)
        for a in range(last * (term != leaver), (last + 1) * (own.exact[0] > -np.inf)):
            own.start[own.held[a]] = own.beta[a]
        for side in range(2):
            top = max(logs[side], own.exact[side])
            set_scaled(laws[side], np.exp(max(logs[side] - top, -200)), laws[side])
            laws[side, term], logs[side] = np.exp(own.exact[side] - top) / chances[term], top
