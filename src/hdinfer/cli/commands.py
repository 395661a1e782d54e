"""The commands on files. Each checks its options and outputs, then reads, calls the library and writes."""

from pathlib import Path
from typing import Annotated, Any, Literal

import hdinfer as hd

from ..errors import InputError, check_choice, printable
from ..methods import names
from .options import Common, Data, Features, Level, Names, Options, Out, about, given, split_names, with_own
from .outputs import check_outputs, finish, provenance, save_table

INTERVAL_METHODS, METHODS = names("intervals"), names("intervals", "structure")
_COMMON = Common()
type Remainder = Annotated[
    bool | None, about("Allow for a background: many small effects, or a batch.", negative="--no-remainder")
]
type Fdr = Annotated[float | None, about("For a longer list of signals: their false discovery rate.")]
type Errors = Annotated[Literal["robust", "classical"] | None, about("Default: robust.")]


def fit(
    data: Data,
    /,
    *,
    out: Out = None,
    report: Annotated[Path | None, about("Where to write the report, one HTML file.")] = None,
    save: Annotated[Path | None, about("Where to save the result, for predict, validate and report.")] = None,
    groups: Annotated[Path | None, about("Gene sets to test, as a .gmt file. Implies --full.")] = None,
    full: Annotated[bool, about("With --out: write every other answer too, such as the signals.")] = False,
    fdr: Fdr = None,
    method: Annotated[str, about(f"One of {', '.join(METHODS)}. Default: mnr.")] = "mnr",
    features: Features = None,
    level: Level = None,
    graph: Annotated[str | None, about("A graph method, or a file from `hdinfer graph`.")] = None,
    selector: Annotated[Names, about("A selection method, or the selected features as a,b,c.")] = None,
    remainder: Remainder = None,
    errors: Errors = None,
    option: Options = None,
    common: Common = _COMMON,
) -> None:
    """Estimate and test every feature's effect, given all the others."""
    from ..calls import Call
    from ..files.dataset import digests
    from ..files.gene_sets import read_gene_sets
    from ..files.writing import check_table_length, side_paths, write_tables
    from ..graphs import graph_file
    from ..results.export import EXTRAS, every_table
    from ..results.signals import ErrorRate
    from .inputs import library_options, load

    method, source = method.replace("-", "_"), graph_file(graph) or graph
    own = given(features=split_names(features), level=level, graph=source, remainder=remainder, errors=errors)
    own |= given(selector=_selector(selector))
    options = with_own(library_options(common) | own, option)
    several = len(split_names(common.variables.outcome) or ()) > 1 and method == "mnr"
    check_choice("method", method, METHODS)
    Call(method, options)
    function = hd.mnr_many if several else getattr(hd, method)
    if report is not None and (several or method not in INTERVAL_METHODS):
        raise InputError("A report covers one outcome, by a method with intervals. Leave out --report.")
    if save is not None and (several or method not in INTERVAL_METHODS):
        raise InputError("--save covers one outcome, by a method with intervals. Leave it out.")
    rate = ErrorRate.of(None, fdr)
    if fdr is not None and (several or method not in INTERVAL_METHODS):
        raise InputError("--fdr covers one outcome, by a method with intervals. Leave it out.")
    if (full := full or groups is not None) and (several or method != "mnr"):
        raise InputError("--groups and --full cover one outcome, by the method mnr. Leave them out.")
    if full and out is None and groups is None:
        raise InputError("--full says what to write. Add --out results.xlsx.")
    beside = side_paths(out, EXTRAS) if full and out else []
    sets = groups and read_gene_sets(groups, common.reading.encoding)
    check_outputs([*input_files(data, common), source, groups], out, *beside, report=report, stored=save)

    inputs = load(data, common)
    y = None
    if inputs.named or method != "pc":  # PC can map the features alone
        y = inputs.data[inputs.outcomes] if several else inputs.y
    if out is not None:
        tested = options.get("features") or inputs.matrix.features
        check_table_length(out, len(tested) * (len(inputs.outcomes) if several else 1))
    with common.running.connected(inputs.filled(options)) as options:
        result = function(inputs.matrix, y, **options)
        if fdr is not None:
            result = result.listing_at(rate)
        if sets:
            result.groups(sets)
        if full and out:
            write_tables(*every_table(result), out)
        else:
            save_table(result.table, out)
        if report or save:
            files = [path for path in (*inputs.data.files, source, groups) if isinstance(path, Path)]
            result.provenance = provenance(digests(files))
        if report:
            result.report(report)
        if save:
            result.save(save)
        finish(result, out, *beside, report, save)


