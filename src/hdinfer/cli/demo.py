"""A first run that needs no data."""

from typing import Annotated, Any

import hdinfer as hd

from .options import Out, about
from .outputs import check_outputs, save_table

_SAMPLES, _FEATURES = 200, 5000
_EFFECTS = {400: 3.0, 1200: -2.5, 2500: 2.0, 3300: -1.5, 4700: 1.2}


def demo(*, out: Out = None, seed: Annotated[int, about("Another seed draws other data.")] = 0) -> None:
    """Simulate a wide data set, fit it, and show the findings beside the truth."""
    import numpy as np
    import pandas as pd

    from ..errors import check_count

    check_count("seed", seed, 0)
    check_outputs([], out)
    names = [f"gene{number}" for number in range(1, _FEATURES + 1)]
    truth = pd.Series(_EFFECTS).reindex(range(1, _FEATURES + 1), fill_value=0.0).set_axis(names)
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(hd.simulate.features("toeplitz", _SAMPLES, _FEATURES, rng), columns=names)
    y = hd.simulate.outcome("gaussian", X.to_numpy() @ truth.to_numpy(), rng)
    print(
        f"Simulated {_SAMPLES} samples of {_FEATURES:,} genes, neighbours correlated at 0.9. "
        f"{len(_EFFECTS)} genes affect the outcome.\n",
        flush=True,
    )
    fit = hd.mnr(X, y, family="gaussian")
    save_table(fit.table, out)
    print(fit.summary(top=0))
    print(_beside_truth(fit, truth))
    print("\nOn your own data: hdinfer fit data.csv --outcome y --out results.csv")


def _beside_truth(fit: Any, truth: Any) -> str:
    from ..results.display import formatted

    table = fit.table.assign(truth=truth)
    real, found = table["truth"] != 0, table["p_holm"] <= 0.05
    rows = table[real | found]
    shown = formatted(rows, fit.study.family, fit.level).drop(columns="q_value")
    shown.insert(1, "truth", rows["truth"].to_numpy())
    covered = table["truth"].between(table["ci_low"], table["ci_high"]).mean()
    return (
        f"\nThe findings beside the truth\n{shown.to_string(index=False)}\n\n"
        f"Found {(real & found).sum()} of the {real.sum()} real effects one by one, with "
        f"{(found & ~real).sum()} false among the other {(~real).sum():,} genes. "
        f"{covered:.1%} of all the 95% intervals hold the true value."
    )
