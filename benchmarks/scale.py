"""Many outcomes, many features, many samples, threads and a Dask cluster. Takes about five minutes."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from mnr import wide
from timing import peak_bytes, print_header, print_row, seconds

import hdinfer as hd

once = partial(seconds, repeats=1, warm=False)


def in_own_process(X, y):
    """Seconds, and the whole process's peak memory over that of X, which it also holds."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "data.npz", X=X, y=y)
        start = time.perf_counter()
        code = f"import hdinfer as hd, numpy; d = numpy.load(r'{folder}/data.npz'); hd.mnr(d['X'], d['y'])"
        peak = peak_bytes(code)
        return time.perf_counter() - start, peak / X.nbytes


def outcomes_and_threads():
    X, y = wide(500, 19_000)
    rng = np.random.default_rng(12)
    Y = X @ (0.6 * (rng.random((19_000, 24)) < 5 / 19_000)) + rng.standard_normal((500, 24))
    single, many = seconds(partial(hd.mnr, X, y)), once(partial(hd.mnr_many, X, Y))
    print_row("24 outcomes at 500 x 19,000", many, f"{many / single:.2f} single fits")
    one, two = (seconds(partial(hd.mnr, X, y, threads=threads), warm=False) for threads in (1, 2))
    print_row("Two threads at 500 x 19,000", two, f"{one / two:.2f} times as fast as one")


def many_features():
    small, large = wide(500, 19_000), wide(500, 190_000)
    for label, options in (
        ("A window graph", {"graph": "window"}),
        ("100 chosen features", {"features": range(100)}),
    ):
        base, tenfold = (seconds(partial(hd.mnr, *data, **options), 2) for data in (small, large))
        print_row(f"{label} at 500 x 190,000", tenfold, f"{tenfold / base:.1f} times the time at 19,000")
    square = np.ones((6000, 6000), np.float32)
    floor = 500 * 190_000**2 * seconds(partial(np.matmul, square, square + 1), 2) / (2 * 6000**3)
    elapsed, memory = in_own_process(*large)
    print_row("500 x 190,000", elapsed, f"{elapsed / floor:.2f} times the floor; peak {memory:.2f} times X")


def many_samples():
    X, y = wide(50_000, 500)
    elapsed, memory = in_own_process(X, y + X @ np.random.default_rng(13).normal(0, 0.003, 500))
    print_row("50,000 x 500", elapsed, f"peak {memory:.2f} times X")


def cluster():
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        print_row("Two Dask workers", None, "")
        return
    X, y = wide(500, 50_000)
    threaded = once(partial(hd.mnr, X, y))
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as workers,
        Client(workers) as client,
    ):
        hd.mnr(*wide(500, 9000), client=client)
        spread = once(partial(hd.mnr, X, y, client=client))
    print_row("Two Dask workers at 500 x 50,000", spread, f"{spread / threaded:.2f} times the threaded time")


if __name__ == "__main__":
    print_header("Job", "Seconds", "Ratio")
    outcomes_and_threads()
    many_samples()
    cluster()
    many_features()
