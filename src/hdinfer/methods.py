"""The registry of methods: where each lives, and what it supports. It loads no numerics."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from .errors import InputError, check_choice
from .families import Family

_ALWAYS = ("family", "event_level", "covariates", "memory", "threads", "progress")
_CAUSES = {
    "clusters": "assumes independent samples",
    "features": "weighs every feature",
    "strata": "has no form within strata",
}


@dataclass(frozen=True)
class Method:
    module: str  # holds a function of the method's name, decorated with `calls.public`
    kind: Literal["intervals", "structure", "selection", "signals"]  # methods with intervals return a Result
    options: tuple[str, ...]  # the shared options that it honours, beyond those that every method does
    fits: Callable[[Family], bool] = lambda family: not family.ordered
    most_features: int | None = None
    within_strata: bool = False  # in every family, and not for survival times alone

    def honours(self, option: str) -> bool:
        return option in (*_ALWAYS, *self.options)


def _linear(family: Family) -> bool:
    return family.linear


def _glm(family: Family) -> bool:
    return family.intercept


def _any(family: Family) -> bool:
    return True


_DESIGNS = ("entry", "weights", "interact", "kinship")
_SUBSET_FITS = ("clusters", "strata", "offset", "features", "client")
_LASSO_FITS = ("offset", "features", "client")
METHODS = {
    "mnr": Method(
        "inference.mnr.api", "intervals", (*_SUBSET_FITS, *_DESIGNS, "device"), _any, within_strata=True
    ),
    "screening_mnr": Method("inference.screening.screening_mnr", "intervals", _SUBSET_FITS),
    "causal": Method("inference.screening.causal", "intervals", ("clusters", "strata", "offset", "client")),
    "desparsified_lasso": Method("inference.lasso.desparsified", "intervals", _LASSO_FITS, _glm),
    "ridge_projection": Method("inference.lasso.ridge", "intervals", _LASSO_FITS, _glm),
    "multi_split": Method("inference.splitting.multi_split", "intervals", _SUBSET_FITS),
    "bootstrap_lasso": Method("inference.lasso.bootstrap", "intervals", ("features", "client"), _linear),
    "covariance_test": Method("inference.structure.covariance", "structure", (), _linear),
    "group_bound": Method("inference.structure.bound", "structure", ("client",), _linear),
    "pc_simple": Method("inference.structure.pc_simple", "structure", (), _linear),
    # At its limit, the correlations take 1.2 GB.
    "pc": Method("inference.structure.pc", "structure", ("client",), _linear, most_features=12_000),
    "signals": Method(
        "inference.mnr.signals.api", "signals", (*_SUBSET_FITS, *_DESIGNS), _any, within_strata=True
    ),
    "scan": Method(
        "inference.mnr.scan",
        "signals",
        ("clusters", "strata", "offset", "entry", "weights", "kinship"),
        _any,
        within_strata=True,
    ),
    "select": Method("selection", "selection", ("strata", "offset", "client")),
}


def names(*kinds: str) -> list[str]:
    return [name for name, method in METHODS.items() if method.kind in kinds]


def load(name: str) -> Any:
    """The public function of this name."""
    check_choice("method", name, METHODS)
    return getattr(import_module(f"{__package__}.{METHODS[name].module}"), name)


def check_honoured(name: str, option: str) -> None:
    if not METHODS[name].honours(option):
        cause = f"{name} {_CAUSES[option]}, so it" if option in _CAUSES else name
        raise InputError(f"{cause} cannot honour {option}. Leave {option} out, or use hd.mnr.")


def check_family(name: str, family: Family) -> None:
    if not METHODS[name].fits(family):
        if family.ordered:
            raise InputError(f"{name} has no form for an ordinal outcome. Use hd.mnr.")
        if family.survival:
            raise InputError(f"{name} has no form for survival times. Use hd.mnr or hd.multi_split.")
        raise InputError(
            f"{name} is for a continuous outcome, and this one is {family}. Use hd.mnr, or set "
            'family="gaussian" to treat a numeric outcome as continuous.'
        )
