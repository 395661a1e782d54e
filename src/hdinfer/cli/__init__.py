"""The command line. It holds arguments only, and loads no numerics until a command runs."""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence

from ..errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The exit status is 2 for bad input, and 130 after Ctrl-C."""
    if arguments is None:  # the process is ours
        # Searching the libraries' objects for garbage, on import and at exit, takes a quarter of a small run.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    sys.stdout = sys.stdout or io.StringIO()  # if it is closed
    try:
        _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except InputError as error:
        print(f"hdinfer: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("hdinfer: Out of memory. Set --memory, or keep fewer features with --top.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nhdinfer: Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _discard_output()
        return 141
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(f"hdinfer: Cannot write: {error.strerror}. Make room, or write elsewhere.", file=sys.stderr)
        if arguments is None:
            _discard_output()
        return 1
    return 0


def _discard_output() -> None:
    """Or Python would complain when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: list[str]) -> None:
    from cyclopts import CycloptsError

    from .app import app
    from .outputs import command_line

    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal's encoding lacks
    command_line.set(arguments)
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        scope = " ".join(["hdinfer", *(word for word in arguments[:1] if word in app), "--help"])
        raise InputError(f"{str(error).strip()} See: {scope}") from error
    command(*bound.args, **bound.kwargs)
