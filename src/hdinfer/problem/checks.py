"""Refuse an analysis that has too few samples, or holds its own outcome."""

import numpy as np

from ..core.families import Outcome
from ..core.strata import MATCHED, centred
from ..errors import InputError, listing
from .covariates import Covariates, root_mean_square
from .depth import DEPTH
from .design import Design
from .matched import WITHIN_SETS
from .problem import MIN_SAMPLES
from .separators import separates

_ROUNDING = 1e-9
_SPARE_SAMPLES = 4  # beyond the covariates: an intercept, the tested feature, and residual variation


def check_sample_count(n: int, notes: list[str]) -> None:
    if n < MIN_SAMPLES:
        raise InputError(" ".join([f"Only {n} samples are usable. Give at least {MIN_SAMPLES}.", *notes]))


def check_room(outcome: Outcome, covariates: Covariates) -> None:
    marks = sum(np.count_nonzero(row != np.median(row)) <= MATCHED for row in covariates.uncentred.values())
    if not outcome.family.linear and not outcome.stratum.any() and marks >= max(len(outcome.y) / 6, MATCHED):
        raise InputError(
            f"{marks:,} covariate terms each mark a few samples, as for matched sets. So many would bias "
            f"every estimate and test. {WITHIN_SETS}"
        )
    needed = len(covariates.names) + _SPARE_SAMPLES
    if outcome.effective_size < needed:
        have = outcome.effective_size
        if (outcome.family.binary or outcome.family.ordered or outcome.family.counts) and have < len(
            outcome.y
        ):
            have, needed = have // 2, -(-needed // 2)
        raise InputError(
            f"There are too few {outcome.family.sized_by}: {have}, where a model with "
            f"{len(covariates.names)} covariate terms needs {needed}. Add samples or use fewer covariates."
        )


def check_outcome_is_absent(outcome: Outcome, design: Design, covariates: Covariates) -> None:
    for values in (outcome.y, outcome.time) if outcome.family.survival else (outcome.y,):
        if np.ptp(values) == 0:
            continue
        rest = centred(values[None], outcome.stratum)[0]
        probe = rest / (root_mean_square(rest) * design.n + 1e-300)
        features = design.features_in(np.flatnonzero(np.abs(design.columns @ probe) > 1 - 1e-12))
        terms = np.flatnonzero(np.abs(covariates.columns @ probe) > 1 - 1e-12)
        if names := [*design.names[features], *(covariates.names[term] for term in terms)]:
            raise InputError(
                f"The column {listing(names)} is the outcome itself. Remove it from X or the covariates."
            )


def check_covariates_leave_something(outcome: Outcome, covariates: Covariates) -> None:
    """As when every control is in one batch, and every case in others."""
    if outcome.family.survival or len(covariates.columns) == 0:
        return
    rest = centred(outcome.y[None], outcome.stratum)[0]
    slopes = np.linalg.lstsq(covariates.columns.T, rest)[0]
    if root_mean_square(rest - slopes @ covariates.columns) < _ROUNDING * root_mean_square(rest):
        names = [name for name, slope in zip(covariates.names, slopes, strict=True) if abs(slope) > _ROUNDING]
        raise InputError(
            f"The covariates determine the outcome, through {listing(names)}. No feature's effect can be "
            "told from theirs. Add samples in which the two differ, or leave those covariates out if they "
            "cannot have changed the features."
        )
    depth = covariates.uncentred.get(DEPTH)
    if outcome.family.binary and depth is not None and separates(depth[None], outcome)[1][0]:
        raise InputError(
            "Every sample of one class has a greater depth than any of the other, and depth changes which "
            "features are seen. Thin the counts to one depth, and prepare those."
        )
