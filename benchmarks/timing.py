"""What the benchmarks share: warm timings, peak memory, R peers, and Markdown tables."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"


def seconds(function, repeats=3, warm=True):
    """The best of several runs, after one that is not timed."""
    if warm:
        function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(code):
    """The peak resident memory of a fresh Python process that runs this code. Linux only."""
    report = "\nprint(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
    done = subprocess.run([sys.executable, "-c", code + report], capture_output=True, text=True, check=True)
    return 1024 * int(done.stdout.split()[-1])


def r_seconds(package, setup, call):
    """The seconds that one R call takes, or None if R or the package is missing."""
    if not shutil.which("Rscript"):
        return None
    script = (
        f"if (!requireNamespace('{package}', quietly = TRUE)) quit(status = 3); library({package}); "
        f"{setup}; cat('\\n', system.time({{{call}}})[['elapsed']])"
    )
    done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
    if done.returncode == 3:
        return None
    done.check_returncode()
    return float(done.stdout.split()[-1])


def print_header(*names):
    print("\n| " + " | ".join(names) + " |\n|" + " --- |" * len(names), flush=True)


def print_row(*cells):
    """Numbers get three significant digits. None stands for a peer that is not installed."""
    words = (
        "not installed" if c is None else f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c)
        for c in cells
    )
    print("| " + " | ".join(words) + " |", flush=True)
