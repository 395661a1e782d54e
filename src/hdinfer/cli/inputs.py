"""From the options that name files and columns to the arguments of a library function."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, listing
from ..families import FAMILIES
from ..files import Dataset, read
from ..files.square import read_kinship
from ..preparation.prepare import prepare
from ..problem.classes import in_order, with_censoring_times
from ..problem.matrix import Matrix, as_matrix
from .options import Common, Variables, given, split_names

_COLUMNS = ("clusters", "strata", "offset", "entry", "weights", "interact")  # options that name one


@dataclass(frozen=True)
class Inputs:
    matrix: Matrix
    data: Dataset
    variables: Variables

    @property
    def outcomes(self) -> list[str]:
        """The classes of a CLS file need no --outcome."""
        if named := split_names(self.variables.outcome):
            return named
        known = [name for name in self.data.samples if name not in _named(self.variables)]
        if self.variables.pheno and ".cls" in self.variables.pheno.name.lower() and "class" in known:
            return ["class"]
        offer = f" The variables are {listing(known, 20)}." if known else ""
        raise InputError(f"Name the outcome with --outcome, or with --time and --event for survival.{offer}")

    @property
    def named(self) -> bool:
        """Whether the options name an outcome."""
        return bool(self.variables.outcome or self.variables.time)

    @property
    def y(self) -> Any:
        if self.variables.time and self.variables.event:
            time, event = self.data[self.variables.time], self.data[self.variables.event]
            if self.variables.censor_time:
                time = with_censoring_times(
                    time, self.data[self.variables.censor_time], event, self.variables.event_level
                )
            return time, event
        if len(self.outcomes) > 1:
            raise InputError("Only `hdinfer fit` with the method mnr takes several outcomes. Name one.")
        values, order = self.data[self.outcomes[0]], split_names(self.variables.order)
        return in_order(values, order) if order else values

    def filled(self, options: dict[str, Any]) -> dict[str, Any]:
        """The options with the variables' values in place of their names."""
        columns = options.keys() & {"covariates", *_COLUMNS}
        kinship = {"kinship": read_kinship(options["kinship"])} if "kinship" in options else {}
        return options | {option: self.data[options[option]] for option in columns} | kinship


def library_options(common: Common) -> dict[str, Any]:
    """The data and running options, checked as far as they can be before any file is read."""
    variables = common.variables
    if (variables.time is None) != (variables.event is None):
        raise InputError("A survival outcome needs both --time and --event. Name the other column too.")
    if variables.censor_time and not variables.time:
        raise InputError("--censor-time fills the gaps of --time. Name --time and --event too.")
    if variables.time and variables.outcome:
        raise InputError("Give either --outcome, or --time with --event, but not both.")
    if variables.family and FAMILIES[variables.family].survival and variables.outcome:
        raise InputError(f"The {variables.family} family needs --time and --event, in place of --outcome.")
    if variables.order and len(split_names(variables.outcome) or ()) != 1:
        raise InputError("--order gives the levels of one outcome. Name it with --outcome.")
    if common.preparation.within_strata and not variables.strata:
        raise InputError("--within-strata needs the cohorts. Name their column with --strata.")
    covariates = split_names(variables.covariates) or None
    if unused := set(split_names(variables.categorical) or ()) - set(_named(variables)):
        raise InputError(f"--categorical names {listing(sorted(unused))}. Add that to --covariates too.")
    names = ("family", "event_level", "kinship", *_COLUMNS)
    return (
        given(covariates=covariates, **{name: getattr(variables, name) for name in names})
        | common.running.keywords()
    )


def load(path: Path, common: Common) -> Inputs:
    variables, preparation, running = common.variables, common.preparation, common.running
    labels = [*(split_names(variables.categorical) or ()), *(split_names(variables.ignore) or ())]
    labels += filter(None, (variables.clusters, variables.strata))
    data = read(
        path,
        variables.pheno,
        variables=_named(variables),
        categorical=labels,
        records=bool(variables.clusters and variables.pheno),
        **given(**vars(common.reading)),
    )
    X, steps = data.X, given(**vars(preparation))
    if steps.pop("within_strata", False):
        steps["strata"] = data[variables.strata or ""]
    if preparation.missing == "impute":
        resources = {name: value for name, value in running.keywords().items() if name != "seed"}
        with running.connected(resources) as resources:
            X = prepare(X, **steps, **resources)
    elif steps:
        X = prepare(X, **steps)
    return Inputs(as_matrix(X), data, variables)


def _named(variables: Variables) -> list[str]:
    lists = (variables.outcome, variables.covariates, variables.ignore)
    singles = (
        variables.time,
        variables.censor_time,
        variables.event,
        *(getattr(variables, name) for name in _COLUMNS),
    )
    return [*(name for names in lists for name in split_names(names) or ()), *filter(None, singles)]
