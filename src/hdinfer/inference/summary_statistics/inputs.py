"""Line up summary statistics with an LD matrix or a reference panel, by name and by allele."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...errors import InputError, listing
from ...preparation.transforms import with_gaps
from ...problem.annotation import annotation_in
from ...problem.matrix import as_matrix, as_pandas, has_labels
from ...problem.views import Submatrix

MOST_VARIANTS = 12_000
# Without case and punctuation. Earlier ones win.
_HEADINGS = {
    "name": ("variant", "variantid", "rsid", "snp", "id", "rs", "markername", "snpid"),
    "z": ("z", "zscore", "zstat", "tstat", "stat", "statistic"),
    "beta": ("beta", "b", "effect", "estimate"),
    "se": ("se", "standarderror", "stderr", "stderror", "sebeta"),
    "allele": ("effectallele", "a1", "ea", "allele1", "allele", "alt"),
    "other": ("otherallele", "omitted", "a2", "nea", "allele0", "allele2", "ref"),
}
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def aligned(z: Any, ld: Any) -> tuple[Floats, Floats, pd.DataFrame, list[str]]:
    """The scores for the LD's alleles, the correlations, what is known of those variants, and notes."""
    table, matrix, notes = (
        _statistics(as_pandas(z)),
        as_matrix(getattr(ld, "X", ld) if hasattr(ld, "files") else ld),
        list[str](),
    )
    names, known = matrix.features, matrix.known()
    if len(blank := table.index[~np.isfinite(table["z"].to_numpy(float))]):
        notes.append(f"Left out for having no z-score: {listing(blank)}.")
    if has_labels(table) and not names.equals(pd.RangeIndex(len(names))):
        table = table.set_axis(table.index.map(str))
        if len(twice := table.index[table.index.duplicated()].intersection(names.map(str))):
            raise InputError(
                f"z repeats the variant {listing(twice)}. Give each allele of a site its own name."
            )
        if not (there := table.index.isin(names.map(str))).any():
            raise InputError(
                f"z has {listing(table.index, 3)}, and ld has {listing(names, 3)}. Name the variants alike."
            )
        notes += [f"ld lacks {np.sum(~there):,} of the variants: {listing(table.index[~there])}."] * (
            not there.all()
        )
        table = table[there].reindex(names.map(str)).set_axis(names)
    elif len(table) != len(names):
        raise InputError(f"z has {len(table):,} variants, and ld has {len(names):,}. Give both their names.")
    elif has_labels(table):
        known = known.set_axis(table.index)
    table = table.set_axis(known.index)
    known = known.join(annotation_in(table, known.index).drop(columns=known.columns, errors="ignore"))
    scores = table["z"].to_numpy(float) * _signs(table, matrix.known(), notes)
    if len(kept := np.flatnonzero(np.isfinite(scores))) > MOST_VARIANTS:
        raise InputError(
            f"There are {len(kept):,} variants, and the limit is {MOST_VARIANTS:,}. Give one region."
        )
    if len(kept) == 0:
        raise InputError("No variant has both a z-score and LD. Check their names and alleles.")
    correlations = _correlations(with_gaps(Submatrix(matrix.values, None, kept)[:, :]), kept, len(names))
    if not (usable := np.isfinite(correlations.diagonal())).all():
        notes.append(f"Left out for not varying in ld: {listing(known.index[kept[~usable]])}.")
    if not np.isfinite(correlations := correlations[np.ix_(usable, usable)]).all() or not usable.any():
        raise InputError("ld has missing values. Remove those variants, or give the panel's genotypes.")
    return scores[kept[usable]], correlations, known.iloc[kept[usable]], notes


def _statistics(z: Any) -> pd.DataFrame:
    """With the columns `z` and any of `allele` and `other`, by the variants' names."""
    if not isinstance(z, pd.DataFrame):
        if np.ndim(z) != 1:
            raise InputError("z must hold one z-score for each variant. Give a series or a data frame.")
        z = pd.DataFrame({"z": z})
    plain = [re.sub(r"[\W_]", "", str(heading).casefold()) for heading in z.columns]
    found = {
        field: [plain.index(name) for name in names if name in plain] for field, names in _HEADINGS.items()
    }
    fields = {field: z.iloc[:, places[0]] for field, places in found.items() if places}
    if "z" not in fields and not {"beta", "se"} <= fields.keys():
        raise InputError(
            f"z has the columns {listing(z.columns, 12)}. Head one of them z, or two of them beta and se."
        )
    numbers = {
        name: pd.to_numeric(fields[name], errors="coerce") for name in fields.keys() & {"z", "beta", "se"}
    }
    table = z.drop(columns=["allele", "other"], errors="ignore").assign(
        z=numbers["z"] if "z" in numbers else numbers["beta"] / numbers["se"].where(numbers["se"] > 0),
        **{name: fields[name].astype(object).str.upper() for name in fields.keys() & {"allele", "other"}},
    )
    return table.set_axis(pd.Index(fields["name"], name=None)) if "name" in fields else table


def _signs(table: pd.DataFrame, known: pd.DataFrame, notes: list[str]) -> Floats:
    """-1 where the LD counts the other allele, on either strand, and NaN where it counts neither."""
    if "allele" not in table or "allele" not in known:
        return np.ones(len(table))
    counted = known["allele"].fillna("").str.upper().to_numpy(object)
    ours = [
        table[name].fillna("").to_numpy(object) if name in table else None for name in ("allele", "other")
    ]
    turned = np.array([allele.translate(_COMPLEMENT)[::-1] for allele in counted], object)
    matches = [
        (counted == ours[0]) | (counted == "") | (ours[0] == ""),
        np.asarray(counted == ours[1]) | (ours[1] is None),
    ]
    signs = np.select([*matches, turned == ours[0], turned == ours[1]], [1.0, -1.0, 1.0, -1.0], np.nan)
    notes += [
        f"ld counts the other allele of {np.sum(signs < 0):,} of the variants, so their signs were turned."
    ] * bool((signs < 0).any())
    notes += [f"Left out for having other alleles in ld: {listing(table.index[np.isnan(signs)])}."] * bool(
        np.isnan(signs).any()
    )
    return signs


def _correlations(values: Floats, kept: np.ndarray, count: int) -> Floats:
    """From some columns of a square matrix or of a panel."""
    if len(values) == count and np.allclose(square := values[kept], square.T, atol=2e-3, equal_nan=True):
        scales = np.sqrt(np.where(square.diagonal() > 0, square.diagonal(), np.nan))
        return np.asarray((square + square.T) / 2 / np.outer(scales, scales))
    values = np.nan_to_num(values - pd.DataFrame(values).mean().to_numpy())
    lengths = np.linalg.norm(values, axis=0)
    values /= np.where(lengths > 1e-9, lengths, np.nan)
    return np.asarray(values.T @ values)
