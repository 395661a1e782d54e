"""Nested sets of correlated features, by average linkage."""

import numpy as np

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import Runner
from ..core.jit import kernel
from ..core.linalg import dot
from ..problem import Design
from .greedy import close_correlates
from .links import closeness, owners
from .neighbourhoods import Neighbourhoods

# Sets form at each of these average correlations in turn.
_LEVELS = np.array([0.97, 0.93, 0.87, 0.8, 0.7, 0.6, 0.5, 0.4])
_QUICK_SEARCH = 5e11  # multiplications, for a few seconds


def hierarchy(design: Design, graph: Neighbourhoods, largest: int, runner: Runner) -> Ints:
    """(levels, targets): at each level, from the tightest, a label that the members of a set share.

    Sets grow along each feature's closest correlates. If the graph did not keep them and a search
    would be long, they grow along its own edges.
    """
    columns, targets, lists = design.columns, graph.targets, graph.neighbours
    if graph.correlates or columns.size * len(targets) < _QUICK_SEARCH:
        found = graph.correlates or close_correlates(design, targets, runner)
        lists = Lists.unpadded(np.where(abs(found.correlation) >= _LEVELS[-1], found.index, -1))
    row_of = np.full(len(columns), -1)
    row_of[targets] = np.arange(len(targets))
    links = np.column_stack([owners(lists), row_of[lists.items]])
    links = links[links[:, 1] >= 0]
    strength = closeness(columns, targets[links[:, 0]], targets[links[:, 1]]).round(10)
    order = np.argsort(-strength, kind="stable")
    return _agglomerate(columns, targets, links[order], strength[order], _LEVELS, largest)


@kernel
def _agglomerate(
    columns: Floats, targets: Ints, links: Ints, strength: Floats, levels: Floats, largest: int
) -> Ints:
    """The product of two sets' sign-aligned sums gives their average correlation in one step."""
    count, n = len(targets), columns.shape[1]
    label, following = np.arange(count), np.full(count, -1)  # each set is a chain from its label
    size, slot = np.ones(count, np.int64), np.full(count, -1)
    sums, used = np.empty((count // 2, n)), 0
    labels = np.empty((len(levels), count), np.int64)
    for step, level in enumerate(levels):
        for link in range(len(links)):
            if strength[link] < level:
                break
            a, b = label[links[link, 0]], label[links[link, 1]]
            if size[a] < size[b]:
                a, b = b, a
            if a == b or size[a] + size[b] > largest:
                continue
            first = columns[targets[a]] if slot[a] < 0 else sums[slot[a]]
            second = columns[targets[b]] if slot[b] < 0 else sums[slot[b]]
            average = dot(first, second) / (n * size[a] * size[b])
            if abs(average) < level - 1e-9:
                continue
            if slot[a] < 0:
                slot[a], used = used, used + 1
            total, sign = sums[slot[a]], 1.0 if average > 0 else -1.0
            for i in range(n):
                total[i] = first[i] + sign * second[i]
            size[a] += size[b]
            member, last = b, b
            while member >= 0:
                label[member], last, member = a, member, following[member]
            following[last], following[a] = following[a], b
        for row in range(count):
            labels[step, row] = label[row]
    return labels
