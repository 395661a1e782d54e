"""Read sets from GMT, with a name, a description and the members on each line, or regions from BED."""

import csv

from ..errors import InputError
from ..results.members import GeneSets
from .atomic import FilePath
from .names import distinct
from .opening import read_lines, reading, unpacked


def read_gene_sets(path: FilePath, encoding: str | None = None) -> GeneSets:
    with reading(path) as path:
        lines = read_lines(path, encoding)
        rows = [[cell.strip() for cell in next(csv.reader([line], delimiter="\t"), [])] for line in lines]
        if unpacked(path).suffix.lower() == ".bed":
            rows = [
                [] if line.startswith(("#", "track", "browser")) else _region(*line.split()) for line in lines
            ]
    found = {}
    for number, cells in enumerate(rows, 1):
        title = number == 1 and not any(cells[1:]) and any(len(row) > 2 for row in rows)
        if title or not any(cells) or cells[0].startswith("#"):
            continue
        if len(cells) < 2 or not cells[0]:
            raise InputError(
                f"{path.name}, line {number}: a GMT line holds a set's name, a description and then the "
                "members, with tabs between them. Save the file so, or start this line with #."
            )
        found[cells[0], *filter(None, cells[2:])] = cells[1]
    if not found:
        raise InputError(f"{path.name} holds no gene set. Give a .gmt file with a set on each line.")
    names = distinct([name for name, *_ in found], path.name, [])
    sets = GeneSets(zip(names, (members for _, *members in found), strict=True))
    sets.descriptions = dict(zip(names, found.values(), strict=True))
    return sets


def _region(*cells: str) -> list[str]:
    """BED counts from 0, and leaves out the end."""
    region = cells and f"{cells[0]}:{int(cells[1]) + 1}-{int(cells[2])}"
    return [(*cells[3:], region)[0], "", region] if region else []
