"""The survival study whose fits by R are stored in the reference folder."""

from pathlib import Path

import pandas as pd

NAMES = ["entry", "strata", "weights", "all"]


def cox_design(name):
    """X, the outcome, and the options of one design."""
    data = pd.read_csv(Path(__file__).parent / "reference" / "designs_data.csv")
    every = {"entry": data.entry, "strata": data.site, "weights": data.w}
    options = {k: v for k, v in every.items() if name in (k, "all") or (k, name) == ("entry", "strata")}
    return data[["a", "b", "c"]], (data.time, data.cause), {"event_level": 1, **options}
