"""Inference methods, one a file. Each is `method(X, y, **options)`, and loads on first use."""

from collections.abc import Callable, Iterable
from importlib import import_module
from inspect import signature
from typing import Any

from ..errors import InputError, check_choice

# Each function's name and its module. These return a Result:
INTERVAL_METHODS = {
    "mnr": "mnr.api",
    "screening_mnr": "screening",
    "causal": "causal",
    "desparsified_lasso": "desparsified",
    "ridge_projection": "ridge",
    "multi_split": "splitting",
    "bootstrap_lasso": "bootstrap",
}
# These return a type of their own, with a `table`:
STRUCTURE_METHODS = {
    "covariance_test": "covariance",
    "group_bound": "bound",
    "pc_simple": "pc_simple",
    "pc": "pc",
}
METHODS = INTERVAL_METHODS | STRUCTURE_METHODS


def load_method(name: str, options: Iterable[str] = ()) -> Callable[..., Any]:
    """The method of this name, after checking that it takes these options."""
    check_choice("method", name, METHODS)
    method: Callable[..., Any] = getattr(import_module(f"{__name__}.{METHODS[name]}"), name)
    known = [p.name for p in signature(method).parameters.values() if p.kind is p.KEYWORD_ONLY]
    for option in options:
        if option not in known:
            raise InputError(f"{name} has no option {option}. Leave it out. Its options: {', '.join(known)}.")
    return method
