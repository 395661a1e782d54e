"""Noise whose size differs between recorded groups of samples."""

import numpy as np
from scipy import special

from .arrays import Floats, Ints

_FEWEST = 10  # samples in a group that gets a scale of its own
_LEAST = 0.2  # of the mean size. An outcome that hardly varies in one group must not silence the others
_LEVEL = 0.05


def noise_weights(residual: Floats, groupings: list[Ints], free: int) -> Floats | None:
    """One over each sample's noise SD, with mean square 1. None if no groups clearly differ.

    Absolute residuals resist outliers. Their means are shrunk together as in a random-effects meta-analysis.
    """
    weights = np.ones(len(residual))
    for codes in groupings:
        large = np.bincount(codes)[codes] >= _FEWEST
        codes = np.unique(np.where(large, codes, -1), return_inverse=True)[1]
        sizes, counts = np.abs(residual) * weights + 1e-100, np.bincount(codes)
        means = np.maximum(np.bincount(codes, sizes) / counts, _LEAST * sizes.mean())
        precisions = counts * free / len(residual) / (np.var(sizes / means[codes]) + 1e-9)
        gaps = np.log(means) - np.average(np.log(means), weights=precisions)
        df, scatter = len(counts) - 1, precisions @ gaps**2
        if df and special.chdtrc(df, scatter) < _LEVEL:
            variance = (scatter - df) / (precisions.sum() - precisions @ precisions / precisions.sum())
            weights /= np.exp(gaps * variance / (variance + 1 / precisions) * (counts >= _FEWEST))[codes]
    return weights / np.sqrt(np.mean(weights**2)) if np.ptp(weights) else None
