"""The tail of a correlation under permutation, by a saddlepoint.

A direction z that rests on a few samples gives the score z'e the noise's own tail, whatever its
variance. Here each e_i is drawn from the residuals' values, given their sum and their sum of squares
(Skovgaard's double saddlepoint). That is the t test if z or e is normal, and Fisher's test if both are 0/1.
"""

import numpy as np

from ..tuning import Tuning
from .arrays import Floats, Ints
from .jit import inner, kernel, plain_int
from .linalg import cholesky, dot, solve_lower, solve_upper

# Bins widen outwards, and narrow again at both ends, where a bounded residual piles up. They lose 1% of
# a variance.
_BINS_PER_ROOT, _BINS_AT_ENDS, _LAST_BIN = 4.1, 4.3, 63
_SLOTS = 2 * _LAST_BIN + 1
_NEGLIGIBLE = 0.05  # a change in the log of a tail
_STEEPEST = 1.5
_LINEAR_WITHIN, _REFITS = Tuning.linear_within, 3


@inner
def _bin(values: Floats, slot: Ints, level: Floats, count: Floats) -> None:
    """Give each value a slot, and each slot its count and its mean, standardised."""
    n, mean, deviation, low, high = len(values), 0.0, 1e-300, np.inf, -np.inf
    for i in range(n):
        mean, low, high = mean + values[i] / n, min(low, values[i]), max(high, values[i])
    for i in range(n):
        deviation += abs(values[i] - mean) / n
    for i in range(n):
        outwards = np.copysign(np.sqrt(1 + abs(values[i] - mean) / deviation) - 1, values[i] - mean)
        above, below = (values[i] - low) / deviation + 1e-3, (high - values[i]) / deviation + 1e-3
        ends = np.sqrt(np.sqrt(above)) - np.sqrt(np.sqrt(below))
        place = _BINS_PER_ROOT * outwards + _BINS_AT_ENDS * ends
        slot[i] = _LAST_BIN + int(np.copysign(min(abs(place), _LAST_BIN) + 0.5, place))
    for i in range(n):
        level[slot[i]] += values[i] - mean
        count[slot[i]] += 1
    variance = 1e-300
    for k in range(_SLOTS):
        level[k] /= max(count[k], 1.0)
        variance += count[k] * level[k] ** 2 / n
    for k in range(_SLOTS):
        level[k] /= np.sqrt(variance)


@inner
def _rate(bins: Floats, used: int, score: float, tilt: Floats, gradient: Floats, hessian: Floats) -> float:
    """The exponent of Chernoff's bound at a tilt of (sum e, sum e^2, sum z e), with its derivatives."""
    z, z_count, e, e_count = bins[0], bins[1], bins[2], bins[3]
    n = 0.0
    for k in range(used):
        n += e_count[k]
    gradient[0], gradient[1], gradient[2] = 0.0, n, score
    rate = dot(tilt, gradient)
    for a in range(3):
        for b in range(3):
            hessian[a, b] = 0.0
    for g in range(_SLOTS):
        if z_count[g] == 0:
            continue
        slope, top, mode = tilt[0] + tilt[2] * z[g], -np.inf, 0.0
        for k in range(used):
            if (slope + tilt[1] * e[k]) * e[k] > top:
                top, mode = (slope + tilt[1] * e[k]) * e[k], e[k]
        # Moments about the mode keep their digits when the tilted law is nearly a point.
        total = first = second = first_first = first_second = second_second = 0.0
        for k in range(used):
            weight = e_count[k] * np.exp((slope + tilt[1] * e[k]) * e[k] - top)
            u, v = e[k] - mode, e[k] ** 2 - mode**2
            total, first, second = total + weight, first + weight * u, second + weight * v
            first_first += weight * u * u
            first_second += weight * u * v
            second_second += weight * v * v
        first, second, times = first / total, second / total, z_count[g]
        variance, covariance = first_first / total - first**2, first_second / total - first * second
        rate -= times * (top + np.log(total / n))
        gradient[0] -= times * (first + mode)
        gradient[1] -= times * (second + mode**2)
        gradient[2] -= times * (first + mode) * z[g]
        hessian[0, 0] += times * variance
        hessian[1, 0] += times * covariance
        hessian[1, 1] += times * (second_second / total - second**2)
        hessian[2, 0] += times * variance * z[g]
        hessian[2, 1] += times * covariance * z[g]
        hessian[2, 2] += times * variance * z[g] ** 2
    if used == 2:  # with two values, the sum fixes the sum of squares
        hessian[1, 0] = hessian[2, 1] = gradient[1] = 0.0
        hessian[1, 1] = 1.0
    cholesky(hessian, 3)
    return rate


