"""The one result type of every method that yields intervals."""

from os import PathLike

from .results.analysis import Analysis


class Result(Analysis):
    __doc__ = Analysis.__doc__

    def report(self, path: str | PathLike[str]) -> None:
        """Write the whole analysis as one HTML file that works offline. Needs the `plot` extra."""
        from .report import write_report

        write_report(self, path)
