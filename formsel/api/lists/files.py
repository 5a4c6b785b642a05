"""A list as a CSV file or a workbook, in which no text of a user's becomes a formula."""

import io
import math
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from formsel.api.lists.building import PredictionList
from formsel.api.lists.texts import TEXT, Texts
from formsel.errors import OutputError
from formsel.support.outputs import write_atomically
from formsel.support.spreadsheets import as_texts, workbook, write_text

SUFFIXES = (".csv", ".xlsx")
MOST_SHEET_ROWS = 2**20 - 1

_BATCH = 50_000
_MOST_DECIMALS = 10
_WIDEST, _FILTER_BUTTON = 70, 4


def require_room(target: Path, rows: int) -> None:
    if target.suffix.lower() == ".xlsx" and rows > MOST_SHEET_ROWS:
        raise OutputError(
            f"The table has {rows:,} rows, and an Excel sheet holds {MOST_SHEET_ROWS:,}. "
            "Write a .csv file, or split the table."
        )


def write_list(target: Path, found: PredictionList) -> None:
    content = io.BytesIO()
    if target.suffix.lower() == ".xlsx":
        _write_workbook(content, found)
    else:
        content.writelines(text.encode() for text in as_csv(found))
    write_atomically(target, content.getvalue())


def as_csv(found: PredictionList) -> Iterator[str]:
    """Gives the text a batch of rows at a time."""
    yield ",".join(_fields(pa.array(found.table.columns.tolist(), TEXT)).to_pylist()) + "\n"
    for start in range(0, len(found.table), _BATCH):
        columns = (
            _numerals(cells) if _is_number(name, cells, found) else _fields(_texts(cells))
            for name, cells in found.table.iloc[start : start + _BATCH].items()
        )
        lines = pc.binary_join_element_wise(*columns, pa.scalar(",", TEXT))
        yield "\n".join(lines.to_pylist()) + "\n"


def as_json(found: PredictionList) -> dict[str, list[Any]]:
    return {
        str(name): cells.tolist() if _is_number(name, cells, found) else _texts(cells).to_pylist()
        for name, cells in found.table.items()
    }


def _is_number(name: Any, cells: "pd.Series[Any]", found: PredictionList) -> bool:
    return name in found.figures or (name in ("rank", "row") and cells.dtype.kind == "i")


def _numerals(cells: "pd.Series[Any]") -> Texts:
    if cells.dtype.kind == "i":
        return pa.array(cells.array).cast(TEXT).fill_null("NA")
    return pa.array(["NA" if math.isnan(each) else repr(each) for each in cells.tolist()], TEXT)


def _texts(cells: "pd.Series[Any]") -> Texts:
    """A gap is empty, and an ID that was read as a float loses its '.0'."""
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind in "Uiu":
        return pa.array(cells.array).cast(TEXT).fill_null("")
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    return pa.array(["" if is_gap else _text(cell) for cell, is_gap in pairs], TEXT)


def _text(cell: object) -> str:
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _fields(texts: Texts) -> Texts:
    texts = as_texts(texts)
    quote, nothing = pa.scalar('"', TEXT), pa.scalar("", TEXT)
    escaped = pc.replace_substring(texts, '"', '""')
    quoted = pc.binary_join_element_wise(quote, escaped, quote, nothing)
    return pc.if_else(pc.match_substring_regex(texts, r'[",\r\n]'), quoted, texts)


def _write_workbook(content: io.BytesIO, found: PredictionList) -> None:
    table = found.table
    with workbook(content, constant_memory=True, use_zip64=True) as book:
        sheet = book.add_worksheet("list")
        writers: list[Callable[[Any, int, int, Any], None]] = []
        columns = []
        for at, (name, cells) in enumerate(table.items()):
            if is_number := _is_number(name, cells, found):
                values = cells.to_numpy(float, na_value=np.nan)
                pattern, width = _number_format(values, name in found.shares, name in found.figures)
                columns.append(pa.array(values))
            else:
                texts = _texts(cells)
                pattern = "@"
                width = pc.max(pc.utf8_length(texts)).as_py() or 0
                columns.append(texts)
            writers.append(_write_number if is_number else _write_text)
            width = min(max(width + 3, len(str(name)) + _FILTER_BUTTON), _WIDEST)
            layout = {"num_format": pattern, "align": "right" if is_number else "left", "indent": 1}
            sheet.set_column(at, at, width, book.add_format(layout))
        bold = book.add_format({"bold": True, "bottom": 1, "bg_color": "#eeeeee"})
        for at, name in enumerate(table.columns):
            write_text(sheet, 0, at, str(name), bold)
        for start in range(0, len(table), _BATCH):
            batch = (values.slice(start, _BATCH).to_pylist() for values in columns)
            for row, record in enumerate(zip(*batch, strict=True), start + 1):
                for at, cell in enumerate(record):
                    writers[at](sheet, row, at, cell)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), len(columns) - 1)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)


def _number_format(values: Any, is_share: bool, is_amount: bool) -> tuple[str, int]:
    """Gives Excel's pattern, which shows a typical value to three figures, and the width."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)]) * (100 if is_share else 1)
    typical, largest = (np.median(sizes), sizes.max()) if len(sizes) else (100, 0)
    power = math.floor(math.log10(typical))
    if is_share:
        decimals = min(max(1 - power, 1), _MOST_DECIMALS)
    elif (sizes % 1).any():
        decimals = min(max(2 - power, 0), _MOST_DECIMALS)
    else:
        decimals = 0
    digits = f"{0:.{decimals:d}f}"
    width = len(f"{-largest:,.{decimals:d}f}%")
    if is_share:
        return f"{digits}%", width
    return f"#,##{digits}" if is_amount else digits, width


def _write_number(sheet: Any, row: int, column: int, value: Any) -> None:
    if math.isfinite(value):
        sheet.write_number(row, column, value)


def _write_text(sheet: Any, row: int, column: int, value: Any) -> None:
    if value:
        write_text(sheet, row, column, value)
