"""The neighbour search on a GPU beside the same machine's CPUs. Needs CuPy.

Usage: python benchmarks/gpu.py [SAMPLES FEATURES]
"""

import sys
import time

import numpy as np
from timing import print_header, print_row

import hdinfer as hd

n, p = map(int, sys.argv[1:3]) if len(sys.argv) > 2 else (1000, 450_000)
small = hd.simulate.study("toeplitz")
hd.mnr(small.X, small.y, device="cuda")
data = hd.simulate.study("toeplitz", n=n, p=p)
print_header("Size", "Device", "Seconds", "Largest relative change in a p-value")
tables = {}
for device in ("cuda", "cpu"):
    start = time.perf_counter()
    tables[device] = hd.mnr(data.X, data.y, device=device).table["p_value"]
    elapsed = time.perf_counter() - start
    print_row(f"{n:,} x {p:,}", device, elapsed, float(np.nanmax(abs(tables[device] / tables["cuda"] - 1))))
