"""Finds the cells of a sheet that are merged down several rows, and so hold for each of them."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_down(sheet: Any, content: bytes) -> list[tuple[int, int, int]]:
    """Gives each one's first row, last row and column, counted from 0."""
    from python_calamine import MergedCellsNotSupported

    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return list(_of_open_document(sheet.name, content))
    return [(top, bottom, column) for (top, column), (bottom, _) in ranges if bottom > top]


def _of_open_document(name: str, content: bytes) -> Iterator[tuple[int, int, int]]:
    document = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    if b"number-rows-spanned" not in document:
        return
    is_wanted, row = False, 0
    for event, element in ElementTree.iterparse(io.BytesIO(document), ("start", "end")):
        if element.tag == f"{_TABLE}table" and event == "start":
            is_wanted, row = element.get(f"{_TABLE}name") == name, 0
        elif element.tag == f"{_TABLE}table-row" and event == "end":
            column = 0
            for cell in element if is_wanted else ():
                if (rows := _count(cell, "number-rows-spanned")) > 1:
                    yield row, row + rows - 1, column
                column += _count(cell, "number-columns-repeated")
            row += _count(element, "number-rows-repeated")
            element.clear()


def _count(element: ElementTree.Element, attribute: str) -> int:
    text = element.get(_TABLE + attribute, "")
    return int(text) if text.isdecimal() else 1
