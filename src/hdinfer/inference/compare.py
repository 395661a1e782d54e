"""Several methods side by side on one data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..calls import DATA, RUNNING, Call
from ..errors import InputError, about, check_choice, check_count, check_options
from ..methods import names
from ..problem import Design, build_problem
from ..problem.matrix import as_matrix
from ..result import Result
from ..results.display import Block, Displayed, Summary

DEFAULT_METHODS = ("mnr", "desparsified_lasso", "multi_split")
_ALPHA = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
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
        notes = dict.fromkeys(note for result in self.results.values() for note in result.study.notes)
        size = f"{first.study.samples:,} samples, {len(self.table):,} features"
        shown: list[Block] = ["Top features: estimate (p_holm)", pd.DataFrame(cells)] if top else []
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


def compare(
    X: Any,
    y: Any,
    *,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] = DEFAULT_METHODS,
    **options: Any,
) -> Comparison:
    """Run several methods on one data set, to check a finding by a second method.

    Parameters
    ----------
    X, y
        As in `mnr`.
    methods : list of str, or dict
        Names of methods that yield intervals, or a mapping from each name to that method's own
        options, such as ``{"mnr": {"graph": "psi"}, "ridge_projection": {}}``.
    **options
        The data and running options of `mnr`, `level` and `seed`. Each goes to every method, and a method
        that cannot honour one is an error.

    Returns
    -------
    Comparison
    """
    calls = comparison_calls(methods, options)
    data = {option: value for call in calls for option, value in call.data.items()}
    with calls[0].runner.session():
        matrix = as_matrix(X)
        designs: dict[bytes, Design] = {}
        problems = {
            able: build_problem(matrix, y, designs, able, **data) for able in {call.able for call in calls}
        }
    for call in calls:
        call.check(problems[call.able])
    results = {}
    for call in calls:
        with about(call.name), call.runner.session() as runner:
            results[call.name] = call.on(problems[call.able], runner)
    return Comparison(results)


def comparison_calls(
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]], options: dict[str, Any]
) -> list[Call]:
    check_options("compare", options, [*DATA, *RUNNING, "level", "seed"])
    shared = {option: value for option, value in options.items() if value is not None}
    if not isinstance(methods, Mapping):
        methods = {name: {} for name in ([methods] if isinstance(methods, str) else methods)}
    if not methods:
        raise InputError(f"methods is empty. Name some of: {', '.join(names('intervals'))}.")
    for name, own in methods.items():
        check_choice("methods", name, names("intervals"))
        if differing := sorted(own.keys() & {*DATA, "level"} - {"memory"}):
            raise InputError(f"{differing[0]} must be the same for every method. Pass it to compare itself.")
    return [Call(name, {**shared, **own}) for name, own in methods.items()]
