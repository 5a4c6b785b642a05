"""Loads a file or standard input, tells its format, and unpacks it within a limit."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from formsel.data.reading import labelled
from formsel.errors import DataError, listing, suggestion
from formsel.support.paths import user_path

ALWAYS_UNPACKED = 2**28
"""Bytes that any file may unpack to."""
MOST_INFLATION = 100
"""Beyond that, how many times its own size. Real tables reach 5 to 30."""

_BLOCK = 2**22
_SIGNATURES = {
    b"PAR1\x15": ".parquet",
    b"ARROW1\0": ".feather",
    b"PK\x03\x04": ".xlsx",
    b"\xd0\xcf\x11\xe0": ".xlsx",
    b"<stata_dta>": ".dta",
    b"$FL2": ".sav",
    b"$FL3": ".sav",
    b"HEADER RECORD*******LIB": ".xpt",
    bytes(12) + b"\xc2\xea\x81\x60": ".sas7bdat",
}
_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: pa.input_stream(packed, compression="zstd"),
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def load(name: str) -> tuple[bytes, os.stat_result | None]:
    """Gives the content, and what identifies its file, even one redirected to standard input."""
    if name != "-":
        path = existing(name)
        return path.read_bytes(), path.stat()
    if sys.stdin is None or sys.stdin.isatty():
        raise DataError("Nothing is piped to standard input. Pipe a table, or give its path.")
    status = None
    with suppress(OSError):  # a host may have replaced it by a stream in memory
        status = os.fstat(sys.stdin.fileno())
    return sys.stdin.buffer.read(), status


def existing(name: str) -> Path:
    if re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", name):
        raise DataError(f"'{name}' is a URL, and formsel fetches nothing. Download the file first.")
    path = user_path(name)
    if not path.exists():
        near = suggestion(path.name, (each.name for each in path.parent.glob("*.*")))
        hint = near if near.startswith("Did you") else "Check the path."
        raise DataError(f"The file '{name}' does not exist. {hint}")
    return path


def format_of(content: bytes, name: str) -> str | None:
    """Gives the format's usual ending, or None for text.

    The content decides before the name does, since exports named .xls are often text.
    """
    signed = (kind for magic, kind in _SIGNATURES.items() if content.startswith(magic))
    suffix = PurePath(name).suffix.lower()
    return next(signed, suffix if suffix in labelled.SUFFIXES else None)


def is_parquet(path: Path) -> bool:
    return format_of(_first_bytes(path), "") == ".parquet"


def opener_of(path: Path) -> Callable[[Any], Any] | None:
    """Gives what unpacks the file as it is read, if it is compressed."""
    head = _first_bytes(path)
    return next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(32)


def unpacked(content: bytes, name: str) -> tuple[bytes, str]:
    """Gives the content and name of what a compressed file holds.

    Any other file comes back as it is.
    """
    for magic, opener in _OPENERS.items():
        if content.startswith(magic):
            return _within_limit(opener(io.BytesIO(content)), len(content)), PurePath(name).stem
    if not content.startswith(b"PK\x03\x04"):
        return content, name
    archive = zipfile.ZipFile(io.BytesIO(content))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return content, name
    members = [each for each in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", each)]
    if len(members) != 1:
        raise DataError(
            f"'{name}' is an archive of {listing(members) or 'nothing'}, not one table. "
            "Unpack it and give the table's own file."
        )
    return _within_limit(archive.open(members[0]), len(content)), members[0]


def unpacking_limit(packed_size: int) -> int:
    return max(ALWAYS_UNPACKED, MOST_INFLATION * packed_size)


def unknown_format() -> DataError:
    return DataError(
        "The file is not a table in a format that formsel reads. "
        "Save it as CSV, Excel, ODS, Parquet, Feather, Stata, SPSS or SAS."
    )


def too_large(limit: int) -> DataError:
    return DataError(
        f"The file unpacks to more than {limit // 2**20:,} MB, the limit for one of its size. If "
        "it really is a table, unpack it first."
    )


def _within_limit(stream: Any, packed_size: int) -> bytes:
    limit, content = unpacking_limit(packed_size), io.BytesIO()
    with stream:
        while block := stream.read(_BLOCK):
            content.write(block)
            if content.tell() > limit:
                raise too_large(limit)
    return content.getvalue()
