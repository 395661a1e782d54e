"""The time that the report adds to a 500 x 20,000 fit, and the file's size."""

import sys
import tempfile
from pathlib import Path

from timing import print_header, print_row, seconds

import hdinfer as hd

X, y, *_ = hd.simulate.study("toeplitz", n=500, p=20_000)
fitting = seconds(lambda: hd.mnr(X, y), repeats=2)
fit = hd.mnr(X, y)
print_header("500 x 20,000", "seconds", "share of the fit")
print_row("fit", fitting, 1.0)
signals = seconds(fit.signals, repeats=1, warm=False)
print_row("signals, which the summary needs too", signals, signals / fitting)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "report.html")
    assert "matplotlib" not in sys.modules
    for name in ("first report, with importing matplotlib", "later report"):
        time = seconds(lambda: fit.report(path), repeats=1, warm=False)
        print_row(name, time, time / fitting)
    print(f"\nThe file takes {path.stat().st_size / 1e6:.1f} MB.")
