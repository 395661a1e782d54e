"""Nodewise regression (Meinshausen and Buhlmann 2006): neighbours by a lasso of each feature on the rest."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array, vstack

from ..core.arrays import Floats, Ints
from ..core.blocks import Runner, spans
from ..core.nodewise import Lassos, Nodewise
from ..core.path_tuning import quantile_lambda
from ..errors import InputError, check_choice
from ..problem import Design
from .links import both_ways, check_feature_count, checked_penalty
from .neighbourhoods import Neighbourhoods

MOST_FEATURES = 30_000
_LEAST_NOISE = 0.05  # an exact fit would drive the penalty to 0
_SETTLED = 0.97
_MOST_ROUNDS = 20


def nodewise(
    design: Design,
    targets: Ints,
    runner: Runner,
    *,
    penalty: float | None = None,
    rule: Literal["or", "and"] = "or",
) -> Neighbourhoods:
    """Two features are neighbours if either lasso picks the other or, under the rule "and", if both do.

    Without a `penalty`, the scaled lasso gives each feature its own.
    """
    check_choice("rule", rule, ("or", "and"))
    check_feature_count("Nodewise regression", design.p, MOST_FEATURES)
    penalty = None if penalty is None else checked_penalty(penalty)
    nodes, lassos = np.arange(design.p), Lassos.of(design.columns, design.p)
    if penalty is None:
        lambda0 = quantile_lambda(design.n, design.p)
        blocks = [nodes[span] for span in spans(design.p, lassos.block_size)]
        fits = list(runner.map(_scaled_lassos, blocks, lassos, lambda0, label="Nodewise lassos"))
    else:
        fits = [lassos.nodewise(nodes, penalty, runner)]
    if not all(fit.solved.all() for fit in fits):
        raise InputError("Some nodewise lassos do not converge. Give a larger penalty, or use another graph.")
    sizes = abs(vstack([fit.coefficients for fit in fits], format="csr"))
    links = (sizes.minimum(sizes.T) if rule == "and" else sizes).tocoo()
    return Neighbourhoods(targets, both_ways(design.p, links.row, links.col, links.data).take(targets))


def _scaled_lassos(nodes: Ints, lassos: Lassos, lambda0: float) -> Nodewise:
    """Alternate each lasso with its noise level, which falls from 1 and sets the next penalty."""
    slopes, solved = np.zeros((len(nodes), len(lassos.columns))), np.ones(len(nodes), bool)
    noise: Floats = np.ones(len(nodes))
    moving = np.arange(len(nodes))
    for _ in range(_MOST_ROUNDS):
        paths = lassos.of_nodes(nodes[moving], lambda0 * noise[moving, None], start=slopes[moving])
        fit = Nodewise(paths.coefficients, np.isfinite(paths.loss[:, 0]))
        slopes[moving], solved[moving] = fit.coefficients.toarray(), fit.solved
        before = noise[moving]
        noise[moving] = np.maximum(fit.residuals(lassos.columns, nodes[moving]).std(axis=1), _LEAST_NOISE)
        moving = moving[noise[moving] < _SETTLED * before]
        if len(moving) == 0:
            break
    return Nodewise(csr_array(slopes), solved)
