"""The commands for genetic studies."""

from pathlib import Path
from typing import Annotated, Any

import hdinfer as hd

from .commands import Errors, Fdr, input_files
from .options import Common, Data, Level, Out, about, given
from .outputs import check_outputs, finish, save_table

_COMMON = Common()
type Alpha = Annotated[float | None, about("The family-wise error rate. Default: 0.05.")]


def scan(
    data: Data, /, *, out: Out = None, level: Level = None, errors: Errors = None, common: Common = _COMMON
) -> None:
    """Test each variant alone, in a mixed model for the samples' relatedness."""
    from ..calls import Call
    from ..results.display import Summary
    from .inputs import library_options, load

    Call("scan", options := library_options(common) | given(level=level, errors=errors))
    check_outputs(input_files(data, common), out)
    inputs = load(data, common)
    table = hd.scan(inputs.matrix, inputs.y, **inputs.filled(options))
    save_table(table, out)
    passing = table["p_holm"].le(0.05).sum()
    title = f"Mixed scan of {len(table):,} features: {passing:,} have p_holm <= 0.05. The first:"
    shown = table.nsmallest(10, "p_value").drop(columns=["statistic", "std_error", "q_value", "status"])
    finish(Summary.of([title, shown.reset_index(), *table.attrs["notes"]]), out)


def cis(
    data: Data,
    /,
    *,
    cis: Annotated[
        Path, about("The outcomes in rows, each with its chromosome and position, as tensorQTL's .bed.")
    ],
    window: Annotated[
        float | None, about("The most bases between an outcome and a variant. Default: 1e6.")
    ] = None,
    out: Out = None,
    fdr: Fdr = None,
    common: Common = _COMMON,
) -> None:
    """Find each outcome's signals among the variants near it, with the error rate over all outcomes."""
    from ..problem.matrix import as_matrix
    from ..results.signals import ErrorRate, member_table
    from .inputs import library_options, load

    options, rate = library_options(common), ErrorRate.of(None, fdr)
    check_outputs([*input_files(data, common), cis], out)
    inputs, outcomes = load(data, common), hd.read(cis, samples_in="columns").X
    with common.running.connected(inputs.filled(options)) as options:
        result = hd.mnr_many(
            inputs.matrix, outcomes, cis=as_matrix(outcomes).known(), window=window, **options
        )
    result.rate = rate
    save_table(member_table(result.signals(), inputs.matrix.known()), out)
    finish(result, out)


def signals_from_summary(
    statistics: Annotated[Path, about("A table of variants with z, or with beta and se, and their alleles.")],
    /,
    *,
    ld: Annotated[Path, about("The variants' correlations, or a reference panel's genotypes.")],
    n: Annotated[int, about("The study's sample size.")],
    region: Annotated[str | None, about("Read only these of the panel, as in chr1:1000000-2000000.")] = None,
    out: Out = None,
    alpha: Alpha = None,
    fdr: Fdr = None,
    seed: Annotated[int | None, about("Default: 0.")] = None,
) -> None:
    """Find the signals of one region from an association study's summary statistics."""
    import pandas as pd

    from ..families import GAUSSIAN
    from ..files.formats import holds_genotypes, load_annotation
    from ..files.source import Request
    from ..files.square import read_kinship
    from ..results.display import Summary
    from ..results.signal_text import candidate_blocks, signal_blocks
    from ..results.signals import ErrorRate, member_table

    rate = ErrorRate.of(alpha, fdr)
    check_outputs([statistics, ld], out)
    table = load_annotation(statistics, Request(), numbers=True)
    reference: Any = hd.read(ld, region=region).X if holds_genotypes(ld) or region else read_kinship(ld)
    found = hd.signals_from_summary(table, reference, n=n, **given(alpha=alpha, fdr=fdr, seed=seed))
    save_table(member_table(found, pd.DataFrame()), out)
    blocks = [
        *signal_blocks(found, GAUSSIAN, 0.95, rate),
        *candidate_blocks(pd.DataFrame(found.attrs["candidates"]), GAUSSIAN, 0.95),
    ]
    finish(Summary.of([found.attrs["title"], "", *blocks, *found.attrs["notes"]]), out)
