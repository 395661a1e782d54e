"""Which credible sets to report, and how small to cut them. The two questions are kept apart."""

import numpy as np

from ....core.arrays import Floats
from ....results.signals import ErrorRate
from ....tuning import Tuning


def listed_sizes(sets: list[Floats], rate: ErrorRate, tuning: Tuning) -> list[int]:
    """For each set, how many members to report, or 0. A set is given by its probability at each size."""
    doubts = np.array([1 - each[-1] for each in sets])
    order = np.argsort(doubts.round(9), kind="stable")
    if not rate.familywise:
        sizes = cut_sizes(sets, min(rate.level, ErrorRate().level))
        errors = np.cumsum([1 - sets[at][sizes[at] - 1] for at in order])
        chosen = order[
            : np.max(np.flatnonzero(errors <= rate.level * np.arange(1, len(sets) + 1)) + 1, initial=0)
        ]
        return [size * (at in chosen) for at, size in enumerate(sizes)]
    chosen = order[np.cumsum(doubts[order]) <= tuning.doubt_per_alpha * rate.level]
    cut = dict(zip(chosen, cut_sizes([sets[at] for at in chosen], rate.level), strict=True))
    return [cut.get(at, 0) for at in range(len(sets))]


def cut_sizes(sets: list[Floats], budget: float) -> list[int]:
    """The sizes with the largest sum of 1 / size that give up at most `budget` of probability in all.

    Probability gets a price, the lowest at which the budget holds.
    """
    prices = np.geomspace(1, 1e9, 400)[:, None]
    losses = [each[-1] - each for each in sets]
    best = [np.argmax(1 / np.arange(1, len(loss) + 1) - prices * loss, axis=1) for loss in losses]
    spent = sum((loss[places] for loss, places in zip(losses, best, strict=True)), np.zeros(len(prices)))
    return [int(places[np.argmax(spent <= max(budget, spent[-1]))]) + 1 for places in best]
