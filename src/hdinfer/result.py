"""The one result type of every method that yields intervals."""

import warnings
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from .errors import InputError
from .results.analysis import Analysis

if TYPE_CHECKING:
    from .prediction.predictor import Predictor
    from .validation import Validation

# A stored result's entries, and the attributes that hold them
_STORED = {
    name.lstrip("_"): name
    for name in (
        *(
            "study",
            "done",
            "family",
            "method",
            "level",
            "options",
            "tests",
            "notes",
            "table",
            "provenance",
            "rate",
        ),
        *(
            "requested",
            "given_groups",
            "signal_notes",
            "_columns",
            "_estimates",
            "_p_holm",
            "_robust",
            "_signals",
        ),
        *(
            "_candidates",
            "_probabilities",
            "_overall",
            "_marginal",
            "_mixed",
            "_modules",
            "_covariates",
            "_predictor",
        ),
    )
}


class Result(Analysis):
    __doc__ = Analysis.__doc__
    _page: str | None = None  # the report of a loaded result

    def groups(self, sets: Any = None) -> pd.DataFrame:
        if isinstance(sets, str | PathLike):
            from .files.gene_sets import read_gene_sets

            sets = read_gene_sets(sets)
        return super().groups(sets)

    groups.__doc__ = Analysis.groups.__doc__

    def report(self, path: str | PathLike[str]) -> None:
        """Write the whole analysis as one HTML file that works offline."""
        from .report import write_page, write_report

        write_report(self, path) if self._page is None else write_page(path, self._page)

    @cached_property
    def _predictor(self) -> Predictor | str:
        """Or why there is none."""
        from .prediction.predictor import Predictor

        problem, model = self.problem, self.model
        try:
            with self.runner.session():
                return Predictor.of(problem, model.coefficients())
        except InputError as error:
            return str(error)

    @property
    def predictor(self) -> Predictor:
        if isinstance(self._predictor, str):
            raise InputError(self._predictor)
        return self._predictor

    def predict(
        self,
        X: Any,
        *,
        covariates: Any = None,
        strata: Any = None,
        offset: Any = None,
        interact: Any = None,
        times: Any = None,
        rescale: bool | None = None,
    ) -> Any:
        """Predict new samples by the posterior mean, background included.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Features are matched by name. They are transformed as the training data were, unless
            `prepare` has done so. Up to a fifth may be absent, and values may be missing.
        covariates, strata, offset, interact : optional
            As in the fit. Without `offset`, a count is predicted for one unit of exposure.
        times : list of numbers, optional
            For survival: give the chance of surviving to each.
        rescale : bool, optional
            Whether to give each feature the training data's mean and SD. By default, if X is on another
            scale.

        Returns
        -------
        pandas.Series
            The mean, the event's probability, the rate, the expected level counted from 0, or the log
            relative hazard. With `times`, a data frame. Its ``attrs["notes"]`` are also given as warnings.
        """
        variables = {"covariates": covariates, "strata": strata, "offset": offset, "interact": interact}
        return warned(self.predictor.predict(X, times, rescale=rescale, **variables))

    def validate(self, X: Any, y: Any, **options: Any) -> Validation:
        """Score the predictions on a second cohort, and test whether each signal replicates.

        The options are `rescale`, as in `predict`, and the second cohort's `covariates`, `clusters`,
        `strata`, `offset`, `entry`, `weights`, `interact` and `event_level`, as in `mnr`.
        """
        from .validation import ONLY, validate

        return validate({ONLY: self}, X, y, options)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the answers, the report and what predictions need to one file, for `load`.

        It holds no row of X.
        """
        from .files.atomic import check_writable
        from .files.result_file import write_result
        from .report import report_page

        check_writable(path)
        write_result(path, {"result": self.stored(), "page": self._page or report_page(self)})

    def stored(self) -> dict[str, Any]:
        if self._live is not None:
            _ = (
                self.summary(),
                self.marginal(),
                self.alone(),
                self._probabilities,
                self._candidates,
                self._predictor,
            )
            if self.model.finder:
                _ = self.signals(fdr=0.1), self._modules, self._covariates
        return {key: vars(self)[name] for key, name in _STORED.items() if name in vars(self)}

    @classmethod
    def restored(cls, stored: dict[str, Any], page: str | None = None) -> Self:
        result = cls.__new__(cls)
        vars(result).update({_STORED[key]: value for key, value in stored.items()}, _live=None, _page=page)
        return result


def warned(prediction: Any) -> Any:
    for note in prediction.attrs["notes"]:
        warnings.warn(note, stacklevel=3)
    return prediction
