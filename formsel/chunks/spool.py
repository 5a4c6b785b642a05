"""A temporary file for what is costly to read again."""

import mmap
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from shutil import disk_usage
from tempfile import TemporaryFile, gettempdir
from typing import IO


class Spool:
    """A file without a name, which the system removes however the process ends."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()
        self.size = 0

    def write(self, fill: Callable[[IO[bytes]], object]) -> range | None:
        """Gives the bytes that `fill` has added, or None if there is no room."""
        if os.getpid() != self._process:  # a forked child shares its parent's place in the file
            return None
        with self._lock, suppress(OSError):
            if self._file is None:
                self._file = TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            end = self._file.seek(0, os.SEEK_END)
            padding = -end % mmap.ALLOCATIONGRANULARITY  # a map can start only at a multiple of it
            start = self._file.seek(end + padding)
            fill(self._file)
            self._file.flush()
            self.size = self._file.tell()
            return range(start, self.size)
        return None

    def read(self, span: range) -> mmap.mmap:
        """Maps these bytes, so that they take memory only while they are in use."""
        assert self._file is not None
        return mmap.mmap(self._file.fileno(), len(span), access=mmap.ACCESS_READ, offset=span.start)

    @property
    def leaves_room(self) -> bool:
        """Whether its folder has more space free than this file takes."""
        with suppress(OSError):
            return disk_usage(gettempdir()).free > self.size
        return False
