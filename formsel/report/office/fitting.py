"""Fits text and tables to a slide, since no program does so until someone edits them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from formsel.report.charts.text import text_width, wrapped
from formsel.report.document import Grid

LINE = 1.22
_SMALLEST = 7
_TABLE_SIZES = (18, 16, 14, 12, 11)
CELL_MARGIN, SIDE_MARGIN = 3.0, 7.0


def text_height(paragraphs: Sequence[str], width: float, size: float) -> float:
    """Measures in points. Our font is wider than most, so this errs on the safe side."""
    lines = sum(len(wrapped(each, width, size * 0.93)) for each in paragraphs)
    return size * (LINE * lines + 0.5 * (len(paragraphs) - 1))


def fitting_size(paragraphs: Sequence[str], width: float, height: float, largest: int) -> int:
    sizes = range(largest, _SMALLEST, -1)
    return next((x for x in sizes if text_height(paragraphs, width, x) <= height), _SMALLEST)


def column_widths(grid: Grid, width: float, size: float) -> list[float]:
    """Gives each column what it needs, and the longest ones what is left."""
    columns = list(zip(grid.header, *grid.rows, strict=True))

    def widest(texts: Iterable[str]) -> float:
        return max(text_width(each, size) for each in texts) + 2 * SIDE_MARGIN

    needs = np.array([widest(each) for each in columns])
    # A heading may wrap, so long as no word or figure is broken.
    least = np.array([widest([*head.split(" "), *cells]) for head, *cells in columns])
    needs = least if needs.sum() > width else needs
    cap = needs.max()
    while np.minimum(needs, cap).sum() > width:
        cap *= 0.95
    widths = np.minimum(needs, cap)
    return [float(each) for each in widths * width / widths.sum()]


def row_height(cells: Sequence[str], widths: Sequence[float], size: float) -> float:
    inner = (each - 2 * SIDE_MARGIN for each in widths)
    return (
        max(text_height([x], w, size) for x, w in zip(cells, inner, strict=True)) + 2 * CELL_MARGIN
    )


def table_height(grid: Grid, width: float, size: float) -> float:
    widths = column_widths(grid, width, size)
    return sum(row_height(row, widths, size) for row in [grid.header, *grid.rows])


def table_size(grid: Grid, width: float, height: float) -> int:
    """Gives the largest size of text that takes no more slides than the smallest does."""

    def count(size: int) -> int:
        return len(list(pages(grid, column_widths(grid, width, size), height, size)))

    return min(_TABLE_SIZES, key=count)


def pages(
    grid: Grid, widths: Sequence[float], height: float, size: float
) -> Iterator[list[Sequence[str]]]:
    room = height - row_height(grid.header, widths, size)
    rows, used = list[Sequence[str]](), 0.0
    for row in grid.rows:
        if (used := used + (own := row_height(row, widths, size))) > room and rows:
            yield rows
            rows, used = [], own
        rows.append(row)
    yield rows
