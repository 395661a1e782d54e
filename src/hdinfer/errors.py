"""The one error that bad input raises, and helpers that word it."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from math import inf
from numbers import Real
from types import ModuleType
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # with those that reverse a line


class InputError(ValueError):
    """The input cannot be analysed as given. The message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def printable(text: str) -> str:
    """One line, with control characters as escapes, so that no name in a file can steer a terminal."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def listing(items: Collection[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = printable(", ".join(str(item) for item, _ in zip(items, range(most), strict=False)))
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


def whole(value: Any) -> Any:
    """A whole float as an int, since that is how R passes its numbers. Anything else stays."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def check_count(option: str, value: int, least: int = 1) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{option} is {value!r}. Give a whole number of at least {least}.")


def check_number(option: str, value: object, zero: bool = True) -> None:
    """A finite number that is positive, or zero if that is allowed."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not 0 <= float(value) < inf
        or not (value or zero)
    ):
        raise InputError(f"{option} is {value!r}. Give a number {'of 0 or more' if zero else 'above 0'}.")


def check_switches(**options: object) -> None:
    for option, value in options.items():
        if value not in (None, True, False):
            raise InputError(f"{option} is {value!r}. Give True or False.")


def check_options(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    """An option that would not be honoured is refused, never dropped."""
    if unknown := sorted(set(given).difference(known)):
        offer = f"Its options: {', '.join(known)}." if known else "It takes none."
        raise InputError(f"{owner} has no option {unknown[0]}. Leave it out. {offer}")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which of several inputs an error concerns."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs {module}, which is missing. In the hdinfer folder, run: pip install ".[{extra}]"'
        ) from error
