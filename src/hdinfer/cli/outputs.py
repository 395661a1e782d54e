"""Check the output paths before the work, and deliver the results after it."""

import os
import shlex
import sys
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..errors import InputError

command_line: ContextVar[list[str]] = ContextVar("command_line")


def check_outputs(
    inputs: list[Any], *tables: Path | None, report: Path | None = None, stored: Path | None = None
) -> None:
    from ..files.atomic import check_writable
    from ..files.writing import check_table_path

    taken = [path.expanduser() for path in inputs if isinstance(path, Path)]
    for path in filter(None, (*tables, report, stored)):
        if any(_same(path.expanduser(), other) for other in taken):
            raise InputError(f"Writing {path} would overwrite another file of this run. Choose another name.")
        taken.append(path.expanduser())
        (check_table_path if path in tables else check_writable)(path)
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page. End its name in .html, not {report.name}.")


def _same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


def provenance(digests: dict[str, str]) -> dict[str, str]:
    command = shlex.join(["hdinfer", *command_line.get()])
    return {"Command": command} | {f"SHA-256 of {name}": digest for name, digest in digests.items()}


def save_table(table: Any, path: Path | None) -> None:
    if path is not None:
        from ..files import write_table

        write_table(table, path)


def finish(summary: object, *written: Path | None) -> None:
    """The summary alone goes to standard output."""
    print(summary, flush=True)
    if paths := [str(path) for path in written if path is not None]:
        print(f"Wrote {', '.join(paths[:-1]) + ' and ' * (len(paths) > 1) + paths[-1]}.", file=sys.stderr)
    else:
        print("To save the whole table, add --out results.csv.", file=sys.stderr)
