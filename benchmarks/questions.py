"""What the later questions and the study designs cost, in plain fits."""

from functools import partial

import numpy as np
from timing import print_header, print_row, seconds

import hdinfer as hd

rng = np.random.default_rng(0)
once = partial(seconds, repeats=1, warm=False)


def expression(n, p):
    return 0.15 * rng.standard_normal((n, 20)) @ rng.standard_normal((20, p)) + hd.simulate.features(
        "ar2", n, p, rng
    )


X = expression(300, 20_000)
sets = [rng.choice(20_000, size, replace=False) for size in rng.integers(15, 501, 5000)]
print_header(
    "300 x 20,000", "Fit, seconds", "`overall()`", "`marginal()`", "Modules", "500 sets", "5,000 sets"
)
for family in ("gaussian", "binomial", "poisson", "cox"):
    y = hd.simulate.outcome(family, 0.5 * X[:, :3].sum(axis=1), rng)
    small = hd.mnr(X[:, :400], y, family=family)
    small.overall(), small.groups({0: range(50)})
    fits = []
    fitting = once(lambda: fits.append(hd.mnr(X, y, family=family)))  # noqa: B023
    groups = [partial(fits[0].groups, dict(enumerate(sets[:count]))) for count in (500, 5000)]
    print_row(
        family,
        fitting,
        *(once(job) / fitting for job in (fits[0].overall, fits[0].marginal, fits[0].groups, *groups)),
    )


def summarised(X, y, **options):
    return hd.mnr(X, y, **options).summary()


def designs(n, p, repeats):
    """Each design's fit and summary, over those of the plain design."""
    X, pair, cohort = expression(n, p), np.arange(n) // 2, np.arange(n) % 3
    eta, age, arm = 0.5 * X[:, :3].sum(axis=1), rng.random(n), rng.random(n) < 0.5
    times = {}
    for family in ("gaussian", "binomial", "poisson", "cox", "ordinal"):
        y = hd.simulate.outcome(family, eta, rng)
        first = rng.logistic(size=n // 2) < eta[::2] - eta[1::2]
        for name, outcome, options in [
            ("Plain", y, {}),
            ("A curved covariate", y, {"covariates": age}),
            ("Pairs", np.c_[first, ~first].ravel() if family == "binomial" else y, {"strata": pair}),
            ("Three cohorts", y, {"strata": cohort}),
            ("Clusters", y, {"clusters": np.arange(n) // 4}),
            ("Weights", y, {"weights": 10**age}),
            ("Interactions", y, {"interact": arm}),
        ]:
            job = partial(summarised, X, outcome, family=family, **options)
            summarised(X[:, :50], outcome, family=family, **options)
            times.setdefault(name, []).append(seconds(job, repeats=repeats, warm=False))
    print_header(f"{n} x {p:,}", "Linear", "Logistic", "Poisson", "Cox", "Ordinal")
    print_row("Plain, seconds", *(plain := times.pop("Plain")))
    for name, each in times.items():
        print_row(name, *np.divide(each, plain))


designs(300, 2000, 3)
designs(500, 19_000, 1)
