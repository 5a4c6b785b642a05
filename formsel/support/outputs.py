"""Writes files so that a failure never leaves one half-written or costs an input."""

import os
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from formsel.errors import OutputError, listing
from formsel.support.paths import PathLike, user_path

Input = Path | os.stat_result
"""A file that was read, by where it is or by what it was when it was read."""


def checked_path(path: PathLike, suffixes: Collection[str], inputs: Iterable[Input]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise OutputError(f"An output is named by a path, not by {type(path).__name__}.")
    target = user_path(path)
    if target.suffix.lower() not in suffixes:
        raise OutputError(
            f"Cannot tell what to write to '{target}'. The endings are {listing(suffixes, 10)}."
        )
    real = os.path.realpath(target)  # where it will be written, even through a folder not yet made
    if os.path.isdir(real):
        raise OutputError(f"'{target}' is a folder. Give a file's name.")
    for source in inputs:
        with suppress(OSError):
            if _is_same_file(Path(real).stat(), source):
                raise OutputError(f"'{target}' is one of the inputs. Choose another name.")
    return target


def _is_same_file(status: os.stat_result, source: Input) -> bool:
    if isinstance(source, Path):
        return os.path.samestat(status, source.stat())
    # A deleted file's number is soon given to another.
    return os.path.samestat(status, source) and status.st_mtime_ns == source.st_mtime_ns


def write_atomically(target: Path, content: bytes) -> None:
    target = target.resolve()  # through a link, replace the file and not the link
    draft = target.with_name(f".formsel-{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                if target.exists():  # a private report stays private
                    draft.chmod(target.stat().st_mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot write '{target}': {error.strerror}. "
            "Close it if it is open elsewhere, or choose another place."
        ) from error


def remove(target: Path) -> None:
    try:
        target.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot remove the outdated '{target}': {error.strerror}. Close it, or delete it."
        ) from error
