"""The groups' section: a plot of the leaders, and a table of them all."""

import numpy as np
import pandas as pd

from ..plots.pathways import groups_chart
from ..results.analysis import Analysis
from ..results.groups import ranked_groups
from ..results.overall import ALPHA
from ..results.rounding import p_texts
from .figures import figure
from .markup import Html, joined, paragraphs
from .table import column, long_table

_PLOTTED = 10


def groups_section(result: Analysis) -> Html:
    if not (shown := result.shown_groups()):
        return Html()
    return groups_part(*shown, learned=result.given_groups is None)


def groups_part(groups: pd.DataFrame, kind: str, learned: bool) -> Html:
    table = ranked_groups(groups)
    key = (
        "“Related” asks whether a group goes with the outcome at all, which any correlate of a real effect "
        "does. “Adds something” asks whether it tells more than the features outside it."
    )
    if learned:
        key += (
            " The modules were learned from the features alone, and each is named after its most typical one."
        )
    parts = [paragraphs([key, *groups.attrs.get("notes", ())])]
    if tested := int(table["p_marginal"].count()):
        chart = groups_chart(table, _PLOTTED)
        title = f"The leading {_PLOTTED} of {tested:,} {kind}." if tested > _PLOTTED else f"The {kind}."
        caption = "A point to the right of the dashed mark is significant at 5%."
        parts.append(figure(chart, "group-tests", title, caption, 20 + 34 * len(chart.texts), wide=True))
    columns = [
        column("Group", [str(name) for name in table.index], "name"),
        column("Size", [str(size) for size in table["size"]]),
        *[column("Not measured", [str(count) for count in table["absent"]])] * bool(table["absent"].any()),
        column("p", p_texts(table["p_marginal"]), group="Related"),
        column("q", p_texts(table["q_marginal"]), group="Related"),
        column("p", p_texts(table["p_value"]), group="Adds something"),
        column("Holm p", p_texts(table["p_holm"]), group="Adds something"),
        column("Leading members", [", ".join(map(str, leads)) for leads in table["leads"]], "name"),
        column("Members", ["\t".join(map(str, names)) for names in table["features"]], "members"),
    ]
    status = table["status"].to_numpy()
    notes = {
        row: ("", f"A test is missing: {status[row]}.") for row in np.flatnonzero(status != "ok").tolist()
    }
    adding = np.flatnonzero(table["p_holm"] <= ALPHA).tolist()
    notes |= dict.fromkeys(adding, ("member", "Adds something beyond the features outside it."))
    return joined([*parts, long_table("groups", "Search for groups or members", columns, notes)])
