"""What the bootstraps of a linear model share: drawing the noise, refitting, and reading the draws."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.blocks import spans
from ...core.linalg import without
from ...core.nodewise import Lassos, last_fits
from ...errors import InputError, check_choice, check_count
from ...problem import Problem
from ...results.estimates import Estimates

MOST_CELLS = 10**8  # draws times tested features
_DRAWS_PER_BLOCK = 50


def fewest_draws(level: float) -> int:
    return int(np.ceil(2 / (1 - level) - 1e-9))


def check_bootstrap(problem: Problem, bootstrap: str, draws: int, level: float) -> None:
    check_choice("bootstrap", bootstrap, ("residual", "wild"))
    check_count("draws", draws, fewest_draws(level))
    if not problem.family.linear:
        raise InputError(f"The bootstrap needs a continuous outcome, and y is {problem.family}. Use hd.mnr.")
    if draws * len(problem.targets) > MOST_CELLS:
        raise InputError(
            f"{draws:,} draws of {len(problem.targets):,} features pass the limit of {MOST_CELLS:,} values. "
            "Take fewer draws, or name the features to test."
        )


def blocks_of(draws: int) -> list[slice]:
    return spans(draws, _DRAWS_PER_BLOCK)


def draw_noise(block: slice, residual: Floats, base: Floats, bootstrap: str, seed: int) -> Floats:
    """Residuals drawn with replacement, or each times a normal number; then freed of `base`."""
    rng, shape = np.random.default_rng([seed, block.start, 1]), (block.stop - block.start, len(residual))
    noise = rng.choice(residual, shape) if bootstrap == "residual" else residual * rng.standard_normal(shape)
    return without(noise, base)


def refit_lasso(lassos: Lassos, responses: Floats, penalty: float) -> Floats:
    """Each response's coefficients."""
    coefficients, solved = last_fits(lassos.of_responses(responses, lassos.steps_to(penalty), tolerance=1e-8))
    if not solved.all():
        raise InputError("The lasso did not converge on a bootstrap draw. Give it a larger penalty.")
    return np.asarray(coefficients.toarray())


def by_pivots(estimates: Estimates, pivots: np.ndarray, unit: Floats | float, level: float) -> Estimates:
    """Tests and intervals from draws, (draws, features), of (estimate - truth) / unit."""
    draws, observed = len(pivots), estimates.estimate / unit
    rarer = np.minimum((pivots <= observed).sum(axis=0), (pivots >= observed).sum(axis=0))
    p_value = np.where(estimates.status == "ok", np.minimum((2 * rarer + 1) / (draws + 1), 1), np.nan)
    # The order statistics at which the p-value crosses 1 - level, so that test and interval agree.
    outside = max(int(((1 - level) * (draws + 1) - 1) / 2 + 1e-9), 0)
    ordered = np.partition(pivots, [outside, draws - 1 - outside], axis=0)
    low, high = estimates.estimate - unit * ordered[[draws - 1 - outside, outside]]
    return replace(estimates, p_value=p_value, ci_low=low, ci_high=high)
