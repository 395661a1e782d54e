"""What a column's name says about it, and telling repeated names apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

import pandas as pd

from ..errors import listing

_SUBJECT = r"(sample|patient|subject|participant|individual|animal|mouse|donor|specimen|cell[ _.]?line)"
_FEATURE = r"(gene|probe|probe[ _]?set|feature|transcript|protein|metabolite|snp|cpg|otu|asv)"
_SUFFIX = r"[ _.-]?(ids?|names?|no\.?|nr|number|code|barcode)"
_SAMPLES = rf"{_SUBJECT}s?({_SUFFIX})?|[if]id|eid|barcode|geo_accession"
_FEATURES = (
    rf"{_FEATURE}s?({_SUFFIX})?|id_ref|(gene|hugo|hgnc)?[ _.]?symbol|(ensembl|entrez)([ _.]?gene)?[ _.]?(id)?"
)
_ADDED = r"|#|row[ _.]?names?|unnamed: \d+(\.\d+)?|\.\.\.1"
_ROWS = rf"{_ADDED}|no\.?|index|row"
_KEYS = (
    rf"{_ADDED}|{_SUBJECT}(s?{_SUFFIX})?|{_FEATURE}[ _.-]?ids?|entrez([ _.]?gene)?([ _.]?id)?"
    r"|(.*[ _.-]|case|record|study|[ife])?id|id_ref|barcode|geo_accession"
)


def _any_of(*patterns: str) -> Callable[[str], bool]:
    compiled = re.compile("|".join(patterns), re.IGNORECASE)
    return lambda name: bool(compiled.fullmatch(name))


names_samples, names_features, names_axis = (
    _any_of(_SAMPLES),
    _any_of(_FEATURES),
    _any_of(_SAMPLES, _FEATURES),
)
names_totals = _any_of(r"((grand |sub)?totals?|sum|mean|average|median|stdev):?")
names_rows = _any_of(_ROWS)  # what programs call the row labels that they add
# No measurement has such a name, so its numbers are labels. IDS is a gene, and "protein" and "NO" can be
# measured.
names_keys = _any_of(_KEYS)
# Distinct whole numbers are labels under such a name, if they come first.
heads_labels = _any_of(rf"{_SUBJECT}s|index|row|no\.|nr\.?|code|tube|accession|record")
_names_labels = _any_of(_SAMPLES, _FEATURES, _KEYS, _ROWS, "ids|names?")


def names_ids(name: str) -> bool:
    """Whether a column of words under this name is likely to be the ids."""
    # Most features end in a digit, and are spared the patterns.
    return (not name[-1:].isdigit() or name.startswith(("Unnamed", "..."))) and _names_labels(name)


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
