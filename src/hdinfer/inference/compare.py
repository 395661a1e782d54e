"""Several methods side by side on one data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.families import Family
from ..errors import InputError, check_choice, check_count
from ..results.result import Result
from ..results.summary import Part, Summary
from . import INTERVAL_METHODS, load_method

_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Comparison:
    """The results of several methods on the same features.

    Attributes
    ----------
    results : dict
        Each method's `Result`, by name.
    """

    results: dict[str, Result]

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per feature, in input order.

        `found_by` counts the methods whose `p_holm` is at most 0.05. Each method's own columns follow,
        named like `mnr_estimate`.
        """
        tables = [result.table.add_prefix(f"{name}_") for name, result in self.results.items()]
        found_by = (self._across("p_holm") <= _ALPHA).sum(axis=1).rename("found_by")
        return pd.concat([found_by, *tables], axis=1)

    def ranked(self) -> pd.DataFrame:
        """The table, led by the features that most methods find, then by the smallest p-value."""
        smallest = (self._across(column).min(axis=1) for column in ("p_value", "p_holm"))
        return self.table.iloc[np.lexsort((*smallest, -self.table["found_by"]))]

    def summary(self, top: int = 10) -> Summary:
        """Each method's count of findings, and the `top` features under every method."""
        check_count("top", top, 0)
        first, leaders = next(iter(self.results.values())), self.ranked().head(top)
        counts = {
            "method": list(self.results),
            "p_holm <= 0.05": (self._across("p_holm") <= _ALPHA).sum().tolist(),
            "q_value <= 0.05": (self._across("q_value") <= _ALPHA).sum().tolist(),
        }
        cells = {"feature": [str(feature) for feature in leaders.index]}
        for name in self.results:
            pairs = zip(leaders[f"{name}_estimate"], leaders[f"{name}_p_holm"], strict=True)
            cells[name] = [f"{estimate:.3g} ({p_holm:.2g})" for estimate, p_holm in pairs]
        notes = dict.fromkeys(note for result in self.results.values() for note in result.problem.notes)
        size = f"{first.problem.design.n:,} samples, {len(self.table):,} features"
        shown: list[Part] = ["Top features: estimate (p_holm)", pd.DataFrame(cells)] if top else []
        return Summary.of(
            [
                f"Comparison of methods, {first.family} family: {size}",
                pd.DataFrame(counts),
                *shown,
                "Each method controls its own error rate. Taking the best of them for each feature does not.",
                *notes,
            ]
        )

    def _across(self, column: str) -> pd.DataFrame:
        return pd.DataFrame({name: result.table[column] for name, result in self.results.items()})

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def compare(
    X: Any,
    y: Any,
    *,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] = ("mnr", "desparsified_lasso", "multi_split"),
    family: Family | None = None,
    event_level: Any = None,
    covariates: Any = None,
    clusters: Any = None,
    strata: Any = None,
    offset: Any = None,
    features: Any = None,
    level: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> Comparison:
    """Run several methods on one data set, to check a finding by a second method.

    Parameters
    ----------
    X, y
        As in `mnr`.
    methods : list of str, or dict
        Names of methods that yield intervals, or a mapping from each name to that method's own
        options, such as ``{"mnr": {"graph": "psi"}, "ridge_projection": {}}``.
    family, event_level, covariates, clusters, strata, offset, features, level, seed
        As in `mnr`. Each goes to every method, and a method that cannot honour one is an error.
    threads, client, progress
        As in `mnr`.

    Returns
    -------
    Comparison
    """
    data = {"family": family, "event_level": event_level, "covariates": covariates, "clusters": clusters}
    data |= {"strata": strata, "offset": offset, "features": features, "level": level}
    running = {"seed": seed, "threads": threads, "client": client, "progress": progress}
    shared = {option: value for option, value in (data | running).items() if value is not None}
    if not isinstance(methods, Mapping):
        methods = {name: {} for name in ([methods] if isinstance(methods, str) else methods)}
    if not methods:
        raise InputError(f"methods is empty. Name some of: {', '.join(INTERVAL_METHODS)}.")
    calls = {}
    for name, own in methods.items():
        check_choice("methods", name, INTERVAL_METHODS)
        for option in own.keys() & data.keys():
            raise InputError(f"{option} must be the same for every method. Pass it to compare itself.")
        options = {**shared, **own}
        calls[name] = load_method(name, options), options
    results = {}
    for name, (method, options) in calls.items():
        try:
            results[name] = method(X, y, **options)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return Comparison(results)
