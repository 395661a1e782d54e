"""Match two lists of sample ids, whether they come from data frames or from files."""

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Ints
from ..errors import InputError, listing


def among(ids: pd.Index, others: pd.Index) -> Bools:
    """As `ids.isin(others)`, which for Arrow's text converts each id in Python, a hundred times as slowly."""
    return np.asarray(ids.to_flat_index().astype(object).isin(others.to_flat_index().astype(object)))


def match_ids(
    ours: pd.Index, theirs: pd.Index, owners: tuple[str, str], remedy: str, notes: list[str]
) -> Ints:
    """Each of our ids' position among theirs, or -1. `remedy` is what else the user can do about an error."""
    first, second = owners
    positions = np.flatnonzero(among(theirs, ours))
    if len(positions) == 0:
        raise InputError(
            f"{first} and {second} share no sample id: the first has {listing(ours, 3)}, and the second "
            f"{listing(theirs, 3)}. Spell the ids alike, or {remedy}."
        )
    for ids, others, owner, other in ((ours, theirs, first, second), (theirs, ours, second, first)):
        shared = among(ids, others)
        check_unique(ids[shared], owner, remedy)
        if len(left := ids[~shared]):
            notes.append(f"Left out {len(left):,} of {owner} unmatched in {other}: {listing(left)}.")
    found = theirs[positions].get_indexer(ours)
    return np.where(found < 0, -1, positions[found])


def shifted_by_one(ours: pd.Index, theirs: pd.Index) -> bool:
    """Whether one side counts from 0 to n - 1 and the other to n without a 0, though some may be lacking."""
    sides = [{*map(str, ids)} for ids in (ours.tolist(), theirs.tolist())]
    if not all(side and all(map(str.isdecimal, side)) for side in sides):
        return False
    low, high = sorted(({*map(int, side)} for side in sides), key=max)
    return 0 in low - high and max(high) == max(low) + 1 and 2 * min(len(low), len(high)) > max(high)


def row_numbers_error(ours: pd.Index, theirs: pd.Index, owners: tuple[str, str], remedy: str) -> InputError:
    first, second = (
        f"{listing(ids, 3)} in {owner}" for ids, owner in zip((ours, theirs), owners, strict=True)
    )
    return InputError(
        f"The ids look like row numbers, and differ: {first}; {second}. pandas counts from 0 and R from 1, "
        f"so matching them could pair the wrong samples. Give both the same sample ids, or {remedy}."
    )


def check_unique(ids: pd.Index, owner: str, remedy: str) -> None:
    if not ids.is_unique:
        raise InputError(
            f"{owner} repeats the sample ids {listing(ids[ids.duplicated()].unique())}. Give each sample "
            f"its own id, or {remedy}. Declare repeated samples of one subject as clusters."
        )
