"""Open a saved result."""

from os import PathLike

from ..errors import InputError
from ..files.result_file import read_result
from ..result import Result
from .mnr.classes import Classes


def load(path: str | PathLike[str]) -> Result | Classes:
    """Open the file of `Result.save`. Nothing in it is run.

    The result has the table, the findings, the summary and the report, and can predict and validate. A new
    question, such as a joint test or other gene sets, needs the data.
    """
    stored = read_result(path)
    try:
        return (
            Classes.restored(stored)
            if "classes" in stored
            else Result.restored(stored["result"], stored["page"])
        )
    except (AttributeError, KeyError) as error:
        raise InputError(f"The result in {path} is damaged. Fit and save it again.") from error
