"""Minimise a penalised quadratic over a small working set of columns. Every path stands on this.

Coordinate sweeps find which coefficients are nonzero, and conjugate gradients then move those
together, which correlated columns would make slow for the sweeps alone.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..jit import inlined, inner

MAX_ACTIVE = 4000  # a path ends where more columns than this would have to move together
MAX_ROUNDS = 2000
_FIRST_ENTRANTS = 8


class Penalty(NamedTuple):
    """With l1 = mixing * lambda, the slope is l1 up to `onset` * l1 and falls to zero at `gamma` * l1.

    The rest of lambda weighs a ridge term. Build one with `lasso`, `scad` or `mcp`.
    """

    mixing: float
    onset: float
    gamma: float

    @classmethod
    def lasso(cls, mixing: float = 1.0) -> Penalty:
        """The lasso, the elastic net below a mixing of 1, and ridge at 0."""
        return cls(float(mixing), np.inf, np.inf)

    @classmethod
    def scad(cls, gamma: float = 3.7, mixing: float = 1.0) -> Penalty:
        return cls(float(mixing), 1.0, float(gamma))

    @classmethod
    def mcp(cls, gamma: float = 3.0, mixing: float = 1.0) -> Penalty:
        return cls(float(mixing), 0.0, float(gamma))


LASSO = Penalty.lasso()


class WorkingSet(NamedTuple):
    """The members fill the first places of each array. Their count is passed beside it."""

    member: Bools  # per column
    column: Ints  # each member's column
    factor: Floats  # its penalty factor
    beta: Floats
    previous: Floats  # beta at the lambda before
    score: Floats  # minus the gradient of the quadratic
    gram: Floats
    scratch: Floats


def new_working_set(columns: int, capacity: int) -> WorkingSet:
    factor, beta, previous, score = np.zeros((4, capacity))
    member, index = np.zeros(columns, bool), np.zeros(capacity, np.int64)
    gram, scratch = np.empty((capacity, capacity)), np.empty((7, capacity))
    return WorkingSet(member, index, factor, beta, previous, score, gram, scratch)


@inner
def _slope(penalty: Penalty, l1: float, size: float) -> float:
    if l1 == 0 or size <= penalty.onset * l1:
        return l1
    return max(penalty.gamma * l1 - size, 0.0) / (penalty.gamma - penalty.onset)


@inner
def penalty_value(ws: WorkingSet, size: int, penalty: Penalty, lambda_: float) -> float:
    total = 0.0
    for a in range(size):
        b, weight = abs(ws.beta[a]), lambda_ * ws.factor[a]
        l1 = weight * penalty.mixing
        total += (weight - l1) * b * b / 2
        if l1 > 0:
            straight, bent = min(b, penalty.onset * l1), min(b, penalty.gamma * l1)
            total += l1 * straight + (bent - straight) * (l1 + _slope(penalty, l1, b)) / 2
    return total


@inner
def violation(ws: WorkingSet, size: int, penalty: Penalty, lambda_: float) -> float:
    """The largest breach of the optimality conditions among the members."""
    worst = 0.0
    for a in range(size):
        b, weight = ws.beta[a], lambda_ * ws.factor[a]
        l1 = weight * penalty.mixing
        if b == 0:
            worst = max(worst, abs(ws.score[a]) - l1)
        else:
            pull = np.copysign(_slope(penalty, l1, abs(b)), b) + (weight - l1) * b
            worst = max(worst, abs(ws.score[a] - pull))
    return worst


@inner
def _sweep(ws: WorkingSet, size: int, penalty: Penalty, lambda_: float) -> None:
    """Update each coefficient under the penalty's tangent, which descends for SCAD and MCP too."""
    beta, score, gram = ws.beta, ws.score, ws.gram
    for a in range(size):
        old, weight = beta[a], lambda_ * ws.factor[a]
        l1 = weight * penalty.mixing
        pull, curvature = score[a] + gram[a, a] * old, gram[a, a] + (weight - l1)
        excess = abs(pull) - _slope(penalty, l1, abs(old))
        new = np.copysign(excess, pull) / curvature if excess > 0 and curvature > 0 else 0.0
        if new != old:
            beta[a], change = new, new - old
            for b in range(size):
                score[b] -= change * gram[a, b]


