"""Text and HTML forms that all results share."""

from html import escape

import pandas as pd

from ..errors import listing, printable

type Block = str | pd.DataFrame


class Summary(str):
    """Text that shows itself as it is at a prompt, and as HTML in a notebook."""

    parts: list[Block]

    @classmethod
    def of(cls, parts: list[Block]) -> Summary:
        parts = [printable(part) if isinstance(part, str) else _printable_frame(part) for part in parts]
        lines = (part if isinstance(part, str) else part.to_string(index=False) + "\n" for part in parts)
        summary = cls("\n".join(lines).rstrip())
        summary.parts = parts
        return summary

    def __repr__(self) -> str:
        return str.__str__(self)

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part.to_html(index=False, border=0)
            for part in self.parts
            if len(part)
        )


def _printable_frame(frame: pd.DataFrame) -> pd.DataFrame:
    if all(str(cell).isprintable() for cell in frame.to_numpy().flat):
        return frame
    return frame.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)


class Displayed:
    """A result that shows its summary. A prompt or a debugger starts no search, so it may get an outline."""

    @property
    def summary_is_ready(self) -> bool:
        return True

    def summary(self) -> Summary:
        raise NotImplementedError

    def _outline(self) -> str:
        raise NotImplementedError

    def _shown(self) -> Summary:
        if self.summary_is_ready:
            return self.summary()
        return Summary.of([self._outline(), "Call summary() for the findings, or see table."])

    def __str__(self) -> str:
        return repr(self.summary())

    def __repr__(self) -> str:
        return repr(self._shown())

    def _repr_html_(self) -> str:
        return self._shown()._repr_html_()


def adjusted_for(covariates: list[str]) -> list[str]:
    return [f"Adjusted for {listing(covariates, 10)}."] if covariates else []
