"""Further terms of the covariates: their curves, and their products with a treatment."""

from dataclasses import replace

import numpy as np
from scipy import special

from ..core.arrays import Floats
from ..core.families import Outcome
from ..core.linalg import orthonormalise, squares, without
from ..core.strata import MATCHED, centred
from .cautions import null_residual
from .covariates import Covariates
from .matched import MOST_COHORTS

_SAMPLES_PER_TERM, _MOST_TERMS = 10, 8
_CLEAR, _SUSPECT = 0.01, 0.1  # p-values


def with_further_terms(
    covariates: Covariates, outcome: Outcome, modifier: Floats | None, curves: bool
) -> Covariates:
    """They are orthogonal to the covariates' own terms, whose slopes so stay the linear trends.

    Curves may take one term for every ten samples or events. If that is too few for all, those that the
    outcome follows most closely come first, and one that it clearly follows always stays.
    """
    stratum, size, plain = outcome.stratum, outcome.effective_size, covariates.uncentred
    count = int(np.clip(round(size**0.25) - 1, 2, _MOST_TERMS))
    knots = {name: _knots(values, count) for name, values in plain.items() if curves}
    offers = {f"a curve in {name}": spline(plain[name], each) for name, each in knots.items()}
    needed = {}
    if modifier is not None:
        needed = {"products with the treatment": np.array([*plain.values()])[1:] * modifier}
        offers |= {f"{name}, by treatment": terms * modifier for name, terms in [*offers.items()][1:]}
        if curves and 0 < stratum.max() < MOST_COHORTS and np.median(np.bincount(stratum)) > MATCHED:
            offers["the cohorts, by treatment"] = (stratum == np.arange(stratum.max())[:, None]) * modifier
    if not any(map(len, [*offers.values(), *needed.values()])):
        return covariates

    def new_part(terms: Floats, basis: Floats) -> Floats:
        return orthonormalise(np.vstack([basis, centred(terms, stratum)]))[0][len(basis) :]

    basis, names = orthonormalise(covariates.columns)[0], [*covariates.names]
    for name, terms in needed.items():
        basis = np.vstack([basis, terms := new_part(terms, basis)])
        names += [name] * len(terms)
    residual = without(centred(null_residual(outcome)[None], stratum), basis)[0]
    free, room = len(residual) - outcome.absorbed - len(basis) - 1, size // _SAMPLES_PER_TERM
    p_values = {name: _p_value(new_part(terms, basis), residual, free) for name, terms in offers.items()}
    for name in sorted(offers, key=p_values.__getitem__):
        terms = new_part(offers[name], basis)
        if len(terms) <= room or (p_values[name] < _CLEAR and len(basis) + len(terms) < size / 2):
            basis, room = np.vstack([basis, terms]), room - len(terms)
            names += [name] * len(terms)
    further = basis[len(covariates.columns) :] * np.sqrt(len(residual))
    curved = [name for name in knots if {f"a curve in {name}", f"a curve in {name}, by treatment"} & {*names}]
    coding = covariates.coding | {
        name: covariates.coding[name]._replace(knots=knots[name]) for name in curved
    }
    return replace(covariates, columns=np.vstack([covariates.columns, further]), names=names, coding=coding)


def follows(outcome: Outcome, values: Floats, covariates: Covariates) -> bool:
    """Whether the outcome may follow these values, given the covariates. If not, they confound nothing."""
    basis = orthonormalise(covariates.columns)[0]
    row, residual = without(centred(np.array([values, null_residual(outcome)]), outcome.stratum), basis)
    free = len(row) - outcome.absorbed - len(basis) - 1
    return _p_value(orthonormalise(row[None])[0], residual, free) < _SUSPECT


def _knots(values: Floats, count: int) -> tuple[float, ...]:
    """At quantiles, for so many terms."""
    distinct = np.unique(values)
    places = np.linspace(0, 1, min(count, len(distinct) - 2) + 2)
    knots = np.unique(np.quantile(values, places))
    return tuple((knots if len(knots) == len(places) else np.quantile(distinct, places)).tolist())


def spline(values: Floats, knots: tuple[float, ...]) -> Floats:
    """The terms that a natural cubic spline has beside a line."""
    places = np.array(knots)[:, None]
    cubes = np.maximum(values - places, 0) ** 3
    cubes = (cubes[:-1] - cubes[-1]) / (places[-1] - places[:-1])
    return np.asarray(cubes[:-1] - cubes[-1:])


def _p_value(basis: Floats, residual: Floats, free: int) -> float:
    if not 0 < len(basis) < free:
        return 1.0
    share = squares((basis @ residual)[None])[0] / (residual @ residual + 1e-300)
    return float(special.betaincc(len(basis) / 2, (free - len(basis)) / 2, min(share, 1)))
