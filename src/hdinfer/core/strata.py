"""Values within strata: centred, or as the contrasts that are left once each stratum has lost its mean."""

import numpy as np

from .arrays import Floats, Ints
from .jit import kernel
from .linalg import squares

MATCHED = 10  # samples. A stratum of at most so many is a matched set, and a larger one a cohort


@kernel
def shares_within(weights: Floats, stratum: Ints) -> Floats:
    """Each sample's share of its stratum's weight: its leverage on that mean."""
    totals, shares = np.zeros(len(stratum)), np.empty(len(stratum))
    for i in range(len(stratum)):
        totals[stratum[i]] += weights[i]
    for i in range(len(stratum)):
        shares[i] = weights[i] / (totals[stratum[i]] + 1e-300)
    return shares


@kernel
def centre_within(rows: Floats, shares: Floats, stratum: Ints) -> None:
    means = np.empty(len(stratum))
    for a in range(len(rows)):
        for i in range(len(stratum)):
            means[i] = 0.0
        for i in range(len(stratum)):
            means[stratum[i]] += shares[i] * rows[a, i]
        for i in range(len(stratum)):
            rows[a, i] -= means[stratum[i]]


def centred(rows: Floats, stratum: Ints) -> Floats:
    """A copy, in which a row that only the strata set apart is exactly 0."""
    rows = np.array(rows, np.float64, order="C")
    before = squares(rows)
    centre_within(rows, 1 / np.bincount(stratum)[stratum], stratum)
    rows[squares(rows) < 1e-24 * before] = 0
    return rows


@kernel
def contrasts(values: Floats, stratum: Ints) -> Floats:
    """One value fewer for each stratum, as independent as the samples were. For a pair, its difference.

    A reflection turns the stratum's mean into its last place, which is dropped, and hardly moves the rest.
    """
    n, strata = len(values), 0
    for each in stratum:
        strata = max(strata, each + 1)
    if strata < 2:
        return values
    sums, sizes, last = np.zeros(strata), np.zeros(strata), np.zeros(strata, np.int64)
    for i in range(n):
        sums[stratum[i]] += values[i]
        sizes[stratum[i]] += 1
        last[stratum[i]] = i
    kept, count = np.empty(n), 0
    for i in range(n):
        own = stratum[i]
        if i != last[own]:
            mean = sums[own] / sizes[own]
            kept[count] = values[i] - mean - (values[last[own]] - mean) / (np.sqrt(sizes[own]) + 1)
            kept[count] *= (
                -1 if sizes[own] == 2 and own % 2 else 1
            )  # or the order in pairs could be the effect
            count += 1
    return kept[:count]
