"""Sparing selection: add, drop and swap features while a criterion that counts every candidate improves."""

import numpy as np

from .moves import Fit, Likelihood

_LOOKAHEAD = 4  # effects can mask each other, so the forward pass goes on this far past its best model


def search(likelihood: Likelihood, start: tuple[int, ...] = ()) -> Fit:
    """The best model reached from `start`."""
    best = likelihood.fit(start)
    while True:
        settled = best
        current, misses = best, 0
        while misses < _LOOKAHEAD and len(current.support) < likelihood.most:
            entrant = likelihood.moves(current).entrant
            if entrant < 0:
                break
            current = likelihood.fit((*current.support, entrant), current)
            if not np.isfinite(current.criterion):
                current = best
                break
            best, misses = (current, 0) if likelihood.improves(current, best) else (best, misses + 1)
        while current.support and len(current.support) >= len(best.support):
            current = likelihood.fit(current.without(current.weakest), current)
            best = current if likelihood.improves(current, best) else best
        while best.support:
            leaver, entrant = likelihood.moves(best).swap
            if entrant < 0:
                break
            swapped = likelihood.fit((*best.without(leaver), entrant), best)
            if not likelihood.improves(swapped, best):
                break
            best = swapped
        if best is settled:
            return best
