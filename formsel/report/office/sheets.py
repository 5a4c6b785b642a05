"""A chart's data, with the embedded workbook in which a reader can edit it."""

import io
import math
from collections.abc import Iterable
from typing import Any

from pptx.chart.data import CategoryChartData, XyChartData

from formsel.report.characters import writable
from formsel.support.rounding import significant
from formsel.support.spreadsheets import workbook, write_text


class _TextStaysText:
    """The library's own workbook would turn a label such as '=1+1' into a formula."""

    _workbook_writer: Any

    @property
    def xlsx_blob(self) -> bytes:
        content = io.BytesIO()
        with workbook(content, in_memory=True) as book:
            sheet = book.add_worksheet()
            sheet.add_write_handler(str, write_text)
            self._workbook_writer._populate_worksheet(book, sheet)
        return content.getvalue()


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
    return significant(value, 10) if math.isfinite(value) else None
