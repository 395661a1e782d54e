"""Graphs of the features. Each method is `method(design, targets, runner, **options) -> Neighbourhoods`."""

from typing import Any

import numpy as np

from ..core.arrays import Ints, Lists
from ..core.blocks import Runner
from ..errors import InputError, check_choice
from ..problem import Design
from .greedy import greedy
from .neighbourhoods import Neighbourhoods

METHODS = {"greedy": greedy}


def resolve_graph(graph: Any, design: Design, targets: Ints, runner: Runner) -> tuple[Neighbourhoods, str]:
    """The targets' neighbourhoods, and the name of the method behind them: "given" for a bare matrix."""
    if isinstance(graph, str):
        check_choice("graph", graph, METHODS)
        return METHODS[graph](design, targets, runner), graph
    adjacency = np.asarray(graph, bool)
    if adjacency.shape != (len(design.names),) * 2:
        raise InputError("graph must have one row and one column per feature.")
    rows = [design.columns_for(np.flatnonzero(adjacency[j])) for j in design.feature_of[targets]]
    return Neighbourhoods(targets, Lists.of(rows)), "given"
