"""Turn a graph that the user gives into lists of a design's columns."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Ints, Lists
from ..errors import InputError, listing
from ..problem import Design
from .graph import Graph
from .links import closeness, places, strongest_first


def from_graph(graph: Graph, design: Design, targets: Ints) -> Lists:
    column_of = design.column_of[_positions(graph.names, design)]
    columns, others = column_of[graph.lists.owners], column_of[graph.lists.items]
    kept, rows = _usable(columns, others, design, targets)
    return strongest_first(len(targets), rows, others[kept], -places(graph.lists)[kept])


def from_adjacency(adjacency: Any, design: Design, targets: Ints) -> Lists:
    """Row j marks the neighbours of feature j. A matrix has no order, so correlations supply one."""
    row_columns = other_columns = design.column_of
    if isinstance(adjacency, pd.DataFrame) and adjacency.shape[0] == adjacency.shape[1]:
        labels = [axis for axis in adjacency.axes if not axis.equals(pd.RangeIndex(len(axis)))]
        if set(adjacency.index) == set(adjacency.columns) and labels:
            labels = adjacency.axes  # numbered features, with one axis in another order
        if labels:
            row_columns, other_columns = (design.column_of[_positions(labels[k], design)] for k in (0, -1))
    first, second = _marked(adjacency, len(design.names))
    columns, others = row_columns[first], other_columns[second]
    kept, rows = _usable(columns, others, design, targets)
    strength = closeness(design.columns, columns[kept], others[kept])
    return strongest_first(len(targets), rows, others[kept], strength)


def _positions(names: pd.Index, design: Design) -> Ints:
    """The input position of each of the graph's features. Files keep some kinds of names only as text."""
    for spell in (lambda index: index.to_flat_index(), lambda index: index.map(str)):
        ours, theirs = spell(design.names), spell(names)
        if len(ours) == len(theirs) and ours.is_unique and theirs.is_unique:
            positions = ours.get_indexer(theirs).astype(np.int64)
            if (positions >= 0).all():
                return positions
    faults = [
        f"only {owner} has {listing(extra)}"
        for owner, extra in (("X", ours[~ours.isin(theirs)]), ("the graph", theirs[~theirs.isin(ours)]))
        if len(extra)
    ]
    raise InputError(
        f"The graph is for other features: {'; '.join(faults) or 'it repeats a name'}. "
        "Learn a graph from this X with hd.learn_graph."
    )


def _marked(adjacency: Any, count: int) -> tuple[Ints, Ints]:
    sparse = hasattr(adjacency, "tocoo")
    try:
        matrix = adjacency.tocoo() if sparse else np.asarray(adjacency)
    except ValueError as error:
        raise InputError("The rows of graph differ in length. Give a square adjacency matrix.") from error
    if matrix.shape != (count, count):
        raise InputError(
            f"graph has the shape {matrix.shape}. Give a method's name, a graph from hd.learn_graph, or an "
            f"adjacency matrix with a row and a column for each of the {count:,} features."
        )
    values = np.asarray(matrix.data if sparse else matrix)
    if values.dtype != bool and (pd.isna(values).any() or not ((values == 0) | (values == 1)).all()):
        raise InputError(
            "graph holds values other than 0 and 1. Give a boolean matrix, such as abs(weights) > 0.1."
        )
    first, second = matrix.nonzero()
    return first, second


def _usable(columns: Ints, others: Ints, design: Design, targets: Ints) -> tuple[Ints, Ints]:
    """The links from a target to another column, and that target's row."""
    row_of = np.full(design.p + 1, -1)  # the spare place serves features without a column
    row_of[targets] = np.arange(len(targets))
    kept = np.flatnonzero((row_of[columns] >= 0) & (others >= 0) & (others != columns))
    return kept, row_of[columns[kept]]
