"""Write a file so that it is either whole or as it was before."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ..errors import InputError

type FilePath = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Refuse a path that cannot be written, so that no computation is lost to it."""
    target = _resolved(path)
    if os.path.isdir(target):  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if not os.path.isdir(target.parent):  # noqa: PTH112
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    with _as_input_error(path):
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(
                f"Cannot write {path}: it is read-only or no ordinary file. Choose another name."
            )
        probe = _draft_for(target)
        probe.touch()
        probe.unlink()


@contextmanager
def atomic_write(path: FilePath) -> Iterator[Path]:
    """Yield a draft's path, with the same extension. The draft replaces `path` if the block succeeds."""
    check_writable(path)
    target = _resolved(path)
    draft = _draft_for(target)
    try:
        with _as_input_error(path):
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)  # before the content, which may be private
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _resolved(path: FilePath) -> Path:
    """Following links, so that the file is replaced and not the link to it."""
    return Path(os.path.realpath(Path(path).expanduser()))


def _draft_for(target: Path) -> Path:
    return target.with_name(f".hdinfer-{uuid4().hex[:12]}{''.join(target.suffixes[-2:])}")


@contextmanager
def _as_input_error(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Close it if it is open"
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. {remedy}, or write elsewhere."
        ) from error
