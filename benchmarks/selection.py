"""Every selector's warm time and peak memory on riboflavin (71 x 4,088), with MNR on top of it."""

from functools import partial

import pandas as pd
from timing import DATA, peak_bytes, print_header, print_row, seconds

import hdinfer as hd
from hdinfer.selection import METHODS

FILE = DATA / "riboflavin.csv.gz"


def main():
    if not FILE.exists():
        print("Skipped: the public data sets are not beside this checkout.")
        return
    X = pd.read_csv(FILE, index_col=0)
    y = X.pop("y")
    print_header("Selector", "Selected", "Seconds", "MNR's p-values", "Peak MB with MNR")
    for method in METHODS:
        selection = hd.select(X, y, method=method)
        time = seconds(partial(hd.select, X, y, method=method), repeats=1, warm=False)
        tested = hd.mnr(X, y, selector=selection).table["p_value"].count()
        peak = peak_bytes(
            f"import hdinfer as hd, pandas as pd; X = pd.read_csv({str(FILE)!r}, index_col=0); "
            f"y = X.pop('y'); hd.mnr(X, y, selector={method!r})"
        )
        print_row(method, len(selection.features), time, tested, peak / 1e6)


if __name__ == "__main__":
    main()
