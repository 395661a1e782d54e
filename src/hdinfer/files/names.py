"""What a column's name says about it, and telling repeated names apart."""

import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from ..errors import listing

_SUFFIX = r"s?[ _.-]?(ids?|names?|no\.?|nr|number|code|barcode)?"
_SAMPLES = re.compile(
    rf"(sample|patient|subject|participant|individual|animal|mouse|donor|specimen|cell[ _.]?line){_SUFFIX}"
    r"|[if]id|eid|barcode|geo_accession",
    re.IGNORECASE,
)
_FEATURES = re.compile(
    rf"(gene|probe|probe[ _]?set|feature|transcript|protein|metabolite|snp|cpg|otu|asv){_SUFFIX}"
    r"|id_ref|(gene|hugo|hgnc)?[ _.]?symbol|(ensembl|entrez)([ _.]?gene)?[ _.]?(id)?",
    re.IGNORECASE,
)
_IDS = re.compile(r"ids?|names?|(.*[ _.-]|case|record|study)id", re.IGNORECASE)
_ROW_NUMBERS = re.compile(r"|#|no\.?|index|row|row[ _.]?names?|unnamed: \d+(\.\d+)?|\.\.\.1", re.IGNORECASE)
_LABELS = re.compile(
    "|".join(kind.pattern for kind in (_SAMPLES, _FEATURES, _IDS, _ROW_NUMBERS)), re.IGNORECASE
)


def names_samples(name: str) -> bool:
    return bool(_SAMPLES.fullmatch(name))


def names_features(name: str) -> bool:
    return bool(_FEATURES.fullmatch(name))


def names_rows(name: str) -> bool:
    """Whether this is what programs call the row labels that they add."""
    return bool(_ROW_NUMBERS.fullmatch(name))


def names_ids(name: str) -> bool:
    # Most features end in a digit, and are spared the patterns.
    return (not name[-1:].isdigit() or name.startswith(("Unnamed", "..."))) and bool(_LABELS.fullmatch(name))


def distinct(names: Iterable[str], source: str, notes: list[str]) -> pd.Index:
    """Feature names, with the second "A" as "A#2"."""
    names = [name or "unnamed" for name in names]
    taken = set(names)
    if len(taken) == len(names):
        return pd.Index(names, dtype=object)
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}#{seen[name]}" in taken:
                seen[name] += 1
            names[position] = f"{name}#{seen[name]}"
    repeated = [name for name, count in seen.items() if count > 1]
    notes.append(f"{source}: repeated feature names are told apart by #2, #3, ...: {listing(repeated)}.")
    return pd.Index(names, dtype=object)
