"""Native bar charts: side by side, or floating from one figure to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from formsel.report.charts.kinds import BarChart, Bars, GridChart
from formsel.report.office import styling
from formsel.report.office.sheets import by_category, cell
from formsel.support.arrays import Floats

_MOST_BARS = 12
_NOT_INVERTED = f'<c:invertIfNegative {nsdecls("c")} val="0"/>'


def as_bars(grid: GridChart, is_small: bool) -> BarChart:
    """Office has no chart like a grid. Where bars would crowd, only the quoted ones stay."""
    quoted_rows, quoted_columns = (sorted(set(each)) for each in zip(*grid.quoted, strict=True))
    columns = quoted_columns if is_small else list(range(len(grid.columns)))
    rows = quoted_rows if is_small or grid.values.size > _MOST_BARS else range(len(grid.rows))
    series = [
        Bars(grid.rows[row], at, grid.values[row, columns], [grid.texts[row][x] for x in columns])
        for at, row in enumerate(rows)
    ]
    labels = [grid.columns[x] for x in columns]
    quoted = list(map(columns.index, quoted_columns))
    return BarChart(grid.caption, grid.scale, labels, series, quoted)


def bars(
    chart: BarChart, insert: styling.Insert, size: float, is_small: bool, say: Callable[..., str]
) -> Any:
    room = 0.4 if is_small else 0.15  # for a label, as a share of the bars' span
    if (starts := chart.series[0].starts) is None:
        frame = _side_by_side(chart, insert, size, room)
    else:
        frame = _floating(chart, starts, insert, size, room, say)
    made = frame.chart
    plot = frame.chart.plots[0]
    # A few bars in a large chart would be slabs.
    is_sparse = len(chart.categories) * len(chart.series) <= 4 and not is_small
    plot.gap_width = 130 if is_sparse else 55
    plot.vary_by_categories = False
    made.category_axis.reverse_order = True
    made.value_axis.visible = made.value_axis.has_major_gridlines = False
    for each in plot.series:
        each.invert_if_negative = False
    # A bar with a fill of its own does not inherit that, and would be white below zero.
    for index in made._chartSpace.xpath(".//c:dPt/c:idx"):
        index.addnext(parse_xml(_NOT_INVERTED))
    return frame


def _side_by_side(chart: BarChart, insert: styling.Insert, size: float, room: float) -> Any:
    series = [
        (x.label or chart.caption, styling.shown(x.values, chart.scale)) for x in chart.series
    ]
    frame = insert(XL_CHART_TYPE.BAR_CLUSTERED, by_category(chart.categories, series))
    plot = frame.chart.plots[0]
    values = np.nan_to_num([own for _, own in series])
    plot.overlap = -8
    # The other end stays automatic, so that it follows a figure that someone edits.
    low = min(values.min(), 0)
    span = np.ptp(np.append(values, 0))
    frame.chart.value_axis.minimum_scale = cell(low - room * span) if low else 0
    if low and values.max() <= 0:
        frame.chart.value_axis.maximum_scale = 0
    for each, drawn in zip(chart.series, plot.series, strict=True):
        _coloured(drawn, each.colour, chart)
        labels = drawn.data_labels
        styling.number(labels, chart.scale.pattern)
        labels.show_value = True
        labels.position = XL_LABEL_POSITION.OUTSIDE_END
        labels.font.size = Pt(size)
    return frame


def _floating(
    chart: BarChart,
    starts: Floats,
    insert: styling.Insert,
    size: float,
    room: float,
    say: Callable[..., str],
) -> Any:
    """Stacks each bar between hidden ones. Stacks grow from zero, so a bar may need two parts."""
    (own,) = chart.series
    # Rounded ends would give a step of almost nothing a length.
    low, high = np.sort(np.array([starts, own.values]) * chart.scale.times, axis=0)
    span = np.ptp([0, *low, *high]) or 1.0
    parts = {
        "start": low.clip(min=0) + high.clip(max=0),
        "above": high.clip(min=0) - low.clip(min=0),
        "below": low.clip(max=0) - high.clip(max=0),
        "label": room * span * np.where((low < 0) & (high <= 0), -1, 1),
    }
    series = [(say(f"charts.stack.{key}"), values) for key, values in parts.items()]
    frame = insert(XL_CHART_TYPE.BAR_STACKED, by_category(chart.categories, series))
    plot = frame.chart.plots[0]
    axis = frame.chart.value_axis
    plot.overlap = 100
    axis.minimum_scale = cell(low.min() - room * span) if low.min() < 0 else 0
    axis.maximum_scale = cell(high.max() + room * span) if parts["label"].max() > 0 else 0
    start, above, below, labelled = plot.series
    for each in (start, labelled):
        each.format.fill.background()
    for each in (above, below):
        _coloured(each, own.colour, chart)
    for at, (point, text) in enumerate(zip(labelled.points, own.texts, strict=True)):
        styling.write(point.data_label, text, size, at in chart.quoted)
        point.data_label.position = XL_LABEL_POSITION.INSIDE_BASE
    return frame


def _coloured(drawn: Any, colour: int, chart: BarChart) -> None:
    """The bars that the text is not about are pale."""
    styling.fill(drawn, colour)
    for at, point in enumerate(drawn.points):
        if chart.quoted and at not in chart.quoted:
            styling.fill(point, colour, is_pale=True)
