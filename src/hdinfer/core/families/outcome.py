"""An outcome as kernels read it, and room for its likelihood's derivatives."""

from typing import Any, NamedTuple, Self

import numpy as np

from ...families import FAMILIES, Family
from ..arrays import Floats, Ints
from ..jit import kernel
from .sets import Sets

_BY_CODE = list(FAMILIES.values())
GAUSSIAN, BINOMIAL, POISSON, COX, ORDINAL = range(5)


class RiskSets(NamedTuple):
    """Along `order` the samples run by stratum and then from the latest time to the earliest.

    So a running sum is a sum over a risk set. Efron's rule for the e-th event mixes two running sums: all at
    risk (`upto[e]`), and those without the tied events (`before[e]`), the latter with weight `share[e]`.
    Those who have yet to enter are a running sum along `entry_order`, to `waiting[e]`. A place n is no sum.
    """

    order: Ints
    upto: Ints
    before: Ints
    share: Floats
    roots: Floats  # of the tied events' mean sampling weight
    entry_order: Ints  # empty without delayed entry
    waiting: Ints

    @classmethod
    def of(cls, event: Floats, time: Floats, stratum: Ints, entry: Floats, weights: Floats) -> Self:
        n, order = len(event), np.lexsort((event, -time, stratum))
        events = order[places := np.flatnonzero(event[order])]
        opens_tie = np.ones(len(places), bool)
        opens_tie[1:] = (np.diff(time[events]) != 0) | (np.diff(stratum[events]) != 0)
        tie = np.cumsum(opens_tie) - 1
        first, tied = places[opens_tie][tie], np.bincount(tie)[tie]
        opens_stratum = (first == 0) | (stratum[order[first - 1]] != stratum[events])
        before = np.where(opens_stratum, n, first - 1)
        roots = np.sqrt(np.bincount(tie, weights[events])[tie] / tied) if len(weights) else np.ones(len(tie))
        entry_order, waiting = order[:0].copy(), np.full(len(events), n)
        if len(entry):
            # One sorted key for the stratum and the time, latest first.
            ranks = np.unique(-np.r_[entry, time[events]], return_inverse=True)[1]
            keys = np.r_[stratum, stratum[events]] * len(ranks) + ranks
            entry_order = np.argsort(keys[:n], kind="stable")
            last = np.searchsorted(keys[entry_order], keys[n:], side="right") - 1
            waiting = np.where((last >= 0) & (stratum[entry_order[last]] == stratum[events]), last, n)
        return cls(order, first + tied - 1, before, (places - first) / tied, roots, entry_order, waiting)


class Outcome(NamedTuple):
    """Build it with `Outcome.of`. For Cox, `y` is the event flag. An ordinal `y` counts from 0."""

    code: int
    y: Floats
    offset: Floats
    overdispersion: float  # counts have variance mu + overdispersion * mu^2
    time: Floats
    stratum: Ints
    entry: Floats  # may be empty
    weights: Floats  # sampling weights; may be empty
    profiled: int  # parameters that the likelihood maximises out: a hazard for each event, or the thresholds
    risk_sets: Any  # RiskSets for Cox, and otherwise None
    sets: Any  # Sets for a `Stratified` outcome, and otherwise None
    room: int  # the width of the likelihood's scratch

    @classmethod
    def of(
        cls,
        family: Family,
        y: Floats,
        *,
        time: Floats | None = None,
        stratum: Ints | None = None,
        offset: Floats | None = None,
        entry: Floats | None = None,
        weights: Floats | None = None,
    ) -> Outcome:
        n = len(y)
        y = np.array(np.unique(y, return_inverse=True)[1] if family.ordered else y, np.float64)
        offset, time = (
            np.zeros(n) if each is None else np.array(each, np.float64) for each in (offset, time)
        )
        entry, weights = (np.array([] if each is None else each, np.float64) for each in (entry, weights))
        stratum = np.zeros(n, np.int64) if stratum is None else np.array(stratum, np.int64)
        risk_sets = RiskSets.of(y, time, stratum, entry, weights) if family.survival else None
        data = _BY_CODE.index(family), y, offset, 0.0, time, stratum, entry, weights
        if risk_sets:
            return Survival(*data, len(risk_sets.share), risk_sets, None, n + 1)
        if stratum.any() and (len(weights) or not family.linear):
            sets = Sets.of(family, y, stratum, weights)
            return Stratified(*data, 0, None, sets, sets.room + 2)
        return (Ranks if family.ordered else Outcome)(*data, int(y.max()) * family.ordered, None, None, n + 1)

    @property
    def family(self) -> Family:
        return _BY_CODE[self.code]

    @property
    def weighted(self) -> bool:
        return len(self.weights) > 0

    @property
    def least_squares(self) -> bool:
        """Whether the linear model's own methods serve. Whitening would undo sampling weights."""
        return self.family.linear and not self.weighted

    @property
    def intercept(self) -> bool:
        """Whether a model needs a constant term."""
        return self.family.intercept and self.sets is None

    @property
    def absorbed(self) -> int:
        """The degrees of freedom that the strata take, beyond any constant term."""
        return int(self.stratum.max()) + (self.sets is not None)

    @property
    def composite(self) -> bool:
        """Whether the likelihood is no chance of the data, so that only a sandwich gives its variance."""
        return self.weighted or (self.family.ordered and self.sets is not None)

    @property
    def effective_size(self) -> int:
        """What limits a model's size: events, n, or twice the samples outside the commonest value."""
        n, positive = len(self.y) - self.absorbed, int(np.count_nonzero(self.y))
        if self.family.binary or self.family.ordered:
            return min(n, 2 * (len(self.y) - int(np.bincount(self.y.astype(np.int64)).max())))
        return n if self.family.linear else min(n, positive * (1 + self.family.counts))

    def reweighted(self, weights: Floats) -> Outcome:
        return self._replace(weights=weights).take(np.arange(len(weights)))

    def take(self, samples: Ints) -> Outcome:
        """The outcome of some of the samples."""
        parts = {name: getattr(self, name) for name in ("time", "stratum", "offset", "entry", "weights")}
        part = self.of(self.family, self.y[samples], **{k: v[samples] for k, v in parts.items() if len(v)})
        return part._replace(overdispersion=self.overdispersion)


class Survival(Outcome):
    """Kernels are compiled for each class apart, so an analysis waits only for its own likelihood."""


class Ranks(Outcome):
    """An ordinal outcome."""


class Stratified(Outcome):
    """Any other likelihood within strata. Least squares needs none, as its data are centred."""


class Derivatives(NamedTuple):
    """The log-likelihood's derivatives at one linear predictor. `evaluate` fills it.

    Minus the Hessian is that of `weigh`, mostly diag(weight), less the outer products of the
    `profiled_parts`.
    """

    residual: Floats  # the gradient: y - mu, or the martingale residual
    weight: Floats
    risk: Floats  # Cox: exp(eta), up to a factor. Ordinal: the part of the weight at the upper threshold
    inverse_total: Floats  # Cox: for each event, its root over its risk set's sum. Ordinal: see `ordinal`
    running: Floats  # scratch for Cox. Ordinal: see `ordinal`
    spare: Floats  # (4, room)


@kernel
def new_derivatives(outcome: Outcome) -> Derivatives:
    n = len(outcome.y)
    each = np.empty(n), np.empty(n), np.empty(n)
    return Derivatives(*each, np.empty(outcome.profiled), np.empty(n + 1), np.empty((4, outcome.room)))
