"""A feature selector, a regressor and a classifier for scikit-learn. Needs the `sklearn` extra."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from . import methods
from .core.arrays import Bools, Floats
from .core.blocks import Runner
from .errors import InputError, check_choice, check_probability, import_extra
from .families import BINOMIAL, GAUSSIAN, FamilyName
from .inference.mnr.learning import learn
from .problem import Abilities, Design, build_problem
from .problem.matrix import Matrix
from .problem.problem import MIN_SAMPLES
from .results.multiplicity import METHODS as ADJUSTMENTS
from .results.multiplicity import adjust

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data  # noqa: E402


class InferenceSelector(SelectorMixin, BaseEstimator):
    """Keep the features that have a significant effect, given all the others.

    Parameters
    ----------
    method : str
        The name of a method that yields intervals, such as "mnr" or "desparsified_lasso".
    control : str
        "signals" keeps every member of `Result.signals`, so a feature with a near twin is not lost.
        Any method of `hd.adjust`, such as "holm" or "bh", keeps single features.
    alpha : float
        The error rate.
    family : str, optional
        As in `hd.mnr`.
    options : dict, optional
        Further options of the method, such as ``{"graph": "psi", "threads": 1}``.

    Attributes
    ----------
    result_ : Result
    pvalues_ : ndarray of shape (n_features,)
    support_ : ndarray of bool, of shape (n_features,)
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where X has names.
    """

    def __init__(
        self,
        method: str = "mnr",
        *,
        control: str = "signals",
        alpha: float = 0.05,
        family: FamilyName | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.control = control
        self.alpha = alpha
        self.family = family
        self.options = options

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        covariates: Any = None,
        clusters: Any = None,
        strata: Any = None,
        offset: Any = None,
    ) -> Self:
        """Test every feature. Rows are matched by position, as everywhere in scikit-learn.

        A survival outcome is a structured array of event flags (bool) and times, as in scikit-survival.
        """
        check_choice("method", self.method, methods.names("intervals"))
        check_choice("control", self.control, ["signals", *ADJUSTMENTS])
        check_probability("alpha", self.alpha)
        checks = {"accept_sparse": ("csc", "csr"), "ensure_min_samples": MIN_SAMPLES}
        if isinstance(y, np.ndarray) and y.dtype.names:
            values, outcome = validate_data(self, X, **checks), _survival(y)
        else:
            values, outcome = validate_data(self, X, y, **checks)
        per_sample = {"covariates": covariates, "clusters": clusters, "strata": strata, "offset": offset}
        options = {name: _unlabelled(given) for name, given in per_sample.items() if given is not None}
        check_consistent_length(values, y)
        options = {"family": self.family, **(self.options or {}), **options}
        names = pd.Index(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        matrix = Matrix(values, names, pd.RangeIndex(values.shape[0]), False)
        result = methods.load(self.method)(matrix, outcome, **options)
        if isinstance(result, Mapping):
            raise InputError(
                f"y has {len(result)} classes, and this needs two classes. Compare one with the rest."
            )
        self.result_ = result
        self.pvalues_ = self.result_.table["p_value"].reindex(names).to_numpy()
        if self.control == "signals":
            kept = [name for features in self.result_.signals(self.alpha)["features"] for name in features]
        else:
            kept = self.result_.table.index[adjust(self.result_, self.control) <= self.alpha]
        self.support_ = names.isin(kept)
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class _Predicting(BaseEstimator):
    def __init__(self, *, random_state: int | None = 0, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _validated(self, X: Any, y: Any, **checks: Any) -> tuple[Any, np.ndarray]:
        values, y = validate_data(self, X, y, accept_sparse="csc", ensure_min_samples=MIN_SAMPLES, **checks)
        return values, y

    def _learn(self, values: Any, outcomes: list[np.ndarray], family: FamilyName) -> None:
        matrix = Matrix(
            values, pd.RangeIndex(values.shape[1]), pd.RangeIndex(values.shape[0]), False, independent=True
        )
        designs, able = dict[bytes, Design](), Abilities(tests=False)
        with Runner(None if self.n_jobs in (None, -1) else self.n_jobs, progress=False).session() as runner:
            problems = [build_problem(matrix, y, designs, able, family=family) for y in outcomes]
            self.predictors_ = learn(problems, runner, self.random_state or 0)
        slopes = np.array(
            [each.slopes[0] / np.maximum(each.reference.sd, 1e-300) for each in self.predictors_]
        )
        self.coef_ = slopes if is_classifier(self) else slopes[0]

    def _means(self, X: Any) -> Floats:
        check_is_fitted(self)
        values = validate_data(self, X, accept_sparse="csc", reset=False)
        return np.transpose([each.predict(values, rescale=False).to_numpy() for each in self.predictors_])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class MNRRegressor(RegressorMixin, _Predicting):
    """The predictions of `hd.mnr` for a continuous outcome, without its table. Nothing needs tuning.

    Parameters
    ----------
    random_state : int
    n_jobs : int, optional
        Threads. By default, every core.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    """

    def fit(self, X: Any, y: Any) -> Self:
        values, y = self._validated(X, y, y_numeric=True)
        self._learn(values, [y], GAUSSIAN.name)
        return self

    def predict(self, X: Any) -> Floats:
        return self._means(X)[:, 0]


class MNRClassifier(ClassifierMixin, _Predicting):
    """As `MNRRegressor`, for two classes, or for each of several against the rest.

    Attributes
    ----------
    classes_ : ndarray
    coef_ : ndarray of shape (1, n_features), or a row for each of several classes
    """

    def fit(self, X: Any, y: Any) -> Self:
        values, y = self._validated(X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError("y has one class only. Give samples of two or more.")
        self._learn(values, [y == each for each in self.classes_[len(self.classes_) == 2 :]], BINOMIAL.name)
        return self

    def predict_proba(self, X: Any) -> Floats:
        chances = self._means(X)
        chances = np.c_[1 - chances, chances] if len(self.classes_) == 2 else chances + 1e-300
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> np.ndarray:
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])


def _survival(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fields = sorted((y[name] for name in y.dtype.names or ()), key=lambda field: field.dtype == bool)
    if [field.dtype == bool for field in fields] != [False, True]:
        raise InputError("A structured y needs two fields: the event flags as bool, and the times.")
    return fields[0], fields[1]


def _unlabelled(values: Any) -> Any:
    return values.reset_index(drop=True) if isinstance(values, pd.Series | pd.DataFrame) else values
