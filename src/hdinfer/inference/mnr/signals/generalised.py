"""A GLM's or Cox model's marginal likelihood, by Laplace's method.

Beside the components that a model holds, the remainder is weak along any one mode. So it enters by one
step: as a random effect of the fit's working response, with every weight set to their mean.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.families import Outcome
from ....core.jit import inlined, inner, plain_int
from ....core.linalg import cholesky, dot, invert, set_scaled, solve_upper
from ....core.newton import FitBuffers, maximise, new_buffers
from .space import (
    FEATURE,
    TAU,
    Space,
    State,
    list_terms,
    log_product,
    member_count,
    occam,
    partial_out,
    precision,
    weighted_gram,
)

_TOLERANCE = 0.03  # a squared distance in standard errors, after which one more step is taken on trust
_MOST_GAINED = 0.5  # by the remainder, as a share of the deviance that a model leaves


class Likelihood(NamedTuple):
    outcome: Outcome
    dispersion: float
    saturated: float  # the highest log-likelihood that there can be
    precisions: Floats  # of the prior on the nuisance terms
    reach: float  # the scale of a half-normal prior on the SD of the features' summed effects
    modes: Floats
    rotated: Floats  # the rows of the space, along the modes


class Work(NamedTuple):
    likelihood: Likelihood
    terms: Ints
    order: Ints  # 0, 1, 2, ...
    ridge: Floats
    beta: Floats
    design: Floats
    rotated: Floats
    plain: Floats  # the factors of the working model without the remainder, and with it
    mixed: Floats
    start: Floats  # for each row, the coefficient that the next fit starts from
    log_factors: Floats  # what `proposals` found: about each candidate's log Bayes factor
    exact: Floats  # the evidence with each candidate that has been tried since, and last with none
    fit: FitBuffers


def new_work(space: Space, most: int, likelihood: Likelihood) -> Work:
    """For models of up to `most` rows."""
    return Work(
        likelihood,
        terms=np.empty(most, np.int64),
        order=np.arange(most),
        ridge=np.empty(most),
        beta=np.empty(most),
        design=np.empty((most, space.samples)),
        rotated=np.empty((most, len(likelihood.modes))),
        plain=np.empty((most, most)),
        mixed=np.empty((most, most)),
        start=np.zeros(len(space.rows)),
        log_factors=np.empty(len(space.rows)),
        exact=np.empty(len(space.rows)),
        fit=new_buffers(likelihood.outcome, most),
    )


@inner
def evidence(work: Work, space: Space, state: State) -> float:
    """The log marginal likelihood, or minus infinity if the fit fails. Leaves the fit in `work`."""
    likelihood, terms, ridge, beta, fit = work.likelihood, work.terms, work.ridge, work.beta, work.fit
    size = list_terms(space, state, terms, ridge)
    for a in range(size):
        set_scaled(work.design[a], 1.0, space.rows[terms[a]])
        fit.ridge[a, a] = ridge[a] = (ridge[a] or likelihood.precisions[a]) * likelihood.dispersion
        beta[a] = work.start[terms[a]]
    value = maximise(likelihood.outcome, work.design, size, size, beta, size < 0, _TOLERANCE, fit)
    if not np.isfinite(value):
        set_scaled(work.start, 0.0, work.start)
        return -np.inf
    room = _MOST_GAINED * (likelihood.saturated - value) / likelihood.dispersion + 1e-9
    value = value / likelihood.dispersion + occam(fit.factor, ridge, size)
    # Enough features with large enough slopes separate any two classes.
    value -= (size - space.nuisance) * (space.grids.sds[state.setting[FEATURE]] / likelihood.reach) ** 2 / 2
    gain = _remainder(work, space, size, state.setting[TAU]) if state.setting[TAU] else 0.0
    # Where a few samples hold all the doubt, one step at the mean weight gains more than there is to gain.
    return value + min(gain, room * np.tanh(gain / room))


@inlined
def _remainder(work: Work, space: Space, size: int, step: int) -> float:
    """What the remainder adds to the log marginal likelihood. It leaves the residuals' variance as it is."""
    likelihood, n, curve, plain, mixed = (
        work.likelihood,
        space.samples,
        work.fit.curve,
        work.plain,
        work.mixed,
    )
    weight, response, shares = 1e-100, work.design[size], np.empty(len(likelihood.modes))
    for i in range(n):
        weight += curve.weight[i] / n
    for i in range(n):
        response[i] = work.fit.eta[i] + curve.residual[i] / weight
    spread, tau = 1.0, weight * space.grids.taus[step]
    for m in range(len(shares)):
        work.rotated[size, m] = dot(likelihood.modes[m], response)
        shares[m] = 1 + tau * space.eigenvalues[m]
        spread += (shares[m] - 1) / n
    log_determinant = log_product(shares) - n * np.log(spread)
    for m in range(len(shares)):
        shares[m] = 1 - 1 / shares[m]
    for a in range(size):
        set_scaled(work.rotated[a], 1.0, likelihood.rotated[work.terms[a]])
    weighted_gram(work.rotated, work.order, size + 1, shares, mixed)
    for a in range(size + 1):
        for b in range(a + 1):
            plain[a, b] = weight * dot(work.design[a], work.design[b])
            mixed[a, b] = spread * (plain[a, b] - weight * mixed[a, b])
        if a < size:
            plain[a, a] += work.ridge[a]
            mixed[a, a] += work.ridge[a]
    cholesky(plain, size + 1)
    cholesky(mixed, size + 1)
    gain = (plain[size, size] ** 2 - mixed[size, size] ** 2) / likelihood.dispersion - log_determinant
    return gain / 2 + occam(mixed, work.ridge, size) - occam(plain, work.ridge, size)


