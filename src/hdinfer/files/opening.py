"""Open a file for reading, and word what goes wrong."""

import io
import zipfile
from collections.abc import Iterator
from compression import bz2, gzip, lzma, zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError
from .atomic import FilePath

MOST_CHARACTERS = 2**33
_LONGEST_LINE = 2**27
_LINE_OVERHEAD = 256  # what Python's objects cost in memory, which a file of tiny lines must count


@contextmanager
def reading(path: FilePath) -> Iterator[Path]:
    try:
        if not (found := Path(path).expanduser()).exists():
            raise InputError(f"Cannot read {path}. There is no file of that name: check it and the folder.")
        yield found
    except InputError, MemoryError:
        raise
    except Exception as error:  # the formats' own readers share no type of exception for a damaged file
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. "
            "Check that it is complete and readable, and that its extension names its format."
        ) from error


def _open_zipped(path: Path, mode: str, **decoding: Any) -> TextIO:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files. Unpack it, and name the one to read.")
        return io.TextIOWrapper(archive.open(names[0]), **decoding)


_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open, ".zip": _open_zipped}


def unpacked(path: Path) -> Path:
    """The name without the ending of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def read_lines(path: FilePath, encoding: str | None = None, option: str = "--encoding") -> list[str]:
    """Bytes that the encoding lacks stay visible and distinct, as escapes. `option` sets this file's."""
    lines, size = list[str](), 0
    with reading(path) as path:
        opener: Any = _OPENERS.get(path.suffix.lower(), open)
        try:
            with opener(path, "rt", encoding=encoding or "utf-8", errors="backslashreplace") as file:
                while line := file.readline(_LONGEST_LINE):
                    size += len(line) + _LINE_OVERHEAD
                    if "\0" in line:
                        raise InputError(
                            f"{path.name} is not plain text. If it is a spreadsheet's Unicode text, pass "
                            f"{option} utf-16. If it is compressed or in another format, give it that ending."
                        )
                    if size > MOST_CHARACTERS or len(line) == _LONGEST_LINE:
                        raise InputError(
                            f"{path.name} is past the limit for text: 8 GiB in all, and 128 MiB a line. "
                            "Store the matrix as .npy, Parquet or PLINK."
                        )
                    lines.append(line.removeprefix("\ufeff").removesuffix("\n"))
        except UnicodeError as error:
            raise InputError(f"{path.name} is not {encoding}. Name its own, as in {option} utf-8.") from error
    return lines
