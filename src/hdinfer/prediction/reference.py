"""What is kept of the training features, and new samples put on their scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..core.blocks import cached_spans
from ..errors import InputError, listing
from ..preparation.prepare import FEWEST_TO_SCALE, prepared_alike
from ..preparation.transforms import with_gaps
from ..problem import Design
from ..problem.matrix import Matrix, Preparation, as_matrix
from ..problem.views import Submatrix

_MOST_ABSENT = 0.2  # of the features
_HEAVY, _STAND_INS = 50, 4
_PROBES, _DIRECTIONS = 1000, 10
_FURTHEST = 2.5  # SDs along a main direction, within which a shift may be a different mix of samples
_SHIFT, _STRETCH = 0.15, (0.5, 1.5)  # a typical squared shift of the means, in SDs; and ratios of SDs
_MEDIAN_SQUARE = 0.455  # of a standard normal


@dataclass(frozen=True, eq=False)
class Reference:
    """Summaries of the training features, from which no sample can be rebuilt."""

    names: pd.Index
    mean: Floats
    sd: Floats
    alleles: list[str]  # the counted ones, or empty
    preparation: tuple[Preparation, ...]
    heavy: Ints  # (features, 1 + stand-ins): those that weigh most, each with its closest correlates
    correlations: Floats  # within each of those rows
    probes: Ints  # the features by which another scale is noticed. Genotypes have only one
    directions: Floats  # their principal directions, each as long as its SD

    @classmethod
    def of(cls, design: Design, slopes: Floats, preparation: tuple[Preparation, ...]) -> Self:
        def rows(features: Ints) -> Floats:
            return (
                design.columns[design.column_of[features]] * design.sign[features, None] / np.sqrt(design.n)
            )

        usable = np.flatnonzero(design.column_of >= 0)
        leads = usable[np.argsort(-np.abs(slopes[usable]), kind="stable")[:_HEAVY]]
        closeness = np.abs(rows(leads) @ design.columns.T)[:, design.column_of[usable]]
        closeness[usable == leads[:, None]] = np.inf
        count = min(_STAND_INS + 1, len(usable))
        heavy = usable[np.argpartition(-closeness, range(count), axis=1)[:, :count]]
        correlations = np.array([rows(each) @ rows(each).T for each in heavy])

        probes = np.sort(
            design.feature_of[: getattr(design, "products", design.p)][:: -(-design.p // _PROBES)]
        )
        values = rows(probes)[:, :: -(-design.n // _PROBES)]
        if np.median(np.count_nonzero(np.diff(np.sort(values, axis=1)) > 1e-9, axis=1)) < 3:
            probes, values = probes[:0], values[:0]
        values = values * np.sqrt(design.n / values.shape[1])
        vectors = np.linalg.eigh(values.T @ values)[1][:, ::-1][
            :, : min(_DIRECTIONS, design.n // 5, len(probes) // 5)
        ]
        alleles = design.annotation["allele"].fillna("").tolist() if "allele" in design.annotation else []
        scales = design.names, design.feature_mean, design.feature_sd, alleles, preparation
        return cls(*scales, heavy, correlations, probes, (values @ vectors).T)


class Cohort:
    """New samples.

    A feature is read in the training data's SDs from their mean, and is 0 where it is unknown.
    """

    def __init__(self, reference: Reference, X: Any, strata: Any, rescale: bool | None) -> None:
        self.reference, self.notes, self.gaps = reference, list[str](), 0
        self.matrix = prepared_alike(
            _named(as_matrix(X), reference.names), reference.preparation, reference.names, strata
        )
        self.places = self.matrix.features.map(str).get_indexer(reference.names.map(str))
        self.absent = reference.names[(self.places < 0) & (reference.sd > 0)]
        if len(self.absent) > _MOST_ABSENT * np.count_nonzero(reference.sd):
            raise InputError(
                f"X lacks {len(self.absent):,} of the fit's {len(reference.names):,} features, such as "
                f"{listing(self.absent, 3)}, and has {listing(self.matrix.features, 3)}. Use the same "
                "names, with samples in rows, or fit again on the features that both have."
            )
        if len(self.absent):
            self.notes.append(
                f"X lacks {len(self.absent):,} of the fit's features: {listing(self.absent)}. Their "
                "correlates or their means stand in."
            )
        self._flipped, self.rescaled = self._other_alleles(), False
        if rescale or (rescale is None and self._on_another_scale()):
            self._rescale(asked=bool(rescale))

    def _other_alleles(self) -> np.ndarray:
        known, ours = self.matrix.known(), np.array(self.reference.alleles, object)
        if "allele" not in known or len(ours) == 0:
            return np.zeros(len(self.places), bool)
        theirs = np.append(known["allele"].fillna("").to_numpy(object), "")[self.places]
        if (flipped := (ours != theirs) & (ours != "") & (theirs != "")).any():
            self.notes.append(
                f"X counts the other allele of {flipped.sum():,} of the variants, which were turned."
            )
        return np.asarray(flipped)

    def _rescale(self, asked: bool) -> None:
        why = "" if asked else "X is on another scale than the training data, as from another platform. "
        if len(self.matrix.samples) < FEWEST_TO_SCALE:
            raise InputError(
                f"{why}Putting X on the training scale takes {FEWEST_TO_SCALE} samples. Give the whole "
                "cohort, or rescale=False to take the values as they are."
            )
        self.rescaled = True
        self.notes.append(
            f"{why}Each feature was given the training data's mean and SD, which assumes a like mix of "
            "samples."
        )

    def _on_another_scale(self) -> bool:
        """Another mix of samples moves the means along the main directions.

        A platform moves them anywhere.
        """
        values, n = self.read(self.reference.probes), len(self.matrix.samples)
        if not (known := ~np.isnan(values).all(axis=1)).any():
            return False
        shifts, directions = np.nanmean(values[known], axis=1), self.reference.directions[:, known]
        shifts -= np.linalg.lstsq(directions.T, shifts)[0].clip(-_FURTHEST, _FURTHEST) @ directions
        if np.median(shifts**2) > _MEDIAN_SQUARE * (_SHIFT + (4 + 16 / len(shifts)) / n):
            return True
        return (
            n >= FEWEST_TO_SCALE
            and not _STRETCH[0] < np.median(np.nanstd(values[known], axis=1)) < _STRETCH[1]
        )

    def read(self, features: Ints) -> Floats:
        """(features, samples), with NaN where unknown."""
        reference, rows = self.reference, np.full((len(features), len(self.matrix.samples)), np.nan)
        there = np.flatnonzero((self.places[features] >= 0) & (reference.sd[features] > 0))
        columns, back = np.unique(self.places[features[there]], return_inverse=True)
        values = with_gaps(Submatrix(self.matrix.values, None, columns)[:, :]).T[back]
        if (flipped := self._flipped[features[there]]).any():
            values[flipped] = 2 - values[flipped]
        mean, sd = reference.mean[features[there]], reference.sd[features[there]]
        if self.rescaled:
            mean, sd = (
                each.to_numpy()
                for each in (pd.DataFrame(values.T).mean(), pd.DataFrame(values.T).std(ddof=0))
            )
        rows[there] = (values - mean[:, None]) / np.where(sd > 1e-12 * np.abs(mean), sd, np.inf)[:, None]
        return rows

    def blocks(self) -> Iterator[tuple[Ints, Floats]]:
        """Every feature once, in the order of X: their positions, and their values with the gaps filled."""
        reference, order = self.reference, np.argsort(self.places, kind="stable")
        stand_ins = {int(row[0]): place for place, row in enumerate(reference.heavy)}
        self.gaps = 0
        for span in cached_spans(len(order), len(self.matrix.samples)):
            rows = self.read(features := order[span])
            gaps = np.isnan(rows)
            self.gaps += int(gaps[(self.places[features] >= 0) & (reference.sd[features] > 0)].sum())
            for row in np.flatnonzero(gaps.any(axis=1) & np.isin(features, reference.heavy[:, 0])):
                rows[row, gaps[row]] = self._predicted(stand_ins[features[row]])[gaps[row]]
            yield features, np.nan_to_num(rows, copy=False)

    def _predicted(self, place: int) -> Floats:
        """A heavy feature, by regression on the stand-ins that X has."""
        values, correlations = self.read(self.reference.heavy[place, 1:]), self.reference.correlations[place]
        there = np.flatnonzero(~np.isnan(values).all(axis=1))
        gram = correlations[1:, 1:][np.ix_(there, there)] + 1e-3 * np.eye(len(there))
        return np.asarray(np.linalg.solve(gram, correlations[0, 1:][there]) @ np.nan_to_num(values[there]))


def _named(matrix: Matrix, names: pd.Index) -> Matrix:
    """Features without names stand in the training order."""
    if len(matrix.samples) == 0:
        raise InputError("X has no samples. Give a matrix with samples in rows.")
    if matrix.features.equals(pd.RangeIndex(len(names))) and not names.isin(matrix.features).all():
        return replace(matrix, features=names, annotation=None)
    return matrix
