"""The tidy tables as an Excel workbook."""

import io
import math
from typing import Any

import xlsxwriter

from formsel.options.style import ReportOptions
from formsel.report.document import Document
from formsel.report.writers import Writer
from formsel.support.spreadsheets import FIXED_DATE

_WIDEST = 90


def _write(document: Document, options: ReportOptions) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": FIXED_DATE})
        bold = book.add_format({"bold": True, "bottom": 1})
        for name, table in document.tables.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for column, (heading, values) in enumerate(table.to_dict("list").items()):
                sheet.write_string(0, column, str(heading), bold)
                widths = [
                    _write_cell(sheet, row, column, value) for row, value in enumerate(values, 1)
                ]
                sheet.set_column(
                    column, column, min(max([len(str(heading)), *widths]) + 2, _WIDEST)
                )
    return content.getvalue()


def _write_cell(sheet: Any, row: int, column: int, value: object) -> int:
    """Gives the cell's width. Text goes through `write_string`, which never makes a formula."""
    if isinstance(value, str | list):
        text = value if isinstance(value, str) else ", ".join(map(str, value))
        sheet.write_string(row, column, text)
        return len(text)
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, column, value)
    return 11


WRITER = Writer(_write, "tables")
