"""The table's rows, as JSON for the page's script, which draws only those in view."""

import json

from ..results.analysis import Analysis

MOST_ROWS = 100_000  # about 8 MB


def table_data(result: Analysis) -> str:
    table = result.ranked().head(MOST_ROWS)
    numbers = table.drop(columns="status")
    data = {
        "total": len(result.table),
        "names": [str(name) for name in table.index],
        "status": table["status"].tolist(),
        # As text, since JSON has no NaN or infinity.
        "numbers": {name: " ".join(map("{:.4g}".format, numbers[name].tolist())) for name in numbers},
    }
    # Without a "<", no name can end the script element.
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
