"""A chart's data, with the embedded workbook in which a reader can edit it."""

import io
import math
from collections.abc import Iterable
from typing import Any

import xlsxwriter
from pptx.chart.data import CategoryChartData, XyChartData

from formsel.report.characters import writable
from formsel.support.spreadsheets import FIXED_DATE


class _TextStaysText:
    """The library's own workbook would turn a label such as '=1+1' into a formula."""

    _workbook_writer: Any

    @property
    def xlsx_blob(self) -> bytes:
        content = io.BytesIO()
        with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
            book.set_properties({"created": FIXED_DATE})
            sheet = book.add_worksheet()
            sheet.add_write_handler(str, _write_text)
            self._workbook_writer._populate_worksheet(book, sheet)
        return content.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    if text.startswith("<r>"):  # the library would take it for the XML of formatted text
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text, *style)


class CategoryData(_TextStaysText, CategoryChartData):  # type: ignore[misc]
    """Values by category."""


class PointData(_TextStaysText, XyChartData):  # type: ignore[misc]
    """Values at any points along a number."""


def by_category(categories: Iterable[str], series: Iterable[tuple[str, Iterable[float]]]) -> Any:
    data: Any = CategoryData()
    data.categories = [writable(each) or " " for each in categories]
    for name, values in series:
        data.add_series(writable(name), [cell(each) for each in values])
    return data


def cell(value: float) -> float | None:
    return float(f"{value:.10g}") if math.isfinite(value) else None
