"""Jobs beside the main one, in Grams: the time of `X32.T @ X32` on the same matrix. Unix only."""

import signal
import time
from functools import partial

import numpy as np
from mnr import wide
from timing import peak_bytes, print_header, print_row, seconds

import hdinfer as hd

once = partial(seconds, repeats=1, warm=False)


def gram(X):
    single = X.astype(np.float32)
    return seconds(lambda: single.T @ single, 2, warm=False)


def second_opinions():
    (X, y), small = wide(300, 20_000), wide(60, 5000)
    floor = gram(X)
    for label, function in {
        "`desparsified_lasso`": hd.desparsified_lasso,
        "The nodewise graph": lambda X, _: hd.learn_graph(X, "nodewise"),
        "`multi_split`": hd.multi_split,
    }.items():
        function(*small)
        print_row(
            f"{label} at 300 x 20,000", taken := once(partial(function, X, y)), f"{taken / floor:.1f} Grams"
        )


def cohort():
    X, y = wide(5000, 5000)
    floor, dense = gram(X), y + X @ np.random.default_rng(1).normal(0, 5000**-0.5, 5000)
    for label, outcome in (("five effects", y), ("and 5,000 tiny ones", dense)):
        taken = seconds(partial(hd.mnr, X, outcome), 2, warm=False)
        print_row(f"`mnr` at 5,000 x 5,000, {label}", taken, f"{taken / floor:.1f} Grams")
    before, delays = signal.signal(signal.SIGALRM, signal.default_int_handler), []
    for moment in np.linspace(0.05, 0.8, 6) * taken:
        start = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, moment)
        try:
            hd.mnr(X, dense)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - start - moment)
    signal.signal(signal.SIGALRM, before)
    print_row("Ctrl-C there, the longest wait of six", max(delays), "")


def tall():
    for size in (None, 4):
        times = [
            seconds(partial(hd.mnr, *wide(n, 50), clusters=size and np.arange(n) // size), 2)
            for n in (3000, 30_000, 300_000)
        ]
        steps = " and ".join(f"{ratio:.1f}" for ratio in np.divide(times[1:], times[:-1]))
        label = "The same, in clusters of 4" if size else "`mnr` at 300,000 x 50"
        print_row(label, times[-1], f"Each tenfold from 3,000 samples takes {steps} times as long")


GAPPY = """
import numpy as np, hdinfer as hd
rng = np.random.default_rng(1)
X = hd.simulate.features("toeplitz", 300, 20_000, rng)
Y = X @ (0.6 * (rng.random((20_000, 30)) < 5 / 20_000)) + rng.standard_normal((300, 30))
Y[rng.random(Y.shape) < 0.05] = np.nan
one, many = (lambda: hd.mnr(X, Y[:, 0])), (lambda: hd.mnr_many(X, Y, memory="200MB"))
"""


def gappy_outcomes():
    exec(GAPPY, calls := {})
    single, taken = seconds(calls["one"]), once(calls["many"])
    extra = (peak_bytes(f"{GAPPY}many()") - peak_bytes(f"{GAPPY}one()")) / 1e6
    label = '30 outcomes that each miss other samples, 300 x 20,000, `memory="200MB"`'
    print_row(label, taken, f"{taken / single:.1f} single fits, and {extra:.0f} MB more than one")


if __name__ == "__main__":
    print_header("Job", "Seconds", "Ratio")
    for job in (gappy_outcomes, cohort, tall, second_opinions):
        job()
