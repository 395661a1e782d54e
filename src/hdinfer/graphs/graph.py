"""A learned graph, in terms of the user's features."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Lists
from ..errors import InputError, nearest
from ..problem import Design
from .links import places


@dataclass(frozen=True, eq=False)
class Graph:
    """Each feature's neighbours, the most important first.

    Being a neighbour need not be mutual. A constant feature has no neighbours. Of features that are
    copies of one another, the first stands for them all in other features' lists.

    Attributes
    ----------
    names : pandas.Index
        The features, in input order.
    method : str
    options : dict
        The method's settings. None stands for a setting that the method chose from the data.
    """

    names: pd.Index
    lists: Lists  # one row of input positions per feature
    method: str
    options: dict[str, Any]

    @classmethod
    def of(cls, design: Design, neighbours: Lists, method: str, options: dict[str, Any]) -> Graph:
        """From one row of columns per column of the design."""
        first = first_features(design)
        usable = np.flatnonzero(design.column_of >= 0)
        shared = neighbours.take(design.column_of[usable])
        # In other samples, copies may differ a little, and are then each other's closest neighbours.
        copies = usable[first[design.column_of[usable]] != usable]
        originals = first[design.column_of[copies]]
        rows = np.r_[copies, originals, usable[shared.owners]]
        items = np.r_[originals, copies, first[shared.items]][np.argsort(rows, kind="stable")]
        lists = Lists.sized(np.bincount(rows, minlength=len(design.names)), items)
        return cls(design.names, lists, method, options)

    @property
    def edges(self) -> pd.DataFrame:
        """One row per `feature` and `neighbour`, with the neighbour's `rank` from 1."""
        names, lists = self.names.to_flat_index(), self.lists
        return pd.DataFrame(
            {"feature": names[lists.owners], "neighbour": names[lists.items], "rank": places(lists) + 1}
        )

    @property
    def adjacency(self) -> Any:
        """A boolean `scipy.sparse.csr_array` whose row j marks the neighbours of feature j."""
        from scipy.sparse import csr_array

        starts, items = self.lists
        shape = (len(self.names),) * 2
        return csr_array((np.ones(len(items), bool), items, starts), shape).sorted_indices()

    def neighbours(self, feature: Any) -> list[Any]:
        """The names of a feature's neighbours, the most important first."""
        position = self.names.get_indexer(pd.Index([feature]))[0]
        if position < 0:
            raise InputError(f"The graph has no feature named {feature!r}. {nearest(feature, self.names)}")
        return list(self.names[self.lists.row(position)].tolist())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the graph as a JSON file, which every later release can read."""
        from ..files.graph_file import write_graph

        write_graph(path, self.names, self.lists, self.method, self.options)

    @staticmethod
    def load(path: str | PathLike[str]) -> Graph:
        """Read a file that `save` wrote."""
        from ..files.graph_file import read_graph

        return Graph(*read_graph(path))

    def __repr__(self) -> str:
        sizes = self.lists.sizes
        return (
            f"Graph ({self.method}) of {len(sizes):,} features. Neighbours per feature: mean "
            f"{sizes.mean():.3g}, at most {sizes.max():,}; {np.count_nonzero(sizes == 0):,} have none."
        )


def first_features(design: Design) -> np.ndarray:
    """For each column, the lowest input position among the copies that share it."""
    return np.unique(design.column_of, return_index=True)[1][-design.p :]
