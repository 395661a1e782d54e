"""The scaled lasso (Sun and Zhang 2012), whose lambda follows its own estimate of the noise."""

import numpy as np

from ..core.blocks import Runner
from ..core.path.tuning import quantile_lambda, scaled_lasso, universal_lambda
from ..errors import check_choice
from ..problem import Problem
from .choice import Choice, require_gaussian
from .search import thin_largest
from .stepwise import ebic_scorer


def scaled(problem: Problem, runner: Runner, seed: int, *, tuning: str = "ebic") -> Choice:
    """Both published levels let in noise beside strong signals, so by default the set is then thinned."""
    require_gaussian(problem, "The scaled lasso")
    check_choice("For the scaled lasso, tuning", tuning, ("ebic", "universal", "quantile"))
    design = problem.design
    lambda0 = (universal_lambda if tuning == "universal" else quantile_lambda)(design.n, design.p)
    fit = scaled_lasso(design.columns, problem.outcome.y, problem.nuisance, lambda0=lambda0)
    sigma = fit.sigma * problem.outcome_scale
    rule = f"The noise has standard deviation {sigma:.3g}, at lambda0 = {lambda0:.3g}."
    if tuning != "ebic":
        return Choice(np.flatnonzero(fit.beta), fit.beta, rule)
    scorer = ebic_scorer(problem)
    columns = thin_largest(scorer, fit.beta).columns
    rule += " The set was thinned by the extended BIC. Estimates are refitted."
    return Choice(columns, scorer.slopes(columns), rule)
