"""The commands on a result that `fit --save` has written."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import hdinfer as hd

from ..errors import InputError, printable
from .options import Common, Data, Names, Out, about, given, split_names
from .outputs import check_outputs, finish, save_table

_COMMON = Common()
type Saved = Annotated[Path, about("A file from `hdinfer fit --save`.")]
type Report = Annotated[Path | None, about("Where to write the report, one HTML file.")]
type Rescale = Annotated[
    bool | None,
    about(
        "Give each feature the training mean and SD. Default: if it is on another scale.",
        negative="--no-rescale",
    ),
]


def predict(
    saved: Saved,
    data: Data,
    /,
    *,
    out: Out = None,
    times: Annotated[Names, about("For survival: give the chance of surviving to these, as 12,60.")] = None,
    rescale: Rescale = None,
    common: Common = _COMMON,
) -> None:
    """Predict new samples. The fit's transform and its covariates' columns are the defaults."""
    import warnings

    import pandas as pd

    from ..results.display import Summary

    fit, inputs, options = _opened(saved, data, common, [out], None, outcome=False)
    if unused := sorted(options.keys() - {"covariates", "strata", "offset", "interact"}):
        raise InputError(f"A prediction has no use for --{unused[0].replace('_', '-')}. Leave it out.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the notes are printed below
        predicted = fit.predict(inputs.matrix, **options, **given(times=split_names(times), rescale=rescale))
    table = pd.DataFrame(predicted).rename_axis("sample").rename(columns=str)
    save_table(table, out)
    title = f"Predictions for {len(table):,} samples" + ", of which the first ten:" * (len(table) > 10)
    finish(Summary.of([title, table.head(10).reset_index(), *predicted.attrs["notes"]]), out)


def validate(
    saved: Saved,
    data: Data,
    /,
    *,
    out: Annotated[Path | None, about("Where to write the scores. The other tables go beside them.")] = None,
    report: Report = None,
    rescale: Rescale = None,
    common: Common = _COMMON,
) -> None:
    """Score a fit on a second cohort, and test whether its signals replicate.

    Its columns are the defaults.
    """
    from ..files.writing import side_paths, write_tables

    names = "signals", "candidates", "calibration"
    beside = side_paths(out, names) if out else []
    fit, inputs, options = _opened(saved, data, common, [out, *beside], report, outcome=True)
    result = fit.validate(inputs.matrix, inputs.y, rescale=rescale, **options)
    if out:
        write_tables(result.table, {name: getattr(result, name) for name in names}, out)
    if report:
        result.report(report)
    finish(result, out, *beside, report)


def report(saved: Saved, /, *, out: Report = None) -> None:
    """Show a saved result's summary, and write its report."""
    check_outputs([saved], report=out)
    fit = hd.load(saved)
    if out:
        fit.report(out)
    print(fit)
    print(printable(f"Wrote {out}." if out else "For the report, add --out report.html."), file=sys.stderr)


def _opened(
    saved: Path, data: Path, common: Common, tables: list[Path | None], report: Path | None, outcome: bool
) -> tuple[Any, Any, dict[str, Any]]:
    """The fit, the new samples, and the options with their variables."""
    from .inputs import library_options, load

    check_outputs([saved, data, common.variables.pheno, common.reading.annotation], *tables, report=report)
    fit, variables = hd.load(saved), common.variables
    study, known = fit.study, dict[str, Any]()
    first = fit if isinstance(fit, hd.Result) else next(iter(fit.values()))
    coding = first.predictor.coding
    if not variables.covariates:
        known["covariates"] = [_quoted(name) for name in coding.variables[coding.interact :]] or None
    if study.modifier and not variables.interact:
        known["interact"] = study.modifier.name
    if outcome and not (variables.outcome or variables.time) and (name := study.origin.outcome):
        known |= (
            {"time": name, "event": study.origin.event_flag}
            if study.family.survival
            else {"outcome": [_quoted(name)]}
        )
    if outcome and study.origin.levels and not variables.order:
        known["order"] = [*map(_quoted, study.origin.levels)]
    common = replace(common, variables=replace(variables, **known))
    options, inputs = library_options(common), load(data, common)
    return (
        fit,
        inputs,
        {name: each for name, each in inputs.filled(options).items() if name not in ("threads", "progress")},
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
