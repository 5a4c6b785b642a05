"""Fits text and tables to a slide, since no program does so until someone edits them."""

from collections.abc import Iterator, Sequence

import numpy as np

from formsel.report.charts.text import text_width, wrapped
from formsel.report.document import Grid
from formsel.support.arrays import Floats

LINE = 1.22
_SMALLEST = 7
_TABLE_SIZES = (18, 16, 14, 12, 11)
CELL_MARGIN, SIDE_MARGIN = 3.0, 7.0


def _lines(text: str, width: float, size: float) -> list[str]:
    """Our font is wider than most, so this errs on the safe side."""
    return wrapped(text, width, size * 0.93)


def text_height(paragraphs: Sequence[str], width: float, size: float) -> float:
    """Gives the height of these paragraphs, in points."""
    lines = sum(len(_lines(each, width, size)) for each in paragraphs)
    return size * (LINE * lines + 0.5 * (len(paragraphs) - 1))


def fitting_size(paragraphs: Sequence[str], width: float, height: float, largest: int) -> int:
    sizes = range(largest, _SMALLEST, -1)
    return next((x for x in sizes if text_height(paragraphs, width, x) <= height), _SMALLEST)


def _needs(grid: Grid, size: float, is_tight: bool) -> Floats:
    """Gives the width that each column needs. If room is tight, a heading may take two lines."""

    def need(heading: str, *cells: str) -> float:
        width = text_width(heading, size)
        if is_tight:
            width = max(0.6 * width, *(text_width(word, size) for word in heading.split(" ")))
        return max([width, *(text_width(each, size) for each in cells)]) + 2 * SIDE_MARGIN

    return np.array([need(*each) for each in zip(grid.header, *grid.rows, strict=True)])


def has_room(grid: Grid, width: float, size: float) -> bool:
    """Tells whether each of a table's rows can be a single line."""
    return bool(_needs(grid, size, is_tight=True).sum() <= width)


def column_widths(grid: Grid, width: float, size: float) -> list[float]:
    """Gives each column what it needs, and the longest ones what is left."""
    needs = _needs(grid, size, is_tight=_needs(grid, size, is_tight=False).sum() > width)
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


def _split(
    row: Sequence[str], widths: Sequence[float], height: float, size: float
) -> Iterator[Sequence[str]]:
    """A row that no slide could hold becomes several."""
    if row_height(row, widths, size) <= height:
        yield row
        return
    most = max(int((height - 2 * CELL_MARGIN) / (LINE * size)) - 1, 1)
    cells = [_lines(x, w - 2 * SIDE_MARGIN, size) for x, w in zip(row, widths, strict=True)]
    for at in range(0, max(map(len, cells)), most):
        yield [" ".join(lines[at : at + most]) for lines in cells]


def pages(
    grid: Grid, widths: Sequence[float], height: float, size: float
) -> Iterator[list[Sequence[str]]]:
    room = height - row_height(grid.header, widths, size)
    rows: list[Sequence[str]] = []
    used = 0.0
    for row in (part for each in grid.rows for part in _split(each, widths, room, size)):
        own = row_height(row, widths, size)
        if rows and used + own > room:
            yield rows
            rows = []
            used = 0.0
        rows.append(row)
        used += own
    yield rows
