"""Confidence intervals and p-values for regressions with far more features than samples."""

from importlib import import_module
from typing import Any

from .methods import METHODS

# Names load on first use, so that `hdinfer --help` imports no numerics.
_HOMES = {
    "InputError": "errors",
    "Result": "result",
    "Joint": "results.joint",
    "adjust": "results.multiplicity",
    "Graph": "graphs",
    "learn_graph": "graphs",
    "Selection": "selection",
    **{name: method.module for name, method in METHODS.items()},
    "mnr_many": "inference.mnr.many",
    "cross_validate": "inference.mnr.learning",
    "Validation": "validation",
    "load": "inference.loading",
    "compare": "inference.compare",
    "calibrate": "inference.calibrate",
    "read": "files",
    "read_kinship": "files.square",
    "signals_from_summary": "inference.summary_statistics",
    "prepare": "preparation.prepare",
}
_MODULES = ("plots", "report", "simulate")

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
