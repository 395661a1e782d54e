"""MNR's working model: the selected features, and the noise that they leave."""

from dataclasses import dataclass, field, replace

from ..core.arrays import Floats, Ints
from ..core.families import Outcome
from ..core.random_effect import Whitener
from ..core.subset_kernels import Omitted
from .doubts import Doubts


@dataclass(frozen=True, eq=False)
class WorkingModel:
    outcome: Outcome
    selected: Ints
    doubts: Doubts = field(default_factory=lambda: Doubts({}, {}))
    whiteners: tuple[Whitener, ...] = ()  # each removes one random effect, in turn
    own_variance: float = 0.0  # of each column's share in the whitened remainder, over sigma^2
    components: Floats | None = None  # the main directions of a GLM's or Cox model's dense remainder
    omitted: Omitted | None = None  # the rest of that remainder
    attenuation: tuple[float, float] = (1.0, 1.0)  # its likely and largest shrinkage of every coefficient
    start: Floats | None = None  # the fitted linear predictor of a GLM or Cox model
    notes: tuple[str, ...] = ()

    def undoubted(self) -> "WorkingModel":
        """The same model, with nothing that would widen its intervals."""
        return replace(self, doubts=Doubts({}, {}), attenuation=(1.0, 1.0))

    def whiten(self, rows: Floats) -> Floats:
        for whitener in self.whiteners:
            rows = whitener(rows)
        return rows
