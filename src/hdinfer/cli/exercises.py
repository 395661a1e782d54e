"""Small analyses that between them call every kernel, with every type of argument that it meets."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import hdinfer as hd

from .. import graphs, methods, selection
from ..errors import InputError
from ..families import FAMILIES, Family

_SAMPLES, _FEATURES = 90, 120


def exercises() -> dict[str, Callable[[], None]]:
    """In an order in which neighbours share few kernels, since those run at the same time."""
    families = sorted(FAMILIES.values(), key=lambda family: family.intercept)
    return {
        **{f"mnr, {family}": partial(_default_method, family) for family in families},
        "features": _features_alone,
        **{f"others, {family}": partial(_other_methods, family) for family in families},
    }


def _study(family: Family, n: int = _SAMPLES, p: int = _FEATURES) -> tuple[Any, Any]:
    X = hd.simulate.features("toeplitz", n, p)
    return X, hd.simulate.outcome(family.name, X[:, 0] - X[:, p // 2])


def _default_method(family: Family) -> None:
    X, y = _study(family)
    designs: list[dict[str, Any]] = [{}, {"errors": "classical"}, {"clusters": np.arange(_SAMPLES) % 30}]
    for options in [*designs, {"strata": np.arange(_SAMPLES) % 3}]:
        fit = hd.mnr(X, y, family=family.name, threads=1, **options)
        fit.summary()
        fit.groups()
        fit.joint([0, 1]).summary()
        fit.explain(0)
    fit.validate(X, y)


def _other_methods(family: Family) -> None:
    X, y = _study(family)
    calls = [partial(getattr(hd, name), X, y) for name in methods.names("intervals", "structure")]
    calls += [partial(hd.select, X, y, method=name) for name in selection.METHODS]
    tall = _study(family, 10 * _SAMPLES, 12)
    for call in [
        *calls,
        partial(hd.select, *tall, method="lasso", tuning="cv"),
        partial(hd.desparsified_lasso, *tall),
    ]:
        with suppress(InputError):  # not every method has a form for every family
            call(family=family.name, threads=1)


def _features_alone() -> None:
    X = hd.simulate.features("toeplitz", _SAMPLES, _FEATURES)
    for name in graphs.METHODS:
        hd.learn_graph(X, method=name, threads=1)
    X[::7, ::5] = np.nan
    hd.prepare(X, missing="impute", threads=1)
