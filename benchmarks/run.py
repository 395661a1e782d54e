"""Run every benchmark, or those named, each in its own process. Prints Markdown.

Usage: python benchmarks/run.py [NAME ...]
"""

import subprocess
import sys
from pathlib import Path

NAMES = (
    "mnr",
    "signals",
    "questions",
    "prediction",
    "genetics",
    "scale",
    "corners",
    "paths",
    "graphs",
    "selection",
    "other_methods",
    "structure",
    "files",
    "imputation",
    "report",
    "sweep",
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name}. Choose from: {', '.join(NAMES)}.")
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