def signals(
    data: Data,
    /,
    *,
    out: Annotated[Path | None, about("Where to write the members: .csv, .tsv, .parquet or .xlsx.")] = None,
    alpha: Annotated[float | None, about("The family-wise error rate. Default: 0.05.")] = None,
    fdr: Fdr = None,
    features: Features = None,
    level: Level = None,
    remainder: Remainder = None,
    errors: Errors = None,
    common: Common = _COMMON,
) -> None:
    """Find the features that carry the outcome, without the table. For very many features."""
    import pandas as pd

    from ..calls import Call
    from ..families import FAMILIES
    from ..files.writing import side_paths, write_tables
    from ..results.display import Summary
    from ..results.signal_text import candidate_blocks, signal_blocks
    from ..results.signals import ErrorRate, member_table
    from .inputs import library_options, load

    own = given(features=split_names(features), level=level, remainder=remainder, errors=errors)
    call = Call("signals", options := library_options(common) | own | given(alpha=alpha, fdr=fdr))
    rate, beside = ErrorRate.of(alpha, fdr), side_paths(out, ["candidates"]) if out else []
    check_outputs(input_files(data, common), out, *beside)

    inputs = load(data, common)
    with common.running.connected(inputs.filled(options)) as options:
        found = hd.signals(inputs.matrix, inputs.y, **options)
    candidates, known = pd.DataFrame(found.attrs["candidates"]), inputs.matrix.known()
    if out:
        write_tables(
            member_table(found, known), {"candidates": member_table(candidates, known, "candidate")}, out
        )
    shown = FAMILIES[found.attrs["family"]], call.own["level"]
    blocks = [*signal_blocks(found, *shown, rate), *candidate_blocks(candidates, *shown)]
    finish(Summary.of([found.attrs["title"], "", *blocks, *found.attrs["notes"]]), out, *beside)


def input_files(data: Path, common: Common) -> list[Path | None]:
    return [
        data,
        common.variables.pheno,
        common.variables.kinship,
        common.reading.annotation,
        common.reading.variants,
    ]


def _selector(selector: Names) -> str | Names:
    """One name is a method's. A single feature is a list by its comma, as in "g1,"."""
    return (
        selector[0] if selector and len(selector) == 1 and "," not in selector[0] else split_names(selector)
    )


def compare(
    data: Data,
    /,
    *,
    out: Out = None,
    methods: Annotated[Names, about(f"Some of {', '.join(INTERVAL_METHODS)}.")] = None,
    features: Features = None,
    level: Level = None,
    option: Annotated[Names, about("One method's own option, as METHOD.NAME=VALUE.")] = None,
    common: Common = _COMMON,
) -> None:
    """Run several methods side by side, to check a finding by a second one."""
    from ..inference.compare import DEFAULT_METHODS, comparison_calls
    from .inputs import library_options, load

    chosen = split_names(methods) or DEFAULT_METHODS
    own: dict[str, dict[str, Any]] = {name.replace("-", "_"): {} for name in chosen}
    for pair in option or ():
        name, _, setting = pair.partition(".")
        if (name := name.replace("-", "_")) not in own:
            raise InputError(
                f"--option cannot be {pair!r}. Write METHOD.NAME=VALUE, for one of: {', '.join(own)}."
            )
        own[name] = with_own(own[name], [setting])
    options = library_options(common) | given(features=split_names(features), level=level)
    comparison_calls(own, options)
    check_outputs(input_files(data, common), out)

    inputs = load(data, common)
    with common.running.connected(inputs.filled(options)) as options:
        comparison = hd.compare(inputs.matrix, inputs.y, methods=own, **options)
        save_table(comparison.table, out)
        finish(comparison, out)


