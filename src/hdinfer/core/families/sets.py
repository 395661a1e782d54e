"""The sets of samples that a likelihood within strata compares."""

from typing import NamedTuple, Self

import numpy as np

from ...families import Family
from ..arrays import Floats, Ints, Lists

_MOST_EXACT = 10  # cases. With more, a saddlepoint gives the conditional likelihood to about four digits
_MOST_CUTS = 8


class Sets(NamedTuple):
    """Each stratum is a set. An ordered outcome has one for each stratum and each cut between its levels.

    Adding up those cuts' likelihoods is the estimator of Baetschmann, Staub and Winkelmann (2015).
    """

    members: Lists
    y: Floats  # of each member. Among classes, 1 is the set's rarer one: its cases
    weights: Floats  # of each member, over its set's mean
    times: Floats  # that each set counts
    signs: Floats  # -1 where the cases are the reference class
    exact: Ints  # the cases of a set that has the exact conditional likelihood, and otherwise 0

    @classmethod
    def of(cls, family: Family, y: Floats, stratum: Ints, weights: Floats) -> Self:
        """Sets whose outcomes say nothing are left out."""
        classes, order = family.binary or family.ordered, np.argsort(stratum, kind="stable")
        values = (y[order] > _cuts(y)[:, None]).astype(float) if classes else y[order][None]
        owners = (stratum[order] + len(y) * np.arange(len(values))[:, None]).ravel()
        items, values = np.tile(order, len(values)), values.ravel()
        means = np.bincount(owners, values)[owners] / np.bincount(owners)[owners]
        kept = (means > 0) & (means < 1 if classes else True) | family.linear
        items, values, means = items[kept], values[kept], means[kept]
        members = Lists.sized(np.unique(owners[kept], return_counts=True)[1], items)
        owners, weights = members.owners, weights[items] if len(weights) else np.ones(len(items))
        times = np.bincount(owners, weights) / members.sizes
        weights, flipped = weights / times[owners], classes & (means > 0.5)
        if (
            family.ordered
        ):  # the cuts repeat each other, so they are scaled until the score has its own variance
            times *= np.sum((values - means) ** 2) / (
                np.sum(np.bincount(items, values - means) ** 2) + 1e-300
            )
        values = np.where(flipped, 1 - values, values)
        cases = np.bincount(owners, values).astype(np.int64)
        exact = classes & (cases <= _MOST_EXACT) & (np.bincount(owners, abs(weights - 1)) < 1e-9)
        return cls(members, values, weights, times, 1.0 - 2 * flipped[members.starts[:-1]], cases * exact)

    @property
    def room(self) -> int:
        """The scratch that the likelihood needs, in each of its rows."""
        return len(self.y) * max(int(self.exact.max(initial=0)), 1)


def _cuts(y: Floats) -> Floats:
    cuts = np.unique(y)[:-1]
    if len(cuts) <= _MOST_CUTS:
        return cuts
    return np.unique(np.quantile(y, np.arange(1, _MOST_CUTS + 1) / (_MOST_CUTS + 1), method="lower"))
