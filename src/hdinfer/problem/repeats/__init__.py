"""Notice samples that were entered more than once, exactly or nearly.

The distance of two samples is the mean squared difference of their standardised features, about 2 for
unrelated ones. Repeats are close, stand apart from all other samples in many features, and are not the
closest few of many look-alikes.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.blocks import cached_spans
from ...core.linalg import squares
from .sketch import Forest, closest, plant, sketch

_CLOSE = 0.3  # entries that correlate at 0.85
_EMPTY = 0.375  # a row so near the mean says little
_APART = 5.0  # the nearest outsider is at least so many times as far
_MOST_VERSIONS = 4  # more near copies than this are a subtype; exact copies count once
_LEAST_MARKS = 8
_LOOKALIKE = 4.0  # times a repeat's distance
_REPEATS_PER_LOOKALIKE = 2
_DISCRETE = 0.25  # the share of features in which different samples tie
_DISCRETE_SQUARES = 400  # a sum of squared differences, of about a hundred unequal genotypes
_SKETCH_SLACK = 2.5  # the factor by which a sketched distance may err


class _Groups(NamedTuple):
    """One row per sample that may be a repeat."""

    sample: Ints
    others: Ints  # its closest distinct samples, of which the first `size` are in its group
    size: Ints  # 0 for a sample that has exact copies alone
    width: Floats  # its distance to the farthest member

    def where(self, kept: Bools) -> _Groups:
        return _Groups(self.sample[kept], self.others[kept], self.size[kept], self.width[kept])


def find_repeats(columns: Floats) -> Ints | None:
    """A code per sample that the entries of one sample share, or None if there are no repeats."""
    points, n = sketch(columns), columns.shape[1]
    forest = plant(points)
    nearest = closest(points, forest, np.arange(n), 1)[1][:, 0]
    if nearest.min() > _CLOSE * _SKETCH_SLACK:
        return None
    keys = points.view(f"V{points[0].nbytes}")[:, 0]
    _, first, version = np.unique(keys, return_index=True, return_inverse=True)
    original = first[version]
    entries = np.bincount(original, minlength=n)

    groups = _isolated_groups(columns, points, forest, entries, nearest)
    marks, discrete = _marks(columns, groups)
    # Discrete rows can agree exactly by chance, so exactness is no better evidence than closeness.
    # The fewer their features, the wider the look for others that nearly do.
    least = np.clip(_DISCRETE_SQUARES / len(columns), _CLOSE / 2, _EMPTY)
    reach = np.maximum(_LOOKALIKE * groups.width, least * discrete)[marks >= _LEAST_MARKS]
    groups = groups.where(marks >= _LEAST_MARKS)
    # Near-empty rows resemble each other for lack of content, and say nothing about chance in the rest.
    telling = squares(points) > _EMPTY
    votes = (entries * telling)[groups.sample]
    groups = groups.where(reach <= _trusted_reach(reach, votes, nearest[telling]))
    if len(groups.sample) == 0:
        return None
    rows, places = np.nonzero(np.arange(groups.others.shape[1]) < groups.size[:, None])
    left, right = groups.sample[rows], groups.others[rows, places]
    copies = np.flatnonzero(np.isin(original, np.r_[groups.sample, right]))
    return joined(n, np.r_[left, copies], np.r_[right, original[copies]])


def joined(n: int, left: Ints, right: Ints) -> Ints:
    """Codes 0, 1, 2, ... for n items, in order of appearance, that linked items share."""
    lowest = np.arange(n)
    while (lowest[left] != lowest[right]).any():
        ends = lowest[left], lowest[right]
        np.minimum.at(lowest, np.maximum(*ends), np.minimum(*ends))
        while (lowest != lowest[lowest]).any():
            lowest = lowest[lowest]
    return np.unique(lowest, return_inverse=True)[1].astype(np.int64)


def _isolated_groups(
    columns: Floats, points: np.ndarray, forest: Forest, entries: Ints, nearest: Floats
) -> _Groups:
    distinct = np.flatnonzero(entries)
    points, nearest, count = points[distinct], nearest[distinct], min(_MOST_VERSIONS, len(distinct) - 1)
    forest = forest if len(distinct) == len(entries) else plant(points)
    asked = np.flatnonzero(nearest <= _CLOSE * _SKETCH_SLACK)
    # Among many samples most have a close one by chance. A short search finds others nearly as close.
    furthest = closest(points, forest[:2], asked, count)[1][:, -1]
    asked = asked[(furthest >= nearest[asked] * _APART / _SKETCH_SLACK) | (entries[distinct[asked]] > 1)]
    index, rough = closest(points, forest, asked, count)
    samples = distinct[asked]
    likely = _group_sizes(rough, entries[samples] > 1, _SKETCH_SLACK) >= 0
    samples, others = samples[likely], distinct[index[likely]]

    distance = np.zeros(others.shape)
    for span in cached_spans(len(columns), max(others.size, 1)):
        gaps = columns[span][:, others] - columns[span][:, samples, None]
        distance += np.einsum("jik,jik->ik", gaps, gaps) / len(columns)
    rows, order = np.arange(len(samples)), np.argsort(distance.astype(np.float32), axis=1, kind="stable")
    others, distance = others[rows[:, None], order], distance[rows[:, None], order]
    size = _group_sizes(distance, entries[samples] > 1, 1.0)
    return _Groups(samples, others, size, np.where(size > 0, distance[rows, size - 1], 0)).where(size >= 0)


def _group_sizes(distance: Floats, copied: Bools, slack: float) -> Ints:
    """How many of each row's rising distances are close, and come before a jump. -1 for no group."""
    inner, outer = distance[:, :-1], distance[:, 1:]
    jumps = np.c_[copied, (inner <= _CLOSE * slack) & (outer >= inner * _APART / slack)]
    return np.asarray(np.where(jumps, np.arange(jumps.shape[1]), -1).max(axis=1))


def _marks(columns: Floats, groups: _Groups) -> tuple[Ints, Bools]:
    """The count of features that set each group apart from its nearest outsider, and if they are discrete.

    Among discrete features only the rarer value is a mark: two empty rows have nothing in common.
    """
    rows = np.arange(len(groups.sample))
    member = np.where(groups.size > 0, groups.others[rows, groups.size - 1], groups.sample)
    trio = np.array([groups.sample, member, groups.others[rows, groups.size]])
    counts = np.zeros((3, len(rows)), np.int64)
    for span in cached_spans(len(columns), max(trio.size, 1)):
        own, partner, outsider = columns[span][:, trio].swapaxes(0, 1)
        apart = np.abs(own - outsider) > 2 * np.abs(own - partner) + 1e-9
        rarer = np.abs(own) > np.abs(outsider) - 1e-9
        counts += np.sum([apart, apart & rarer, own == outsider], axis=1)
    discrete = counts[2] > _DISCRETE * len(columns)
    return np.where(discrete, counts[1], counts[0]), discrete


def _trusted_reach(reach: Floats, entries: Ints, nearest: Floats) -> float:
    """The greatest distance within which the supposed repeats far outnumber the other look-alikes.

    Where chance makes near copies, as among relatives typed in one region, it makes more that are less near.
    """
    order = np.argsort(reach)
    repeats = np.cumsum(entries[order])
    lookalikes = np.searchsorted(np.sort(nearest), reach[order], side="right") - repeats
    trusted = (repeats > 0) & (repeats >= _REPEATS_PER_LOOKALIKE * lookalikes)
    return float(reach[order][trusted].max(initial=0))
