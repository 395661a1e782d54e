"""Graphs of the features. Each method is `method(design, targets, runner, **options) -> Neighbourhoods`."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Ints
from ..core.blocks import Runner
from ..errors import check_choice, check_options
from ..problem import Design, build_design
from ..tuning import Tuning
from .correlation import correlation
from .given import from_adjacency, from_graph
from .glasso import glasso
from .graph import Graph
from .greedy import greedy
from .neighbourhoods import Neighbourhoods
from .nodewise import nodewise
from .psi import psi
from .window import window

METHODS: dict[str, Callable[..., Neighbourhoods]] = {
    "greedy": greedy,
    "psi": psi,
    "nodewise": nodewise,
    "glasso": glasso,
    "correlation": correlation,
    "window": window,
}


def learn_graph(
    X: Any,
    method: str = "greedy",
    *,
    threads: int | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Graph:
    """Learn each feature's neighbours, for inspection or for `hd.mnr(X, y, graph=...)`.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        Samples in rows.
    method : {"greedy", "psi", "nodewise", "glasso", "correlation", "window"}
        Forward selection, psi-learning, nodewise lasso regression, the graphical lasso, correlation
        screening, or a window along the order of the columns.
    threads : int, optional
        By default, every core.
    client : dask.distributed.Client, optional
    progress : bool, optional
        By default, long work shows a bar on a terminal.
    **options
        The method's own: `threshold` for "greedy"; `alpha` and `screening_alpha` for "psi"; `penalty`
        and `rule` for "nodewise"; `penalty` for "glasso"; `size`, `threshold` and `alpha` for
        "correlation"; `size` for "window".

    Returns
    -------
    Graph
    """
    check_choice("method", method, METHODS)
    known = METHODS[method].__kwdefaults__ or {}
    check_options(f"The {method} graph", options, known)
    with Runner(threads, client, progress).session() as runner:
        design = build_design(X)
        found = METHODS[method](design, np.arange(design.p), runner, **options)
    settings = {name: np.asarray(value).item() for name, value in (known | options).items()}
    return Graph.of(design, found.neighbours, method, settings)


def graph_file(graph: Any) -> Path | None:
    """The path that a text names, unless it names a method."""
    named = isinstance(graph, str) and graph not in METHODS and (Path(graph).suffix or Path(graph).is_file())
    return Path(graph).expanduser() if named else None


def resolve_graph(graph: Any, design: Design, targets: Ints, runner: Runner) -> tuple[Neighbourhoods, str]:
    """The targets' neighbourhoods, and the name of the method behind them: "given" for a bare matrix."""
    graph = graph_file(graph) or graph
    if isinstance(graph, str):
        check_choice("graph", graph, METHODS)
        return METHODS[graph](design, targets, runner), graph
    if isinstance(graph, PathLike):
        graph = Graph.load(graph)
    if isinstance(graph, Graph):
        found = Neighbourhoods(targets, from_graph(graph, design, targets))
        if graph.method == "greedy":
            found = replace(found, samples_per_neighbour=Tuning.samples_per_neighbour)
        return found, graph.method
    # A user's own matrix is taken as it is.
    return Neighbourhoods(targets, from_adjacency(graph, design, targets), None), "given"
