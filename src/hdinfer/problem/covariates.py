"""Code the covariates as standardised numeric terms."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..core.linalg import orthonormalise
from ..core.strata import centred
from ..errors import InputError
from .cautions import far_values
from .outcome import as_numbers
from .spelling import spelt


class Term(NamedTuple):
    """How a covariate's own term comes from its values, before any strata take their means."""

    variable: str
    level: str | None  # that it marks, or None for a number
    mean: float = 0.0
    scale: float = 1.0
    knots: tuple[float, ...] = ()  # of its spline, if it has one


@dataclass(frozen=True, eq=False)
class Covariates:
    """Linearly independent terms, centred within any strata, with mean square 1. Text is dummy coded."""

    columns: Floats  # (q, n)
    names: list[str]
    scale: Floats  # of the covariates' own terms, which come before any curves and products
    notes: list[str]
    variables: list[str]  # by the user's own names, those that have a term
    uncentred: dict[str, Floats]  # the own terms, before the strata took their means or all of them
    groupings: list[Ints]  # in which the noise may differ
    coding: dict[str, Term]  # of those that are in `uncentred`
    levels: dict[str, list[str]]  # of each text

    @property
    def curved(self) -> list[str]:
        return [name for name, term in self.coding.items() if term.knots]


def code_covariates(table: dict[str, Any], rows: Ints, samples: pd.Index, stratum: Ints) -> Covariates:
    terms: dict[str, Floats] = {}
    coding: dict[str, Term] = {}
    texts: dict[str, list[str]] = {}
    notes, groupings = [], [stratum] if stratum.any() else []
    for name, values in table.items():
        values = pd.Series(values[rows]).infer_objects()
        if values.dtype.kind in "fiubMmc":
            terms[name] = as_numbers(values.to_numpy(), f"The covariate {name}", samples)
            notes += far_values(f"The covariate {name}", terms[name], samples)
            groupings.append(_thirds(terms[name]))
            coding[name] = Term(name, None)
            continue
        categorical = isinstance(values.dtype, pd.CategoricalDtype)
        levels = (
            (values if categorical else values.astype(str)).astype("category").cat.remove_unused_categories()
        )
        reference, *others = levels.cat.categories
        if len(others) > len(rows) / 2:
            raise InputError(
                f"The covariate {name} is text with {len(others) + 1} levels in {len(rows)} samples. If it "
                "is numeric, correct its text cells; if it names subjects, pass it as strata or clusters."
            )
        dummies = {f"{name}[{level}]": np.asarray(levels == level, float) for level in others}
        terms |= dummies
        groupings.append(np.asarray(levels.cat.codes, np.int64))
        coding |= zip(dummies, (Term(name, spelt(level)) for level in others), strict=True)
        texts[name] = [*map(spelt, levels.cat.categories)]
        notes.append(f"The covariate {name} is dummy coded against {reference}.")

    columns = np.array([*terms.values()]).reshape(len(terms), len(rows))
    columns -= columns[:, :1]  # exact zeros for a constant
    columns -= columns.mean(axis=1, keepdims=True)
    spreads = {name: float(root_mean_square(row)) for name, row in zip(terms, columns, strict=True)}
    uncentred = {name: row / spreads[name] for name, row in zip(terms, columns, strict=True) if spreads[name]}
    coding = {
        name: coding[name]._replace(mean=float(terms[name].mean()), scale=spreads[name]) for name in uncentred
    }
    columns = centred(columns, stratum) if stratum.any() else columns
    scale = root_mean_square(columns)
    columns /= np.where(scale > 0, scale, 1)[:, None]
    used = orthonormalise(columns)[1] if terms else []
    names = [name for position, name in enumerate(terms) if position in used]
    notes += [
        f"Left out the covariate {name}: it is constant or follows from the "
        f"others{' and the strata' * bool(stratum.any())}."
        for name in terms
        if name not in names
    ]
    variables = list(dict.fromkeys(coding[name].variable for name in names))
    return Covariates(
        columns[used], names, scale[used], notes, variables, uncentred, groupings, coding, texts
    )


def _thirds(values: Floats) -> Ints:
    """Or the levels themselves, if there are no more."""
    distinct, codes = np.unique(values, return_inverse=True)
    return codes if len(distinct) <= 3 else np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)


def root_mean_square(rows: Floats) -> Floats:
    """Along the last axis, without overflow or underflow at extreme scales."""
    return np.hypot.reduce(rows, axis=-1) / np.sqrt(rows.shape[-1])
