"""The groups of options that commands share. An option that is left out keeps the library's default."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from ..errors import InputError, import_extra
from ..families import FamilyName

type Names = list[str] | None


def about(text: str, **settings: Any) -> Parameter:
    return Parameter(help=text, **settings)


type Data = Annotated[Path, about("The matrix: text, Excel, Parquet, .npy, .h5ad, PLINK, VCF, GCT or GEO.")]
type Out = Annotated[Path | None, about("Where to write the table: .csv, .tsv, .csv.gz, .parquet or .xlsx.")]
type Features = Annotated[Names, about("Test only these features, each still given all the others.")]
type Level = Annotated[float | None, about("Of the intervals. Default: 0.95.")]
type Options = Annotated[Names, about("A method's own option, as NAME=VALUE. Repeat it for several.")]


@Parameter(name="*", group=Group("Outcome and covariates", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Variables:
    pheno: Annotated[Path | None, about("A sample sheet or CLS file with the outcome and covariates.")] = None
    outcome: Annotated[Names, about("The outcome's column; for fit, several as a,b,c.")] = None
    time: Annotated[str | None, about("The column of survival times.")] = None
    censor_time: Annotated[
        str | None, about("A column of follow-up times, for censored samples without one.")
    ] = None
    event: Annotated[str | None, about("The column that tells events from censoring.")] = None
    covariates: Annotated[Names, about("Columns to adjust for, as age,sex. Text is dummy coded.")] = None
    categorical: Annotated[Names, about("Columns whose numbers are labels, such as batches.")] = None
    clusters: Annotated[str | None, about("The column of subjects, if samples repeat them.")] = None
    strata: Annotated[
        str | None, about("The column of pairs, matched sets or cohorts to analyse within.")
    ] = None
    offset: Annotated[str | None, about("The column of log exposures for counts.")] = None
    entry: Annotated[str | None, about("The column of entry or start times in a Cox model.")] = None
    weights: Annotated[str | None, about("The column of sampling or inverse-probability weights.")] = None
    interact: Annotated[str | None, about("Test each feature's interaction with this column.")] = None
    kinship: Annotated[
        Path | None, about("The samples' kinship: GCTA's .grm.bin, PLINK's .rel, or a table.")
    ] = None
    order: Annotated[Names, about("An ordered outcome's levels from the lowest, as low,mid,high.")] = None
    ignore: Annotated[Names, about("Further columns that are not features.")] = None
    family: Annotated[FamilyName | None, about("Default: told from the outcome.")] = None
    event_level: Annotated[str | None, about("Which class or flag is the event.")] = None


@Parameter(name="*", group=Group("Preparation", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Preparation:
    transform: Annotated[
        Literal["log", "log1p", "cpm", "clr", "rank"] | None,
        about("log2(x), log2(x + 1), log counts per million, centred log ratios, or normal scores of ranks."),
    ] = None
    prevalence: Annotated[float | None, about("Keep features that are nonzero in this share of samples.")] = (
        None
    )
    top: Annotated[int | None, about("Keep this many features, the most variable.")] = None
    missing: Annotated[
        Literal["impute", "drop"] | None,
        about("Predict gaps from each feature's neighbours, or drop features with gaps."),
    ] = None
    within_strata: Annotated[
        bool | None, about("Standardise each feature within each cohort of --strata.", negative="")
    ] = None
    independent: Annotated[
        bool | None, about("Samples that look like repeated entries are different subjects.", negative="")
    ] = None
    as_given: Annotated[
        bool | None, about("Raw counts, and far values such as 999, are meant as they are.", negative="")
    ] = None


@Parameter(name="*", group=Group("Reading", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Reading:
    annotation: Annotated[
        Path | None, about("A .bim, or a table of feature, chromosome, position, symbol.")
    ] = None
    missing_codes: Annotated[
        Names,
        about(
            "A value that means missing, or COLUMN=VALUE. Repeatable.",
            name="--missing-code",
            allow_leading_hyphen=True,
        ),
    ] = None
    samples_in: Annotated[Literal["rows", "columns"] | None, about("Which axis holds the samples.")] = None
    id_column: Annotated[str | None, about("The column of sample ids, or of feature names.")] = None
    id_pattern: Annotated[
        str | None, about("Where the sheet's id stands in the matrix's, as in \"{}-01*\".")
    ] = None
    long: Annotated[str | None, about("A long table's three columns, as sample,feature,value.")] = None
    no_ids: Annotated[bool | None, about("A first column of whole numbers is data.", negative="")] = None
    layer: Annotated[str | None, about("The layer of an .h5ad file, or raw. Default: its X.")] = None
    region: Annotated[str | None, about("Read only these genotypes, as in chr1:1000000-2000000.")] = None
    variants: Annotated[Path | None, about("A file that lists the variants to read.")] = None
    cls_order: Annotated[
        Literal["number", "appearance"] | None,
        about("CLS labels as GenePattern reads them, or as GSEA does."),
    ] = None
    sheet: Annotated[str | None, about("The workbook's sheet that holds the matrix.")] = None
    pheno_sheet: Annotated[str | None, about("The workbook's sheet that holds the sample sheet.")] = None
    separator: Annotated[str | None, about("Of the matrix: one character, or tab, or space.")] = None
    decimal: Annotated[str | None, about('The decimal mark: "." or ",".')] = None
    encoding: Annotated[str | None, about("Of text files, such as cp1252 or utf-16. Default: UTF-8.")] = None
    pheno_encoding: Annotated[str | None, about("Of the sample sheet and annotation, if it differs.")] = None


@Parameter(name="*", group=Group("Running", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Running:
    seed: Annotated[int | None, about("For methods that draw random numbers. Default: 0.")] = None
    threads: Annotated[int | None, about("Default: every core.")] = None
    scheduler: Annotated[str | None, about("The address of a Dask scheduler to run on.")] = None
    memory: Annotated[str | None, about("A budget for the working memory, such as 8GB.")] = None
    device: Annotated[str | None, about("cpu, or cuda to search for neighbours on a GPU.")] = None
    progress: Annotated[
        bool | None, about("Show a bar on long work. Default: on a terminal.", negative="--no-progress")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """With the scheduler's address in place of its client, so that options can be checked first."""
        options = given(**vars(self), client=self.scheduler)
        options.pop("scheduler", None)
        return options

    @contextmanager
    def connected(self, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if self.scheduler is None:
            yield options
            return
        distributed = import_extra("distributed", "dask")
        try:
            client = distributed.Client(self.scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {self.scheduler}: {error}. "
                "Give the address that `dask scheduler` printed."
            ) from error
        with client:
            yield options | {"client": client}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    """What every command on files takes."""

    variables: Variables = Variables()
    preparation: Preparation = Preparation()
    reading: Reading = Reading()
    running: Running = Running()


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def split_names(lists: Iterable[str] | None) -> list[str] | None:
    """From repeated options, each a list with commas. Double quotes protect a comma in a name."""
    if lists is None:
        return None
    rows = csv.reader((" ".join(text.splitlines()) for text in lists), skipinitialspace=True)
    return list(dict.fromkeys(name.strip() for row in rows for name in row if name.strip()))


def with_own(options: dict[str, Any], pairs: Iterable[str] | None) -> dict[str, Any]:
    """Add the NAME=VALUE pairs. A value is read as JSON if it can be, and as text otherwise."""
    options = dict(options)
    for pair in pairs or ():
        name, equals, text = (part.strip() for part in pair.partition("="))
        name = name.replace("-", "_")
        if not (name and equals):
            raise InputError(f"--option cannot be {pair!r}. Write NAME=VALUE, such as --option size=20.")
        if name in ("X", "y"):
            raise InputError(f"{name} comes from the files, and is no option. Leave it out.")
        if name in options:
            raise InputError(f"The option {name} is given twice. Give it once.")
        if name in vars(Variables()) or name in ("client", "features", "method"):
            flag = "scheduler" if name == "client" else name.replace("_", "-")
            raise InputError(f"{name} is no option of one method. Pass it as --{flag}.")
        try:
            options[name] = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
        except json.JSONDecodeError:
            options[name] = text
    return options
