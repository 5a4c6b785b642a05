"""Native line charts, with the quoted figures marked and any range between two thin lines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION, XL_MARKER_STYLE
from pptx.enum.dml import MSO_LINE_DASH_STYLE
from pptx.util import Pt

from formsel.report.characters import writable
from formsel.report.charts.axes import Axis
from formsel.report.charts.kinds import LineChart, Mark, Scale, Series
from formsel.report.office import styling
from formsel.report.office.sheets import PointData, by_category, cell

# The fewest days that take this unit, the unit, its days, and the pattern of its ticks.
_CALENDAR = (
    (1100, "Y", 365.25, "yyyy"),
    (100, "M", 30.44, "mmm yyyy"),
    (3, "D", 1, "d mmm"),
    (0, "h", 1 / 24, "d mmm hh:mm"),
)


def lines(
    chart: LineChart, insert: styling.Insert, size: float, is_small: bool, say: Callable[..., str]
) -> tuple[Any, list[int]]:
    """Gives the frame, and the numbers of the series that a legend should leave out."""
    main = [_with_marks(each, chart) for each in chart.series]
    edges = [
        Series(each.x, y, label, each.colour)
        for each in chart.series
        if each.band is not None
        for label, y in zip((chart.band_label, say("charts.upper")), each.band, strict=True)
    ]
    frame = _inserted(chart, [*main, *edges], insert)
    made, drawn = frame.chart, list(frame.chart.plots[0].series)
    padding = 0.06 if chart.marks else 0  # keeps their labels off the ticks
    if chart.x.kind == "date":
        _dated(made.category_axis, chart.x, 3 if is_small else 5)
    elif chart.x.kind != "levels":
        _ranged(made.category_axis, chart.x, 4 if is_small else 6, padding / 4)
    _ranged(
        made.value_axis, _reaching(chart.y, edges), 3 if is_small else 5, padding * (1 + is_small)
    )
    made.value_axis.has_major_gridlines = True
    styling.faint(made.value_axis.major_gridlines.format.line)
    if chart.x.title and not is_small:
        styling.write(made.category_axis.axis_title, chart.x.title, size)
    for at, (each, own) in enumerate(zip([*main, *edges], drawn, strict=True)):
        _styled(own, each, size, is_edge=at >= len(main))
    for each, own in zip(main, drawn, strict=False):
        for mark in (mark for mark in chart.marks if mark.colour == each.colour):
            place = mark.x if chart.x.kind == "levels" else np.flatnonzero(each.x == mark.x)[0]
            point = own.points[int(place)]
            _dotted(point.marker, each.colour, 0.75 * size)
            styling.write(point.data_label, mark.text, size, is_bold=True)
            point.data_label.position = _side(mark, chart)
    return frame, list(range(len(main) + 1, len(drawn), 2))  # one entry stands for both edges


def _inserted(chart: LineChart, series: Sequence[Series], insert: styling.Insert) -> Any:
    if chart.x.kind == "levels":
        places, named = chart.x.values, []
        for each in series:
            points = dict(zip(each.x, styling.shown(each.y, chart.y), strict=True))
            named.append((each.label, [points.get(at, np.nan) for at in places]))
        return insert(XL_CHART_TYPE.LINE_MARKERS, by_category(map(chart.x.label, places), named))
    data: Any = PointData()
    for each in series:
        own = data.add_series(writable(each.label or chart.caption))
        for x, y in zip(
            styling.shown(each.x, chart.x), styling.shown(each.y, chart.y), strict=True
        ):
            own.add_data_point(cell(x), cell(y))
    # LibreOffice loses a series if a longer one follows it.
    for _ in range(max(map(len, data)) - len(data[0])):
        data[0].add_data_point(None, None)
    return insert(XL_CHART_TYPE.XY_SCATTER_LINES, data)


def _with_marks(series: Series, chart: LineChart) -> Series:
    """A label belongs to a point, so each figure that is quoted must be one."""
    points = dict(zip(series.x.tolist(), series.y.tolist(), strict=True))
    if not (marks := {mark.x: mark.y for mark in chart.marks if mark.colour == series.colour}):
        return series
    x, y = np.array(sorted((points | marks).items())).T
    return replace(series, x=x, y=y)


def _reaching(scale: Scale, edges: Sequence[Series]) -> Scale:
    """A wide range may run off the chart, rather than flatten the line."""
    low, high = scale.values.min(), scale.values.max()
    reach = [each.y[np.isfinite(each.y)].clip(2 * low - high, 2 * high - low) for each in edges]
    return replace(scale, values=np.concatenate([scale.values, *reach]))


def _side(mark: Mark, chart: LineChart) -> Any:
    """A label faces away from another mark at its place, or else from the other lines."""
    others = [x.y for x in chart.marks if x.x == mark.x and x is not mark] or [
        float(np.interp(mark.x, x.x, x.y))
        for x in chart.series
        if x.colour != mark.colour and len(x.x)
    ]
    is_above, values = mark.y * len(others) >= sum(others), chart.y.values
    if is_above:
        return XL_LABEL_POSITION.ABOVE
    # Below the lowest points there may be only the axis.
    is_low = values.min() >= 0 and mark.y < 0.12 * values.max()
    return XL_LABEL_POSITION.RIGHT if is_low else XL_LABEL_POSITION.BELOW


def _styled(drawn: Any, series: Series, size: float, is_edge: bool) -> None:
    line, drawn.smooth = drawn.format.line, False
    if series.style == "dots":
        line.fill.background()
    else:
        styling.paint(line.color, series.colour, is_pale=is_edge)
        line.width = Pt(size / (5 if series.style == "line" and not is_edge else 10))
    if series.style == "dashed":
        line.dash_style = MSO_LINE_DASH_STYLE.DASH
    drawn.marker.style = XL_MARKER_STYLE.NONE
    if series.style in ("dots", "joined"):
        _dotted(drawn.marker, series.colour, 0.45 * size)


def _dotted(marker: Any, colour: int, size: float) -> None:
    marker.style, marker.size = XL_MARKER_STYLE.CIRCLE, round(size)
    styling.fill(marker, colour)
    marker.format.line.fill.background()


def _ranged(axis: Any, scale: Scale, count: int, padding: float) -> None:
    """Left to itself, an axis would often start at zero, far from the data."""
    values = styling.shown(scale.values, scale)
    span = Axis.over(values, 0, 1, padding)
    low = max(span.low, 0) if values.min() >= 0 else span.low
    high = min(span.high, 1) if scale.pattern.endswith("0%") and values.max() <= 1 else span.high
    step = span.step(count, 1 if scale.kind == "whole" and high - low > 3 else 0)
    low, high = np.floor(low / step + 1e-9) * step, np.ceil(high / step - 1e-9) * step
    axis.minimum_scale, axis.maximum_scale, axis.major_unit = map(cell, (low, high, step))
    styling.number(axis.tick_labels, scale.pattern)


def _dated(axis: Any, scale: Scale, count: int) -> None:
    """Ticks are a fixed number of days apart, so each is set to fall just inside its month."""
    span = Axis.over(scale.values, 0, 1, 0)
    days = span.high - span.low
    _, unit, length, pattern = next(each for each in _CALENDAR if days > each[0])
    first = np.datetime64(int(span.low * 24 // 1), "h").astype(f"M8[{unit}]").astype("M8[h]")
    step = np.ceil(days / length / count) * length + (1.5 if length > 1 else 0)
    ends = np.array([first.astype(int) / 24, span.high + 0.03 * days]) + styling.DAYS_TO_1970
    axis.minimum_scale, axis.maximum_scale, axis.major_unit = map(cell, (*ends, step))
    styling.number(axis.tick_labels, pattern)
