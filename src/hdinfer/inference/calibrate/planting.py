"""Choose each draw's true effects."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints
from ...errors import InputError
from ...problem import Problem
from .imitation import Noise
from .outcomes import Rng

_FAINT, _CLEAR = 1.5, 20.0  # in standard errors of a lone independent feature


@dataclass(frozen=True, eq=False)
class Planted:
    kind: str
    noise: Noise
    columns: Ints
    effects: Floats  # per SD of the feature, in the noise's unit


class Planter:
    """`kinds` are the kinds of draw, which take turns."""

    def __init__(self, problem: Problem, signals: int, effect: float | None) -> None:
        self.design, self.family, self.signals, self.effect = problem.design, problem.family, signals, effect
        self.eligible = np.flatnonzero(~np.isin(self.design.feature_of, list(self.design.set_aside)))
        if signals > len(self.eligible):
            raise InputError(
                f"signals is {signals}, and X has {len(self.eligible)} testable features. Plant fewer."
            )
        with_effects = ["given", "given"] if effect else ["moderate", "strong"]
        self.kinds = [*with_effects, "none"] if signals else ["none"]

    def plant(self, kind: str, noise: Noise, rng: Rng) -> Planted:
        count = {"none": 0, "strong": 1}.get(kind, self.signals)
        columns = rng.choice(self.eligible, count, replace=False)
        low, high = self.family.strong
        if kind == "moderate":
            high = min(high, _CLEAR / np.sqrt(self.design.n * noise.beside_effects.information))
            low = high * _FAINT / _CLEAR
        extremes = abs(self.design.columns[columns]).max(axis=1)
        sizes = np.minimum(low * (high / low) ** rng.random(count), self.family.furthest / extremes)
        effects = rng.choice([-1.0, 1.0], count) * (self.effect or sizes)
        return Planted(kind, noise, columns, np.asarray(effects))

    def __str__(self) -> str:
        high = self.family.strong[1]
        if not self.signals:
            return "No effect was planted."
        if self.effect:
            return f"Planted: {self.signals} of {self.effect:g} per SD, and in every third draw no effect."
        return f"Planted in turn: {self.signals} moderate, 1 strong (up to {high:g} per SD), and no effect."
