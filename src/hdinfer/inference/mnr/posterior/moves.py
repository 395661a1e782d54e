"""A Gibbs sampler over sparse models.

A move frees one place in the model, or opens a new one, and sets a second setting beside the present one.
It then draws the place's term, or none, and one of the two settings together. So a background can take over
from a feature in one step. The move's whole law is recorded, and not only its draw.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.jit import inlined, kernel
from ....core.linalg import set_scaled
from .generalised import Likelihood, correct, respond
from .space import Space, State, Work, conditional, pick

DRAWS = 6  # the uniform numbers that a move needs


class Schedule(NamedTuple):
    """What a chain tries how often. It changes how fast the chain mixes, and not its posterior."""

    turns: Floats  # how often each term's place is freed, where a new place is opened once
    backgrounds: Floats  # how often each is the second setting's


class Moves(NamedTuple):
    """A row for each move. A model's weight, averaged over the moves, is its posterior probability."""

    others: Ints  # the terms that stayed; -1 past the last
    weights: np.ndarray  # of the others with each term, and last of the others alone
    kept: Ints  # what filled the place, or -1
    settings: Ints
    heights: Floats  # the log posterior of the others with whatever fills the place

    @classmethod
    def empty(cls, count: int, space: Space) -> Moves:
        others = np.full((count, space.most + 1), -1)
        weights = np.empty((count, len(space.kinds) + 1), np.float32)
        kept, settings = np.empty(count, np.int64), np.empty((count, 3), np.int64)
        return cls(others, weights, kept, settings, np.empty(count))


@inlined
def _free_place(members: Ints, size: int, turns: Floats, draw: float) -> tuple[int, float]:
    """Take out one member, or none (-1). Also returns the turns of those that stay and of a new place."""
    total, passed = 1.0, 0.0
    for a in range(size):
        total += turns[members[a]]
    for a in range(size):
        leaver = members[a]
        passed += turns[leaver]
        if passed > draw * total:
            members[a], members[size - 1] = members[size - 1], -1
            return leaver, total - turns[leaver]
    return -1, total


@inlined
def _prior_odds(space: Space, others: Ints, odds: Floats) -> float:
    """Fill in the prior odds of adding each term, and last none. Returns the others' log prior."""
    log_prior = 0.0
    set_scaled(odds[:-1], 1.0 * (len(others) < space.most), space.odds)
    for a in range(len(others)):
        log_prior += np.log(space.odds[others[a]])
        odds[others[a]] = 0.0
    odds[-1] = 1.0
    return log_prior


@partial(kernel, _nrt=False)  # as `borrowing`, but for Python to call
def run(
    work: Work,
    likelihood: Likelihood | None,
    space: Space,
    schedule: Schedule,
    state: State,
    draws: Floats,
    moves: Moves,
) -> None:
    """Make one move for each row of uniform `draws`. Updates the state, whose members end with -1."""
    (members, setting), count, size = state, len(space.kinds), 0
    settings, logs, laws = work.settings, work.logs, work.laws
    prior, chances = laws[2], laws[3]
    while members[size] >= 0:
        size += 1
    for move in range(len(draws)):
        draw = draws[move]
        leaver, turns = _free_place(members, size, schedule.turns, draw[0])
        size -= leaver >= 0
        others = members[:size]
        log_prior = _prior_odds(space, others, prior)
        for place in range(3):
            settings[0, place] = settings[1, place] = setting[place]
        settings[1, 0] = pick(schedule.backgrounds, draw[1])
        scale, step = 1 + int(draw[2] * 6) // 3, int(draw[2] * 6) % 3 - 1
        settings[1, scale] = min(max(setting[scale] + step, 0), space.ridges.shape[1] - 1)

        if likelihood is not None:
            respond(likelihood, work, space, others, settings)
        for side in range(2):
            if side and settings[1, 0] == setting[0] and settings[1, scale] == setting[scale]:
                logs[1] = logs[0]
                set_scaled(laws[1], 1.0, laws[0])
            else:
                logs[side] = conditional(work, space, others, settings[side], laws[side])
        if likelihood is not None:
            correct(likelihood, work, space, size, leaver, settings, laws, logs, draw[5])
        for side in range(2):
            background, slopes, outliers = settings[side, 0], settings[side, 1], settings[side, 2]
            logs[side] += space.scale_prior[0, slopes] + space.scale_prior[1, outliers]
            logs[side] += space.background_prior[background] - np.log(schedule.backgrounds[background])

        # A model's chance includes that of this very place being freed in it.
        top, total = max(logs[0], logs[1]), 0.0
        first, second = np.exp(logs[0] - top), np.exp(logs[1] - top)
        for j in range(count + 1):
            prior[j] *= first * laws[0, j] + second * laws[1, j]
            chances[j] = prior[j] / (1 + turns / schedule.turns[j] if j < count else turns)
            total += chances[j]
        for j in range(count + 1):
            moves.weights[move, j] = prior[j] / total
        kept = pick(chances, draw[3])
        side = int(draw[4] * (first * laws[0, kept] + second * laws[1, kept]) > first * laws[0, kept])
        for a in range(size):
            moves.others[move, a] = others[a]
        for place in range(3):
            moves.settings[move, place] = setting[place] = settings[side, place]
        moves.kept[move] = members[size] = kept if kept < count else -1
        moves.heights[move] = log_prior + top + np.log(total)
        size += kept < count
