"""A first run that needs no data."""

from pathlib import Path
from typing import Annotated, Any

import hdinfer as hd

from .options import Out, about
from .outputs import check_outputs, save_table

_SAMPLES, _FEATURES = 200, 5000
_EFFECTS = {400: 3.0, 1200: -2.5, 2500: 2.0, 3300: -1.5, 4700: 1.2}


def demo(
    *,
    out: Out = None,
    report: Annotated[Path | None, about("Where to write the report, one HTML file.")] = None,
    seed: Annotated[int, about("Another seed draws other data.")] = 0,
) -> None:
    """Simulate a wide study, answer its three questions, and show the answers beside the truth."""
    import numpy as np
    import pandas as pd

    from ..errors import check_count

    check_count("seed", seed, 0)
    check_outputs([], out, report=report)
    names = [f"gene{number}" for number in range(1, _FEATURES + 1)]
    truth = pd.Series(_EFFECTS).reindex(range(1, _FEATURES + 1), fill_value=0.0).set_axis(names)
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(hd.simulate.features("toeplitz", _SAMPLES, _FEATURES, rng), columns=names)
    effects = X.to_numpy() @ truth.to_numpy()
    y = pd.Series(hd.simulate.outcome("gaussian", effects, rng), name="response")
    print(
        f"Simulated {_SAMPLES} samples of {_FEATURES:,} genes, neighbours correlated at 0.9. "
        f"{len(_EFFECTS)} genes affect the response.\n",
        flush=True,
    )
    fit = hd.mnr(X, y, family="gaussian")
    save_table(fit.table, out)
    if report is not None:
        fit.report(report)
    print("1. Is there anything, and how much?")
    print(fit.overall())
    print(f"In truth they explain {1 - np.var(y - effects) / np.var(y):.0%}.\n")
    print("2. Which genes carry it, and in which direction?")
    print(_signals_beside_truth(fit, truth))
    print("\n3. What is each gene's effect, given all the others?")
    print(_table_beside_truth(fit, truth))
    print("\nOn your own data: hdinfer fit data.csv --outcome y --report report.html")


def _signals_beside_truth(fit: Any, truth: Any) -> str:
    from ..results.display import Summary
    from ..results.signal_text import signal_blocks
    from ..results.signals import ErrorRate

    real, signals = truth[truth != 0], fit.signals()
    found = real.index.isin([name for features in signals["features"] for name in features]).sum()
    false = sum(not truth[list(features)].any() for features in signals["features"])
    verdict = f"In truth they hold {found} of the {len(real)} real effects, and {false} of them are false."
    return Summary.of([*signal_blocks(signals, fit.study.family, fit.level, ErrorRate())[:-1], verdict])


def _table_beside_truth(fit: Any, truth: Any) -> str:
    from ..results.display import Summary
    from ..results.effects import formatted

    real = (truth != 0).to_numpy()
    shown = formatted(fit.table[real], fit.study.features.feature_sd[real], fit.study.family, fit.level)
    shown.insert(1, "truth", truth[real].to_numpy())
    covered = truth.between(fit.table["ci_low"], fit.table["ci_high"]).mean()
    hits, alone = ((table["p_holm"] <= 0.05).sum() for table in (fit.table, fit.marginal()))
    return Summary.of(
        [
            "The real effects' rows of the table, beside the truth",
            shown,
            "A row holds the gene's neighbours fixed, so it is less sharp than the gene's signal.",
            f"{covered:.1%} of all {len(truth):,} intervals hold the true value. {hits} genes pass Holm's "
            f"test; one gene at a time, {alone} would.",
        ]
    )