@inner
def _multiply(gram: Floats, size: int, vector: Floats, product: Floats) -> None:
    """Reads only the lower triangle, four rows at a time, since memory traffic is what this costs."""
    whole = size - size % 4
    for a in range(0, whole, 4):
        v0, v1, v2, v3 = vector[a], vector[a + 1], vector[a + 2], vector[a + 3]
        s0 = s1 = s2 = s3 = 0.0
        for k in range(a):
            g0, g1, g2, g3, v = gram[a, k], gram[a + 1, k], gram[a + 2, k], gram[a + 3, k], vector[k]
            product[k] += v0 * g0 + v1 * g1 + v2 * g2 + v3 * g3
            s0, s1, s2, s3 = s0 + g0 * v, s1 + g1 * v, s2 + g2 * v, s3 + g3 * v
        product[a], product[a + 1], product[a + 2], product[a + 3] = s0, s1, s2, s3
        for k in range(a, a + 4):
            product[k] += v0 * gram[k, a] + v1 * gram[k, a + 1] + v2 * gram[k, a + 2] + v3 * gram[k, a + 3]
    for a in range(whole, size):
        total, v = gram[a, a] * vector[a], vector[a]
        for k in range(a):
            product[k] += v * gram[a, k]
            total += gram[a, k] * vector[k]
        product[a] = total


@inlined
def _conjugate_gradients(ws: WorkingSet, size: int, penalty: Penalty, lambda_: float, goal: float) -> None:
    """Move the nonzero coefficients, each within its piece of the penalty. One that reaches an end stays."""
    beta, score, gram, scratch = ws.beta, ws.score, ws.gram, ws.scratch
    low, high, bend, inverse = scratch[0], scratch[1], scratch[2], scratch[3]
    residual, direction, product = scratch[4], scratch[5], scratch[6]
    for a in range(size):
        b, weight = beta[a], lambda_ * ws.factor[a]
        l1 = weight * penalty.mixing
        near, far, bend[a] = 0.0, penalty.onset * l1, weight - l1
        inverse[a] = 1 / (gram[a, a] + bend[a]) if b != 0 and gram[a, a] + bend[a] > 0 else 0.0
        residual[a] = score[a] - np.copysign(_slope(penalty, l1, abs(b)), b) - bend[a] * b
        if l1 == 0:
            near, far = -np.inf, np.inf
        elif abs(b) >= penalty.gamma * l1:
            near, far = penalty.gamma * l1, np.inf
        elif abs(b) > far:
            near, far = far, penalty.gamma * l1
            bend[a] -= 1 / (penalty.gamma - penalty.onset)
        low[a], high[a] = (near, far) if b > 0 else (-far, -near)
        direction[a] = 0.0

    last = np.inf
    for _ in range(2 * size + 10):
        progress, open_count = 0.0, 0
        for a in range(size):
            progress += inverse[a] * residual[a] ** 2
            open_count += (abs(residual[a]) > goal) & (inverse[a] > 0)
        if open_count == 0:
            return
        carry = progress / last
        for a in range(size):
            direction[a] = inverse[a] * residual[a] + carry * direction[a]
        _multiply(gram, size, direction, product)
        curvature = 0.0
        for a in range(size):
            curvature += direction[a] * (product[a] + bend[a] * direction[a])
        step, blocked = progress / curvature if curvature > 0 else 1e100, -1
        for a in range(size):
            reached = beta[a] + step * direction[a]
            if direction[a] != 0 and not low[a] <= reached <= high[a]:
                step, blocked = ((low[a] if reached < low[a] else high[a]) - beta[a]) / direction[a], a
        if not step < 1e100:
            return
        for a in range(size):
            beta[a] += step * direction[a]
            score[a] -= step * product[a]
            residual[a] -= step * (product[a] + bend[a] * direction[a])
        last = progress
        if blocked >= 0:
            beta[blocked] = high[blocked] if direction[blocked] > 0 else low[blocked]
            inverse[blocked], last = 0.0, np.inf


@inlined
def descend(ws: WorkingSet, size: int, penalty: Penalty, lambda_: float, goal: float, rounds: int) -> bool:
    """Bring the violation under `goal`, keeping the scores current. Returns False on failure."""
    for _ in range(rounds):
        _sweep(ws, size, penalty, lambda_)
        worst = violation(ws, size, penalty, lambda_)
        if not goal < worst < 1e100:
            return worst <= goal
        _conjugate_gradients(ws, size, penalty, lambda_, max(goal / 2, worst / 30))
    return False


