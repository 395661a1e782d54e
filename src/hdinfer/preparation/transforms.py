"""The transforms of the features. Some need a number for each sample, which is found first."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats
from ..core.blocks import cached_spans
from ..errors import InputError, listing
from ..problem.matrix import Matrix

type TransformName = Literal["log", "log1p", "cpm", "clr", "rank"]
DESCRIPTIONS = {
    "log": "log2(x)",
    "log1p": "log2(x + 1)",
    "cpm": "log2(counts per million + 1)",
    "clr": "centred log ratios, with a zero as half the smallest share in the matrix",
    "rank": "normal scores of their ranks",
}


@dataclass(frozen=True, eq=False)
class Transform:
    name: TransformName | None
    totals: Floats | float = 1.0  # (samples, 1)
    least_share: float = 0.0
    centres: Floats | float = 0.0  # (samples, 1)

    @classmethod
    def of(cls, name: TransformName | None, matrix: Matrix, kept: Bools, least_share: float = 0.0) -> Self:
        """Totals count every feature, whatever is filtered out. Log ratios are centred on the `kept` ones."""
        if name not in ("cpm", "clr"):
            return cls(name)
        n = len(matrix.samples)
        parts = cached_spans(len(kept), n)
        totals, least = np.zeros((n, 1)), np.full((n, 1), np.inf)
        for span in parts:
            block = with_gaps(matrix.block(span))
            totals += np.nansum(block, axis=1, keepdims=True)
            least = np.minimum(least, np.where(block > 0, block, np.inf).min(axis=1, keepdims=True))
        if len(empty := matrix.samples[totals[:, 0] == 0]):
            raise InputError(
                f"The {name} transform needs a total above 0. Remove the sample {listing(empty)}."
            )
        uncentred = cls(name, totals, least_share or float((least / totals).min()) / 2)
        if name == "cpm":
            return uncentred
        sums, counts = np.zeros((2, n, 1))
        for span in parts:
            logs = uncentred(with_gaps(matrix.block(span)[:, kept[span]]))
            sums += np.nansum(logs, axis=1, keepdims=True)
            counts += (~np.isnan(logs)).sum(axis=1, keepdims=True)
        return cls(name, totals, uncentred.least_share, sums / np.maximum(counts, 1))

    def __call__(self, block: Floats) -> Floats:
        if self.name == "log":
            return np.log2(block)
        if self.name in ("log1p", "cpm"):
            return np.asarray(
                np.log1p(block / self.totals * 1e6 if self.name == "cpm" else block) / np.log(2)
            )
        if self.name == "clr":
            return np.asarray(np.log(np.maximum(block / self.totals, self.least_share)) - self.centres)
        if self.name == "rank":
            from scipy.special import ndtri

            ranks = pd.DataFrame(block).rank().to_numpy()
            return np.asarray(ndtri((ranks - 3 / 8) / ((~np.isnan(block)).sum(axis=0) + 1 / 4)))
        return block


def check_domain(block: Floats, name: TransformName | None, matrix: Matrix, start: int) -> None:
    if name not in (None, "rank") and (outside := block <= 0 if name == "log" else block < 0).any():
        i, j = np.argwhere(outside)[0]
        remedy = (
            "rank, or none if the values are logs already" if (block < 0).any() else "log1p, which adds 1"
        )
        raise InputError(
            f"The {name} transform cannot take {block[i, j]:g}, the value of feature "
            f"{matrix.features[start + j]} in sample {matrix.samples[i]}. Use the transform {remedy}."
        )


def with_gaps(block: np.ndarray) -> Floats:
    """A float64 copy, with NaN for infinities too."""
    block = np.array(block, np.float64)
    block[np.isinf(block)] = np.nan
    return block
