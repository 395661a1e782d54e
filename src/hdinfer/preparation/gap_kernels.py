"""The loops of imputation, on standardised columns beside a mask of the cells that were measured."""

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.jit import inner, kernel
from ..core.linalg import dot

_SAMPLES_PER_PREDICTOR = 6
_LEAST_OVERLAP = 8
_EXACT = 1e-12  # a share of variance that is only rounding


@kernel
def merge_copies(columns: Floats, known: Bools, correlates: Ints, start: int, stop: int, host: Ints) -> None:
    """Join columns that are copies wherever both were measured. The host gets the other's values."""
    for j in range(start, stop):
        for k in correlates[j]:
            if k < 0:
                break
            a, b = j, k
            while host[a] != a:
                a = host[a]
            while host[b] != b:
                b = host[b]
            a, b = min(a, b), max(a, b)
            if a != b and _absorb(columns[a], known[a], columns[b], known[b]):
                host[b] = a


@inner
def _absorb(x: Floats, has_x: Bools, z: Floats, has_z: Bools) -> bool:
    count, sum_x, sum_z, xx, zz, xz = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(x)):
        both = 1.0 * (has_x[i] & has_z[i])
        count += both
        sum_x += both * x[i]
        sum_z += both * z[i]
        xx += both * x[i] * x[i]
        zz += both * z[i] * z[i]
        xz += both * x[i] * z[i]
    xx, zz, xz = xx - sum_x**2 / count, zz - sum_z**2 / count, xz - sum_x * sum_z / count
    if count < _LEAST_OVERLAP or min(xx, zz) < 1e-6 * len(x) or xz**2 < (1 - _EXACT) * xx * zz:
        return False
    for i in range(len(x)):
        if has_z[i] and not has_x[i]:
            x[i], has_x[i] = (sum_x + xz / zz * (count * z[i] - sum_z)) / count, True
    return True


@kernel
def predict_gaps(
    columns: Floats,
    known: Bools,
    targets: Ints,
    pools: Ints,
    bar: float,
    most: int,
    values: Floats,
) -> None:
    """Predict each target's gaps from its sorted pool.

    Each gap gets its own forward selection among the pool's members that its sample has, so that the next
    best stands in for a missing neighbour. It is learnt where the target was measured.
    """
    n, width = columns.shape[1], pools.shape[1]
    pool, ready = np.empty(width, np.int64), np.empty(width, np.int64)
    mean, own, shared = np.empty(width), np.empty(width), np.empty(width)
    variance, covariance, value = np.empty(width), np.empty(width), np.empty(width)
    gram, loadings = np.empty((width, width)), np.empty((most, width))
    weight, centred = np.empty(n), np.empty(n)
    filled = 0
    for row in range(len(targets)):
        j = targets[row]
        target, measured = columns[j], 0
        low, high, centre = np.inf, -np.inf, 0.0
        for i in range(n):
            if known[j, i]:
                low, high, centre = min(low, target[i]), max(high, target[i]), centre + target[i]
                measured += 1
        centre /= measured
        for i in range(n):
            weight[i] = known[j, i] / measured
            centred[i] = weight[i] * (target[i] - centre)
        total = dot(centred, target)

        count = 0
        for k in pools[row]:
            if k >= 0 and k != j and (count == 0 or k != pool[count - 1]):
                member, first, second, cross = columns[k], 0.0, 0.0, 0.0
                for i in range(n):
                    first += weight[i] * member[i]
                    second += weight[i] * member[i] * member[i]
                    cross += centred[i] * member[i]
                pool[count], ready[count] = k, 0
                mean[count], own[count], shared[count] = first, second - first**2, cross
                count += 1

        for gap in range(n):
            if known[j, gap]:
                continue
            for c in range(count):
                variance[c], covariance[c] = own[c] * known[pool[c], gap], shared[c]
                value[c] = columns[pool[c], gap] - mean[c]
            prediction, left = centre, total
            for m in range(min(most, measured // _SAMPLES_PER_PREDICTOR)):
                best, gain = -1, 0.0
                for c in range(count):
                    # The margin gives an exact tie to the lower index, whatever the rounding.
                    if variance[c] > 1e-8 and covariance[c] ** 2 > gain * variance[c] * (1 + 1e-9):
                        best, gain = c, covariance[c] ** 2 / variance[c]
                if left < _EXACT or gain <= -left * np.expm1(-bar / (measured - m - 2)):
                    break
                if not ready[best]:
                    for i in range(n):
                        centred[i] = weight[i] * (columns[pool[best], i] - mean[best])
                    for c in range(count):
                        gram[best, c] = dot(centred, columns[pool[c]])
                    ready[best] = 1
                pivot = 1 / np.sqrt(variance[best])
                explained, surprise = covariance[best] * pivot, value[best] * pivot
                prediction, left = prediction + explained * surprise, left - gain
                for c in range(count):
                    loadings[m, c] = gram[best, c] * pivot
                for earlier in range(m):
                    factor = loadings[earlier, best] * pivot
                    for c in range(count):
                        loadings[m, c] -= factor * loadings[earlier, c]
                for c in range(count):
                    covariance[c] -= explained * loadings[m, c]
                    variance[c] -= loadings[m, c] ** 2
                    value[c] -= surprise * loadings[m, c]
                variance[best] = 0.0
            values[filled] = min(max(prediction, low), high)
            filled += 1
