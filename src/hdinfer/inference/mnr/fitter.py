"""Local fits beside the likeliest model, pooled over the others if there are any."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Lists
from ...core.subset import SetTest, SubsetModel
from ...results.estimates import Estimates
from ...results.rubin import Spread
from .pooling import Pool
from .working import WorkingModel


class SetFit(NamedTuple):
    """One fit of several targets."""

    model: SubsetModel
    members: Ints
    adjusters: Lists
    spread: Spread | None

    def test(self) -> SetTest:
        test = self.model.test_sets(self.members[None], self.adjusters)[0]
        return self.spread.test(test) if self.spread else test

    def combinations(self, weights: Floats, level: float) -> Estimates:
        def combination(row: Floats) -> Estimates:
            fit = self.model.fit_combination(self.members, row, self.adjusters.items, level)
            return self.spread.along(row).estimates(fit, level) if self.spread else Estimates.of(fit, level)

        return Estimates.concatenate([*map(combination, weights)])

    def correlation(self) -> Floats:
        correlation = self.model.correlation(self.members, self.adjusters.items)
        return self.spread.correlation(correlation) if self.spread else correlation


@dataclass(frozen=True, eq=False)
class Fitter:
    """Columns come not whitened. `held` are the selected ones that the model's base lacks."""

    working: WorkingModel
    model: SubsetModel  # with no columns yet
    pool: Pool | None
    level: float
    of_features: bool = True  # whether the columns are those of X

    def each(self, columns: Floats, targets: Ints, neighbours: Lists, held: Ints) -> Estimates:
        model, own, adjusters = self._gathered(columns, targets, neighbours, held)
        fits = model.fit_each(own, adjusters, level=self.level)
        if self.pool is None:
            return Estimates.of(fits, self.level)
        spread = self.pool.spread(columns, targets[:, None], neighbours, self.of_features)
        return spread.estimates(fits, self.level)

    def on_set(self, columns: Floats, members: Ints, neighbours: Ints, held: Ints) -> SetFit:
        around = Lists.of([neighbours])
        spread = self.pool.spread(columns, members[None], around) if self.pool else None
        return SetFit(*self._gathered(columns, members, around, np.setdiff1d(held, members)), spread)

    def _gathered(
        self, columns: Floats, targets: Ints, neighbours: Lists, held: Ints
    ) -> tuple[SubsetModel, Ints, Lists]:
        """The model on whitened copies of just the columns in use, with the indices renumbered to match."""
        adjusters = neighbours
        if len(held):
            adjusters = Lists.of([np.r_[held, neighbours.row(row)] for row in range(len(neighbours.sizes))])
        if not self.working.whiteners:
            return self.model.on(columns), targets, adjusters
        (used, targets, adjusters), own = adjusters.renumbered(targets), self.working.own_variances
        variances = own[used] if self.of_features and len(own) else None
        return self.model.on(self.working.whiten(columns[used]), variances), targets, adjusters
