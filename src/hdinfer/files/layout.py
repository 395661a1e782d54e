"""Find the table among a sheet's rows: its header, and the titles, comments and margins around it."""

import re
from collections import Counter
from itertools import pairwise

from ..errors import InputError, listing
from .cells import is_number, is_word, to_number
from .known import Known
from .names import names_features, names_ids, names_samples
from .rows import Row
from .totals import SUMMARY

_ROWS_TO_JUDGE = 200
_CHARACTERS_TO_JUDGE = 2**18
_MOST_TITLES = 60


def find_table(source: str, rows: list[Row], known: Known, notes: list[str]) -> tuple[list[str], list[Row]]:
    """The header, and the rows below it."""
    if len(rows) < 2:
        raise InputError(f"{source} holds no table. It needs a header line, and rows of values below it.")
    named = (
        i
        for i, row in enumerate(rows[:_MOST_TITLES])
        if known.name and re.fullmatch(known.header, row.cell(0))
    )
    start = _header_position(rows) if (start := next(named, None)) is None else start
    top = rows[start]
    header = top.trimmed
    body = [row for row in rows[start + 1 :] if not (known.name and re.fullmatch(known.skipped, row.cell(0)))]
    body = _without_footer([row for row in body if _is_data(row, top, len(header))], top)
    if len(body) > 2 and _holds_units(*body[:2]):
        del body[0]
    if not body:
        raise InputError(f"{source} has no rows below its header on line {top.line}. Add the values.")
    used = {top.line, *(row.line for row in body)}
    if skipped := [row.line for row in rows if row.line not in used]:
        notes.append(f"{source}: skipped as title, units, comment or total: line {listing(skipped)}.")
    _check_is_header(top, header)

    if len(top.cells) == len(header) and _starts_with_row_names(header, body):
        header.insert(0, "")
        notes.append(f"{source}: the header is one field short, as R writes it, so rows start with names.")
    margin = 0
    while not header[margin] and not any(row.cell(margin) for row in [top, *body]):
        margin += 1
    if margin:
        body = [Row.of(source, row.line, row.fitted(len(header))[margin:]) for row in body]
    header[margin] = header[margin].removeprefix("#").strip() or header[margin]
    return header[margin:], body


def enough(rows: list[Row]) -> list[Row]:
    """Enough of the first rows to judge the table's width by: fewer if they are long."""
    count = _CHARACTERS_TO_JUDGE // len(rows[0].text)
    return rows[: min(max(count, 5), _ROWS_TO_JUDGE)]


def _margin(row: Row) -> int:
    return next(j for j, cell in enumerate(row.cells) if cell)


