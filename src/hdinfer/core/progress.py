"""A progress bar on standard error that appears only once work has proved long."""

import sys
import time
from collections.abc import Iterator

_PATIENCE_SECONDS = 0.5


def tracked[Value](values: Iterator[Value], label: str, total: int, show: bool | None) -> Iterator[Value]:
    """Pass the values through. With `show` None, the bar is drawn only on a terminal."""
    if show is None:
        show = sys.stderr is not None and sys.stderr.isatty()
    start = time.monotonic()
    for done, value in enumerate(values, 1):
        yield value
        if show and done < total and time.monotonic() - start > _PATIENCE_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
                yield from bar.track(values, total, completed=done, description=label)
