"""psi-learning (Liang, Song and Qiu 2015).

Correlation screening gives each feature a set of partners. A pair's psi is its partial correlation given
the smaller of its two sets, and the pairs whose psi passes the mixture test are the edges.

Features are ranked by the size of their sets, so each pair is conditioned on the set of its earlier
member, and one factorisation of that set serves all later features.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import Runner, spans
from ..core.jit import kernel
from ..core.linalg import add_scaled, dot, set_scaled
from ..errors import check_probability
from ..problem import Design
from .correlation import correlation
from .links import both_ways, check_feature_count
from .neighbourhoods import Neighbourhoods
from .pair_tests import GRADES, cutoff, fisher, histogram, least_statistic

MOST_FEATURES = 30_000
_MOST_PARTNERS = 200  # n / log n passes this from 1,460 samples
_WHOLE_MATRIX = 2048  # up to this many features, all correlations are computed once and held
_GROUP_CELLS = 2**23
_TILE = 256
_RIDGE = 1e-8  # keeps collinear sets invertible


class _Group(NamedTuple):
    """Consecutive features in the ranking, each with the inverse Cholesky factor of its set and itself."""

    first: int
    sets: Lists  # the feature comes last
    starts: Ints  # of each square factor
    factors: Floats


class _Pairs(NamedTuple):
    first: Ints
    second: Ints
    statistic: Floats

    def reaching(self, least: float) -> _Pairs:
        kept = self.statistic >= least
        return _Pairs(self.first[kept], self.second[kept], self.statistic[kept])


def psi(
    design: Design, targets: Ints, runner: Runner, *, alpha: float = 0.05, screening_alpha: float = 0.1
) -> Neighbourhoods:
    """`screening_alpha` and `alpha` are the false discovery rates of the partners and of the edges."""
    check_probability("alpha", alpha)
    check_probability("screening_alpha", screening_alpha)
    check_feature_count("psi-learning", design.p, MOST_FEATURES)
    n, p = design.n, design.p
    size = min(int(n / np.log(n)), n - 4, _MOST_PARTNERS)
    partners = correlation(design, np.arange(p), runner, size=size, alpha=screening_alpha).neighbours

    counts, found = np.zeros(GRADES, np.int64), []
    least = float(-special.ndtri(alpha / 2))
    for part, pairs in pair_statistics(design.columns, partners, least, runner):
        counts += part
        least = max(least, _crowding_cutoff(counts, p * n // 2))
        found.append(pairs.reaching(least))
    least = max(least, cutoff(counts, alpha))
    edges = map(np.concatenate, zip(*(pairs.reaching(least) for pairs in found), strict=True))
    return Neighbourhoods(targets, both_ways(p, *edges).take(targets))


def _crowding_cutoff(counts: Ints, limit: int) -> float:
    """The |F| that at most `limit` pairs reach. No regression holds n neighbours, so more are of no use."""
    return least_statistic(min(int(np.sum(np.cumsum(counts[::-1]) > limit)), GRADES - 1))


def pair_statistics(
    columns: Floats, partners: Lists, least: float, runner: Runner
) -> Iterator[tuple[Ints, _Pairs]]:
    """Tile by tile, the histogram of all pairs' |F|, and the pairs that reach `least`."""
    p, n = columns.shape
    ranking = np.argsort(partners.sizes, kind="stable")
    ranked = partners.take(ranking)
    sets = Lists.sized(ranked.sizes + 1, np.insert(ranked.items, ranked.starts[1:], ranking))
    whole = columns @ columns.T / n if p <= _WHOLE_MATRIX else np.empty((0, 0))
    groups = spans(p, min(_GROUP_CELLS // int(sets.sizes.max()) ** 2, _WHOLE_MATRIX))
    for number, span in enumerate(groups, 1):
        label = f"Testing partial correlations, part {number} of {len(groups)}"
        members = np.arange(span.start, span.stop)
        jobs = [sets.take(members[part]) for part in spans(len(members), 256)]
        factors = np.concatenate(list(runner.map(_factorise, jobs, columns, whole, label=label)))
        starts = np.r_[0, np.cumsum(sets.sizes[span] ** 2)]
        group = _Group(span.start, sets.take(members), starts, factors)
        tiles = [
            slice(span.start + part.start, span.start + part.stop) for part in spans(p - span.start, _TILE)
        ]
        yield from runner.map(_test_tile, tiles, group, ranking, columns, whole, least, label=label)


def _factorise(sets: Lists, columns: Floats, whole: Floats) -> Floats:
    factors = np.zeros(np.sum(sets.sizes**2))
    _invert_sets(sets, columns, whole, factors)
    return factors


@kernel
def _invert_sets(sets: Lists, columns: Floats, whole: Floats, factors: Floats) -> None:
    """Build each inverse factor row by row: row m takes member m to its residual on those before it."""
    n, start = columns.shape[1], 0
    for row in range(len(sets.starts) - 1):
        members = sets.items[sets.starts[row] : sets.starts[row + 1]]
        size = len(members)
        factor, related = factors[start : start + size * size].reshape(size, size), np.empty(size)
        start += size * size
        for m in range(size):
            j, left = members[m], 1 + _RIDGE
            for a in range(m):
                related[a] = whole[j, members[a]] if len(whole) else dot(columns[j], columns[members[a]]) / n
            residual = factor[m]
            residual[m] = 1.0
            for a in range(m):
                earlier = factor[a, : a + 1]
                loading = dot(earlier, related)
                left -= loading**2
                add_scaled(residual[: a + 1], -loading, earlier)
            set_scaled(residual, 1 / np.sqrt(max(left, _RIDGE)), residual)


def _test_tile(
    tile: slice, group: _Group, ranking: Ints, columns: Floats, whole: Floats, least: float
) -> tuple[Ints, _Pairs]:
    (p, n), later = columns.shape, ranking[tile]
    count = min(len(group.starts) - 1, tile.stop - group.first)
    if len(whole):
        related, row_of = whole.take(later, axis=1), np.arange(p)
    else:
        needed, row_of = np.unique(group.sets.items[: group.sets.starts[count]]), np.empty(p, np.int64)
        row_of[needed] = np.arange(len(needed))
        others = columns[later].T / n
        related = np.vstack([columns[needed[part]] @ others for part in spans(len(needed), 1024)])
    place_of = np.full(p, -1)
    place_of[later] = np.arange(len(later))
    partial, held = np.zeros((2, count, len(later)))
    _condition(group, related, row_of, place_of, tile.start, partial, held)
    is_pair = np.less.outer(np.arange(count) + group.first, np.arange(tile.start, tile.stop))
    statistic = fisher(partial, n - 3 - held)
    rows, places = np.nonzero(is_pair & (statistic >= least))
    pairs = _Pairs(ranking[group.first + rows], later[places], statistic[rows, places])
    return histogram(statistic[is_pair]), pairs


@kernel
def _condition(
    group: _Group, related: Floats, row_of: Ints, place_of: Ints, first: int, partial: Floats, held: Floats
) -> None:
    """Each group member's partial correlation with the tile's later features, and how many are held fixed."""
    for row in range(len(partial)):
        members = group.sets.items[group.sets.starts[row] : group.sets.starts[row + 1]]
        size, skipped = len(members), max(group.first + row + 1 - first, 0)
        width = partial.shape[1] - skipped
        if width <= 0:
            continue
        factor = group.factors[group.starts[row] : group.starts[row + 1]].reshape(size, size)
        gathered, explained = np.empty((size, width)), np.zeros(width)
        for a in range(size):
            set_scaled(gathered[a], 1.0, related[row_of[members[a]], skipped:])
        loadings = np.dot(factor, gathered)
        for a in range(size - 1):
            loading = loadings[a]
            for b in range(width):
                explained[b] += loading[b] ** 2
        for b in range(width):
            left = max(1 + _RIDGE - explained[b], _RIDGE)
            partial[row, skipped + b] = loadings[size - 1, b] / np.sqrt(left)
            held[row, skipped + b] = size - 1
        # A partner is not held fixed in its own pair, whose psi is read off the inverse of the set.
        for a in range(size - 1):
            place = place_of[members[a]]
            if place >= skipped:
                precision = 0.0
                for m in range(a, size):
                    precision += factor[m, a] ** 2
                partial[row, place], held[row, place] = -factor[size - 1, a] / np.sqrt(precision), size - 2
