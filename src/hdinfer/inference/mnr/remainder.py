"""The dense remainder's share of the work on X alone, which every outcome can reuse."""

from functools import cached_property, partial
from math import log

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.blocks import Runner, spans
from ...core.linalg import squares
from ...core.random_effect import RandomEffect, Restricted, Spread
from ...selection.least_squares import Noise
from ...selection.scorer import Scorer
from .posterior.kinship import Structure
from .tuning import Tuning


class Remainder:
    """Each part is computed on first use."""

    def __init__(self, columns: Floats, runner: Runner, tuning: Tuning) -> None:
        self.columns, self.runner, self.tuning = columns, runner, tuning
        self.structures: dict[bytes, Structure] = {}  # of the signals' background, by what X is adjusted for

    @cached_property
    def effect(self) -> RandomEffect:
        """Copies share one small effect. So does a block of near-copies that would pass for a batch."""
        whole, p = RandomEffect.of_features(self.columns, self.runner), len(self.columns)
        blocks = dominant_blocks(self.columns, whole.modes(self.tuning.block_modes), self.tuning)
        surplus = [self.columns[block] * np.sqrt((1 - 1 / len(block)) / p) for block in blocks]
        return whole.without(np.vstack(surplus)) if blocks else whole

    @property
    def price(self) -> float:
        """In deviance. Among few features, small effects of them all could mimic any one large effect."""
        return self.tuning.price_of_few * max(log(self.tuning.many_features / len(self.columns)), 0)

    @cached_property
    def counts(self) -> list[int]:
        """Among few dimensions, a component would be made of the very features in a fit."""
        most = len(self.effect.eigenvalues) // self.tuning.dimensions_per_leading
        return sorted({min(count, most) for count in self.tuning.leading_counts} - {0})

    @cached_property
    def _information(self) -> Floats:
        if self.effect.column_modes is not None:
            return squares(self.columns) - self.effect.shrinkage @ self.effect.column_modes**2
        parts = spans(len(self.columns), max(2**29 // self.effect.basis.size, 256))
        return np.hstack(
            list(self.runner.map(_weigh, parts, self.columns, self.effect, label="Decomposing X"))
        )

    def compute(self, linear: bool) -> None:
        """Do the work now, before several threads ask for it."""
        _ = self._information if linear else self.effect

    def shed(self) -> None:
        """Give up the largest part, which is soon computed again."""
        vars(self).pop("_information", None)

    def components(self, count: int) -> Floats:
        return np.asarray(self.effect.modes(count) * np.sqrt(self.columns.shape[1]))

    def restricted(self, model: Scorer, support: tuple[int, ...]) -> Restricted:
        """The likelihood of the remainder that these features leave."""
        if (key := frozenset(support)) not in model.remainders:
            model.remainders[key] = Restricted(self.effect, *model.left_by(support))
        return model.remainders[key]

    def estimate(self, model: Scorer, support: tuple[int, ...]) -> Spread:
        return self.restricted(model, support).best(self.counts, self.tuning.leading_price + self.price)

    def noise(self, step: int) -> Noise:
        if step == 0:
            return Noise.independent(self.columns)
        effect, shares = self.effect, self.effect.shrinkage[step]
        weigh, whiten = (partial(effect.damp, shares=each) for each in (shares, 1 - np.sqrt(1 - shares)))
        return Noise(weigh, whiten, self._information[step], effect.log_determinant[step])


def dominant_blocks(columns: Floats, modes: Floats, tuning: Tuning) -> list[Ints]:
    """Around the column that leads each mode: its near-copies, if they make most of X's variance along it."""
    leads, taken, blocks = columns[np.abs(modes @ columns.T).argmax(axis=1)], np.zeros(len(columns), bool), []
    for shared, own in zip((leads @ columns.T) ** 2, squares(leads), strict=True):
        near = np.flatnonzero((shared > (tuning.near_copy * own) ** 2) & ~taken)
        if (
            tuning.block_sizes[0] <= len(near) <= tuning.block_sizes[1]
            and 2 * shared[near].sum() > shared.sum()
        ):
            taken[near] = True
            blocks.append(near)
    return blocks


def _weigh(part: slice, columns: Floats, effect: RandomEffect) -> Floats:
    return squares(columns[part]) - effect.shrinkage @ (effect.to_modes(columns[part]) ** 2).T
