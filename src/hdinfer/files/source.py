"""What a reader is told, and what it hands on."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from .cells import Decimal
from .codes import Codes
from .known import Known
from .table import Table


@dataclass(frozen=True)
class Request:
    """The options of `read`, and the list that collects what was assumed."""

    variables: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing_codes: Codes = field(default_factory=Codes)
    samples_in: Literal["rows", "columns"] | None = None
    id_column: str | None = None
    id_pattern: str | None = None
    no_ids: bool = False
    long: tuple[str, ...] = ()
    records: bool = False
    layer: str | None = None
    region: str | None = None
    variants: frozenset[str] | None = None
    cls_order: Literal["number", "appearance"] | None = None
    sheet: str | None = None
    pheno_sheet: str | None = None
    separator: str | None = None
    decimal: Decimal | None = None
    encoding: str | None = None
    pheno_encoding: str | None = None
    pheno: bool = False  # whether there is a sample sheet
    sample_sheet: bool = False  # whether the file at hand is that, or another table beside the matrix
    notes: list[str] = field(default_factory=list)

    def beside(self) -> Request:
        """For the sample sheet, which has none of the matrix's own options."""
        encoding = self.pheno_encoding or self.encoding
        own = replace(self, sample_sheet=True, sheet=self.pheno_sheet, encoding=encoding)
        return replace(own, separator=None, layer=None, samples_in=None, no_ids=False, long=())


@dataclass(frozen=True, eq=False)
class Source:
    """A matrix from a format that says which axis holds the samples."""

    name: str  # of the file
    values: Any  # (samples, features): an array, a sparse matrix, or anything with values[:, start:stop]
    features: list[str]
    samples: Table | None = None  # a row per sample: the ids, then whatever else the file knows
    about: pd.DataFrame | None = None  # a row per feature, under the file's own headings
    lazy: bool = False  # whether `values` should stay out of a data frame
    known: Known = Known()  # noqa: RUF009 - it is immutable
