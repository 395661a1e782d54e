"""A Markov chain over sparse models.

A move frees one place in the model, or opens a new one, and fills it from all the candidates at once or
leaves it empty. It tries a few candidates, drawn by their promise, and keeps one by its exact marginal
likelihood (iterated importance resampling). Each try is recorded with its weight, kept or not.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.jit import inlined, inner, kernel, module_by_class
from . import generalised, linear
from .space import Space, State, member_count

TURNS = (1.0, 0.25)  # how often the place of each kind of member is freed
SPARE_DRAWS = 8  # the uniform numbers that a move needs beyond one for each try
_MOVES_PER_SETTING = 6
type Work = linear.Work | generalised.Work
_family = module_by_class({linear.Work: linear, generalised.Work: generalised})


class Moves(NamedTuple):
    """One row for each move. A model's weight, averaged over the moves, is its posterior probability."""

    others: Ints  # the members that stayed; -1 past the last
    kept: Ints  # what filled the free place, or -1
    settings: Ints
    tries: Ints
    weights: Floats  # of the others with each try, and last of the others alone

    @classmethod
    def empty(cls, count: int, state: State, width: int) -> Moves:
        others, settings = (np.empty((count, len(part)), np.int64) for part in state)
        tries, weights = np.empty((count, width), np.int64), np.empty((count, width + 1))
        return cls(others, np.empty(count, np.int64), settings, tries, weights)


@inlined
def _move_setting(work: Work, space: Space, state: State, draws: Floats) -> None:
    """A Metropolis step for each place of the setting: to a neighbour on its grid, or to anywhere."""
    setting, log_prior, now = state.setting, space.grids.log_prior, _family(work).evidence(work, space, state)
    for place in range(len(setting)):
        old, draw = setting[place], 4 * draws[2 * place]
        new = old - 1 if draw < 1.5 else old + 1 if draw < 3 else int((draw - 3) * log_prior.shape[1])
        if new != old and 0 <= new < log_prior.shape[1] and log_prior[place, new] > -np.inf:
            setting[place] = new
            then = _family(work).evidence(work, space, state)
            if np.log(draws[2 * place + 1]) < then - now + log_prior[place, new] - log_prior[place, old]:
                now = then
            else:
                setting[place] = old


@inlined
def _free_place(space: Space, state: State, draw: float) -> tuple[int, float]:
    """Take out one member, or none (-1). Also returns the turns of those that stay and of a new place."""
    members, count, turns, passed = state.members, member_count(state), 1.0, 0.0
    for a in range(count):
        turns += TURNS[space.kinds[members[a]]]
    for a in range(count):
        leaver = members[a]
        passed += TURNS[space.kinds[leaver]]
        if passed > draw * turns:
            members[a], members[count - 1] = members[count - 1], -1
            return leaver, turns - TURNS[space.kinds[leaver]]
    return -1, turns


@inlined
def _prior_odds(space: Space, state: State, odds: Floats) -> None:
    """The log prior odds of adding each candidate."""
    count, steps = member_count(state), np.empty(len(TURNS))
    for kind in range(len(TURNS)):
        size = 0
        for a in range(count):
            size += space.kinds[state.members[a]] == kind
        steps[kind] = space.size_prior[kind, size + 1] - space.size_prior[kind, size]
    for j in range(len(odds)):
        odds[j] = space.log_prior[j] + steps[space.kinds[j]]
    for a in range(count):
        odds[state.members[a]] = -np.inf


@inlined
def _spread(odds: Floats, log_factors: Floats, cumulative: Floats) -> None:
    """How to draw the tries: from a mixture of their likely weights, and of two flatter forms of those.

    The flatter forms reach the unlikely candidates that decide a set's size, and forgive a poor promise.
    """
    top, sharp, flat, flattest, total = -1e300, 1e-300, 1e-300, 1e-300, 0.0
    for j in range(len(odds)):
        top = max(top, odds[j] + log_factors[j])
    for j in range(len(odds)):
        below = odds[j] + log_factors[j] - top
        cumulative[j] = root = np.exp(below / 8) if below > -80 else 4e-5 * (odds[j] > -np.inf)
        sharp, flat, flattest = sharp + root**8, flat + root**4, flattest + root
    for j in range(len(odds)):
        root = cumulative[j]
        cumulative[j] = total = (
            total + root**8 * (0.45 / sharp) + root**4 * (0.4 / flat) + root * (0.15 / flattest)
        )


@inner
def _pick(cumulative: Floats, draw: float) -> int:
    low, high, goal = 0, len(cumulative) - 1, draw * cumulative[-1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= goal else (low, middle)
    return low


@kernel
def run(work: Work, space: Space, state: State, draws: Floats, moves: Moves) -> tuple[float, Floats, Floats]:
    """Make one move for each row of uniform `draws`, and update the state. Then fit its model."""
    (members, setting), width = state, moves.tries.shape[1]
    odds, cumulative, logs = np.empty(len(space.kinds)), np.empty(len(space.kinds)), np.empty(width + 1)
    for move in range(len(draws)):
        draw, tries, weights = draws[move], moves.tries[move], moves.weights[move]
        if move % _MOVES_PER_SETTING == 0:
            _move_setting(work, space, state, draw[width + 2 :])
        leaver, turns = _free_place(space, state, draw[width])
        for a in range(len(members)):
            moves.others[move, a] = members[a]
        for place in range(len(setting)):
            moves.settings[move, place] = setting[place]
        _prior_odds(space, state, odds)
        _family(work).proposals(work, space, state)
        _spread(odds, work.log_factors, cumulative)

        # Each model's weight includes the chance that it would have led to this move.
        logs[width] = top = -np.log(turns)
        for t in range(width):
            j = tries[t] = leaver if t == 0 and leaver >= 0 else _pick(cumulative, draw[t])
            logs[t], turn = -np.inf, TURNS[space.kinds[j]]
            if odds[j] > -np.inf:
                share = max(cumulative[j] - (cumulative[j - 1] if j else 0.0), 1e-15)
                chance = np.log(turn / (turns + turn) / (width * share))
                logs[t] = odds[j] + _family(work).log_factor(work, space, state, j, leaver) + chance
                top = max(top, logs[t])
        total = 0.0
        for t in range(width + 1):
            weights[t] = np.exp(logs[t] - top) if logs[t] > -np.inf else 0.0
            logs[t] = total = total + weights[t]
        chosen = _pick(logs, draw[width + 1])
        moves.kept[move] = members[member_count(state)] = tries[chosen] if chosen < width else -1
        for t in range(width):
            weights[t] *= (1 + turns / TURNS[space.kinds[tries[t]]]) / total
        weights[width] *= turns / total
    evidence, beta = _family(work).evidence(work, space, state), np.empty(len(work.terms))
    return evidence, beta, _family(work).slopes(work, space, state, beta)


def fit_model(work: Work, space: Space, state: State) -> tuple[float, Floats, Floats]:
    """The log marginal likelihood, and the mean and covariance of the coefficients, the members' last."""
    evidence, beta, covariance = run(work, space, state, np.zeros((0, 0)), Moves.empty(0, state, 0))
    return evidence, beta[: len(covariance)], covariance