@inner
def extrapolate(ws: WorkingSet, size: int, ratio: float) -> None:
    """Go on along the path's last step, as far as zero. Between its knots the lasso's path is straight."""
    for a in range(size):
        b = ws.beta[a]
        ahead = b + ratio * (b - ws.previous[a])
        ws.previous[a], ws.beta[a] = b, ahead if ahead * b > 0 else 0.0


@inner
def enrol(ws: WorkingSet, size: int, column: int, factor: float, beta: float) -> None:
    """Fill the next place. The caller then fills its score and its row and column of the Gram matrix."""
    ws.member[column] = True
    ws.column[size], ws.factor[size], ws.beta[size], ws.previous[size] = column, factor, beta, beta


@inner
def admit(ws: WorkingSet, size: int, strength: Floats, factors: Floats, cutoff: float) -> int:
    """Enrol the strongest outsiders above `cutoff`, at most doubling the set. Returns the new size."""
    vacancies = min(max(size, _FIRST_ENTRANTS), len(ws.column) - size)
    member, top = ws.member, np.inf
    for _ in range(40):
        count = 0
        for j in range(len(strength)):
            count += (strength[j] > cutoff) & ~member[j]
        if count == 0:
            return size
        if count <= vacancies:
            break
        if top == np.inf:
            top = cutoff
            for j in range(len(strength)):
                if not member[j]:
                    top = max(top, strength[j])
        if top - cutoff < 1e-6 * top:
            break
        cutoff += (top - cutoff) / 4
    for j in range(len(strength)):
        if strength[j] > cutoff and not member[j] and vacancies > 0:
            enrol(ws, size, j, factors[j], 0.0)
            size, vacancies = size + 1, vacancies - 1
    return size


@inner
def prune(ws: WorkingSet, size: int, cutoff: float, strength: Floats, terms: Floats) -> int:
    """Drop the zero members weaker than `cutoff`, with their rows of `terms`. Returns the size."""
    gram = ws.gram
    for a in range(size - 1, -1, -1):
        if ws.beta[a] == 0 and abs(ws.score[a]) < cutoff * ws.factor[a]:
            size -= 1
            ws.member[ws.column[a]], strength[ws.column[a]] = False, abs(ws.score[a]) / ws.factor[a]
            ws.column[a], ws.factor[a], ws.score[a] = ws.column[size], ws.factor[size], ws.score[size]
            ws.beta[a], ws.previous[a] = ws.beta[size], ws.previous[size]
            for b in range(size):
                gram[a, b] = gram[b, a] = gram[size, size if b == a else b]
            for i in range(terms.shape[1]):
                terms[a, i] = terms[size, i]
    return size


class Request(NamedTuple):
    """The paths to solve."""

    responses: Floats  # one row per path; in Gram form, X'y / n
    lambdas: Floats  # (paths, lambdas), falling
    exclude: Ints  # per path, a column to keep out, or -1
    starts: Floats  # one row of coefficients for all paths, which may be empty, or one for each
    max_size: int  # a path ends after its first fit with more columns
    tolerance: float
    relative: bool = False  # on columns, lambdas may be shares of the least that keeps every column out


class Record(NamedTuple):
    """Many paths, one row per path and lambda, in CSR layout. A kernel fills paths while there is room."""

    loss: Floats  # (paths, lambdas); NaN where a path has ended
    counts: Ints  # the same shape
    column: np.ndarray
    value: Floats


@inner
def write(ws: WorkingSet, size: int, record: Record, filled: int) -> int:
    """Append the nonzero coefficients. Returns their count."""
    count = 0
    for a in range(size):
        if ws.beta[a] != 0:
            record.column[filled + count], record.value[filled + count] = ws.column[a], ws.beta[a]
            count += 1
    return count


@inner
def next_step(lambdas: Floats, step: int) -> tuple[float, float]:
    """How far to extrapolate to reach this step, and the strength that makes a column likely to enter."""
    lambda_ = lambdas[step]
    if step == 0:
        return 0.0, lambda_
    fall = lambdas[step - 1] - lambda_
    before = lambdas[step - 2] - lambdas[step - 1] if step > 1 else 0.0
    return min(fall / before, 1.0) if before > 0 else 0.0, max(lambda_ - fall, 0.9 * lambda_)
