"""Find the table among a sheet's rows: its header, and the titles, comments and margins around it."""

import re
from collections import Counter
from itertools import islice, pairwise

from ..errors import InputError, listing
from .cells import is_number, is_word, to_number
from .known import Known
from .names import names_axis, names_ids, names_totals
from .rows import Row

_ROWS_TO_JUDGE = _CELLS_TO_JUDGE = 200
_CHARACTERS_TO_JUDGE = 2**18
_MOST_TITLES = 60


def find_table(source: str, rows: list[Row], known: Known, notes: list[str]) -> tuple[list[str], list[Row]]:
    """The header, and the rows below it."""
    if len(rows) < 2:
        raise InputError(f"{source} holds no table. It needs a header line, and rows of values below it.")
    named = [i for i, row in enumerate(rows[:_MOST_TITLES]) if re.fullmatch(known.header, row.cell(0))]
    top, *body = rows[named[0] if named else _header_position(rows) :]
    header = top.trimmed
    body = [row for row in body if row.text != top.text and not _is_comment(row, len(header))]
    body = [row for row in body if not (known.skipped and re.fullmatch(known.skipped, row.cell(0)))]
    while len(body) > 1 and _ends_in_footnote(body, len(header)):
        body.pop()
    if len(body) > 2 and _holds_units(*body[:2]):
        del body[0]
    if not body:
        raise InputError(f"{source} has no rows below its header on line {top.line}. Add the values.")
    if skipped := sorted({row.line for row in rows} - {row.line for row in [top, *body]}):
        notes.append(f"{source}: skipped as title, units, comment or total: line {listing(skipped)}.")
    _check_is_header(top, body[0])

    if len(top.cells) == len(header) and _starts_with_row_names(header, body):
        header.insert(0, "")
        notes.append(f"{source}: the header is one field short, as R writes it, so rows start with names.")
    if margin := top.margin and min(row.margin for row in [top, *body]):
        body = [row._replace(text=row.fitted(len(header)).text.split("\t", margin)[-1]) for row in body]
    header[margin] = header[margin].removeprefix("#").strip() or header[margin]
    return header[margin:], body


def enough(rows: list[Row]) -> list[Row]:
    """Enough of the first rows to judge a table by: fewer if they are long."""
    return rows and rows[: min(max(_CHARACTERS_TO_JUDGE // len(rows[0].text), 5), _ROWS_TO_JUDGE)]


def _has_numbers(row: Row) -> bool:
    """After its first cell, which may be a numeric id."""
    return any(map(is_number, row.text.split("\t", _CELLS_TO_JUDGE)[1:_CELLS_TO_JUDGE]))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _header_position(rows: list[Row]) -> int:
    """The first row that spans the table and is no comment or title."""
    first = next((i for i, row in enumerate(rows) if not row.text.startswith("#")), 0)
    sample = rows[first : first + _ROWS_TO_JUDGE]
    lower = enough(sample[len(sample) // 2 :])
    margin = min(row.margin for row in lower)
    width = Counter(row.text.rstrip().count("\t") + 1 for row in lower).most_common(1)[0][0] - margin
    for position in range(first, min(first + _MOST_TITLES, len(rows) - 1)):
        above, row = rows[position - 1], rows[position]
        later = (each for each in rows[position + 1 :] if not _is_comment(each, width))
        one_word = len(row.text.split()) == 1
        spans = 2 * _filled(row) > width or (width == 2 and (one_word or row.margin > margin))
        if spans and not row.text.startswith("#") and not _is_title(row, *islice(later, 2)):
            # Some programs mark their header as a comment.
            marked = position and above.text.startswith("#") and len(above.trimmed) == width + margin > 1
            return position - bool(marked and (names_axis(above.cell(0).lstrip("# ")) or _has_numbers(row)))
    return first


def _is_title(row: Row, below: Row | None = None, values: Row | None = None) -> bool:
    """Whether this row stands above a better header, though it has enough cells itself."""
    if below is None or values is None:
        return False
    apart = below.line > row.line + 1 and values.line == below.line + 1
    prose = "\t " in row.text and "\t " not in below.text  # a space follows a sentence's commas
    if not (apart or prose or _filled(row) < _filled(below)):
        return False
    if names_axis(below.cell(0)):
        # Unless that is a feature called "protein", below a whole header with an empty corner.
        return apart or prose or len({*row.trimmed}) != len(below.trimmed) or not _has_numbers(below)
    return all(map(is_word, below.cells[1:50])) and _has_numbers(values)


def _is_comment(row: Row, width: int) -> bool:
    """An id may start with #, as in "#12". A comment does not fill the table's width with values."""
    if not row.text.startswith("#"):
        return False
    short = len(row.trimmed) < max(width // 2, 2)
    if _has_numbers(row):
        return short and len(row.cells) < width
    return short or row.text.startswith(("# ", "#\t", "##"))


def _holds_units(row: Row, below: Row) -> bool:
    """A row under the header that has no numbers, and no id either."""
    label = row.cell(0)
    unnamed = label.strip("([])").lower() in ("", "-", "unit", "units")
    heading = names_ids(label) and len(row.trimmed) == 1
    return (unnamed or heading) and not _has_numbers(row) and _has_numbers(below)


def _ends_in_footnote(body: list[Row], width: int) -> bool:
    """Whether the last row is a note, or a total that is too short to be one of the table's rows."""
    first, before, row = body[0], body[-2], body[-1]
    label, *rest = row.trimmed[row.margin :]
    ragged = len(row.cells) < width
    if ragged and names_totals(label):
        return True
    if len(row.trimmed) >= width or any(map(is_number, rest[:_CELLS_TO_JUDGE])):
        return False
    after_the_only_gap = row.line > before.line + 1 and before.line - first.line == len(body) - 2
    if rest:
        return label.endswith(":") or (after_the_only_gap and ragged)
    return after_the_only_gap or ":" in label or label.count(" ") >= 2


def _starts_with_row_names(header: list[str], body: list[Row]) -> bool:
    """Rows are one field longer, and not because the last name is lacking: that would shift every column."""
    longer = [row.text.rstrip().count("\t") == len(header) for row in enough(body)]
    first, second = [*body[0].cells, ""][:2]
    ids_come_first = names_ids(header[0]) and is_word(first) and is_number(second)
    return 2 * sum(longer) > len(longer) and not ids_come_first


def _check_is_header(top: Row, below: Row) -> None:
    """Numbers can be names too: ids are distinct whole numbers, and wavelengths are in order."""
    first, *rest = top.trimmed[:_CELLS_TO_JUDGE]
    if not names_ids(first):  # further columns of words, such as PLINK's second id, tell nothing
        rest = [pair[0] for pair in zip(rest, below.cells[1:], strict=False) if not all(map(is_word, pair))]
    if not first or names_axis(first) or len(rest) < 2 or not all(map(is_number, rest)):
        return
    values = [to_number(cell, "," if "," in cell else ".") or 0.0 for cell in rest]
    ids = len({*rest}) == len(rest) and all(map(str.isdigit, rest))
    in_order = len({*values}) == len(values) and len({a < b for a, b in pairwise(values)}) == 1
    if not (ids or in_order):
        raise InputError(
            f"{top.place}: this should be the header, but it holds values "
            f"({listing(top.trimmed, 3)}). Add a first line that names the columns."
        )