def _starts_with_row_names(header: list[str], body: list[Row]) -> bool:
    """Rows are one field longer, and not because the last name is lacking: that would shift every column."""
    longer = Counter(len(row.trimmed) - len(header) for row in enough(body))
    first, second = [*body[0].cells, ""][:2]
    ids_come_first = names_ids(header[0]) and is_word(first) and is_number(second)
    return 2 * longer[1] > longer.total() and not ids_come_first


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _header_position(rows: list[Row]) -> int:
    """The first row that spans the table and is no comment or title."""
    first = next((i for i, row in enumerate(rows) if not row.starts_with("#")), 0)
    sample = rows[first : first + _ROWS_TO_JUDGE]
    lower = enough(sample[len(sample) // 2 :])
    margin = min(map(_margin, lower))
    width = Counter(len(row.trimmed) for row in lower).most_common(1)[0][0] - margin
    for position in range(first, min(first + _MOST_TITLES, len(rows) - 1)):
        row = rows[position]
        filled = _filled(row)
        spans = 2 * filled > width or (filled == 1 and width == 2 and " " not in row.trimmed[-1])
        spans |= width == 2 and _margin(row) > margin
        if spans and not row.starts_with("#") and not _is_title(rows[position : position + 3]):
            # Some programs mark their header as a comment ("#OTU ID").
            above = rows[position - 1]
            marked = position and above.starts_with("#") and len(above.trimmed) == width + margin > 1
            return position - 1 if marked and not _looks_like_header(row, above) else position
    return first


def _looks_like_header(row: Row, comment: Row) -> bool:
    name = comment.cells[0].lstrip("# ")
    return not (names_samples(name) or names_features(name)) and not any(map(is_number, row.cells[1:50]))


def _is_title(rows: list[Row]) -> bool:
    """Whether the first of these rows stands above a better header, though it has enough cells itself."""
    if len(rows) < 3:
        return False
    row, below, values = rows
    apart = below.line > row.line + 1 and values.line == below.line + 1
    prose = _is_spaced(row) and not _is_spaced(below)
    if not (apart or prose or _filled(row) < _filled(below)):
        return False
    names = below.cells[:50]
    if names_samples(names[0]) or names_features(names[0]):
        # Unless that is a feature called "protein", below a whole header with an empty corner.
        whole = len(set(row.trimmed)) == len(below.trimmed) and not (apart or prose)
        return not (whole and any(map(is_number, names[1:])))
    return all(map(is_word, names[1:])) and any(map(is_number, values.cells[1:50]))


def _is_spaced(row: Row) -> bool:
    """Whether a space follows a separator, as it follows a sentence's commas."""
    return f"{row.separator} " in row.text and not row.holds(row.separator)


def _is_data(row: Row, top: Row, width: int) -> bool:
    """An id may start with #, as in "#12". A comment does not fill the table's width."""
    comment = row.starts_with("#") and (len(row.trimmed) < max(width // 2, 2) or _is_prose(row))
    comment = comment and not (len(row.cells) >= width and any(map(is_number, row.trimmed[1:])))
    return not comment and row.text != top.text


def _holds_units(row: Row, below: Row) -> bool:
    """A row under the header that has no numbers, and no id either."""
    label, *cells = row.cells[:_ROWS_TO_JUDGE]
    unnamed = label.strip("([])").lower() in ("", "-", "unit", "units") or (
        names_ids(label) and not any(cells)
    )
    return unnamed and not any(map(is_number, cells)) and any(map(is_number, below.cells[1:_ROWS_TO_JUDGE]))


def _is_prose(row: Row) -> bool:
    return row.starts_with("# ", "##") and not any(map(is_number, row.cells[1:50]))


def _without_footer(body: list[Row], top: Row) -> list[Row]:
    """Notes below the table, and totals that are too short to be one of its rows."""
    end = len(body)
    while end > 1:
        row = body[end - 1]
        label, *rest = row.trimmed[_margin(row) :]
        before = body[end - 2]
        apart = row.line > before.line + 1 and before.line == body[0].line + end - 2
        short = len(row.cells) < len(top.trimmed)
        sentence = label.endswith(":") or (apart and short)
        sentence |= not rest and (apart or label.count(" ") >= 2 or ":" in label)
        is_note = sentence and len(row.trimmed) < len(top.trimmed) and not any(map(is_number, rest[:50]))
        if not (is_note or (short and SUMMARY.fullmatch(label))):
            break
        end -= 1
    return body[:end]


def _check_is_header(top: Row, header: list[str]) -> None:
    """Numbers can be names too: ids are distinct whole numbers, and wavelengths are in order."""
    first, *rest = header[:_ROWS_TO_JUDGE]
    if not first or names_samples(first) or names_features(first) or len(rest) < 2:
        return
    if not all(map(is_number, rest)):
        return
    values = [to_number(cell, "," if "," in cell else ".") or 0.0 for cell in rest]
    ids = len(set(rest)) == len(rest) and all(cell.isdigit() for cell in rest)
    if not ids and len({a < b for a, b in pairwise(values)}) + (len(set(values)) < len(values)) > 1:
        raise InputError(
            f"{top.place}: this should be the header, but it holds values "
            f"({listing(header, 3)}). Add a first line that names the columns."
        )
