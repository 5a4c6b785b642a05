"""Excel and OpenDocument workbooks: the choice of sheet, and its cells."""

import datetime as dt
import io
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from formsel.data.held import HeldDataset
from formsel.data.kinds.dates import days_of
from formsel.data.kinds.spelling import tidy
from formsel.data.kinds.values import as_label, is_value, value_of
from formsel.data.reading.body import source_of
from formsel.data.reading.header import Row, find_header
from formsel.data.reading.header_option import HEAD_ROWS, given_rows
from formsel.data.reading.merged_cells import merged_down
from formsel.data.reading.workbook_limits import most_cells, require_modest_extent
from formsel.errors import DataError, OptionError, listing, suggestion
from formsel.options.analysis import ReadOptions
from formsel.results.catalogue import Note
from formsel.results.labels import label_of

_DOMINANCE = 4
"""How many times larger than every other table a sheet must be to be chosen unasked."""


def read_workbook(content: bytes, options: ReadOptions) -> HeldDataset:
    from python_calamine import CalamineWorkbook

    most = most_cells(content)
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        if options.sheet is None:
            sheet, notes = _main_sheet(book, most)
        else:
            sheet, notes = _sheet(book, _sheet_name(book.sheet_names, options.sheet)), ()
        if not sheet.height:
            raise DataError(f"The sheet '{sheet.name}' is empty. Choose another with sheet=.")
        require_modest_extent(sheet.total_height + 1, sheet.total_width + 1, most)
        rows = sheet.to_python()
        first, left = sheet.start[0] + 1, sheet.start[1]
        merged = merged_down(sheet, content)
    head = [Row(number, _texts(row)) for number, row in enumerate(rows[:HEAD_ROWS], first)]
    header = find_header(head, given_rows(options.header))
    start = header.body[0].number if header.body else first + HEAD_ROWS
    cells = np.array(rows[start - first :], dtype=object).reshape(-1, len(rows[0]))
    cells[cells == ""] = None
    for top, bottom, column in merged:
        top, bottom, column = top + 1 - start, bottom + 1 - start, column - left
        if 0 <= top < len(cells) and 0 <= column < cells.shape[1]:
            cells[top : bottom + 1, column] = cells[top, column]
    frame = pd.DataFrame({i: _narrowed(column) for i, column in enumerate(cells.T)}, copy=False)
    source, _ = source_of(frame, np.arange(len(frame)) + start, header, options)
    return replace(source, notes=notes + source.notes)


def _texts(row: list[Any]) -> list[str]:
    return [tidy(cell) if isinstance(cell, str) else _label(cell) for cell in row]


def _label(cell: Any) -> str:
    return label_of(cell) if isinstance(cell, float) else as_label(value_of(cell) or 0)


def _narrowed(cells: Any) -> "pd.Series[Any]":
    kind = pd.api.types.infer_dtype(cells)
    if kind in ("floating", "mixed-integer-float", "integer"):
        return pd.Series(cells, dtype=float)
    return pd.Series(cells if kind == "string" else _with_durations(cells), dtype=object)


def _with_durations(cells: Any) -> Any:
    """Turns durations that were read as dates back into numbers of days.

    A time of 24:00 or more in the format h:mm arrives as a day of the calendar's first year.
    """
    dates = [cell for cell in cells if isinstance(cell, dt.date)]
    years = {date.year for date in dates}
    if years not in ({1900}, {1904}):
        return cells
    # A moment in 1904 may be real, so there only a bare time of day shows a column of durations.
    telling = (dt.time, dt.datetime) if years == {1900} else (dt.time,)
    if not any(isinstance(cell, telling) for cell in cells):
        return cells
    zero = days_of(dt.date(1899, 12, 31) if years == {1900} else dt.date(1904, 1, 1))
    # Spreadsheets count a 29 February 1900 that never was.
    durations = {x: days_of(x) - zero + (x.year == 1900 and x.month > 2) for x in dates}
    return [durations.get(cell, cell) for cell in cells]


def _sheet(book: Any, name: str) -> Any:
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument, whose merged cells are read from its XML
        return book.get_sheet_by_name(name)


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


def _main_sheet(book: Any, most: int) -> tuple[Any, tuple[str, ...]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    hidden = {each.name for each in worksheets if each.visible != SheetVisibleEnum.Visible}
    sheets = [sheet for each in worksheets if (sheet := _sheet(book, each.name)).height]
    if not sheets:
        raise DataError("Every sheet of the workbook is empty. Export the table again.")
    for sheet in sheets:
        require_modest_extent(sheet.height, sheet.width, most)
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
    return largest, (Note("sheet", sheet=largest.name, others=others),)


def _area(sheet: Any) -> int:
    return int(sheet.height * sheet.width)


def _holds_values(sheet: Any) -> bool:
    """Tells a table from a sheet of notes, which has no column of several numbers or dates."""
    columns = zip(*map(_texts, sheet.to_python(nrows=HEAD_ROWS)), strict=True)
    return sheet.width > 1 and any(sum(map(is_value, column)) > 1 for column in columns)
