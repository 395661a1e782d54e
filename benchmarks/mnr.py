"""The main job: MNR and its summary, beside hidimstat's table and the one product that it cannot avoid."""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
from timing import peak_bytes, print_header, print_row, seconds

import hdinfer as hd

FAMILIES = ("gaussian", "binomial", "poisson", "cox")


def wide(n, p, family="gaussian", seed=11):
    """Five clear effects among correlated features."""
    rng = np.random.default_rng(seed)
    X = hd.simulate.features("toeplitz", n, p, rng)
    return X, hd.simulate.outcome(family, X[:, rng.choice(p, 5, replace=False)] @ np.full(5, 0.6), rng)


def summarised(X, y, **options):
    """What a user waits for."""
    return hd.mnr(X, y, **options).summary()


def beside_hidimstat():
    print_header("Linear, 200 x 500", "hdinfer, ms", "hidimstat, ms", "Times faster")
    for name in ("toeplitz", "ar2"):
        X, y, *_ = hd.simulate.study(name, seed=11)
        ours = seconds(partial(summarised, X, y), 20)
        try:
            from hidimstat import DesparsifiedLasso
        except ImportError:
            print_row(name, 1e3 * ours, None, None)
            continue
        with warnings.catch_warnings(action="ignore"):
            theirs = seconds(lambda X=X, y=y: DesparsifiedLasso().fit_importance(X, y))
        print_row(name, 1e3 * ours, 1e3 * theirs, theirs / ours)


def beside_the_product():
    X32 = wide(500, 19_000)[0].astype(np.float32)
    floor = seconds(lambda: X32.T @ X32)
    times = {
        family: seconds(partial(summarised, *wide(500, 19_000, family), family=family)) for family in FAMILIES
    }
    print_header("500 x 19,000", "Seconds", "Over X32.T @ X32", "Over the linear fit", "Peak, MB")
    print_row("X32.T @ X32", floor, 1.0, "", "")
    for family, time in times.items():
        code = (
            "import hdinfer as hd; X = hd.simulate.features('toeplitz', 500, 19_000); "
            f"hd.mnr(X, hd.simulate.outcome('{family}', X[:, 0]), family='{family}').summary()"
        )
        print_row(family, time, time / floor, time / times["gaussian"], peak_bytes(code) / 1e6)


def more_samples():
    print_header("50 features", "Seconds", "Over a tenth of the samples")
    times = {n: seconds(partial(summarised, *wide(n, 50)), 2) for n in (3_000, 30_000, 300_000)}
    for n, time in times.items():
        print_row(f"{n:,}", time, time / times[n // 10] if n // 10 in times else "")


def first_use():
    print_header("A new process at the published size", "First ever, seconds", "Later, seconds")
    for name in FAMILIES:
        code = (
            "import hdinfer as hd; X = hd.simulate.features('toeplitz', 200, 500); "
            f"hd.mnr(X, hd.simulate.outcome('{name}', X[:, 0]), family='{name}').summary()"
        )
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            run = partial(
                subprocess.run, [sys.executable, "-c", code], env=environment, capture_output=True, check=True
            )
            print_row(name, seconds(run, 1, warm=False), seconds(run, 2, warm=False))


if __name__ == "__main__":
    beside_hidimstat()
    beside_the_product()
    more_samples()
    first_use()
