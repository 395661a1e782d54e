"""One spelling for a typed value, so that the number 7.0 matches the text "7"."""

from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd


def spelt(value: Any) -> str:
    """The value as a text file would hold it."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date) else str(value)
