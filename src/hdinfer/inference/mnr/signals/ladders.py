"""From the chains' moves to each likely feature's substitutes, and the chance that they all miss."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Bools, Floats, Ints, Lists
from ....core.jit import kernel
from ..tuning import Tuning
from .moves import Moves

_NEGLIGIBLE = 2e-5  # a probability
_LEAST_LEAD = 0.05  # the probability that a lead must have, together with its close correlates
_MOST_IDLE = 0.45
_AFFORDABLE = 0.05  # a set ends on no rung that misses this much more than its ladder
HOPELESS = 0.7  # a ladder that misses this often can give no signal


class Ladder(NamedTuple):
    """A lead and its substitutes, in the order in which a set takes them up."""

    members: Ints  # places in the pool
    missed: Floats  # the probability that none of the members so far has an effect
    first_held: Ints  # for each move, the first rung that its model holds, or their count


def inclusion_of(moves: Moves, features: int) -> Floats:
    """Each feature's probability of an effect."""
    totals = np.bincount(moves.tries.ravel(), moves.weights[:, :-1].ravel(), features)
    return np.asarray(totals[:features] / len(moves.kept))


def find_ladders(moves: Moves, correlations: Floats, eligible: Bools, tuning: Tuning) -> list[Ladder]:
    """Disjoint ladders of eligible features, from the likeliest lead down."""
    inclusion, closeness, found = inclusion_of(moves, len(eligible)), correlations**2, []
    closeness[closeness < tuning.least_correlation**2] = 0
    rows, places = np.nonzero((moves.others >= 0) & (moves.others < len(eligible)))
    stayers = moves.others[rows, places]
    stays = Lists.sized(
        np.bincount(stayers, minlength=len(eligible)), rows[np.argsort(stayers, kind="stable")]
    )
    idle = min(0.01 + 2 * float(np.median(inclusion)), _MOST_IDLE)
    free, leads, nearness = eligible.copy(), eligible & (inclusion > _NEGLIGIBLE), closeness**4
    while (leads := leads & (nearness @ (inclusion * leads) > _LEAST_LEAD)).any():
        lead = int(np.argmax(np.where(leads, inclusion, -1).round(9)))
        open_to = closeness[lead] * free
        members, gains, held = _climb(moves, stays, inclusion, open_to, lead, idle, tuning.largest_set)
        leads[members[gains > inclusion[members] / 2]] = leads[lead] = False
        rung = np.full(max(len(eligible), int(moves.kept.max()) + 1) + 1, len(members))
        rung[members] = np.arange(len(members))
        first_held = np.minimum(held, rung[moves.kept])
        # Two estimates of what the whole ladder misses: by the visits, and by the weight of empty places.
        unseen = np.mean((first_held == len(members)) + (held == len(members)) * moves.weights[:, -1]) / 2
        if unseen < HOPELESS:
            later = np.cumsum(gains[::-1])[::-1] - gains
            found.append(Ladder(members, unseen + (1 - unseen) * later / gains.sum(), first_held))
            free[members] = leads[members] = False
    return found


def disagreement(ladders: list[Ladder]) -> float:
    """The largest gap between the two halves of the moves on a rung's miss, over the SD of one draw."""
    gaps = [0.0]
    for members, _, first_held in ladders:
        halves = [np.bincount(half, minlength=len(members) + 1) for half in first_held.reshape(2, -1)]
        hits = np.cumsum(halves, axis=1)[:, :-1] / (len(first_held) // 2)
        both = hits.mean(axis=0)
        near = both > both[-1] - _AFFORDABLE
        gaps.append((np.ptp(hits, axis=0) / np.sqrt(both * (1 - both) + 1e-3))[near].max())
    return max(gaps)


@kernel
def _climb(
    moves: Moves, stays: Lists, inclusion: Floats, closeness: Floats, lead: int, idle: float, most: int
) -> tuple[Ints, Floats, Ints]:
    """Add the substitute that gains most, again and again. `stays` lists each feature's moves as a stayer.

    Returns the members, their gains, and the first of them that stayed in each move. A gain is the
    probability of a model that holds this member and none before it. `idle` is how often a feature with no
    effect may stand in a model, which among few features is often.
    """
    count, features = len(moves.kept), len(inclusion)
    members, gains, gain, held = (
        np.empty(most, np.int64),
        np.empty(most),
        np.empty(features),
        np.empty(count, np.int64),
    )
    for j in range(features):
        gain[j] = inclusion[j]
    for move in range(count):
        held[move] = most
    size, hit, entrant = 0, 0.0, lead
    while entrant >= 0 and size < most:
        members[size], gains[size], closeness[entrant] = entrant, gain[entrant], 0.0
        hit += gain[entrant]
        for place in range(stays.starts[entrant], stays.starts[entrant + 1]):
            move = stays.items[place]
            if held[move] == most:
                held[move] = size
                for t in range(moves.tries.shape[1]):
                    if moves.tries[move, t] < features:
                        gain[moves.tries[move, t]] -= moves.weights[move, t] / count
        size, entrant, best = size + 1, -1, 0.0
        for j in range(features):
            if gain[j] > _NEGLIGIBLE and gain[j] * closeness[j] > best * (1 + 1e-9):
                # A feature that is often there beside the set is another signal.
                beside, instead = (inclusion[j] - gain[j]) / hit, gain[j] / max(1 - hit, gain[j], 1e-3)
                if beside < instead / 2 + idle:
                    entrant, best = j, gain[j] * closeness[j]
    for move in range(count):
        held[move] = min(held[move], size)
    return members[:size], gains[:size], held
