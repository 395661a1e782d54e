"""A design that tests each feature's interaction with one variable, beside the main effects."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints
from ..core.blocks import cached_spans
from ..core.linalg import orthonormalise, squares, without
from ..core.strata import centred
from ..errors import InputError, listing
from .classes import code_classes
from .covariates import root_mean_square
from .design import Design, WithinStrata
from .outcome import as_numbers
from .storage import allocate

_FEWEST_IN_ARM = 5
_ALIKE = 2.5  # standard errors
_LOST = 1e-10  # a product that keeps less of its mean square follows from the main effects


@dataclass(frozen=True)
class Modifier:
    """The variable whose effect the features may change."""

    name: str
    arms: tuple[str, str] | None  # the reference and the treatment, if it has two levels


@dataclass(frozen=True, eq=False)
class Interactions(Design):
    """The first columns are the products, and stand for the features. The main effects follow them.

    A product has lost its fit on the variable and its own feature, so it holds no trace of their effects.
    Last come the squares of the features whose curvature would resemble an interaction.
    """

    base: Design  # of the main effects alone
    product_of: Ints  # for each column of the base, or -1
    products: int
    modifier: Modifier
    variable: Floats  # its values, standardised

    @property
    def main_of(self) -> Ints:
        """For each product, the column of its main effect."""
        return self.products + np.flatnonzero(self.product_of >= 0)


def code_modifier(values: Any, name: str, ids: pd.Index) -> tuple[Floats, Modifier]:
    levels = pd.unique(values)
    if len(levels) == 2:
        coded, arms = code_classes(values, None)
        if (fewer := int(min(coded.sum(), len(coded) - coded.sum()))) < _FEWEST_IN_ARM:
            raise InputError(
                f"One level of {name} has only {fewer} samples. An interaction needs {_FEWEST_IN_ARM}."
            )
        return coded, Modifier(name, arms)
    if len(levels) == 1 or values.dtype.kind not in "fiu":
        raise InputError(
            f"interact needs two levels or a number, and {name} has {listing(levels.tolist())}. "
            "Compare two arms at a time."
        )
    return as_numbers(values, name, ids), Modifier(name, None)


def with_interactions(
    base: Design, values: Floats, modifier: Modifier, stratum: Ints, curves: bool, memory: int | str | None
) -> Interactions:
    """The base is not centred within strata.

    With `curves`, a product loses its feature's square and cube too.
    """
    (p, n), spread = base.columns.shape, float(root_mean_square(values - values.mean()))
    variable, columns = (values - values.mean()) / spread, allocate((2 + curves) * p, n, memory)
    basis, sizes, count = orthonormalise(centred(variable[None], stratum))[0], np.empty(p), 0
    curved: list[int] = []
    for span in cached_spans(p, n):
        own = base.columns[span]
        products, earlier = without(centred(own * variable, stratum), basis), list[Floats]()
        for degree in range(1, 4 if curves else 2):
            power = without(
                centred(own if degree == 1 else own * own if degree == 2 else own * own * own, stratum), basis
            )
            for each in earlier:
                power -= each * np.vecdot(each, power)[:, None] / n
            earlier.append(power := _unit(power))
            shared = np.vecdot(power, products) / n
            if degree == 2:
                alike = np.flatnonzero(shared**2 * n > _ALIKE**2 * squares(products) / n)
                columns[2 * p + len(curved) :][: len(alike)] = power[alike]
                curved += (span.start + alike).tolist()
            products -= power * shared[:, None]
        sizes[span] = np.sqrt(squares(products) / n)
        usable = sizes[span] ** 2 > _LOST
        columns[count : count + usable.sum()] = products[usable] / sizes[span][usable, None]
        count += int(usable.sum())
    if count == 0:
        raise InputError(f"No feature varies at two levels of {modifier.name}. Choose another variable.")
    mains = columns[count : count + p]
    for span in cached_spans(p, n):
        mains[span] = _unit(centred(base.columns[span], stratum)) if stratum.any() else base.columns[span]
    columns[count + p :][: len(curved)] = columns[2 * p :][: len(curved)]
    own_parts: dict[str, Any] = {part.name: getattr(base, part.name) for part in fields(Design)} | {
        "columns": mains
    }
    usable = sizes**2 > _LOST
    product_of = np.where(usable, np.cumsum(usable) - 1, -1)
    lost = base.features_in(np.flatnonzero(~usable)).tolist()
    return Interactions(
        names=base.names,
        feature_of=np.r_[base.feature_of[usable], base.feature_of, base.feature_of[curved]],
        column_of=base.to_features(product_of, -1),
        feature_scale=base.feature_scale * base.to_features(np.where(usable, sizes, 1.0), 1.0) * spread,
        sign=base.sign,
        set_aside=base.set_aside | dict.fromkeys(lost, f"varies at one level of {modifier.name} only"),
        annotation=base.annotation,
        own_scale=base.feature_scale,
        columns=columns[: count + p + len(curved)],
        rows=base.rows,
        lopsided=base.lopsided[:0],
        feature_mean=base.feature_mean,
        base=WithinStrata(**own_parts, uncentred_repeats=base.repeats),
        product_of=product_of,
        products=count,
        modifier=modifier,
        variable=variable,
    )


def _unit(rows: Floats) -> Floats:
    """With mean square 1, or 0 where only rounding is left."""
    sizes = squares(rows) / rows.shape[1]
    return np.asarray(rows * ((sizes > _LOST) / np.sqrt(sizes + 1e-300))[:, None])
