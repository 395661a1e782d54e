"""Groups of features: from the user's names to columns, and from their tests to a frame and to text."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints, Lists
from ..errors import InputError, listing
from ..problem.features import FeatureMap
from ..problem.from_r import with_plain_text
from .display import Block
from .multiplicity import benjamini_hochberg, holm
from .overall import ALPHA
from .rounding import p_texts

MOST_MEMBERSHIPS = 50_000_000
_LEADS, _LEADING = 5, 3  # members, and groups


class GroupTests(NamedTuple):
    p_marginal: Floats
    p_value: Floats


class Groups(NamedTuple):
    names: pd.Index
    features: Lists  # input positions
    absent: Ints  # how many of each group's names X lacks

    def columns(self, features: FeatureMap) -> tuple[Lists, Lists]:
        """Each group's columns, and those of them that stand for no feature outside it."""
        p, column = len(features.feature_of), features.column_of[self.features.items]
        pairs, inside = np.unique((self.features.owners * p + column)[column >= 0], return_counts=True)
        whole = inside == np.bincount(features.column_of + 1, minlength=p + 1)[1:][pairs % p]
        every, own = (_of_pairs(each, len(self.names), p) for each in (pairs, pairs[whole]))
        return every, own


def _of_pairs(pairs: Ints, groups: int, width: int) -> Lists:
    """From the sorted codes `group * width + member`."""
    return Lists.sized(np.bincount(pairs // width, minlength=groups), pairs % width)


def named_groups(sets: Mapping[Hashable, Any], features: FeatureMap) -> Groups:
    """A name that is no feature's may be a symbol, and then stands for every feature that has it."""
    if not isinstance(sets, Mapping | pd.Series) or len(sets) == 0:
        raise InputError("Give the groups as a mapping from each name to its features, or as a .gmt file.")
    members = []
    for name, each in sets.items():
        each = (
            [each] if isinstance(each, str) and each in features.names else each
        )  # as R passes a list of one
        if isinstance(each, str) or not isinstance(each, Iterable):
            raise InputError(f"The group {name} is {each!r}. Give a list of features.")
        members.append(each.tolist() if hasattr(each, "tolist") else list(each))
    if (total := sum(map(len, members))) > MOST_MEMBERSHIPS:
        raise InputError(f"The groups have {total:,} members in all. Keep at most {MOST_MEMBERSHIPS:,}.")
    codes, asked = pd.factorize(np.fromiter(chain(*members), object, total), use_na_sentinel=False)
    meanings = _meanings([str(name) for name in asked], features)
    if len(meanings.items) == 0:
        raise InputError(
            f"No member of any group ({listing(asked, 3)}) is a feature ({listing(features.names, 3)}). "
            "Use the same kind of names, or give the features' symbols as annotation."
        )
    owners = np.repeat(np.arange(len(members)), [len(each) for each in members])
    owners, codes = np.divmod(_distinct(owners * len(asked) + codes), len(asked))
    found, count = meanings.take(codes), len(features.names)
    pairs = _distinct(np.repeat(owners, found.sizes) * count + found.items)
    absent = np.bincount(owners[found.sizes == 0], minlength=len(members))
    names = pd.Index(list(sets.keys()), tupleize_cols=False)
    return Groups(names, _of_pairs(pairs, len(members), count), absent)


def _distinct(codes: Ints) -> Ints:
    codes = np.sort(codes)
    return codes[np.diff(codes, prepend=-1) > 0]


def _meanings(asked: list[str], features: FeatureMap) -> Lists:
    known: dict[str, list[int]] = {}
    for position, symbol in enumerate(features.annotation.get("symbol", ())):
        if isinstance(symbol, str):
            known.setdefault(symbol, []).append(position)
    known |= {str(name): [position] for position, name in enumerate(features.names)}
    found = [known.get(name, ()) for name in asked]
    return Lists.sized(
        np.array([len(each) for each in found], np.int64), np.array([*chain(*found)], np.int64)
    )


def module_groups(cores: Lists, features: FeatureMap) -> Groups:
    """Each is named after its most typical feature."""
    module = np.full(len(features.feature_of), -1)
    module[cores.items] = cores.owners
    module = features.to_features(module, -1)
    positions, count = np.flatnonzero(module >= 0), len(cores.sizes)
    hubs = [min(map(str, features.names[features.features_in(cores.row(k)[:1])])) for k in range(count)]
    pairs = np.sort(module[positions] * len(module) + positions)
    names = pd.Index([f"module of {hub}" for hub in hubs], dtype=object)
    return Groups(names, _of_pairs(pairs, count, len(module)), np.zeros(count, np.int64))


def group_table(groups: Groups, tests: GroupTests, strength: Floats, features: FeatureMap) -> pd.DataFrame:
    """`strength` is the size of each column's marginal statistic."""
    rank = np.argsort(np.argsort(-np.nan_to_num(features.to_features(strength), nan=-1.0), kind="stable"))
    names = features.names.to_numpy(object)
    members = [groups.features.row(k) for k in range(len(groups.names))]
    leads = [tuple(names[each[np.argsort(rank[each])[:_LEADS]]]) for each in members]
    status = np.select(
        [groups.features.sizes == 0, np.isnan(tests.p_marginal), np.isnan(tests.p_value)],
        ["X has none of its members", "none of its members varies", "each member has a copy outside it"],
        "ok",
    )
    index = groups.names.set_names("group")
    columns = {
        "size": groups.features.sizes,
        "p_marginal": tests.p_marginal,
        "q_marginal": benjamini_hochberg(tests.p_marginal),
        "p_value": tests.p_value,
        "p_holm": holm(tests.p_value),
        "leads": pd.Series(leads, index, object),
        "absent": groups.absent,
        "status": status.astype(object),
        "features": pd.Series([tuple(names[each]) for each in members], index, object),
    }
    return with_plain_text(pd.DataFrame(columns, index))


def ranked_groups(table: pd.DataFrame) -> pd.DataFrame:
    """Those that add something come first, and then the most clearly related."""
    adding = table["p_value"].where(table["p_holm"] <= ALPHA)
    return table.iloc[np.lexsort((table["p_marginal"], adding))]


def group_blocks(table: pd.DataFrame, kind: str, most: int, leading: bool) -> list[Block]:
    """The significant groups, or with `leading` at least the first few. `kind` is a plural."""
    adding, related = table["p_holm"] <= ALPHA, table["q_marginal"] <= ALPHA
    lines: list[Block] = [
        f"Groups: of {table['p_marginal'].count():,} {kind}, {related.sum():,} related to the outcome "
        f"(q_marginal <= {ALPHA}), and {adding.sum():,} beyond the features outside (p_holm <= {ALPHA})."
    ]
    if lacking := np.sum(table["absent"] > 0):
        empty = np.sum(table["size"] == 0)
        lines.append(
            f"X lacks members of {lacking:,} of them" + (f", and all of {empty:,}." if empty else ".")
        )
    count = max(int(np.sum(adding | related)), _LEADING * leading)
    if (shown := ranked_groups(table.dropna(subset="p_marginal")).head(min(count, most))).empty:
        return [*lines, ""]
    rows = {"group": [str(name) for name in shown.index], "size": [f"{size:,}" for size in shown["size"]]}
    rows |= {name: p_texts(shown[name]) for name in ("q_marginal", "p_holm")}
    rows["leads"] = [listing(leads[:3]) for leads in shown["leads"]]
    return [*lines, pd.DataFrame(rows)]
