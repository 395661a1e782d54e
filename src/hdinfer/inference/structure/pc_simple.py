"""PC-simple (Bühlmann, Kalisch and Maathuis 2010): the features that no others separate from the outcome."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...calls import public
from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...core.separation import FisherTest, check_cost, weakest
from ...problem import Problem
from .residuals import UnitResiduals, shared_notes
from .result import Structure

_BLOCK = 128


@dataclass(frozen=True, eq=False, repr=False)
class PCSimple(Structure):
    """The features that stay correlated with the outcome, whichever others are held fixed.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per feature, in input order: `selected`; `statistic`, the smallest absolute Fisher z that
        it showed; `order`, the number of features held fixed in that test; and `status`.
    features : list
        The selected features, in input order.
    """

    features: list[Hashable]

    def _leading_rows(self) -> pd.DataFrame:
        selected = self.table[self.table["selected"]]
        return selected.sort_values("statistic", ascending=False)[["statistic", "order"]]


@public
def pc_simple(
    problem: Problem,
    runner: Runner,
    *,
    alpha: float = 0.05,
    max_order: int | None = None,
) -> PCSimple:
    """Select features by testing their partial correlations with a continuous outcome.

    A feature is dropped once it is uncorrelated with y given none, then any one, any two, ... of the
    features that are left. Each round works from the set that it began with, so order does not matter.

    Parameters
    ----------
    X, y, family, covariates, threads, progress
        As in `mnr`. The covariates are held fixed in every test.
    alpha : float
        The level of each test. It tunes the selection and is not an error rate.
    max_order : int, optional
        The most features to hold fixed at a time. A round that could take over 2e9 tests is refused.

    Returns
    -------
    PCSimple
    """
    data, design = UnitResiduals.of(problem), problem.design
    test = FisherTest(data.df, alpha)
    orders = test.orders(max_order)
    marginal = np.abs(data.columns @ data.y)
    statistic, order_of = test.statistic(marginal, 0), np.zeros(design.p, np.int64)
    active = np.argsort(-marginal, kind="stable")[: np.count_nonzero(marginal > test.bar(0))]
    for order in orders:
        if len(active) <= order:
            break
        check_cost([len(active)], order)
        strength = _weakest_correlations(data, active, order, test.bar(order))
        z = test.statistic(strength, order)
        order_of[active[z < statistic[active]]] = order
        statistic[active] = np.minimum(statistic[active], z)
        active = active[strength > test.bar(order)]

    table = pd.DataFrame(
        {
            "selected": np.isin(design.column_of, active),
            "statistic": design.to_features(statistic),
            "order": design.to_features(order_of, 0),
            "status": design.status(),
        },
        design.names.set_names("feature"),
    )
    chosen = table.index[table["selected"]].tolist()
    headline = f"PC-simple, {design.n:,} samples: selected {len(chosen):,} of {len(table):,} features"
    notes = [f"alpha = {alpha:g} tunes the selection; it is not an error rate.", *shared_notes(problem)]
    return PCSimple(table, headline, notes, chosen)


def _weakest_correlations(data: UnitResiduals, active: Ints, order: int, bar: float) -> Floats:
    """At order 1 thousands may be active, so their correlations are formed a block at a time."""
    strength = np.full(len(active), np.inf)
    for block in spans(len(active), _BLOCK if order == 1 else len(active)):
        given, left = np.arange(block.start, block.stop), np.flatnonzero(strength > bar)
        places = np.r_[given, np.setdiff1d(left, given)]
        variables = np.vstack([data.y, data.columns[active[places]]])
        correlation = variables @ variables[: len(given) + 1].T
        tested = np.flatnonzero(strength[places] > bar)
        found = weakest(correlation, 0, np.arange(1, len(given) + 1), tested + 1, order, bar)[0]
        strength[places[tested]] = np.minimum(strength[places[tested]], found)
    return strength
