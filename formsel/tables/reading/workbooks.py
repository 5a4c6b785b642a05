"""Excel and OpenDocument workbooks: their limits, the choice of sheet, and its cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from formsel.errors import DataError, OptionError, listing, suggestion
from formsel.options import ReadOptions
from formsel.tables.column import label_of
from formsel.tables.kinds.spelling import tidy
from formsel.tables.kinds.values import as_label, is_value, value_of
from formsel.tables.reading.body import source_of
from formsel.tables.reading.files import unpacking_limit
from formsel.tables.reading.header import HEAD_ROWS, Row, find_header
from formsel.tables.source import Source

MOST_UNPACKED = 2**30
MOST_CELLS = 50_000_000
"""From A1 to a sheet's last value. The reader keeps that whole rectangle in memory."""

_DOMINANCE = 4
"""How many times larger than every other table a sheet must be to be chosen unasked."""
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>""")
# A sheet within A1:Z999999 or A1:RZ99999 is under the limit, which is quick to rule in.
_BEYOND_MODEST_RANGES = (
    re.compile(rb"r=.(?:[A-Z]{2}|[A-Z]\d{7})"),
    re.compile(rb"r=.(?:[A-Z]{3}|[S-Z][A-Z]|[A-Z]+\d{6})"),
)


def read_workbook(content: bytes, options: ReadOptions) -> Source:
    from python_calamine import CalamineWorkbook

    if content.startswith(b"PK"):
        _require_modest_size(content)
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        if options.sheet is None:
            sheet, notes = _main_sheet(book)
        else:
            sheet, notes = _sheet(book, _sheet_name(book.sheet_names, options.sheet)), ()
        if not sheet.height:
            raise DataError(f"The sheet '{sheet.name}' is empty. Choose another with sheet=.")
        _require_modest_extent(sheet.total_height + 1, sheet.total_width + 1)
        rows, first = sheet.to_python(), sheet.start[0] + 1
    header = find_header([Row(n, _texts(row)) for n, row in enumerate(rows[:HEAD_ROWS], first)])
    start = header.body[0].number if header.body else first + HEAD_ROWS
    cells = np.array(rows[start - first :], dtype=object).reshape(-1, len(rows[0]))
    cells[cells == ""] = None
    frame = pd.DataFrame({i: _narrowed(column) for i, column in enumerate(cells.T)}, copy=False)
    source, _ = source_of(frame, np.arange(len(frame)) + start, header, options)
    return replace(source, notes=notes + source.notes)


def _texts(row: list[Any]) -> list[str]:
    return [tidy(cell) if isinstance(cell, str) else _label(cell) for cell in row]


def _label(cell: Any) -> str:
    return label_of(cell) if isinstance(cell, float) else as_label(value_of(cell) or 0)


def _narrowed(cells: Any) -> "pd.Series[Any]":
    is_numeric = pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float", "integer")
    return pd.Series(cells, dtype=float if is_numeric else object)


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _sheet_name(names: list[str], wanted: object) -> str:
    if isinstance(wanted, bool) or not isinstance(wanted, str | Integral):
        raise OptionError(f"sheet={wanted!r} must be a sheet's name, or its number from 1.")
    text = str(wanted).strip()
    alike = [name for name in names if name.strip().casefold() == text.casefold()]
    is_number = text.isdecimal() and 1 <= int(text) <= len(names)
    if alike and (isinstance(wanted, str) or not is_number):
        return alike[0]
    if is_number:
        return names[int(text) - 1]
    hint = suggestion(text, names, "sheets")
    raise DataError(f"The workbook has no sheet {wanted!r} (numbers start at 1). {hint}")


def _main_sheet(book: Any) -> tuple[Any, tuple[str, ...]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    hidden = {each.name for each in worksheets if each.visible != SheetVisibleEnum.Visible}
    sheets = [sheet for each in worksheets if (sheet := _sheet(book, each.name)).height]
    if not sheets:
        raise DataError("Every sheet of the workbook is empty. Export the table again.")
    if len(sheets) == 1:
        return sheets[0], ()
    visible = [sheet for sheet in sheets if sheet.name not in hidden] or sheets
    tables = list(filter(_holds_values, visible)) or visible
    largest = max(tables, key=_area)
    rivals = [f"'{each.name}'" for each in tables if _DOMINANCE * _area(each) > _area(largest)]
    if len(rivals) > 1:
        raise DataError(
            f"The workbook has tables on the sheets {listing(rivals, 12)}. "
            f"Choose one, as in sheet={tables[0].name!r}."
        )
    others = listing(f"'{sheet.name}'" for sheet in sheets if sheet is not largest)
    return largest, (f"The sheet '{largest.name}' was read, not {others}. sheet= chooses another.",)


def _area(sheet: Any) -> int:
    return int(sheet.height * sheet.width)


def _holds_values(sheet: Any) -> bool:
    """A sheet of notes has no column with several numbers or dates."""
    columns = zip(*map(_texts, sheet.to_python(nrows=HEAD_ROWS)), strict=True)
    return sheet.width > 1 and any(sum(map(is_value, column)) > 1 for column in columns)


def _require_modest_size(content: bytes) -> None:
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(part.file_size for part in archive.infolist())
    if size > (limit := min(MOST_UNPACKED, unpacking_limit(len(content)))):
        raise DataError(
            f"The workbook unpacks to {size // 2**20:,} MB, over the limit of {limit // 2**20:,} "
            "MB for a file of its size. Save the sheet that you need as CSV."
        )
    for part in archive.infolist():
        ranges = list(_BEYOND_MODEST_RANGES) if "worksheets/" in part.filename else []
        is_sheet = bool(ranges)
        for block in _blocks(archive, part):
            ranges = [beyond for beyond in ranges if not beyond.search(block)]
        rows = columns = 0
        for block in _blocks(archive, part) if is_sheet and not ranges else ():
            if cells := _FILLED_CELL.findall(block):
                letters, numbers = map(set, zip(*cells, strict=True))
                rows = max(rows, *map(int, numbers))
                columns = max(columns, *map(_column_number, letters))
                _require_modest_extent(rows, columns)


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """zipfile stops at the stated size and checks the sum, so a part that understates it fails."""
    with archive.open(part) as stream:
        tail = b""
        while block := stream.read(2**22):
            yield tail + block
            tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _require_modest_extent(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise DataError(
            f"A sheet reaches row {rows:,} and column {columns:,}, over the limit of "
            f"{MOST_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
        )
