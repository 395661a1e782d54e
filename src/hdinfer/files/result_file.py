"""The stored form of a result: a NumPy archive without pickles, described in docs/prediction.md.

Every later release must read every version of it. A record's fields are stored by name, so a new field needs
a default, and any other change to a record needs a new version and a migration here.
"""

import dataclasses
import json
import zlib
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ..core.subset.errors import Errors
from ..errors import InputError
from ..families import FAMILIES, Family
from ..prediction.baseline import Baseline
from ..prediction.coding import Coding
from ..prediction.predictor import Frame, Predictor
from ..prediction.reference import Reference
from ..problem.covariates import Term
from ..problem.features import FeatureMap
from ..problem.interaction import Modifier
from ..problem.matrix import Preparation
from ..problem.problem import Origin
from ..results.estimates import Estimates
from ..results.facts import Done, Study
from ..results.overall import Overall
from ..results.signals import ErrorRate, Found, Rival, Signal
from .atomic import FilePath, atomic_write
from .opening import reading

_FORMAT, _VERSION = "hdinfer-result", 1
_DAMAGE = BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError
_FACTS = Done, Errors, FeatureMap, Modifier, Origin, Preparation, Study
_FINDINGS = ErrorRate, Estimates, Found, Overall, Rival, Signal
# The only classes that a file can make
_RECORDS: dict[str, Any] = {
    each.__name__: each for each in (*_FACTS, *_FINDINGS, Baseline, Coding, Frame, Predictor, Reference, Term)
}


def write_result(path: FilePath, content: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    text = json.dumps({"format": _FORMAT, "version": _VERSION, "content": _encoded(content, arrays)})
    with atomic_write(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, json=np.frombuffer(text.encode(), np.uint8), allow_pickle=False, **arrays)


def read_result(path: FilePath) -> dict[str, Any]:
    with reading(path) as found, found.open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            head = json.loads(arrays["json"].tobytes())
            if (version := {_FORMAT: head["version"]}[head["format"]]) == _VERSION:
                return dict(_decoded(head["content"], arrays))
        except _DAMAGE as error:
            raise InputError(
                f"{path} is not a saved result, or is damaged. Write one with fit.save or hdinfer fit --save."
            ) from error
    raise InputError(f"{path} has format version {version!r:.20}, newer than {_VERSION}. Upgrade hdinfer.")


def _encoded(value: Any, arrays: dict[str, Any]) -> Any:
    """As JSON, in which an object has one key: the kind of its value."""

    def each(values: Any) -> list[Any]:
        return [_encoded(one, arrays) for one in values]

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Family):
        return {"family": value.name}
    if (kind := type(value).__name__) in _RECORDS:
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value)]
        return {kind: {name: _encoded(getattr(value, name), arrays) for name in names}}
    if isinstance(value, list | tuple):
        return each(value) if isinstance(value, list) else {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, pd.DataFrame):
        columns = {name: pd.Index(column, tupleize_cols=False) for name, column in value.items()}
        return {"frame": each([value.index, columns, *[value.attrs] * bool(value.attrs)])}
    if isinstance(value, pd.MultiIndex):
        return {"levels": each(map(value.get_level_values, range(value.nlevels)))}
    if isinstance(value, pd.Index):
        plain = isinstance(value.dtype, np.dtype) and value.dtype.kind in "fiub"
        values = value.to_numpy() if plain else value.to_numpy(object)
        kind = str(value.dtype) if plain or value.dtype in ("str", "Int64") else "object"
        return {"index": each([values, kind, value.name])}
    if isinstance(value, np.ndarray) and value.dtype != object:
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, np.ndarray):
        return {"objects": each(value)}
    return None if value is pd.NA else str(value)


def _decoded(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(each, arrays) for each in value]
    if not isinstance(value, dict):
        return value
    [(kind, inner)] = value.items()
    if kind in _RECORDS:
        return _RECORDS[kind](**{name: _decoded(each, arrays) for name, each in inner.items()})
    inner = _decoded(inner, arrays)
    match kind:
        case "family" | "array":
            return (FAMILIES if kind == "family" else arrays)[inner]
        case "frame":
            index, columns, *attrs = inner
            series = {name: pd.Series(each, index, each.dtype) for name, each in columns.items()}
            frame = pd.DataFrame(series, index)
            frame.attrs = dict(*attrs)
            return frame
        case "index":
            return pd.Index(inner[0], inner[1], name=inner[2], tupleize_cols=False)
        case "levels":
            return pd.MultiIndex.from_arrays(inner)
        case "objects":
            return np.fromiter(inner, object, len(inner))
    return {"tuple": tuple, "dict": dict}[kind](inner)
