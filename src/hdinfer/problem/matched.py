"""Matched sets and cohorts: notice sets that came as clusters or as a covariate, and drop idle strata."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..core.arrays import Floats, Ints
from ..core.blocks import cached_spans
from ..core.strata import MATCHED, centred
from ..errors import InputError, listing
from ..families import Family
from .samples import Samples
from .spelling import spelt

_FEWEST_SETS, MOST_COHORTS = 8, 20
_BY_DESIGN, _ALIKE = 1e-3, 0.01  # p-values
_REPLICATES = 0.075  # the share of variance within pairs that correlate at 0.85
WITHIN_SETS = "Analyse within the sets, with strata= or --strata in hd.mnr."


def matching_covariate(table: dict[str, Any], rows: Ints) -> str | None:
    """One with a level for each small set. Whole numbers count only if they name each pair."""
    for name, values in table.items():
        values = pd.Series(values[rows]).infer_objects()
        sizes = values.value_counts().to_numpy()
        sizes = sizes[sizes > 0]
        if values.dtype.kind in "fiubMmc":
            matches = (sizes == 2).all() and values.dtype.kind in "fiu" and not (values % 1).any()
        else:
            matches = 2 <= np.median(sizes) <= MATCHED
        if matches and len(sizes) >= _FEWEST_SETS:
            return name
    return None


def matching_clusters(
    clusters: np.ndarray, outcome: Any, family: Family, samples: Samples, pairs: bool
) -> bool:
    """Whether the outcome is balanced within them by design, or they are `pairs` that share much of it.

    Between such sets the features say little of the outcome, and only the comparison within them has power.
    """
    codes = pd.factorize(clusters[samples.rows])[0]
    sizes, values = np.bincount(codes), pd.Series(outcome[samples.rows]).infer_objects()
    if len(sizes) < _FEWEST_SETS or len(codes) - len(sizes) < _FEWEST_SETS or values.nunique() < 2:
        return False
    ranks = (values.astype(str) if values.dtype == object else values).factorize(sort=True)[0]
    between, within = _squares(pd.Series(ranks).rank().to_numpy()[None], codes)[:, 0]
    balance = special.betainc(
        (len(sizes) - 1) / 2, (len(codes) - len(sizes)) / 2, between / (between + within)
    )
    if balance < _BY_DESIGN:
        return True
    if not pairs or family.binary or sizes.max() > 2 or 1 - balance > _ALIKE or within == 0:
        return False
    matrix, shares = samples.matrix, []
    for span in cached_spans(len(matrix.features), len(codes)):
        between, within = _squares(np.nan_to_num(matrix.block(span)[samples.rows].T.astype(float)), codes)
        shares.append((within / (between + within + 1e-300))[between + within > 0])
    return bool(np.concatenate([*shares, [0]]).mean() > _REPLICATES)


def _squares(rows: Floats, codes: Ints) -> Floats:
    """Each row's sums of squares between the sets and within them."""
    within = np.sum(centred(rows, codes) ** 2, axis=1)
    return np.array([np.maximum(rows.var(axis=1) * len(codes) - within, 0), within])


def leave_out_idle(strata: np.ndarray, response: Any, family: Family, samples: Samples) -> None:
    """The strata that hold no comparison: of one sample, one class, or counts that are all 0."""
    rows = samples.rows
    codes, values = pd.factorize(strata[rows])[0], np.asarray(response[rows])
    levels = pd.factorize(values)[0]
    idle, lack = np.bincount(codes) == 1, "a second sample"
    if family.binary or family.ordered:
        idle = np.bincount(codes, levels != levels[np.unique(codes, return_index=True)[1]][codes]) == 0
        lack = "a second outcome"
    elif family.counts:
        idle, lack = idle | (np.bincount(codes, values != 0) == 0), "a second sample or any count"
    if idle.all():
        raise InputError(
            f"Every stratum lacks {lack}, so the strata determine the outcome and nothing can be compared "
            "within them. For replicates of a subject, use clusters. For batches, add samples in which batch "
            "and outcome differ."
        )
    if idle.any():
        ids = samples.matrix.samples[rows[idle[codes]]]
        samples.notes.append(
            f"Left out {len(ids):,} of the samples, whose strata lack {lack}: {listing(ids)}."
        )
        samples.complete[rows[idle[codes]]] = False


def cohort_names(strata: np.ndarray) -> tuple[str, ...]:
    """None for matched sets, or for more strata than a reader can compare."""
    codes, names = pd.factorize(strata)
    are_cohorts = 1 < len(names) <= MOST_COHORTS and np.median(np.bincount(codes)) > MATCHED
    return tuple(map(spelt, names)) if are_cohorts else ()


def check_set_weights(weights: Floats, stratum: Ints) -> None:
    """For classes."""
    small = np.bincount(stratum)[stratum] <= MATCHED
    if centred(weights[None], stratum)[0, small].round(9).any():
        raise InputError(
            "The weights differ within a matched set, which the conditional likelihood cannot allow for. "
            "Give the samples of a set one weight."
        )
