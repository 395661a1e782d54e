"""Searches over sets of columns, by any scorer's criterion."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.arrays import Floats, Ints
from .scorer import Fit, Scorer

_LOOKAHEAD = 4  # effects can mask each other, so the forward pass goes on this far past its best model


def search(scorer: Scorer, start: tuple[int, ...] = ()) -> Fit:
    """The best model reached from `start` by adding, dropping and swapping columns."""
    best = scorer.fit(start)
    while True:
        settled = best
        best, last = forward(scorer, best)
        for smaller in eliminations(scorer, last):
            best = smaller if scorer.improves(smaller, best) else best
            if len(smaller.support) < len(best.support):
                break
        while best.support:
            leaver, entrant = scorer.moves(best).swap
            if entrant < 0:
                break
            swapped = scorer.fit((*best.without(leaver), entrant), best)
            if not scorer.improves(swapped, best):
                break
            best = swapped
        if best is settled:
            return best


def forward(scorer: Scorer, start: Fit, pool: Ints | None = None) -> tuple[Fit, Fit]:
    """Add columns, of `pool` or of all, until several in a row have not helped. The best and last fits."""
    best = last = start
    while len(last.support) < min(len(best.support) + _LOOKAHEAD, scorer.max_size):
        if (entrant := scorer.entrant(last, pool)) < 0:
            break
        last = scorer.fit((*last.support, entrant), last)
        if last.failed:
            return best, best
        best = last if scorer.improves(last, best) else best
    return best, last


def eliminations(scorer: Scorer, fit: Fit) -> Iterator[Fit]:
    """The fits that are left as the weakest member goes, again and again, down to none."""
    while fit.support:
        fit = scorer.fit(fit.without(fit.weakest), fit)
        yield fit


def thin(scorer: Scorer, support: Iterable[int]) -> Fit:
    """The best among a set and its eliminations. A tie goes to the smaller."""
    best = whole = scorer.fit(sorted(support))
    for smaller in eliminations(scorer, whole):
        best = smaller if smaller.criterion <= best.criterion else best
    return best


def thin_largest(scorer: Scorer, beta: Floats) -> Fit:
    """Thin the columns with the largest nonzero coefficients."""
    count = min(scorer.max_size, np.count_nonzero(beta))
    return thin(scorer, np.argsort(-np.abs(beta), kind="stable")[:count])


def best_of(scorer: Scorer, supports: list[Ints]) -> tuple[Fit, Floats]:
    """The best set within a path's sets, and the criterion of each of those.

    A path admits stand-ins before a masked feature, so a larger set than its best is thinned too.
    """
    criterion = np.array([scorer.criterion(support) for support in supports])
    best = supports[int(np.argmin(criterion))]
    limit = min(2 * len(best) + 15, scorer.max_size)
    larger = next((support for support in reversed(supports) if len(support) <= limit), best[:0])
    starts = (best, larger) if len(best) <= scorer.max_size else (larger,)
    return min((thin(scorer, start) for start in starts), key=lambda fit: fit.criterion), criterion
