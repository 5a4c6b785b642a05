"""Native line charts, with the quoted figures marked and any range between two thin lines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION, XL_MARKER_STYLE
from pptx.enum.dml import MSO_LINE_DASH_STYLE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from formsel.report.characters import writable
from formsel.report.charts.axes import Axis
from formsel.report.charts.kinds import LineChart, Mark, Scale, Series
from formsel.report.office import styling
from formsel.report.office.sheets import PointData, by_category, cell
from formsel.support.arrays import Floats
from formsel.support.rounding import significant

_BACKING = f"""<c:spPr {nsdecls("c", "a")}><a:solidFill><a:schemeClr val="bg1">
<a:alpha val="70000"/></a:schemeClr></a:solidFill></c:spPr>"""
_PLOT = 1000  # an axis rounds to a tenth
_SIDES = {
    XL_LABEL_POSITION.ABOVE: (0, 1),
    XL_LABEL_POSITION.BELOW: (0, -1),
    XL_LABEL_POSITION.RIGHT: (1, 0),
    XL_LABEL_POSITION.LEFT: (-1, 0),
}
# For each unit of an axis of dates, its length in days and the pattern of its ticks.
_CALENDAR = {
    "Y": (365.25, "yyyy"),
    "M": (30.44, "mmm yyyy"),
    "D": (1, "d mmm"),
    "h": (1 / 24, "d mmm hh:mm"),
}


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
    made = frame.chart
    drawn = list(frame.chart.plots[0].series)
    padding = 0.06 if chart.marks else 0  # keeps their labels off the ticks
    if chart.x.kind == "date":
        _dated(made.category_axis, chart.x, 3 if is_small else 5)
    elif chart.x.kind != "levels":
        is_long = max(len(chart.x.label(significant(x, 4))) for x in chart.x.values) > 5
        count = (3 if is_long else 4) if is_small else (4 if is_long else 6)
        _ranged(made.category_axis, chart.x, count, padding / 4)
    ticks, room = (3, 2 * padding) if is_small else (5, padding)
    _ranged(made.value_axis, _reaching(chart.y, edges), ticks, room)
    made.value_axis.has_major_gridlines = True
    styling.faint(made.value_axis.major_gridlines.format.line)
    if chart.x.title and not is_small:
        styling.write(made.category_axis.axis_title, chart.x.title, size)
    for at, (each, own) in enumerate(zip([*main, *edges], drawn, strict=True)):
        _styled(own, each, size, is_edge=at >= len(main))
    sides = _sides(chart, made, (0.02, 0.08) if is_small else (0.012, 0.035))
    for each, own in zip(main, drawn, strict=False):
        for mark in (mark for mark in chart.marks if mark.colour == each.colour):
            place = mark.x if chart.x.kind == "levels" else np.flatnonzero(each.x == mark.x)[0]
            point = own.points[int(place)]
            _dotted(point.marker, each.colour, 0.75 * size)
            styling.write(point.data_label, mark.text, size, is_bold=True)
            point.data_label.position = sides[mark]
            point.data_label._dLbl.xpath("c:tx")[0].addnext(parse_xml(_BACKING))
    return frame, list(range(len(main) + 1, len(drawn), 2))  # one entry stands for both edges


def _inserted(chart: LineChart, series: Sequence[Series], insert: styling.Insert) -> Any:
    if chart.x.kind == "levels":
        places = chart.x.values
        named = []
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


def _sides(chart: LineChart, made: Any, reach: tuple[float, float]) -> dict[Mark, Any]:
    """Gives each mark the side on which its label hides least.

    `reach` is half a character's width and half a line's height, as shares of the plot.
    """
    x, y = _axis_of(made.category_axis, chart.x), _axis_of(made.value_axis, chart.y)

    def placed(xs: Any, ys: Any) -> Floats:
        across, up = styling.shown(np.array(xs), chart.x), styling.shown(np.array(ys), chart.y)
        return np.column_stack([x(across), y(up)]) / _PLOT

    taken = [placed([each.x for each in chart.marks], [each.y for each in chart.marks])]
    for each in (each for each in chart.series if len(each.x)):
        fine = each.x if each.style == "dots" else np.linspace(each.x[0], each.x[-1], 100)
        own = placed(fine, np.interp(fine, each.x, each.y))
        taken.append(own.repeat(4, axis=0) if each.style == "dots" else own)
    sides = {}
    for mark, point in zip(chart.marks, taken[0], strict=True):
        half = np.array([reach[0] * len(mark.text), reach[1]])
        points = np.vstack(taken)
        middles = point + np.array(list(_SIDES.values())) * (half + reach)
        hidden = (np.abs(points - middles[:, None]) < half).all(axis=2).sum(axis=1)
        best = int(np.argmin(hidden + 1000 * ((middles - (half[0], 0)).min(axis=1) < 0)))
        sides[mark] = list(_SIDES)[best]
        taken.append(np.tile(middles[best], (100, 1)))
    return sides


def _axis_of(axis: Any, scale: Scale) -> Axis:
    if scale.kind == "levels":
        return Axis(-0.5, len(scale.values) - 0.5, 0, _PLOT)
    return Axis(axis.minimum_scale, axis.maximum_scale, 0, _PLOT)


def _styled(drawn: Any, series: Series, size: float, is_edge: bool) -> None:
    line = drawn.format.line
    drawn.smooth = False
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
    marker.style = XL_MARKER_STYLE.CIRCLE
    marker.size = round(size)
    styling.fill(marker, colour)
    marker.format.line.fill.background()


def _ranged(axis: Any, scale: Scale, count: int, padding: float) -> None:
    """Left to itself, an axis would often start at zero, far from the data."""
    values = styling.shown(scale.values, scale)
    span = Axis.over(values, 0, 1, padding)
    low = max(span.low, 0) if values.min() >= 0 else span.low
    high = min(span.high, 1) if scale.pattern.endswith("0%") and values.max() <= 1 else span.high
    step = span.step(count, 1 if scale.kind == "whole" and scale.times == 1 else 0)
    low, high = np.floor(low / step + 1e-9) * step, np.ceil(high / step - 1e-9) * step
    axis.minimum_scale, axis.maximum_scale, axis.major_unit = map(cell, (low, high, step))
    styling.number(axis.tick_labels, scale.pattern)


def _dated(axis: Any, scale: Scale, count: int) -> None:
    """Ticks are a fixed number of days apart, so each is set to fall just inside its month."""
    span = Axis.over(scale.values, 0, 1, 0)
    days = span.high - span.low
    unit = span.date_unit
    length, pattern = _CALENDAR[unit]
    first = np.datetime64(int(span.low * 24 // 1), "h").astype(f"M8[{unit}]").astype("M8[h]")
    step = np.ceil(days / length / count) * length + (1.5 if length > 1 else 0)
    ends = np.array([first.astype(int) / 24, span.high + 0.03 * days]) + styling.DAYS_TO_1970
    axis.minimum_scale, axis.maximum_scale, axis.major_unit = map(cell, (*ends, step))
    styling.number(axis.tick_labels, pattern)
