"""Credible sets: each likely feature with its substitutes, and the chance that they hold an effect."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints, Lists
from ....core.jit import kernel
from ....selection.scorer import best_first
from ....tuning import Tuning
from .moves import Moves


class CredibleSet(NamedTuple):
    """At its largest. A list may cut it to its first members."""

    members: Ints  # places in the pool, the likeliest first
    probabilities: Floats  # that the members so far hold an effect
    inclusion: Floats  # each member's own probability


def inclusion_of(moves: Moves) -> Floats:
    """Each term's probability, up to the noise in how often its place was freed."""
    return np.asarray(moves.weights.mean(axis=0)[:-1], float)


def credible_sets(moves: Moves, gram: Floats, classes: Ints, tuning: Tuning) -> list[CredibleSet]:
    """Disjoint sets that more likely hold an effect than not, from the likeliest lead down.

    A set's members are of one class, and the class 0 is in no set.
    """
    inclusion, lengths, found = inclusion_of(moves), np.sqrt(gram.diagonal() + 1e-300), []
    rows, places = np.nonzero(moves.others >= 0)
    stayers = moves.others[rows, places]
    stays = Lists.sized(np.bincount(stayers, minlength=len(gram)), rows[np.argsort(stayers, kind="stable")])
    free, untried = classes > 0, (classes > 0) & (inclusion > tuning.negligible)
    for lead in best_first(inclusion)[: np.count_nonzero(inclusion > tuning.negligible)]:
        if not untried[lead]:
            continue
        closeness = (gram[lead] / lengths / lengths[lead]) ** 2 * free * (classes == classes[lead])
        closeness[closeness < tuning.least_correlation**2] = 0
        members, present = _substitutes(
            moves.weights, stays, inclusion, closeness, lead, tuning.negligible / 10
        )
        members = members[best_first(inclusion[members])]
        untried[members] = False
        if present > 0.25 and (probabilities := held(moves, members))[-1] > 0.5:  # the first is a rough guess
            own = inclusion[members] * probabilities[0] / inclusion[members[0]]
            found.append(CredibleSet(members, probabilities, own.clip(max=1)))
            free[members] = False
    return found


def held(moves: Moves, members: Ints) -> Floats:
    """The probability that the first members hold an effect, for each number of them.

    Each adds the weight of the models that hold it and none before it. The sums are divided by their total
    with the models that hold none, so that how often the set's place happened to be freed cancels.
    """
    ranks = np.full(moves.weights.shape[1], len(members))
    ranks[members] = np.arange(len(members))
    first_staying = ranks[moves.others].min(axis=1)
    weights = moves.weights[:, np.r_[members, -1]]
    counted = first_staying[:, None] >= np.r_[1 : len(members) + 1, len(members)]
    sums = np.cumsum(np.sum(weights * counted, axis=0, dtype=float))
    return np.asarray(sums[:-1] / (sums[-1] + 1e-300))


@kernel
def _substitutes(
    weights: np.ndarray, stays: Lists, inclusion: Floats, closeness: Floats, lead: int, negligible: float
) -> tuple[Ints, float]:
    """The lead, and then again and again the close correlate that gains most. Also their summed gains.

    A gain is the probability of the models that hold a feature and no member so far. A substitute is over
    twice as likely in their absence as beside them. Otherwise it is another effect. `stays` lists the moves
    in which each term stayed.
    """
    count, terms = len(weights), len(inclusion)
    members, gain, counted = np.empty(terms, np.int64), np.empty(terms), np.ones(count, np.bool_)
    size, present, absent, entrant = 0, 0.0, 0.0, lead
    for j in range(terms):
        gain[j] = inclusion[j]
    for move in range(count):
        absent += weights[move, terms] / count
    while entrant >= 0:
        members[size], closeness[entrant] = entrant, 0.0
        present += gain[entrant]
        for place in range(stays.starts[entrant], stays.starts[entrant + 1]):
            move = stays.items[place]
            if counted[move]:
                counted[move] = False
                absent -= weights[move, terms] / count
                for j in range(terms):
                    gain[j] -= weights[move, j] / count
        size, entrant, best = size + 1, -1, 0.0
        for j in range(terms):
            if gain[j] > negligible and gain[j] * closeness[j] > best * (1 + 1e-6):
                instead, beside = gain[j] / max(absent, gain[j]), (inclusion[j] - gain[j]) / present
                if instead > 2 * beside:
                    entrant, best = j, gain[j] * closeness[j]
    return members[:size], present