@inner
def slopes(work: Work, space: Space, state: State, beta: Floats) -> Floats:
    """After `evidence`: fill in the posterior mode of the terms' coefficients, and return its covariance."""
    size = _size(space, state)
    set_scaled(beta[:size], 1.0, work.beta)
    covariance = invert(work.fit.factor, size)
    for sign in range(-1, 2 if state.setting[TAU] else -1, 2):
        factor = work.mixed if sign > 0 else work.plain
        inverse = invert(factor, size)
        solve_upper(factor, size, factor[size])
        for a in range(size):
            beta[a] += sign * factor[size, a]
            for b in range(size):
                covariance[a, b] += sign * inverse[a, b]
    for a in range(size):
        set_scaled(covariance[a], work.likelihood.dispersion, covariance[a])
    return covariance


@inner
def proposals(work: Work, space: Space, state: State) -> None:
    """Set `work.log_factors` from each candidate's score test beside these members."""
    work.exact[-1] = evidence(work, space, state)
    rows, n, weight, size = space.rows, space.samples, work.fit.curve.weight, _size(space, state)
    probes, left = np.empty((size + 1, n)), np.empty(len(rows))
    for a in range(size):
        probe, term = probes[a], work.design[a]
        for i in range(n):
            probe[i] = weight[i] * term[i]
    set_scaled(probes[size], 1.0, work.fit.curve.residual)
    cross = np.dot(probes, rows.T)
    for j in range(len(rows)):
        row, squares = rows[j], 0.0
        for i in range(n):
            squares += weight[i] * row[i] ** 2
        left[j] = squares
    partial_out(cross, work.terms, work.ridge, size, left)
    dispersion = work.likelihood.dispersion
    ridge = precision(space, state, plain_int(FEATURE)) * dispersion
    for j in range(len(space.kinds)):
        variance = max(left[j], 0.0) + ridge
        work.log_factors[j] = cross[size, j] ** 2 / variance / dispersion / 2
        work.exact[j] = np.nan


@inner
def log_factor(work: Work, space: Space, state: State, candidate: int, leaver: int) -> float:
    """After `proposals`: the log Bayes factor for adding a candidate where `leaver` was, or -1."""
    if np.isnan(work.exact[candidate]):
        likeness = dot(space.rows[candidate], space.rows[leaver]) / space.samples if leaver >= 0 else 0.0
        work.start[candidate] = likeness * work.start[leaver]
        count = member_count(state)
        state.members[count] = candidate
        work.exact[candidate] = evidence(work, space, state)
        for a in range(_size(space, state) if candidate == leaver and work.exact[candidate] > -np.inf else 0):
            work.start[work.terms[a]] = work.beta[a]
        state.members[count] = -1
    return float(work.exact[candidate] - max(work.exact[-1], -1e100))


@inner
def _size(space: Space, state: State) -> int:
    return int(space.nuisance + member_count(state))
