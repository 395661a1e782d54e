"""The registry of methods: where each lives, and what it supports. It loads no numerics."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from .errors import InputError, check_choice
from .families import FAMILIES, Family

_ALWAYS = ("family", "event_level", "covariates", "memory", "threads", "progress")


@dataclass(frozen=True)
class Method:
    module: str  # holds a function of the method's name, decorated with `calls.public`
    kind: Literal["intervals", "structure", "selection"]  # methods with intervals return a Result
    options: tuple[str, ...]  # the shared options that it honours, beyond those that every method does
    fits: Callable[[Family], bool] = lambda family: True

    def honours(self, option: str) -> bool:
        return option in (*_ALWAYS, *self.options)


def _linear(family: Family) -> bool:
    return family.linear


def _glm(family: Family) -> bool:
    return not family.survival


_SUBSET_FITS = ("clusters", "strata", "offset", "features", "client")
_LASSO_FITS = ("offset", "features", "client")
METHODS = {
    "mnr": Method("inference.mnr.api", "intervals", (*_SUBSET_FITS, "device")),
    "screening_mnr": Method("inference.screening.screening_mnr", "intervals", _SUBSET_FITS),
    "causal": Method("inference.screening.causal", "intervals", ("clusters", "strata", "offset", "client")),
    "desparsified_lasso": Method("inference.lasso.desparsified", "intervals", _LASSO_FITS, _glm),
    "ridge_projection": Method("inference.lasso.ridge", "intervals", _LASSO_FITS, _glm),
    "multi_split": Method("inference.splitting.multi_split", "intervals", _SUBSET_FITS),
    "bootstrap_lasso": Method("inference.lasso.bootstrap", "intervals", ("features", "client"), _linear),
    "covariance_test": Method("inference.structure.covariance", "structure", (), _linear),
    "group_bound": Method("inference.structure.bound", "structure", ("client",), _linear),
    "pc_simple": Method("inference.structure.pc_simple", "structure", (), _linear),
    "pc": Method("inference.structure.pc", "structure", ("client",), _linear),
    "select": Method("selection", "selection", ("strata", "offset", "client")),
}


def names(*kinds: str) -> list[str]:
    return [name for name, method in METHODS.items() if method.kind in kinds]


def load(name: str) -> Any:
    """The public function of this name."""
    check_choice("method", name, METHODS)
    return getattr(import_module(f"{__package__}.{METHODS[name].module}"), name)


def check_family(name: str, family: Family) -> None:
    if not METHODS[name].fits(family):
        fitted = [other.name for other in FAMILIES.values() if METHODS[name].fits(other)]
        wanted = "continuous" if len(fitted) == 1 else " or ".join(fitted)
        declare = ', or set family="gaussian" to treat a numeric outcome as continuous'
        remedy = "Use hd.mnr" + (declare if family.binary else "")
        raise InputError(f"{name} is for a {wanted} outcome, and this one is {family}. {remedy}.")
