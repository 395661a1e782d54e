"""The PC algorithm (Spirtes, Glymour and Scheines 2000) in the stable form of Colombo and Maathuis (2014)."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...calls import public
from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...core.linalg import orthonormalise
from ...core.separation import FisherTest, check_cost, weakest
from ...errors import InputError, nearest
from ...problem import Design, Problem, build_design
from ...problem.clusters import refuse_repeats_in
from ...problem.matrix import Matrix
from .residuals import column_names, set_aside_notes, shared_notes, unit_residuals
from .result import Structure

_KEPT = 127  # in place of the order at which an edge fell; the limit on tests keeps real orders far below
_NODES_PER_BLOCK = 64
type Edge = tuple[int, int]


@dataclass(frozen=True, eq=False, repr=False)
class PCGraph(Structure):
    """A partially directed graph that stands for all the causal graphs that fit the data equally.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per edge, strongest first, indexed by its `source`: its `target`; its `kind`, which is
        "directed" (source -> target), "undirected", or "conflict" (the data point both ways); and
        `statistic`, the smallest absolute Fisher z that the pair showed.
    nodes : pandas.Index
    """

    nodes: pd.Index

    def edges_of(self, node: Hashable) -> pd.DataFrame:
        """The rows of the table that touch one node."""
        if node not in self.nodes:
            raise InputError(f"The graph has no node named {node!r}. {nearest(node, self.nodes)}")
        return self.table[self.table.index.isin([node]) | self.table["target"].isin([node]).to_numpy()]


def _of_features(matrix: Matrix, runner: Runner, data: dict[str, Any], **options: Any) -> PCGraph:
    if needless := sorted(data.keys() - {"memory"}):
        raise InputError(f"Without y, pc cannot honour {needless[0]}. Leave it out.")
    design = build_design(matrix, **data)
    refuse_repeats_in(design, matrix, "pc assumes independent samples.")
    return _graph(
        design, {}, np.ones((1, design.n)), [*matrix.notes, *set_aside_notes(design)], runner, **options
    )


@public(without_outcome=_of_features)
def pc(problem: Problem, runner: Runner, *, alpha: float = 0.01, max_order: int | None = None) -> PCGraph:
    """Estimate the causal graph of up to 12,000 continuous variables, as far as the data determine it.

    It assumes no cycle, no hidden common cause, and no independence that arises by cancellation.

    Parameters
    ----------
    X, family, threads, client, progress
        As in `mnr`.
    y : array or Series, optional
        A continuous outcome, which joins the graph as one more node, under its own name or "y".
    alpha : float
        The level of each test. It tunes the sparsity and is not an error rate.
    max_order : int, optional
        The most variables to hold fixed at a time. A round that could take over 2e9 tests is refused.
    covariates : optional
        Held fixed in every test. They need `y`.

    Returns
    -------
    PCGraph
    """
    if (name := problem.outcome_name) in problem.design.names:
        raise InputError(f"y and a feature are both named {name!r}. Rename one of them.")
    outcome = {name: problem.outcome.y}
    return _graph(problem.design, outcome, problem.nuisance, shared_notes(problem), runner, alpha, max_order)


def _graph(
    design: Design,
    outcome: dict[Hashable, Floats],
    nuisance: Floats,
    notes: list[str],
    runner: Runner,
    alpha: float,
    max_order: int | None,
) -> PCGraph:
    basis = orthonormalise(nuisance)[0]
    nodes = pd.Index([*column_names(design, np.arange(design.p)), *outcome], dtype=object)
    variables = unit_residuals(np.vstack([design.columns, *outcome.values()]), basis)[0]
    correlation = variables @ variables.T
    fell_at, statistic = _skeleton(correlation, FisherTest(design.n - len(basis), alpha), max_order, runner)
    adjacent: dict[int, set[int]] = defaultdict(set)
    for a, b in statistic:
        adjacent[a].add(b)
        adjacent[b].add(a)
    arrows = _orient(adjacent, _colliders(adjacent, correlation, fell_at))

    rows = []
    for (a, b), z in sorted(statistic.items(), key=lambda item: -item[1]):
        kind = ("undirected", "directed", "conflict")[((a, b) in arrows) + ((b, a) in arrows)]
        forward = (a, b) in arrows if kind == "directed" else str(nodes[a]) < str(nodes[b])
        rows.append((nodes[a], nodes[b], kind, z) if forward else (nodes[b], nodes[a], kind, z))
    table = pd.DataFrame(rows, columns=["source", "target", "kind", "statistic"]).set_index("source")
    counts = ", ".join(f"{count:,} {kind}" for kind, count in table["kind"].value_counts().items())
    headline = f"PC graph, {variables.shape[1]:,} samples, {len(nodes):,} nodes. Edges: {counts or 'none'}"
    notes = [f"alpha = {alpha:g} tunes the sparsity; it is not an error rate.", *notes]
    return PCGraph(table, headline, notes, nodes)


def _skeleton(
    correlation: Floats, test: FisherTest, max_order: int | None, runner: Runner
) -> tuple[np.ndarray, dict[Edge, float]]:
    """The order at which each pair's edge fell, and each remaining edge's smallest statistic."""
    orders, bar = test.orders(max_order), test.bar(0)
    fell_at = np.array([np.abs(row) > bar for row in correlation], np.int8) * np.int8(_KEPT)
    np.fill_diagonal(fell_at, 0)
    rounds = []
    for order in orders:
        degrees = np.count_nonzero(fell_at == _KEPT, axis=1)
        nodes = np.flatnonzero(degrees > order)
        if len(nodes) == 0:
            break
        check_cost(degrees.tolist(), order)
        blocks = [nodes[span] for span in spans(len(nodes), _NODES_PER_BLOCK)]
        shared = correlation, fell_at, order, test.bar(order)
        parts = list(runner.map(_survivors, blocks, *shared, label=f"Conditioning on {order}"))
        survivors = {node: kept for part in parts for node, kept in part.items()}
        for node, (kept, _) in survivors.items():
            np.minimum(fell_at[node], order, out=fell_at[node])
            fell_at[node, kept] = _KEPT
        fell_at = np.minimum(fell_at, fell_at.T)  # an edge falls if either end drops it
        rounds.append((order, survivors))

    first, second = np.nonzero(np.triu(fell_at == _KEPT))
    marginal = test.statistic(np.abs(correlation[first, second]), 0)
    statistic = dict(zip(zip(first.tolist(), second.tolist(), strict=True), marginal.tolist(), strict=True))
    for order, survivors in rounds:
        for node, (kept, strength) in survivors.items():
            for other, z in zip(kept.tolist(), test.statistic(strength, order).tolist(), strict=True):
                if (edge := (min(node, other), max(node, other))) in statistic:
                    statistic[edge] = min(statistic[edge], z)
    return fell_at, statistic


def _survivors(
    nodes: Ints, correlation: Floats, fell_at: np.ndarray, order: int, bar: float
) -> dict[int, tuple[Ints, Floats]]:
    """Each node's neighbours that no set of its other neighbours separates from it."""
    survivors = {}
    for node in nodes.tolist():
        neighbours = np.flatnonzero(fell_at[node] == _KEPT)
        given = neighbours[np.argsort(-np.abs(correlation[node, neighbours]))]
        strength = weakest(correlation, node, given, neighbours, order, bar)[0]
        survivors[node] = neighbours[strength > bar], strength[strength > bar]
    return survivors


