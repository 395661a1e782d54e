"""Put cohorts that were measured on different scales on one."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..errors import InputError, listing
from ..problem.matrix import Matrix
from ..problem.samples import Samples

_FEWEST = 5


def code_cohorts(strata: Any, matrix: Matrix) -> Ints:
    samples = Samples(matrix)
    codes, names = pd.factorize(samples.vector(strata, "strata"))
    if len(lacking := matrix.samples[~samples.complete]):
        raise InputError(
            f"strata is missing for {listing(lacking)}. Give it, or remove those samples from X."
        )
    if len(small := names[np.bincount(codes) < _FEWEST]):
        raise InputError(
            f"The stratum {listing(small)} has under {_FEWEST} samples, too few to standardise in. For "
            "matched sets, give strata to the analysis alone."
        )
    return np.asarray(codes, np.int64)


def centred_within(block: Floats, stratum: Ints) -> Floats:
    """Samples are in rows, and gaps stay."""
    shifted = block - pd.DataFrame(block).groupby(stratum).transform("min").to_numpy()  # exact for a constant
    return np.asarray(shifted - pd.DataFrame(shifted).groupby(stratum).transform("mean").to_numpy())


def standardised_within(block: Floats, stratum: Ints) -> Floats:
    """A feature that is constant in a cohort is 0 there."""
    block = centred_within(block, stratum)
    spread = pd.DataFrame(block).groupby(stratum).transform("std").to_numpy()
    return np.asarray(block / np.where(spread > 0, spread, 1))
