"""What the results of the tests of structure have in common."""

from dataclasses import dataclass

import pandas as pd

from ...errors import check_count
from ...results.display import Block, Displayed, Summary


@dataclass(frozen=True, eq=False, repr=False)
class Structure(Displayed):
    """A result without an interval for each feature. A subclass chooses the rows that its summary shows."""

    table: pd.DataFrame
    headline: str
    notes: list[str]

    def _leading_rows(self) -> pd.DataFrame:
        return self.table

    def summary(self, top: int = 10) -> Summary:
        """The finding, the `top` rows behind it, and what was assumed. Prints as text or HTML."""
        check_count("top", top, 0)
        rows = self._leading_rows().head(top).reset_index()
        for column in rows.select_dtypes(float):
            rows[column] = [f"{value:.3g}" for value in rows[column]]
        shown: list[Block] = [rows] if len(rows) else []
        return Summary.of([self.headline, *shown, *self.notes])
