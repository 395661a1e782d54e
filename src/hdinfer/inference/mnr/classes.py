"""An outcome of three or more classes: each class against the rest, with error rates over all of them."""

from copy import copy
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ...result import Result, warned
from ...results.classes import joined_candidates, joined_tables
from ...results.display import Block, Summary, adjusted_for
from ...results.groups import group_blocks
from ...results.multiplicity import benjamini_hochberg, by_significance, holm
from ...results.overall import Overall
from ...results.signal_text import candidate_blocks, signal_blocks
from ...results.signals import ErrorRate
from .outcomes import Results
from .overall import cauchy_combination

if TYPE_CHECKING:
    from ...validation import Validation


class Classes(Results):
    """A mapping from each class to its result against the rest.

    Its own frames have a row for each class and feature, or group, and are adjusted across the classes.
    """

    _KIND = "class"
    page: str | None = None  # the report of a loaded result

    def __init__(self, results: dict[Any, Result], progress: bool | None) -> None:
        super().__init__(results, progress)
        self.provenance: dict[str, str] = {}
        self.given_groups: pd.DataFrame | None = None
        first = next(iter(self.values()))
        self.study, self.level, self.family, self.method = (
            first.study,
            first.level,
            first.family,
            first.method,
        )

    def candidates(self) -> pd.DataFrame:
        """What each class's model with no background adds to `signals`."""
        return joined_candidates({name: self._parts[str(name)].candidates() for name in self}, self._KIND)

    @cached_property
    def table(self) -> pd.DataFrame:
        return joined_tables({name: fit.table for name, fit in self.items()})

    def marginal(self, mixed: bool = False) -> pd.DataFrame:
        """As `Result.marginal`."""
        return joined_tables({name: fit.marginal(mixed=mixed) for name, fit in self.items()})

    def ranked(self) -> pd.DataFrame:
        """The table, most significant first."""
        return by_significance(self.table)

    def detached(self) -> Self:
        """As `Result.detached`."""
        plain, _ = copy(self), self.summary()
        plain._results = {name: fit.detached() for name, fit in self.items()}
        plain._parts = {name: part.detached() for name, part in self._parts.items()}
        return plain

    def overall(self) -> Overall:
        """Whether any feature matters for any class. The explained share is the mean of the classes' own."""
        each = pd.DataFrame([fit.overall() for fit in self.values()])
        p_values = {
            name: cauchy_combination(each[name].to_numpy()) for name in ("p_value", "p_dense", "p_sparse")
        }
        shares = each.filter(like="explained").mean()
        shares["explained_low"] *= p_values["p_value"] <= 1 - self.level
        return Overall(**p_values, **shares.to_dict(), level=self.level, latent=True)

    def groups(self, sets: Any = None) -> pd.DataFrame:
        """As `Result.groups`."""
        table = pd.concat({name: fit.groups(sets) for name, fit in self.items()}, names=[self._KIND])
        table["q_marginal"] = benjamini_hochberg(table["p_marginal"].to_numpy())
        table["p_holm"] = holm(table["p_value"].to_numpy())
        if sets is not None:
            self.given_groups = table.copy()
        return table

    @property
    def notes(self) -> list[str]:
        """Those that the classes share, and then each one's own."""
        shared = self._shared_notes()
        own = [
            f"{name}: {note}"
            for name, fit in self.items()
            for note in fit.notes
            if note not in shared and note not in fit.study.notes
        ]
        return [*shared, *own]

    def report(self, path: str | PathLike[str]) -> None:
        """Write one offline HTML file. The page of one class, with its plots, is `fit[name].report`."""
        from ...files.atomic import check_writable
        from ...report import write_page

        check_writable(path)
        write_page(path, self._report_page())

    def _report_page(self) -> str:
        from ...report.classes import classes_page

        for part in self._parts.values():
            part.provenance = self.provenance
        return self.page or classes_page(self._parts, self.overall(), self.notes, self._pairs())

    def predict(self, X: Any, **options: Any) -> pd.DataFrame:
        """Each class's probability: those against the rest, scaled to add up to 1. See `Result.predict`."""
        each = {name: fit.predictor.predict(X, **options) for name, fit in self.items()}
        table = pd.DataFrame(
            {name: np.asarray(one) for name, one in each.items()}, (first := next(iter(each.values()))).index
        )
        table = table.div(table.sum(axis=1, skipna=False), axis=0)
        table.attrs = first.attrs
        return warned(table)

    def validate(self, X: Any, y: Any, **options: Any) -> Validation:
        """As `Result.validate`, with each class against the rest."""
        from ...validation import validate

        return validate({name: self._parts[str(name)] for name in self}, X, y, options)

    def save(self, path: str | PathLike[str]) -> None:
        """As `Result.save`."""
        from ...files.result_file import write_result

        page, _ = self._report_page(), (self.signals(), self.signals(fdr=0.1))
        parts = {name: part.stored() for name, part in self._parts.items()}
        own = {
            "rate": self.rate,
            "given_groups": self.given_groups,
            "provenance": self.provenance,
            "page": page,
        }
        write_result(
            path, {"classes": {name: fit.stored() for name, fit in self.items()}, "parts": parts, **own}
        )

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        results, parts = (
            {name: Result.restored(each) for name, each in stored[key].items()}
            for key in ("classes", "parts")
        )
        classes = cls(results, False)
        vars(classes).update(
            {key: stored[key] for key in ("rate", "given_groups", "provenance", "page")}, _parts=parts
        )
        return classes

    def listing_at(self, rate: ErrorRate) -> Self:
        """A copy whose own list is at this rate."""
        other = copy(self)
        other.rate = rate
        vars(other).pop("_parts", None)
        return other

    @cached_property
    def _parts(self) -> dict[str, Result]:
        """Each class's result, adjusted across the classes."""
        return {
            str(name): fit.listing_at(self.rate, len(self), self.table.loc[name])
            for name, fit in self.items()
        }

    def _pairs(self) -> pd.DataFrame | None:
        """The latest sets, with a name for each class and set."""
        groups = self.given_groups
        return (
            None if groups is None else groups.set_axis([f"{name}: {group}" for name, group in groups.index])
        )

    def summary(self) -> Summary:
        """The overall answer, and each class's findings."""
        study, self._summarised = self.study, True
        title = f"MNR, each of {len(self)} classes against the rest: {study.samples:,} samples"
        parts: list[Block] = [
            f"{title}, {len(self.table) // len(self):,} features",
            "",
            str(self.overall()),
            "",
        ]
        for name, part in self._parts.items():
            parts += [
                f"{name} ({part.study.events:,} samples)",
                *signal_blocks(part.signals(), study.family, self.level, self.rate),
                *candidate_blocks(part.candidates(), study.family, self.level),
            ]
            parts += [*part.signal_notes, ""] if part.signal_notes else []
        if (pairs := self._pairs()) is not None:
            parts += group_blocks(pairs, "pairs of a class and a set", 10, False)
        return Summary.of([*parts, *self.notes, *adjusted_for(study.covariates)])
