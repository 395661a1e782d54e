"""From the names in a user's sets to the features that they mean."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from ..core.arrays import Lists
from ..problem.annotation import Places, region_of
from ..problem.features import FeatureMap

_SEVERAL = re.compile(r"\s*(?:;|///)\s*")
# Ensembl's and RefSeq's versions, and the mark of a repeated name. Other dots belong to the name.
_VERSION = re.compile(r"^(ens[a-z]*\d+|[nx][mrp]_\d+)\.\d+(?:_par_y)?$|#\d+$")
_LOOSELY = "ignoring letter case and versions, and splitting at ; and ///"


class GeneSets(dict[str, list[str]]):
    """From a file, whose second cells describe the sets, unless it has no such column."""

    descriptions: dict[str, str]


class Members:
    """A name may be a feature's own, a symbol, a usual variant of either, or a region. Earlier ones win."""

    def __init__(self, features: FeatureMap) -> None:
        self._features, self.manners = features, dict[str, None]()
        self._own = {str(name): [position] for position, name in enumerate(features.names)}
        self._symbols: dict[str, list[int]] = {}
        for position, symbol in enumerate(features.annotation.get("symbol", ())):
            if isinstance(symbol, str):
                self._symbols.setdefault(symbol, []).append(position)

    @cached_property
    def _variants(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for name, positions in chain(self._own.items(), self._symbols.items()):
            for key in _keys(name):
                found.setdefault(key, []).extend(positions)
        return found

    @cached_property
    def _places(self) -> Places:
        return Places(self._features.annotation, "A region")

    def meanings(self, names: list[str]) -> Lists:
        found = [self._meaning(name) for name in names]
        return Lists.sized(np.array([*map(len, found)], np.int64), np.array([*chain(*found)], np.int64))

    def _meaning(self, name: str) -> list[int]:
        if name in self._own:
            return self._own[name]
        exact = self._symbols.get(name, [])
        if found := sorted({*chain(*(self._variants.get(key, ()) for key in _keys(name)))}):
            self.manners["by symbol" if found == exact else _LOOSELY] = None
        elif (region := region_of(name)) and (found := self._places.between(*region).tolist()):
            self.manners["as regions"] = None
        return found


def _keys(name: str) -> Iterator[str]:
    return (_VERSION.sub(r"\1", part) for part in _SEVERAL.split(name.strip().casefold()) if part)
