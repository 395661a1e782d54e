"""MNR's working model: the selected features, and the noise that they leave."""

from dataclasses import dataclass, field

from ..core.arrays import Floats, Ints
from ..core.families import Outcome
from ..core.random_effect import RandomEffect
from ..core.subset_kernels import Omitted
from ..selection.doubts import Doubts


@dataclass(frozen=True, eq=False)
class WorkingModel:
    outcome: Outcome
    selected: Ints
    doubts: Doubts = field(default_factory=lambda: Doubts({}, {}))
    effects: tuple[tuple[RandomEffect, int], ...] = ()  # whitened away in turn, each at its step of TAUS
    own_variance: float = 0.0  # of each column's share in the whitened remainder, over sigma^2
    components: Floats | None = None  # the main directions of a GLM's or Cox model's dense remainder
    omitted: Omitted | None = None  # the rest of that remainder
    attenuation: float = 1.0  # the factor by which that remainder may have shrunk every coefficient
    start: Floats | None = None  # the fitted linear predictor of a GLM or Cox model
    notes: tuple[str, ...] = ()

    def whiten(self, rows: Floats) -> Floats:
        for effect, step in self.effects:
            rows = effect.whiten(rows, step)
        return rows
