"""Each of many outcomes against the features near it, as for expression QTL."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...calls import Call
from ...core.arrays import Ints
from ...core.blocks import Runner, spans
from ...core.linalg import orthonormalise, squares, without
from ...errors import InputError, about, check_number, listing
from ...problem import Problem, build_problem
from ...problem.annotation import Places, annotation_in
from ...problem.cautions import null_residual
from ...problem.kinship import Kinship, read_kinship
from ...problem.matrix import Matrix
from ...problem.samples import Samples
from ...problem.views import Submatrix
from ...results.classes import joined_signals
from ...results.display import Summary
from ...results.facts import Study
from ...results.signal_text import formatted_signals
from ...results.signals import ErrorRate, signal_table
from .outcomes import Outcomes
from .pipeline import Pipeline
from .signals.finder import Finder

_BLOCK, _KINSHIP_FEATURES, _MOST_KIN = 8, 50_000, 5000
_MASKING = 100  # effects that hide each other can have so much smaller a p-value together than alone
type Window = tuple[Hashable, Any, Matrix]


class CisOutcomes(Outcomes):
    """A mapping from each outcome to its result on the features near it.

    `signals` holds its error rate over all the outcomes. An outcome's own result, and so `table`, is computed
    when it is first asked for.
    """

    def __init__(
        self, call: Call, matrix: Matrix, outcomes: dict[Hashable, Any], places: Any, window: float
    ) -> None:
        check_number("window", window)
        self._call, self._matrix, self._outcomes = call, matrix, outcomes
        self._windows = _windows(matrix, _places(places, [*outcomes]), window)
        lonely = [name for name in outcomes if name not in self._windows]
        if not self._windows:
            raise InputError(
                f"No feature lies within {window:,.0f} of any outcome. Check the chromosomes and the window."
            )
        self.notes = [*matrix.notes, *[f"No feature lies near {listing(lonely)}."] * bool(lonely)]
        call.data = call.data | _shared_kinship(matrix, call)
        super().__init__(_Fits(self), call.runner.progress)  # type: ignore[arg-type]
        self._lists: dict[ErrorRate, pd.DataFrame] = {}
        self.signals()
        self._call = call.without_client()

    def window(self, name: Hashable) -> Window:
        columns, matrix = self._windows[name], self._matrix
        values, known = Submatrix(matrix.values, None, columns)[:, :], matrix.known().iloc[columns]
        near = replace(
            matrix,
            values=values,
            features=matrix.features[columns],
            annotation=known,
            notes=(),
            independent=True,
        )
        return name, self._outcomes[name], near

    def signals(self, alpha: float | None = None, *, fdr: float | None = None) -> pd.DataFrame:
        """The signals of all, with the error rate held over all. The first column says whose each is."""
        rate, names = (
            self.rate if alpha is None and fdr is None else ErrorRate.of(alpha, fdr),
            [*self._windows],
        )
        if rate not in self._lists:
            parts, shared = spans(len(names), _BLOCK), (self._call.without_client(), rate, len(names))
            blocks = ([*map(self.window, names[part])] for part in parts)
            with self._call.runner.session() as runner:
                found = runner.map(_block_signals, blocks, *shared, label="Outcomes", total=len(parts))
                tables = {name: table for block in found for name, table in block.items()}
            self._lists[rate] = joined_signals(tables, rate, self._KIND, len(names))
        return self._lists[rate].copy()

    @cached_property
    def _first(self) -> Problem:
        name, y, near = self.window(next(iter(self)))
        with about(f"Outcome {name}"):
            return build_problem(near, y, None, self._call.able, **self._call.data)

    @property
    def summary_is_ready(self) -> bool:
        return True

    def summary(self) -> Summary:
        """The count of outcomes with a signal, and the strongest signals."""
        found, family = self.signals(), self._first.family
        title = (
            f"MNR for {len(self):,} outcomes, each against the features near it. "
            f"{found[self._KIND].nunique():,} have a signal, at {self.rate} over all."
        )
        shown = [formatted_signals(found.head(20), family, self._call.own["level"])] * bool(len(found))
        rest = [f"{len(found) - 20:,} weaker ones are not shown."] * (len(found) > 20)
        return Summary.of([title, *shown, *rest, *self.notes, *self._first.notes])


class _Fits(Mapping[Hashable, Any]):
    def __init__(self, owner: CisOutcomes) -> None:
        self._owner, self._made = owner, dict[Hashable, Any]()

    def __getitem__(self, name: Hashable) -> Any:
        if name not in self._made:
            _, y, near = self._owner.window(name)
            self._made[name] = self._owner._call(near, y)
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._owner._windows

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._owner._windows)

    def __len__(self) -> int:
        return len(self._owner._windows)


def _block_signals(
    windows: list[Window], call: Call, rate: ErrorRate, count: int
) -> dict[Hashable, pd.DataFrame]:
    """Only an outcome that could have a signal is sampled. The first always gives the table's columns."""
    tables: dict[Hashable, pd.DataFrame] = {}
    pipeline, own = Pipeline.checked(**call.own), rate.among(count)
    for name, y, near in windows:
        with about(f"Outcome {name}"):
            problem = build_problem(near, y, None, call.able, **call.data)
        found = []
        if _least_p(problem) <= min(own.level * _MASKING, rate.level):
            [search] = pipeline.searches([problem], Runner(1, progress=False))
            found = Finder(search).signals(own).signals
        if found or not tables:
            tables[name] = signal_table(found, Study.of(problem))
    return tables