@kernel
def normal_deviance(direction: Floats, residual: Floats) -> float:
    """-log(1 - r^2), for their correlation r. Above 0, and finite."""
    total = dot(direction, direction) * dot(residual, residual) + 1e-300
    return 1e-300 - np.log1p(-min(dot(direction, residual) ** 2 / total, 1 - 1e-15))


@inner
def _departure(values: Floats) -> tuple[float, float]:
    """The sizes of the skewness and of the excess kurtosis, for values with a mean near 0."""
    second = third = fourth = 1e-100
    for value in values:
        second, third, fourth = second + value**2, third + value**3, fourth + value**4
    return abs(third) * np.sqrt(len(values) / second) / second, abs(fourth * len(values) / second**2 - 3)


@kernel
def permutation_deviance(direction: Floats, residual: Floats) -> float:
    """The deviance that would be as rare among normal samples as their correlation is by permutation."""
    n, normal = len(direction), normal_deviance(direction, residual)
    (z_skew, z_peak), (e_skew, e_peak) = _departure(direction), _departure(residual)
    # Edgeworth's first two terms, the second enlarged to answer for the later ones.
    if z_skew * e_skew * n * normal**1.5 / 6 + (z_peak + 1) * (e_peak + 1) * n * normal**2 / 24 < _NEGLIGIBLE:
        return normal
    slots, bins = np.empty((2, n), np.int64), np.zeros((4, _SLOTS))
    _bin(direction, slots[0], bins[0], bins[1])
    _bin(residual, slots[1], bins[2], bins[3])
    binned, used = 0.0, plain_int(0)
    for i in range(n):
        binned += bins[0, slots[0, i]] * bins[2, slots[1, i]]
    for k in range(_SLOTS):
        if bins[3, k] > 0:
            bins[2, used], bins[3, used] = bins[2, k], bins[3, k]
            used += 1
    exact = np.sqrt(-np.expm1(-normal))
    if binned**2 < 0.25 * n:  # no tail to speak of
        return min(normal, 0.25 / n)

    tilt, step, hessian = np.zeros(3), np.zeros(3), np.empty((3, 3))
    gradient = np.empty(3)
    best, length, at_rest, curvature = -np.inf, 1.0, 0.0, 0.0
    for _ in range(100):
        rate = _rate(bins, used, binned, tilt, gradient, hessian)
        if not rate > best:
            length /= 2
            for a in range(3):
                tilt[a] -= length * step[a]
            continue
        curvature = hessian[0, 0] * hessian[1, 1] * hessian[2, 2]
        at_rest = at_rest or hessian[0, 0] * hessian[1, 1]
        solve_lower(hessian, 3, gradient)
        best, length = rate, 1.0
        if dot(gradient, gradient) < 1e-9:
            break
        solve_upper(hessian, 3, gradient)
        for a in range(3):
            step[a] = gradient[a]
            tilt[a] += step[a]

    # Barndorff-Nielsen's r*. It fails where a few samples have given all they can, and the tilt far
    # outgrows a normal law's. There it gives way to Chernoff's bound.
    root = np.sqrt(2 * best)
    slope = abs(tilt[2]) * min(_STEEPEST * root**2 / abs(tilt[2] * binned), 1.0) ** 2
    corrected = root + np.log(slope * curvature / at_rest / root + 1e-300) / root
    bound = root - np.log(np.sqrt(2 * np.pi) * (root + 1 / root)) / root
    normal_score = max(corrected, bound, 0.0) * exact * n / abs(binned)
    return normal_score**2 / (n - 2.5)  # Wallace's form of the t tail


def restore_outliers(basis: Floats, residual: Floats) -> Floats:
    """Undo the pull of outliers on a least-squares fit, which shrinks them and leaves an echo elsewhere."""
    restored, bar = residual, (Tuning.outlier_at**2 * np.mean(residual**2)) ** 2 + 1e-300
    for _ in range(_REFITS):
        fourth = np.square(np.square(restored))
        restored = residual + basis @ (restored * fourth / (fourth + bar)) @ basis
    return restored


@kernel
def mean_size(values: Floats) -> float:
    total = 1e-300
    for i in range(len(values)):
        total += abs(values[i]) / len(values)
    return total


@kernel
def compress(residual: Floats) -> None:
    """Draw outliers in, keeping their order, so that they cannot drown an effect in the other samples."""
    n, mean, deviation = len(residual), 0.0, mean_size(residual)
    for i in range(n):
        residual[i] /= np.sqrt(np.sqrt(1 + (residual[i] / (_LINEAR_WITHIN * deviation)) ** 2))
        mean += residual[i] / n
    for i in range(n):
        residual[i] -= mean
