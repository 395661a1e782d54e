"""Each feature given the covariates alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import Runner, spans
from ..core.linalg import orthonormalise, without
from ..core.subset import SubsetModel
from ..problem import Problem
from ..problem.interaction import Interactions
from .estimates import NUMBERS, Estimates
from .table import feature_table


def marginal_estimates(
    problem: Problem, columns: Ints, robust: bool, level: float, runner: Runner
) -> Estimates:
    design, outcome, weights = problem.design, problem.outcome, None
    if robust and outcome.least_squares and problem.covariates.groupings:
        weights = problem.noise_weights(without(outcome.y, orthonormalise(problem.nuisance)[0]))
    y, nuisance = (each if weights is None else each * weights for each in (outcome.y, problem.nuisance))
    model = SubsetModel(
        outcome._replace(y=y), design.columns, nuisance, robust=robust, clusters=problem.clusters
    )
    cells = 2**19 if outcome.least_squares else 2**17
    blocks = [columns[part] for part in spans(len(columns), max(cells // design.n, 4))] or [columns]
    mains = design.main_of if isinstance(design, Interactions) else np.full(design.p, -1)
    return Estimates.concatenate(list(runner.map(_fit_alone, blocks, model, mains, weights, level, label="")))


def _fit_alone(
    columns: Ints, model: SubsetModel, mains: Ints, weights: Floats | None, level: float
) -> Estimates:
    """An interaction keeps its own main effect."""
    adjusters = Lists.unpadded(mains[columns, None])
    if weights is not None:
        used, columns, adjusters = adjusters.renumbered(columns)
        model = model.on(model.columns[used] * weights)
    return Estimates.of(model.fit_each(columns, adjusters, level=level), level)


def marginal_table(problem: Problem, columns: Ints, estimates: Estimates) -> pd.DataFrame:
    """Copies hide nothing from each other here, so each gets its column's result, in its own units."""
    design = problem.design
    copies = {j for j in design.set_aside if design.column_of[j] >= 0}
    set_aside = {j: reason for j, reason in design.set_aside.items() if j not in copies}
    table = feature_table(
        replace(problem, design=replace(design, set_aside=set_aside)), columns, estimates, None, None, None
    )
    if copies:
        units = (design.sign * design.to_features(design.scale, 1.0))[problem.requested]
        units /= np.maximum(design.feature_scale[problem.requested], 1e-300)
        low, high = np.sort(table[["ci_low", "ci_high"]].to_numpy() * units[:, None]).T
        factors = units, np.abs(units), np.sign(units)
        table[NUMBERS[:3]] *= np.transpose(factors)
        table["ci_low"], table["ci_high"] = low, high
    return table
