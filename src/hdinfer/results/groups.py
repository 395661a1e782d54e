"""Groups of features: from the user's names to columns, and from their tests to a frame and to text."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Ints, Lists
from ..errors import InputError, listing
from ..problem.annotation import region_of
from ..problem.features import FeatureMap
from ..problem.from_r import with_plain_text
from .display import Block
from .members import GeneSets, Members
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
    notes: tuple[str, ...] = ()  # how they were matched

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
    if not isinstance(sets, Mapping | pd.Series) or len(sets) == 0:
        raise InputError("Give the groups as a mapping from each name to its features, or as a .gmt file.")
    members, notes = [_listed(name, each, features) for name, each in sets.items()], []
    if (total := sum(map(len, members))) > MOST_MEMBERSHIPS:
        raise InputError(f"The groups have {total:,} members in all. Keep at most {MOST_MEMBERSHIPS:,}.")
    if isinstance(sets, GeneSets) and _lacks_descriptions(sets, Members(features)):
        members = [[*filter(None, [sets.descriptions[name]]), *each] for name, each in sets.items()]
        notes.append("The file has no description column, so each set's second cell is a member.")
    if not any(members):
        raise InputError("Every group is empty. Give each a list of features.")
    codes, asked = pd.factorize(np.fromiter(chain(*members), object), use_na_sentinel=False)
    meanings = (lookup := Members(features)).meanings([str(name) for name in asked])
    count, lacking = len(features.names), asked[meanings.sizes == 0]
    # A panel of a few genes lacks most members too, but then the sets hold much of the panel.
    if 2 * len(lacking) > len(asked) and 4 * len(np.unique(meanings.items)) < count:
        raise InputError(
            f"{len(lacking):,} of the groups' {len(asked):,} members ({listing(lacking, 3)}) are no feature "
            f"({listing(features.names, 3)}). Use the same kind of names, give the features' symbols as "
            "annotation, or remove the members that were not measured."
        )
    notes += [f"Members were matched {manner}." for manner in lookup.manners]
    owners = np.repeat(np.arange(len(members)), [len(each) for each in members])
    owners, codes = np.divmod(_distinct(owners * len(asked) + codes), len(asked))
    found = meanings.take(codes)
    pairs = _distinct(np.repeat(owners, found.sizes) * count + found.items)
    absent = np.bincount(owners[found.sizes == 0], minlength=len(members))
    names = pd.Index(list(sets.keys()), tupleize_cols=False)
    return Groups(names, _of_pairs(pairs, len(members), count), absent, tuple(notes))


def _listed(name: Hashable, members: Any, features: FeatureMap) -> list[Any]:
    if isinstance(members, str) and (members in features.names or region_of(members)):
        return [members]  # which is also how R passes a list of one
    if isinstance(members, str) or not isinstance(members, Iterable):
        raise InputError(f"The group {name} is {members!r}. Give a list of features.")
    return list(members.tolist() if hasattr(members, "tolist") else members)


def _lacks_descriptions(sets: GeneSets, lookup: Members) -> bool:
    """Whether the second cells are features about as often as the third. A set may be named after a gene."""
    seconds = [cell if cell != name else "" for name, cell in sets.descriptions.items()]
    thirds = [each[0] for each in sets.values() if each]
    second, third = (np.count_nonzero(lookup.meanings(cells).sizes) for cells in (seconds, thirds))
    return bool(2 * second > third)


def _distinct(codes: Ints) -> Ints:
    codes = np.sort(codes)
    return codes[np.diff(codes, prepend=-1) > 0]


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
    table = with_plain_text(pd.DataFrame(columns, index))
    table.attrs = {"notes": [*groups.notes]} if groups.notes else {}
    return table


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
    lines += table.attrs.get("notes", [])
    count = max(int(np.sum(adding | related)), _LEADING * leading)
    if (shown := ranked_groups(table.dropna(subset="p_marginal")).head(min(count, most))).empty:
        return [*lines, ""]
    rows = {"group": [str(name) for name in shown.index], "size": [f"{size:,}" for size in shown["size"]]}
    rows |= {name: p_texts(shown[name]) for name in ("q_marginal", "p_holm")}
    rows["leads"] = [listing(leads[:3]) for leads in shown["leads"]]
    return [*lines, pd.DataFrame(rows)]
