"""Refuses, before it is loaded, a workbook that would take far more memory than its table needs."""

import io
import re
import zipfile
from collections.abc import Iterator

from formsel.data.reading.files import unpacking_limit
from formsel.errors import DataError

MOST_UNPACKED = 2**30
MOST_CELLS = 50_000_000
"""From A1 to a sheet's last value. The reader keeps that whole rectangle in memory."""
ALWAYS_CELLS = 4_000_000
"""Beyond these, the rectangle may have one cell for each byte that the workbook unpacks to."""
_FILLED_CELL = re.compile(
    rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>(?!\s*</)"""
)


def most_cells(content: bytes) -> int:
    """Gives the limit for this workbook's sheets, and checks those of an .xlsx against it."""
    if not content.startswith(b"PK"):
        return min(max(ALWAYS_CELLS, len(content)), MOST_CELLS)
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(part.file_size for part in archive.infolist())
    if size > (limit := min(MOST_UNPACKED, unpacking_limit(len(content)))):
        raise DataError(
            f"The workbook unpacks to {size // 2**20:,} MB, over the limit of {limit // 2**20:,} "
            "MB for a file of its size. Save the sheet that you need as CSV."
        )
    most = min(max(ALWAYS_CELLS, size), MOST_CELLS)
    for part in archive.infolist():
        if "worksheets/" not in part.filename:
            for _ in _blocks(archive, part):  # reading it checks the size that it states
                pass
        elif not _is_plainly_modest(archive, part, most):
            _check_cells(archive, part, most)
    return most


def _is_plainly_modest(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo, most: int) -> bool:
    """Tells quickly whether a sheet stays within columns A to Z or ZZ, and few enough rows."""
    beyond = [
        re.compile(rb"r=.(?:[A-Z]{%d}|[A-Z]+\d{%d})" % (letters + 1, len(str(most // columns))))
        for letters, columns in ((1, 26), (2, 702))
    ]
    for block in _blocks(archive, sheet):
        beyond = [each for each in beyond if not each.search(block)]
    return bool(beyond)


def _check_cells(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo, most: int) -> None:
    rows = columns = 0
    for block in _blocks(archive, sheet):
        if cells := _FILLED_CELL.findall(block):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
            require_modest_extent(rows, columns, most)


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """Unpacks a part of the workbook, a block at a time.

    zipfile stops at the stated size and checks the sum, so a part that understates it fails.
    """
    with archive.open(part) as stream:
        tail = b""
        while block := stream.read(2**22):
            yield tail + block
            tail = block[-200:]  # so that a tag is whole in some block


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def require_modest_extent(rows: int, columns: int, most: int) -> None:
    if rows * columns > most:
        raise DataError(
            f"A sheet reaches row {rows:,} and column {columns:,}, over the limit of {most:,} "
            "cells for a workbook of its size. Delete stray cells far from the table, or save it "
            "as CSV."
        )