def select(
    data: Data,
    /,
    *,
    out: Out = None,
    method: Annotated[str | None, about("Such as lasso, scad, mcp or stability. Default: scad.")] = None,
    tuning: Annotated[str | None, about("How the penalty is chosen: ebic, bic, cv or cv-1se.")] = None,
    screen: Annotated[str | None, about("Screen the features first: sis, or isis to iterate.")] = None,
    option: Options = None,
    common: Common = _COMMON,
) -> None:
    """Choose a small set of features that predicts the outcome."""
    from ..calls import Call
    from .inputs import library_options, load

    own = given(method=method and method.replace("-", "_"), tuning=tuning, screen=screen)
    options = with_own(library_options(common) | own, option)
    Call("select", options)
    check_outputs(input_files(data, common), out)

    inputs = load(data, common)
    with common.running.connected(inputs.filled(options)) as options:
        selection = hd.select(inputs.matrix, inputs.y, **options)
    save_table(selection.table, out)
    finish(selection, out)


def graph(
    data: Data,
    /,
    *,
    out: Annotated[
        Path | None,
        about("A .json file for `fit --graph`, or a table of edges: .csv, .tsv, .parquet, .xlsx."),
    ] = None,
    method: Annotated[
        str | None, about("greedy (the default), psi, nodewise, glasso, correlation or window.")
    ] = None,
    option: Options = None,
    common: Common = _COMMON,
) -> None:
    """Learn each feature's neighbours. Columns named as outcomes or covariates are left out."""
    from .inputs import library_options, load

    options = with_own(common.running.keywords() | given(method=method), option)
    if needless := sorted(library_options(common).keys() & {"family", "event_level"}):
        raise InputError(
            f"A graph depends on the features alone. Leave out --{needless[0].replace('_', '-')}."
        )
    stored = out is not None and out.suffix.lower() == ".json"
    check_outputs(input_files(data, common), None if stored else out, stored=out if stored else None)

    inputs = load(data, common)
    with common.running.connected(options) as options:
        learned = hd.learn_graph(inputs.matrix, **options)
    if stored:
        learned.save(out)
    elif out is not None:
        save_table(learned.edges, out)
    finish("\n".join([repr(learned), *map(printable, inputs.matrix.notes)]), out)


def calibrate(
    data: Data,
    /,
    *,
    out: Out = None,
    method: Annotated[str | None, about(f"One of {', '.join(INTERVAL_METHODS)}. Default: mnr.")] = None,
    draws: Annotated[int | None, about("How many outcomes to simulate. Default: 200.")] = None,
    signals: Annotated[int | None, about("How many moderate effects a draw has. Default: 3.")] = None,
    effect: Annotated[float | None, about("One size per SD. Default: from faint to strong.")] = None,
    level: Level = None,
    option: Options = None,
    common: Common = _COMMON,
) -> None:
    """Measure error rates and power on your own matrix, with known effects in outcomes like yours."""
    from .inputs import library_options, load

    own = given(method=method and method.replace("-", "_"), draws=draws, signals=signals, effect=effect)
    options = with_own(library_options(common) | own | given(level=level), option)
    check_outputs(input_files(data, common), out)

    inputs = load(data, common)
    with common.running.connected(inputs.filled(options)) as options:
        calibration = hd.calibrate(inputs.matrix, inputs.y if inputs.named else None, **options)
    save_table(calibration.table, out)
    finish(calibration, out)
