"""Decide the family and code the outcome as numbers."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats
from ..errors import InputError, check_choice, listing
from ..families import BINOMIAL, COX, FAMILIES, GAUSSIAN, ORDINAL, Family
from .spelling import spelt

# A key of a series' attrs. It maps the names of variables that may be in PLINK's case coding to whether the
# file's format says so. They stay as they are until one is the outcome, since a covariate's 0 is a value.
CASE_CODED = "case_coded"
_LEAST_CODE = 7  # surveys write 7, 8, 9, 99 or -9 for an answer that they lack


def plink_missing(values: np.ndarray) -> Bools:
    """The zeros of a phenotype in PLINK's case coding: 1 is a control, 2 a case, and 0 missing."""
    known = values[~np.isnan(values)]
    return np.asarray((values == 0) & np.isin(known, (0, 1, 2)).all() & (known == 2).any())


def without_plink_zeros(y: Any, family: str | None, genotypes: bool, notes: list[str]) -> Any:
    """Beside `genotypes`, an outcome that has lost its file's mark, as a plain array has, is asked about."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series | np.ndarray) or y.ndim != 1 or y.dtype.kind not in "fiu":
        return y
    name = getattr(y, "name", None)
    certain = getattr(y, "attrs", {}).get(CASE_CODED, {}).get(name)
    if (certain is None and not genotypes) or family not in (None, BINOMIAL.name):
        return y
    if not (missing := plink_missing(pd.Series(y).to_numpy(float, na_value=np.nan))).any():
        return y
    name = name or "y"
    if not certain and family is None:
        raise InputError(
            f"{name} holds 0, 1 and 2, which PLINK reads as missing, control and case. If that is meant, "
            f"set the family to {BINOMIAL}. For a score or a count, set it to {GAUSSIAN} or poisson."
        )
    notes.append(f"In {name}, 0 was read as missing, as PLINK has it. For a score, set the family.")
    return y.mask(missing) if isinstance(y, pd.Series) else np.where(missing, np.nan, y)


def choose_family(family: str | None, y: Any, paired: bool, samples: pd.Index) -> Family:
    if family is None and paired:
        return COX
    if family is None:
        levels = pd.unique(y)
        if len(levels) == 3 and y.dtype.kind in "fiu":
            _check_for_code(y, levels, samples)
        if len(levels) > 2 and isinstance(y, pd.Categorical) and y.ordered:
            return ORDINAL
        return BINOMIAL if len(levels) == 2 or _are_classes(y) else GAUSSIAN
    check_choice("family", family, FAMILIES)
    if paired and not FAMILIES[family].survival:
        raise InputError(f"A (time, event) outcome needs the cox family, not {family}. Leave family out.")
    if FAMILIES[family].survival and not paired:
        raise InputError(f"The {family} family needs times and event flags. Pass y=(time, event).")
    return FAMILIES[family]


def check_family_options(family: Family, **options: Any) -> None:
    for option, value in options.items():
        if value is not None and option not in family.options:
            families = [other.name for other in FAMILIES.values() if option in other.options]
            raise InputError(
                f"{option} applies to the {' or '.join(families)} family, and this outcome is {family}. "
                f"Set the family, or leave {option} out."
            )


def _check_for_code(y: np.ndarray, levels: np.ndarray, samples: pd.Index) -> None:
    *classes, code = sorted(levels.tolist(), key=abs)
    if classes in ([0, 1], [1, 2]) and abs(code) >= _LEAST_CODE:
        raise InputError(
            f"y is {classes[0]:g} or {classes[1]:g}, but {code:g} in sample {listing(samples[y == code])}. "
            f"If that means missing, leave it empty or give --missing-code={code:g}. "
            "If it is a value, set the family and give --as-given."
        )


def _are_classes(y: Any) -> bool:
    """Text and declared categories are classes, even if they are spelt 1, 2, 3."""
    if y.dtype.kind in "fiubMmc" or len(levels := np.asarray(pd.unique(y))) < 3:
        return False
    if isinstance(y, pd.Categorical):
        return True
    numbers = np.asarray(pd.to_numeric(levels, "coerce"), float)
    return not (numbers > np.floor(numbers)).any() and any(isinstance(level, str) for level in levels)


def check_is_quantity(y: Any) -> None:
    if _are_classes(y):
        levels = sorted(map(spelt, pd.unique(y)))
        raise InputError(
            f"y has {len(levels):,} classes ({listing(levels)}), which are no quantity. Leave the family "
            "out, or give a quantity as numbers."
        )


def as_numbers(values: np.ndarray, what: str, samples: pd.Index) -> Floats:
    if values.dtype.kind in "Mmc":
        raise InputError(f"{what} holds {values.dtype} values. Convert it to plain numbers, such as days.")
    numbers = np.asarray(values if values.dtype.kind in "fiub" else pd.to_numeric(values, "coerce"), float)
    if len(bad := np.flatnonzero(~np.isfinite(numbers))):
        raise InputError(
            f"{what} must be a finite number, but sample {samples[bad[0]]} has '{values[bad[0]]}'. "
            "Correct the value, or leave it empty to drop the sample."
        )
    return numbers


def check_times(time: Floats, samples: pd.Index) -> None:
    if len(negative := samples[time < 0]):
        raise InputError(f"The time is negative in sample {listing(negative)}. Times must be 0 or more.")


def check_entry(entry: Floats, time: Floats, samples: pd.Index) -> None:
    if len(late := samples[entry >= time]):
        raise InputError(
            f"The entry is not before the time in sample {listing(late)}, which is then never at risk. "
            "Give both on one clock, and remove rows of no length."
        )


def check_counts(y: Floats, samples: pd.Index) -> None:
    if len(bad := np.flatnonzero((y < 0) | (y != np.round(y)))):
        raise InputError(
            f"The poisson family needs counts, but sample {samples[bad[0]]} has the negative or fractional "
            f"value {y[bad[0]]:g}. Give whole counts, with an offset for rates, or use the gaussian family."
        )
