"""Greedy neighbourhoods: for each feature, keep adding the one that most reduces its residual variance."""

from numbers import Real

import numpy as np

from ..core.arrays import Floats, Ints, Lists
from ..core.blocks import Runner, cached_spans
from ..core.jit import kernel
from ..core.linalg import dot
from ..core.scan import Correlates, strongest_correlates
from ..errors import InputError
from ..problem import Design
from ..tuning import Tuning
from .neighbourhoods import Neighbourhoods

# A true neighbour can have a weak marginal correlation, so the closest correlates offer theirs too.
_RELAYS, _RELAYED = 4, 5
_NOISE_Z = 2.5


def _close_correlates(design: Design, targets: Ints, runner: Runner) -> Correlates:
    floor = min(_NOISE_Z / np.sqrt(design.n), 0.5)
    return strongest_correlates(design.columns, targets, Tuning.neighbour_candidates, runner, floor)


def greedy(
    design: Design, targets: Ints, runner: Runner, *, threshold: float = Tuning.neighbour_threshold
) -> Neighbourhoods:
    """A neighbour must raise twice the log-likelihood by `threshold` times log p."""
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise InputError(f"threshold is {threshold!r}. Give a number of at least 0, such as 5.")
    if len(targets) == 0:
        return Neighbourhoods(targets, Lists.of([]))
    correlates = _close_correlates(design, targets, runner)
    relayed = np.full((design.p + 1, min(_RELAYED, design.p)), -1)  # the spare row serves empty places
    relayed[targets] = correlates.index[:, :_RELAYED]
    relays = correlates.index[:, :_RELAYS]
    if len(targets) < design.p and len(unseen := np.setdiff1d(relays[relays >= 0], targets)):
        relayed[unseen] = _close_correlates(design, unseen, runner).index[:, :_RELAYED]
    pools = np.sort(np.hstack([correlates.index, relayed[relays].reshape(len(targets), -1)]), axis=1)

    max_size = min(Tuning.neighbour_candidates, design.n // Tuning.samples_per_neighbour)
    jobs = [(targets[span], pools[span]) for span in cached_spans(len(targets), design.n)]
    least_gain = threshold * np.log(max(design.p, 2))
    chosen = runner.map(_choose, jobs, design.columns, max_size, least_gain, label="Choosing neighbours")
    return Neighbourhoods(targets, Lists.unpadded(np.vstack(list(chosen))), Tuning.samples_per_neighbour)


def _choose(job: tuple[Ints, Ints], columns: Floats, max_size: int, least_gain: float) -> Ints:
    chosen = np.full((len(job[0]), max_size), -1)
    _forward_select(columns, *job, least_gain, chosen)
    return chosen


@kernel
def _forward_select(columns: Floats, targets: Ints, pools: Ints, least_gain: float, chosen: Ints) -> None:
    """Forward selection by a partial Cholesky factorisation of each sorted pool's correlations."""
    n, width, max_size = columns.shape[1], pools.shape[1], chosen.shape[1]
    pool, covariance, variance = np.empty(width, np.int64), np.empty(width), np.empty(width)
    loadings = np.empty((width, max_size))
    for row in range(len(targets)):
        j, count = targets[row], 0
        for k in pools[row]:
            if k >= 0 and k != j and (count == 0 or k != pool[count - 1]):
                pool[count], covariance[count], variance[count] = k, dot(columns[j], columns[k]) / n, 1.0
                count += 1
        left = 1.0
        for m in range(max_size):
            best, gain = -1, 0.0
            for c in range(count):
                # The margin gives an exact tie to the lower index, whatever the rounding.
                if variance[c] > 1e-8 and covariance[c] ** 2 > gain * variance[c] * (1 + 1e-9):
                    best, gain = c, covariance[c] ** 2 / variance[c]
            # A neighbour that completes an exact dependence would leave nothing to test.
            if best < 0 or left - gain < 1e-10 or -(n - m - 2) * np.log1p(-gain / left) <= least_gain:
                break
            chosen[row, m] = pool[best]
            left -= gain
            pivot = np.sqrt(variance[best])
            explained = covariance[best] / pivot
            for c in range(count):
                loading = dot(columns[pool[best]], columns[pool[c]]) / n
                for earlier in range(m):
                    loading -= loadings[best, earlier] * loadings[c, earlier]
                loadings[c, m] = loading / pivot
                covariance[c] -= explained * loadings[c, m]
                variance[c] -= loadings[c, m] ** 2
