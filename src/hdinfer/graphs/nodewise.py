"""Nodewise regression (Meinshausen and Buhlmann 2006): neighbours by a lasso of each feature on the rest."""

from typing import Literal

import numpy as np

from ..core.arrays import Ints
from ..core.blocks import Runner
from ..core.nodewise import Lassos
from ..core.path.tuning import quantile_lambda
from ..errors import InputError, check_choice
from ..problem import Design
from .links import both_ways, check_feature_count, checked_penalty
from .neighbourhoods import Neighbourhoods

MOST_FEATURES = 30_000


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
    if penalty is None:
        fits = Lassos.pooled(design.columns).scaled_nodewise(quantile_lambda(design.n, design.p), runner)
    else:
        fits = Lassos.of(design.columns, design.p).nodewise(np.arange(design.p), penalty, runner)
    if not fits.solved.all():
        raise InputError("Some nodewise lassos do not converge. Give a larger penalty, or use another graph.")
    sizes = abs(fits.coefficients)
    links = (sizes.minimum(sizes.T) if rule == "and" else sizes).tocoo()
    return Neighbourhoods(targets, both_ways(design.p, links.row, links.col, links.data).take(targets))
