"""Open a text file, and tell its separator."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from compression import bz2, gzip, lzma, zstd
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError

MOST_CHARACTERS = 2**33
_LONGEST_LINE = 2**27
_LINE_OVERHEAD = 256  # what Python's objects cost in memory, which a file of tiny lines must count
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
_LINES_TO_JUDGE = 60
# From a quote that opens a cell to the one that ends it.
_QUOTED = re.compile(r'"(?<![^\n\t;,|= ]")(?:[^"]|"")*+"')
_NOT_SPACED = re.compile(r"[\t;]|,(?!\d)|(?<!\d),")


@contextmanager
def _open_zipped(path: Path, mode: str, **decoding: Any) -> Iterator[TextIO]:
    with zipfile.ZipFile(path) as archive:
        names = [
            name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX"))
        ]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files. Unpack it, and name the one to read.")
        with io.TextIOWrapper(archive.open(names[0]), **decoding) as file:
            yield file


OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zipped,
}


def read_lines(path: Path, encoding: str | None, option: str) -> list[str]:
    """Bytes that the encoding lacks stay visible and distinct, as escapes. `option` sets this file's."""
    try:
        return _lines(path, encoding or "utf-8", option)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {encoding} text. Name its own, as in {option} utf-8."
        ) from error


def _lines(path: Path, encoding: str, option: str) -> list[str]:
    lines: list[str] = []
    size = 0
    opener = OPENERS.get(path.suffix.lower(), open)
    with opener(path, "rt", encoding=encoding, errors="backslashreplace") as file:
        while line := file.readline(_LONGEST_LINE):
            size += len(line) + _LINE_OVERHEAD
            if "\0" in line:
                raise InputError(
                    f"{path.name} is not plain text. If it is a spreadsheet's Unicode text, pass "
                    f"{option} utf-16. If it is compressed or in another format, give it that extension."
                )
            if size > MOST_CHARACTERS or len(line) == _LONGEST_LINE:
                raise InputError(
                    f"{path.name} is past the limit for text: 8 GiB in all, and 128 MiB a line. "
                    "Store the matrix as .npy, Parquet or PLINK."
                )
            lines.append(line.removesuffix("\n"))
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    return lines


def find_separator(lines: list[str]) -> str:
    """The separator under which the earliest line is as wide as the rows below it, as a header is.

    The rows alone would not tell, since decimal commas divide them as evenly as a separator does.
    """
    filled = (line for line in lines if line.strip() and not line.startswith(("# ", "##")))
    top = list(islice(filled, _LINES_TO_JUDGE))
    if any('"' in line for line in top):
        top = _QUOTED.sub("x", "\n".join(top)).split("\n")
    body = top[len(top) // 2 :][:9]
    found = []
    for rank, separator in enumerate(SEPARATORS.values()):
        if separator == " " and any(_NOT_SPACED.search(line) for line in body):
            continue
        widths = [len(line.split()) if separator == " " else line.count(separator) + 1 for line in top]
        usual = Counter(widths[len(top) // 2 :]).most_common(1)
        for position, width in enumerate(widths):
            if min(width, usual[0][0]) > 1 and abs(width - usual[0][0]) <= 1:
                found.append((position, rank, separator))
                break
    return min(found)[2] if found else max("\t;,", key="".join(top[:1]).count)
