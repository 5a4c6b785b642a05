"""The tidy tables as an Excel workbook."""

import io
import math
from typing import Any

from formsel.options.style import ReportOptions
from formsel.report.document import Document
from formsel.report.writers import Writer
from formsel.support.spreadsheets import workbook, write_text

_WIDEST = 90
_NUMBER_WIDTH = 11


def _write(document: Document, options: ReportOptions) -> bytes:
    content = io.BytesIO()
    with workbook(content, in_memory=True) as book:
        bold = book.add_format({"bold": True, "bottom": 1})
        for name, table in document.tables.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for column, (heading, values) in enumerate(table.to_dict("list").items()):
                write_text(sheet, 0, column, str(heading), bold)
                widths = [
                    _write_cell(sheet, row, column, value) for row, value in enumerate(values, 1)
                ]
                width = max([len(str(heading)), *widths]) + 2
                sheet.set_column(column, column, min(width, _WIDEST))
    return content.getvalue()


def _write_cell(sheet: Any, row: int, column: int, value: object) -> int:
    """Writes a cell, and gives its width in characters."""
    if isinstance(value, str | list):
        text = value if isinstance(value, str) else ", ".join(map(str, value))
        write_text(sheet, row, column, text)
        return len(text)
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, column, value)
    return _NUMBER_WIDTH


WRITER = Writer(_write, "tables")