def _least_p(problem: Problem) -> float:
    """Of any feature's correlation with the outcome, by Bonferroni's rule."""
    (p, n), columns = problem.design.columns.shape, problem.design.columns
    basis = orthonormalise(np.vstack([np.ones(n), problem.covariates.columns]))[0]
    residual = without(null_residual(problem.outcome), basis)
    share = np.max((columns @ residual) ** 2 / np.maximum(n - squares(columns @ basis.T), 1e-6)) / (
        residual @ residual
    )
    return float(
        p * special.betaincc(0.5, (n - problem.outcome.absorbed - len(basis) - 1) / 2, min(share, 1))
    )


def _shared_kinship(matrix: Matrix, call: Call) -> dict[str, Kinship]:
    """A window is too small to show who is related, so the background is that of all of X."""
    samples, (n, p) = Samples(matrix), matrix.values.shape
    if (given := call.data.get("kinship")) is not None:
        return {"kinship": read_kinship(given, samples)}
    if n > _MOST_KIN or not Pipeline.checked(**call.own).options.remainder:
        return {}
    covariance, chosen = np.zeros((n, n)), np.arange(0, p, -(-p // _KINSHIP_FEATURES))
    for span in spans(len(chosen), 2000):
        block = pd.DataFrame(Submatrix(matrix.values, None, chosen[span])[:, :], dtype=float)
        scaled = ((block - block.mean()) / block.std()).fillna(0).to_numpy()
        covariance += scaled @ scaled.T
    return {"kinship": Kinship(covariance, np.arange(n))}


def _places(places: Any, names: list[Hashable]) -> pd.DataFrame:
    if isinstance(places, Mapping):
        places = pd.DataFrame([*places.values()], [*places], ["chromosome", "position"])
    known = annotation_in(places, places.index) if isinstance(places, pd.DataFrame) else pd.DataFrame()
    if not {"chromosome", "position"} <= {*known} or not known.index.is_unique:
        raise InputError(
            "cis must give each outcome's place once. Pass a data frame with chromosome and position."
        )
    known = known[["chromosome", "position"]].reindex(pd.Index(names, tupleize_cols=False))
    if len(lacking := known.index[known.isna().any(axis=1)]):
        raise InputError(
            f"cis has no place for {listing(lacking)}. Index it by the outcomes' names, or remove those."
        )
    return known


def _windows(matrix: Matrix, places: pd.DataFrame, window: float) -> dict[Hashable, Ints]:
    ours = Places(matrix.known(), "cis")
    found = {name: ours.between(own, at - window, at + window) for name, own, at in places.itertuples()}
    return {name: columns for name, columns in found.items() if len(columns)}
