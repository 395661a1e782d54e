"""The prior: on the small effects, on which terms a model holds, and on their sizes."""

import numpy as np

from ....core.arrays import Floats
from ....problem import Problem
from ....tuning import Tuning

_SCALE_STEPS = 20  # doublings, which reach an outcome without any noise


def small_effects(n: int, p: float, linear: bool, tuning: Tuning) -> tuple[Floats, Floats]:
    """Their summed variances on offer, over the noise's, and the log prior. Half of it says there are none.

    Each has under half the variance of the faintest large one. Outside the linear model they enter by one
    step from the fit without them, which holds while they are smaller than the noise.
    """
    most = min(tuning.faintest_effect**2 / 2 * p / n, np.inf if linear else 1)
    variances = np.array([0, *(each for each in tuning.small_effects if each < most)])
    return variances, -np.log(np.where(variances > 0, len(variances) - 1, 1))


def inclusion_odds(problem: Problem, pattern_shares: Floats, tuning: Tuning) -> Floats:
    """Each term's prior odds. A pattern's follow its share of the kinship, in which a locus counts little."""
    (p, n), named = problem.design.columns.shape, problem.targets
    features, patterns, outliers = tuning.expected_terms
    odds = np.full(p, features / (p + features))
    if 0 < len(named) < p / 2:  # they share half of the expected effects
        odds /= 2
        odds[named] = features / (2 * len(named) + features)
    return np.concatenate([odds, patterns * pattern_shares, np.full(n, outliers / n)])


def slope_scales(n: int, tuning: Tuning) -> tuple[Floats, Floats]:
    """The prior SDs on offer, over the noise's, and their log prior. The second rows are the outliers'.

    They double from the faintest that could be seen. Past one SD of the noise, they have a Cauchy tail.
    """
    standard_errors = np.array([[n**-0.5], [1.0]])
    sds = tuning.faintest_effect * standard_errors * 2.0 ** np.arange(_SCALE_STEPS)
    return sds, -np.log(sds.clip(min=1))
