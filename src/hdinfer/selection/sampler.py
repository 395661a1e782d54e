"""Sample subsets by stochastic approximation Monte Carlo (Liang, Liu and Carroll 2007).

The chain adds, deletes and swaps columns. Each model size carries a log-weight that rises while the
chain stays there, so that all sizes are visited alike; the same weights undo that in the averages.
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.families import GAUSSIAN, Outcome
from ..core.jit import kernel
from ..core.linalg import set_scaled
from ..core.newton import FitBuffers, maximise, new_buffers
from .generalised import Profiled, profiled_deviance
from .scorer import Fit

_BURN_IN = 0.2
_CHUNK = 2000


class Target(NamedTuple):
    """The posterior over subsets of `pool`, whose logarithm is -deviance / 2 - size * price."""

    outcome: Outcome
    columns: Floats
    nuisance: Floats
    pool: Ints
    saturated: float
    price: float
    min_size: int
    max_size: int
    proposal: Floats  # each column's chance of being proposed
    start: Ints  # the first state's places in the pool
    firth: bool = False  # a literal in its place would compile the Newton fit a second time


class Chain(NamedTuple):
    """Row 0 of `members` and `beta` is the state, and row 1 the proposal."""

    members: Ints  # places in the pool, padded with -1
    beta: Floats
    terms: Floats  # the state's nuisance rows and columns
    work: FitBuffers
    log_weight: Floats  # per size
    value: Floats  # the state's log posterior


class Posterior(NamedTuple):
    probability: Floats  # of each column of the pool
    best: Ints  # the most probable model visited
    visits: Floats  # each size's share of the steps


def log_posterior(fit: Fit, price: float) -> float:
    return -fit.deviance / 2 - len(fit.support) * price


def sample(seed: tuple[int, ...], target: Target, draws: int) -> Posterior:
    """Run one chain."""
    rng, start = np.random.default_rng(seed), target.start
    scorer = Profiled(target.columns, target.nuisance, target.outcome)
    fixed, capacity = len(target.nuisance), len(target.nuisance) + target.max_size + 1
    members, terms = np.full((2, target.max_size + 1), -1), np.zeros((capacity, scorer.columns.shape[1]))
    beta, work = np.zeros((2, capacity)), new_buffers(target.outcome, capacity)
    fit, used = scorer.fit(target.pool[start]), fixed + len(start)
    members[0, : len(start)], terms[:used] = start, scorer.terms(fit.support)
    beta[0, :used] = np.nan_to_num(fit.beta)
    np.fill_diagonal(work.ridge, scorer.precisions(target.max_size + 1))
    value = np.array([log_posterior(fit, target.price)])
    chain = Chain(members, beta, terms, work, np.zeros(target.max_size + 1), value)

    steady, burn_in = max(draws / 200, 10.0), int(_BURN_IN * draws)
    held, total, reference = np.zeros(len(target.pool) + 1), 0.0, -np.inf
    visits, best, best_value = np.zeros(target.max_size + 1), start, value[0]
    cumulative = np.cumsum(target.proposal)[:-1]
    for first in [*range(0, burn_in, _CHUNK), *range(burn_in, draws, _CHUNK)]:
        count = min(_CHUNK, (burn_in if first < burn_in else draws) - first)
        gains = steady / np.maximum(steady, np.arange(first, first + count))
        uniforms = rng.random((count, 4))
        entrants = np.searchsorted(cumulative, uniforms[:, 1], side="right")
        states, trace = _run(target, chain, int(np.sum(members[0] >= 0)), entrants, uniforms, gains)
        if trace[0].max() > best_value + 1e-6:
            step = np.argmax(trace[0])
            best, best_value = states[step][states[step] >= 0], trace[0, step]
        if first >= burn_in:
            raised = max(reference, trace[1].max())
            weights, fade = np.exp(trace[1] - raised), np.exp(reference - raised)
            held = held * fade + np.bincount(states.ravel() + 1, weights.repeat(states.shape[1]), len(held))
            total, reference = total * fade + weights.sum(), raised
            visits += np.bincount((states >= 0).sum(axis=1), minlength=len(visits))
    return Posterior(np.minimum(held[1:] / total, 1), np.sort(target.pool[best]), visits / visits.sum())


@kernel
def _load(target: Target, chain: Chain, members: Ints, place: int) -> None:
    if members[place] >= 0:
        column = target.columns[target.pool[members[place]]]
        set_scaled(chain.terms[len(target.nuisance) + place], 1.0, column)


@kernel
def _score_proposal(target: Target, chain: Chain, size: int) -> float:
    """The log posterior. One Newton step is exact for a Gaussian outcome."""
    outcome, used = target.outcome, len(target.nuisance) + size
    terms, beta = chain.terms, chain.beta[1]
    if used == 0:  # a fit needs one term, so the empty Cox model gets a row of zeros
        set_scaled(terms[0], 0.0, terms[0])
        used = 1
    tolerance = np.inf if outcome.code == GAUSSIAN else 0.02
    loglik = maximise(outcome, terms, used, used, beta, target.firth, tolerance, chain.work)
    if np.isnan(loglik):
        return -np.inf
    deviance = profiled_deviance(outcome.code, len(outcome.y), 2 * (target.saturated - loglik))
    return -deviance / 2 - size * target.price


@kernel
def _step(target: Target, chain: Chain, size: int, entrant: int, uniforms: Floats) -> int:
    """One Metropolis-Hastings step. Returns the new size."""
    members, beta, fixed = chain.members, chain.beta, len(target.nuisance)
    change = int(3 * uniforms[0]) - 1  # delete, swap or add
    new_size = size + change
    place = size if change > 0 else int(uniforms[2] * size)
    if not target.min_size <= new_size <= target.max_size or (change == 0 and size == 0):
        return size
    for a in range(size):
        if change >= 0 and members[0, a] == entrant:
            return size
    for a in range(members.shape[1]):
        members[1, a] = members[0, a]
    set_scaled(beta[1], 1.0, beta[0])

    odds = 1.0  # of the reverse proposal to this one
    if change <= 0:
        odds *= target.proposal[members[0, place]] * size
    if change >= 0:
        odds /= target.proposal[entrant] * new_size
        members[1, place], beta[1, fixed + place] = entrant, 0.0
    else:
        members[1, place], beta[1, fixed + place] = members[1, new_size], beta[1, fixed + new_size]
        members[1, new_size] = -1
    _load(target, chain, members[1], place)
    value = _score_proposal(target, chain, new_size)
    rise = value - chain.log_weight[new_size] - chain.value[0] + chain.log_weight[size]
    if not np.log(uniforms[3]) < rise + np.log(odds):
        _load(target, chain, members[0], place)
        return size
    for a in range(members.shape[1]):
        members[0, a] = members[1, a]
    set_scaled(beta[0], 1.0, beta[1])
    chain.value[0] = value
    return new_size


@kernel
def _run(
    target: Target, chain: Chain, size: int, entrants: Ints, uniforms: Floats, gains: Floats
) -> tuple[Ints, Floats]:
    """Each step's members, and in two rows its log posterior and its size's log-weight."""
    states, trace = np.empty((len(gains), target.max_size + 1), np.int64), np.empty((2, len(gains)))
    for t in range(len(gains)):
        size = _step(target, chain, size, entrants[t], uniforms[t])
        for a in range(states.shape[1]):
            states[t, a] = chain.members[0, a]
        trace[0, t], trace[1, t] = chain.value[0], chain.log_weight[size]
        for k in range(target.min_size, target.max_size + 1):
            chain.log_weight[k] += gains[t] * ((k == size) - 1 / (target.max_size - target.min_size + 1))
    return states, trace
