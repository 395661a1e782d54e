"""The signals' speed and memory, beside susieR and in each family."""

from functools import partial

import numpy as np
import pandas as pd
from timing import DATA, peak_bytes, print_header, print_row, r_seconds, seconds

import hdinfer as hd

FAMILIES = ("gaussian", "binomial", "poisson", "cox")
SUSIE_STUDY = (
    "set.seed(1); X <- t(apply(matrix(rnorm(300 * 20000), 300), 1, filter, 0.9, 'recursive')) * sqrt(0.19); "
    "y <- X[, 1:5 * 2000] %*% c(1, -0.8, 0.7, -0.6, 0.5) + rnorm(300)"
)


def study(n, p, family="gaussian"):
    """Five effects, on features with a lag-one correlation of 0.9."""
    rng = np.random.default_rng(1)
    X = hd.simulate.features("toeplitz", n, p, rng)
    scale = {"binomial": 2.0, "poisson": 0.5}.get(family, 1.0)
    return X, hd.simulate.outcome(
        family, scale * X[:, p // 10 :: p // 10][:, :5] @ [1, -0.8, 0.7, -0.6, 0.5], rng
    )


X, y = study(300, 20_000)
single = seconds(lambda: hd.signals(X, y, threads=1))
print_header("300 x 20,000, one thread", "Seconds", "susieR's seconds", "Times faster")
for options in ("", ", unmappable_effects = 'inf'"):
    known = "if (packageVersion('susieR') < '0.15') quit(status = 3); " * bool(options)
    susie = r_seconds("susieR", known + SUSIE_STUDY, f"susie(X, y{options})")
    print_row(f"`susie(X, y{options})`", single, susie, susie and susie / single)


def by_family(name, studies, **options):
    times = [
        seconds(partial(hd.signals, *each, family=family, **options)) for family, each in studies.items()
    ]
    ratios = {family: taken / times[0] for family, taken in zip(studies, times, strict=True)}
    print_row(name, times[0], *(ratios.get(family, "") for family in FAMILIES[1:]))


print_header("All threads", "Linear, seconds", *(f"{family}, times that" for family in FAMILIES[1:]))
for n, p in ((300, 20_000), (300, 2000), (5000, 100)):
    by_family(f"{n:,} x {p:,}", {family: study(n, p, family) for family in FAMILIES})
if DATA.is_dir():
    aml = pd.read_csv(DATA / "aml_os.csv.gz", index_col=0)
    X = aml.drop(columns=["time", "event", *aml.filter(like="cov_")])
    outcomes = {"gaussian": np.log(aml.time + 1), "binomial": aml.event, "cox": (aml.time, aml.event)}
    by_family(
        "aml_os", {family: (X, y) for family, y in outcomes.items()}, covariates=aml.filter(like="cov_")
    )

print_header("Size", "Seconds", "Times a tenth of the features", "Peak GB, with X in float64")
for n, p in ((300, 200_000), (500, 850_000)):
    tenth, whole = (seconds(partial(hd.signals, *study(n, size)), 1, False) for size in (p // 10, p))
    code = (
        "import numpy as np, hdinfer as hd; r = np.random.default_rng(0); "
        f"X = r.standard_normal(({n}, {p})); hd.signals(X, X[:, :5].sum(axis=1) + r.standard_normal({n}))"
    )
    print_row(f"{n} x {p:,}", whole, whole / tenth, peak_bytes(code) / 1e9)
