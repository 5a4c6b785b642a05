"""What every file for a spreadsheet needs: text that will not run, and a fixed date."""

import io
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

FIXED_DATE = datetime(2000, 1, 1)  # so that the same inputs give the same bytes
_FORMULA = r"(?s)^[\s\p{Z}]*([=@]|[+-].*[^\d.,\s])"  # a signed number is none


def as_texts(cells: Any) -> Any:
    """A spreadsheet that opens a CSV file would run text that starts like a formula."""
    return pc.replace_substring_regex(cells, _FORMULA, r"'\0")


def as_text(cell: str) -> str:
    return str(as_texts(pa.scalar(cell)).as_py())


def workbook(content: io.BytesIO, **options: bool) -> Any:
    """Opens a workbook that is written to `content` when it is closed."""
    import xlsxwriter  # slow to load, and most runs write no workbook

    book = xlsxwriter.Workbook(content, options)
    book.set_properties({"created": FIXED_DATE})
    return book


def write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    """Writes a cell that is never taken for a formula or for markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # Older versions of xlsxwriter would copy this into the file as the XML of formatted text.
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    return sheet.write_string(row, column, text, *style)
