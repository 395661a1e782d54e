"""Decide whether every fit should hold the leading principal components of X.

An unrecorded batch lies along a few of them, and a search takes the features that measure it best as its
proxies. Holding components always would cost much power in small studies, and they can be the very
signal. So they join only if the outcome follows them beyond the features that survive beside them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.random_effect import Spread
from ...selection.scorer import Fit, Scorer
from .remainder import Remainder
from .tuning import Tuning


class Found(NamedTuple):
    model: Scorer  # its nuisance terms end with the components
    fit: Fit
    components: Floats


def search_with_components(
    search: Callable[[Floats], Found],
    needed: Callable[[Spread], int],
    remainder: Remainder,
    tuning: Tuning,
) -> Found:
    """`search` selects beside some components, and `needed` tells how many a remainder calls for."""
    leading = remainder.components(max(remainder.counts, default=0))
    plain = search(leading[:0])

    def needed_beside(support: tuple[int, ...]) -> int:
        return needed(remainder.estimate(plain.model, support))

    count = needed_beside(_surviving(plain.model, plain.fit.support, leading))
    tried: list[int] = []
    while count and count not in tried and len(tried) < tuning.rounds:
        tried.append(count)
        adjusted = search(remainder.components(count))
        count = needed_beside(adjusted.fit.support)
    return adjusted if count else plain


def _surviving(model: Scorer, support: tuple[int, ...], components: Floats) -> tuple[int, ...]:
    """The members that would still be worth their price beside the components."""
    if not support:
        return support
    small = model.bare(model.columns[list(support)], np.vstack([model.nuisance, components]))
    chi_squared = small.fit(tuple(range(len(support)))).chi_squared
    return tuple(np.array(support)[chi_squared > model.price(len(support))].tolist())
