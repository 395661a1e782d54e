"""CLS files: class labels or numeric profiles, in the order of the matrix's samples."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..errors import InputError, listing
from .known import Known
from .source import Request
from .table import Table, frame_table


def read_cls(path: Path, lines: list[str], request: Request) -> Table:
    name, fields = path.name, [line.split() for line in lines if line.strip()]
    numeric = fields and "".join(fields[0]).lower() == "#numeric"
    if numeric and request.cls_order:
        raise InputError(f"{name} holds numeric profiles, and no classes. Leave out --cls-order.")
    frame = _profiles(name, fields[1:]) if numeric else _classes(name, fields, request)
    return replace(frame_table(frame, name), known=Known(has_ids=False))


def _profiles(name: str, fields: list[list[str]]) -> pd.DataFrame:
    profiles: list[list[str]] = []  # each a title, then its values
    for line in fields:
        if line[0].startswith("#"):
            profiles.append([" ".join(line).lstrip("# ")])
        elif profiles:
            profiles[-1] += line
    sizes = {len(profile) for profile in profiles}
    if len(sizes) != 1 or sizes == {1} or not fields[0][0].startswith("#"):
        raise InputError(f"{name}: each profile needs a #name line, and a line with one value per sample.")
    header, *rows = zip(*profiles, strict=True)
    return pd.DataFrame(rows, columns=header)


def _classes(name: str, fields: list[list[str]], request: Request) -> pd.DataFrame:
    if len(fields) < 3 or not fields[0][0].isdecimal() or not fields[1][0].startswith("#"):
        raise InputError(f"{name} is no CLS file. It needs three lines: counts, # class names, and labels.")
    classes, labels = " ".join(fields[1])[1:].split(), [label for line in fields[2:] for label in line]
    if fields[0][1:2] not in ([], [str(len(classes))]):
        raise InputError(
            f"{name} promises {fields[0][1]} classes, but names {listing(classes)}. Correct the count, or "
            "write each name without spaces."
        )
    if fields[0][0].lstrip("0") != str(len(labels)):
        raise InputError(f"{name} promises {fields[0][0]} labels, but has {len(labels):,}. Correct the file.")
    meaning = _meaning(name, classes, list(dict.fromkeys(labels)), request.cls_order)
    counts = [f"{label} is {meaning[label]} ({count:,} samples)" for label, count in Counter(labels).items()]
    request.notes.append(f"{name}: {listing(counts)}.")
    return pd.DataFrame({"class": pd.Categorical([meaning[label] for label in labels])})


def _meaning(name: str, classes: list[str], used: list[str], order: str | None) -> dict[str, str]:
    """GenePattern gives label 0 to the first class named, and GSEA the first label that appears."""
    for spelling in (str, str.casefold):
        named = {spelling(each): each for each in classes}
        if all(spelling(label) in named for label in used):
            return {label: named[spelling(label)] for label in used}
    readings = {}
    for first in (1, 0):
        numbered = {str(number): each for number, each in enumerate(classes, first)}
        if set(used) <= set(numbered) and (first == 0 or len(used) == len(classes)):
            readings["number"] = {label: numbered[label] for label in used}
    if len(used) == len(classes):
        readings["appearance"] = dict(zip(used, classes, strict=True))
    if not readings or (order and order not in readings):
        raise InputError(
            f"{name} names the classes {listing(classes)}, but uses {listing(used)}. Make them agree."
        )
    if order is None and len(readings) == 2 and readings["number"] != readings["appearance"]:
        label = next(label for label in used if readings["number"][label] != readings["appearance"][label])
        raise InputError(
            f"{name}: the label {label} is {readings['number'][label]} to GenePattern, and "
            f"{readings['appearance'][label]} to GSEA. Say which is meant: --cls-order number for "
            "GenePattern's reading, or --cls-order appearance for GSEA's."
        )
    return readings[order or next(iter(readings))]