def _colliders(adjacent: dict[int, set[int]], correlation: Floats, fell_at: np.ndarray) -> set[Edge]:
    """The arrows a -> middle <- b, where a and b are apart and middle is not in the set that parted them.

    Of the sets that part a pair, the one with the weakest correlation counts, not the first found.
    """
    triples = [
        (a, middle, b)
        for middle, around in adjacent.items()
        for a, b in combinations(sorted(around), 2)
        if b not in adjacent[a]
    ]
    partners = defaultdict(set)
    for a, _, b in triples:
        if order := int(fell_at[a, b]):
            partners[a, order].add(b)
            partners[b, order].add(a)
    best: dict[Edge, tuple[float, list[int]]] = {}
    for (a, order), others in partners.items():
        tested, given = np.array(sorted(others), np.int64), np.flatnonzero(fell_at[a] >= order)
        strength, sets = weakest(correlation, a, given, tested, order, -1.0)
        for b, *found in zip(tested.tolist(), strength.tolist(), sets.tolist(), strict=True):
            pair = min(a, b), max(a, b)
            best[pair] = min(best.get(pair, (np.inf, [])), tuple(found))
    return {
        (end, middle)
        for a, middle, b in triples
        if not fell_at[a, b] or middle not in best[a, b][1]
        for end in (a, b)
    }


def _orient(adjacent: dict[int, set[int]], arrows: set[Edge]) -> set[Edge]:
    """Add the arrows that Meek's rules imply. A conflict is both arrows at once, and implies nothing."""

    def points(a: int, b: int) -> bool:
        return (a, b) in arrows and (b, a) not in arrows

    def is_open(a: int, b: int) -> bool:
        return (a, b) not in arrows and (b, a) not in arrows

    def implied(a: int, b: int) -> bool:
        into_b = [c for c in adjacent[a] & adjacent[b] if points(c, b)]
        beside_a = [c for c in into_b if is_open(a, c)]
        return (
            any(points(c, a) and c not in adjacent[b] for c in adjacent[a])
            or any(points(a, c) for c in into_b)
            or any(d not in adjacent[c] for c, d in combinations(beside_a, 2))
        )

    undirected = [(a, b) for a, around in adjacent.items() for b in around]
    while True:
        undirected = [edge for edge in undirected if is_open(*edge)]
        found = {edge for edge in undirected if implied(*edge)}
        if not found:
            return arrows
        arrows = arrows | found
