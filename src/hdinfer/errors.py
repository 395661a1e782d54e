"""The one error that bad input raises, and helpers that word it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The input cannot be analysed as given. The message names the cause and the remedy."""


def listing(items: Collection[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(str(item) for item, _ in zip(items, range(most), strict=False))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def nearest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known names closest to a misspelt one."""
    spelling = {str(item).casefold(): str(item) for item in known}
    close = get_close_matches(str(name).casefold(), spelling, n=3)
    if close:
        return f"Did you mean {' or '.join(repr(spelling[item]) for item in close)}?"
    return f"The names are {listing(spelling.values())}."


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} cannot be {value!r}. Choose one of: {', '.join(choices)}.")


def check_probability(option: str, value: float) -> None:
    if not hasattr(value, "__float__") or not 0 < value < 1:
        raise InputError(f"{option} is {value!r}. Give a number between 0 and 1, such as 0.05 or 0.95.")


def check_count(option: str, value: int, least: int = 1) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{option} is {value!r}. Give a whole number of at least {least}.")


def check_errors(errors: str, clustered: bool) -> None:
    """The `errors` option of the methods that rest on the subset fit."""
    check_choice("errors", errors, ("robust", "classical"))
    if clustered and errors == "classical":
        raise InputError('Classical errors assume independent samples. With clusters, use errors="robust".')


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs {module}, which is missing. In the hdinfer folder, run: pip install ".[{extra}]"'
        ) from error
