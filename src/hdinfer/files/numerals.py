"""Convert plain numerals in bulk, to the very doubles that `float` gives.

NumPy's exact parser takes twice as long as pandas on 17 digits, and pandas' fast one is not exact. Here a
numeral's digits and its power of ten are multiplied in double-double arithmetic (Dekker 1971). Whatever is
not plain, or lies too near a tie for that precision, is handed back to the caller.
"""

from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints
from ..core.jit import kernel

_TAB, _PLUS, _MINUS, _ZERO, _NINE, _SPACE, _N, _A, _E, _LOWER_E = b"\t+-09 NAEe"
_MOST_DIGITS = 19  # which 64 bits hold
_MOST_POWER = 99
_TIE_MARGIN = 2.0**-90  # of the product, whose own error is under 2^-100
# Kernels may reorder sums, which would cancel the rounding errors that these functions recover.
_as_written = numba.njit(fastmath=False)


def parse_numerals(text: str, decimal: str, out: Floats) -> tuple[Ints, list[str]]:
    """Fill `out` from as many cells, joined by tabs. Empty cells and NA are NaN.

    Returns the positions and the text of the cells that are left to convert.
    """
    data = text.encode() + b"\t"
    left = np.empty((len(out), 3), np.int64)
    left = left[: _scan(np.frombuffer(data, np.uint8), ord(decimal), _powers_of_ten(), out, left)]
    return left[:, 0], [data[start:stop].decode() for start, stop in left[:, 1:].tolist()]


@cache
def _powers_of_ten() -> Floats:
    """Each as the nearest double, and the remainder."""
    powers = []
    for power in range(-_MOST_POWER, _MOST_POWER + 1):
        top, bottom = 10 ** max(power, 0), 10 ** max(-power, 0)
        near_top, near_bottom = (top / bottom).as_integer_ratio()
        powers.append((top / bottom, (top * near_bottom - near_top * bottom) / (bottom * near_bottom)))
    return np.array(powers)


@kernel
def _scan(data: NDArray[np.uint8], mark: int, powers: Floats, out: Floats, left: Ints) -> int:
    """`data` ends with a tab, which stops every inner loop."""
    at = count = cell = 0
    while at < len(data) and cell < len(out):
        start = at
        while data[at] == _SPACE:
            at += 1
        value, plain = np.nan, True
        if data[at] == _N and data[at + 1] == _A:
            at += 2
        elif data[at] != _TAB:
            sign = -1.0 if data[at] == _MINUS else 1.0
            at += data[at] == _MINUS or data[at] == _PLUS
            digits, significant, first, point = np.uint64(0), 0, at, -1
            while True:
                if _ZERO <= data[at] <= _NINE:
                    digits = digits * np.uint64(10) + np.uint64(data[at] - _ZERO)
                    significant += significant > 0 or data[at] > _ZERO
                elif data[at] == mark and point < 0:
                    point = at
                else:
                    break
                at += 1
            plain = at - first > (point >= 0) and significant <= _MOST_DIGITS
            power = 0 if point < 0 else point + 1 - at
            if data[at] == _E or data[at] == _LOWER_E:
                direction = -1 if data[at + 1] == _MINUS else 1
                at += 1 + (data[at + 1] == _MINUS or data[at + 1] == _PLUS)
                exponent, first = 0, at
                while _ZERO <= data[at] <= _NINE and at - first < 4:
                    exponent = 10 * exponent + data[at] - _ZERO
                    at += 1
                plain, power = plain and at > first, power + direction * exponent
            if plain and abs(power) <= _MOST_POWER:
                value = sign * _product(
                    digits, powers[power + _MOST_POWER, 0], powers[power + _MOST_POWER, 1]
                )
            plain = not np.isnan(value)
        while data[at] != _TAB:
            plain = plain and data[at] == _SPACE
            at += 1
        if not plain:
            left[count, 0], left[count, 1], left[count, 2] = cell, start, at
            count += 1
        out[cell] = value
        at, cell = at + 1, cell + 1
    return count


@_as_written
def _product(digits: np.uint64, power: float, power_rest: float) -> float:
    """Correctly rounded, or NaN if that is in doubt."""
    upper, lower = float(digits >> np.uint64(32)) * 2.0**32, float(digits & np.uint64(2**32 - 1))
    near = upper + lower
    rest = lower - (near - upper)
    (a, a_rest), (b, b_rest) = _halves(near), _halves(power)
    product = near * power
    error = ((a * b - product) + a * b_rest + a_rest * b) + a_rest * b_rest
    error += near * power_rest + rest * power
    low, high = product + (error - product * _TIE_MARGIN), product + (error + product * _TIE_MARGIN)
    return low if low == high else np.nan


@_as_written
def _halves(value: float) -> tuple[float, float]:
    """Two parts of 26 bits, whose products are exact."""
    scaled = value * (2.0**27 + 1)
    upper = scaled - (scaled - value)
    return upper, value - upper
