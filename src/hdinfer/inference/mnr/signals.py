"""The smallest significant sets of features, with family-wise control over a whole hierarchy of sets.

As in Meinshausen (2008), a set's share of alpha grows with its size. Here each of the p features owns
1 / p of alpha and divides it between its own test and those of the sets that hold it. The shares add up
to 1, so no set needs a significant parent, and a strong single feature is never lost in a large set.
"""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner
from ...core.subset import SetTest
from ...graphs.hierarchy import hierarchy
from ...graphs.neighbourhoods import Neighbourhoods
from ...problem import Problem
from .tuning import Tuning


def find_signals(
    problem: Problem,
    graph: Neighbourhoods,
    promising: Ints,
    singles: Floats,
    test_sets: Callable[[Ints], list[SetTest]],
    alpha: float,
    runner: Runner,
    tuning: Tuning,
) -> list[tuple[Ints, float]]:
    """`singles` holds the p-values of the graph's targets. `promising` ranks all the columns."""
    targets, count = graph.targets, len(graph.targets)
    if count == 0:
        return []
    largest = min(tuning.largest_set, problem.independent_size // tuning.samples_per_member)
    labels = hierarchy(problem.design, graph, largest, runner)
    sizes = np.array([np.bincount(level, minlength=count)[level] for level in labels])
    grown = np.diff(sizes, axis=0, prepend=1) > 0  # where a feature joins a new set
    depth = grown.sum(axis=0)

    adjusted = singles * count / np.where(depth > 0, 1 - tuning.share_for_sets, 1)
    covered = adjusted <= alpha
    signals = [(targets[[row]], float(adjusted[row])) for row in np.flatnonzero(covered)]
    leads = np.isin(targets, promising[np.isin(promising, targets)][: tuning.leads]) | (
        singles < tuning.leads / count / 10
    )
    for level, new in zip(labels, grown, strict=True):
        by_size: dict[int, list[Ints]] = {}
        for label in np.setdiff1d(level[leads & new], level[covered]):
            rows = np.flatnonzero(level == label)
            by_size.setdefault(len(rows), []).append(rows)
        for sets in map(np.array, by_size.values()):
            for rows, fit in zip(sets, test_sets(targets[sets]), strict=True):
                p_adjusted = fit.p_value * count / np.sum(tuning.share_for_sets / depth[rows])
                if p_adjusted <= alpha:
                    signals.append((targets[rows], float(p_adjusted)))
                    covered[rows] = True
    return signals
