"""The stored form of a graph: one JSON object, described in docs/graphs.md.

Every later release must read every version of it, so a change of layout takes a new version number.
"""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Lists
from ..errors import InputError
from .atomic import FilePath, atomic_write
from .opening import reading

_FORMAT, _VERSION = "hdinfer-graph", 1


def write_graph(path: FilePath, names: pd.Index, lists: Lists, method: str, options: dict[str, Any]) -> None:
    content = {
        "format": _FORMAT,
        "version": _VERSION,
        "method": method,
        "options": options,
        "features": [name if type(name) is int else str(name) for name in names.tolist()],
        "sizes": lists.sizes.tolist(),
        "neighbours": lists.items.tolist(),
    }
    with atomic_write(path) as draft:
        draft.write_text(json.dumps(content, separators=(",", ":")) + "\n", encoding="utf-8")


def read_graph(path: FilePath) -> tuple[pd.Index, Lists, str, dict[str, Any]]:
    """What `write_graph` was given."""
    content = None
    with reading(path) as found, suppress(ValueError, RecursionError):
        content = json.loads(found.read_bytes())
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise InputError(
            f"{path} is not a saved graph, or is cut short. Write one with graph.save or hdinfer graph."
        )
    if content.get("version") != _VERSION:
        raise InputError(
            f"{path} has format version {content.get('version')!r:.20}, and this release reads version "
            f"{_VERSION}. Upgrade hdinfer, or learn the graph again."
        )
    if not _is_sound(content):
        raise InputError(f"The graph in {path} is damaged. Learn it and save it again.")
    lists = Lists.sized(*(np.array(content[key], np.int64) for key in ("sizes", "neighbours")))
    return pd.Index(content["features"]), lists, content["method"], content["options"]


def _is_sound(content: dict[str, Any]) -> bool:
    kinds = {"method": str, "options": dict, "features": list, "sizes": list, "neighbours": list}
    if not all(isinstance(content.get(key), kind) for key, kind in kinds.items()):
        return False
    names, sizes, neighbours = content["features"], content["sizes"], content["neighbours"]
    return (
        set(map(type, names)) <= {str, int}
        and 0 < len(names) == len(set(names)) == len(sizes)
        and all(_are_positions(numbers, len(names)) for numbers in (sizes, neighbours))
        and sum(sizes) == len(neighbours)
    )


def _are_positions(numbers: list[Any], count: int) -> bool:
    whole = set(map(type, numbers)) <= {int}
    return whole and min(numbers, default=0) >= 0 and max(numbers, default=0) < count
