"""Native charts, in the colours of whatever theme the file has."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.enum.dml import MSO_LINE_DASH_STYLE, MSO_THEME_COLOR
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from formsel.report.charts.axes import Axis
from formsel.report.charts.kinds import BarChart, Bars, Chart, GridChart, LineChart, Scale, Series
from formsel.report.office.packages import writable
from formsel.report.office.sheets import PointData, by_category, cell
from formsel.support.arrays import Floats

_COLOURS = [MSO_THEME_COLOR[f"ACCENT_{number}"] for number in range(1, 7)]
_NO_BORDER = f"<c:spPr {nsdecls('c', 'a')}><a:noFill/><a:ln><a:noFill/></a:ln></c:spPr>"
_DAYS_TO_1970 = 25_569  # in a spreadsheet's calendar


Insert = Callable[[Any, Any], Any]
"""From a kind of chart and its data to the frame that holds it."""


def native(chart: Chart, insert: Insert, size: float, is_small: bool = False) -> Any:
    """Gives the new chart's frame. `size` is that of its text, in points."""
    is_grid = isinstance(chart, GridChart)
    if isinstance(chart, GridChart):
        rows = enumerate(zip(chart.rows, chart.values, chart.texts, strict=True))
        bars = [Bars(label, at, values, texts) for at, (label, values, texts) in rows]
        chart = BarChart(chart.caption, chart.scale, chart.columns, bars)
    frame = (
        _bars(chart, insert, size)
        if isinstance(chart, BarChart)
        else _lines(chart, insert, size, is_small)
    )
    made = frame.chart
    made.font.size, made.has_title = Pt(size), not is_small
    if not is_small:
        _titled(made.chart_title, chart.caption.removesuffix("."), size)
    has_names = not is_small or (isinstance(chart, LineChart) and chart.labels_lines) or is_grid
    made.has_legend = has_names and len([each for each in chart.series if each.label]) > 1
    if made.has_legend:
        made.legend.position, made.legend.include_in_layout = XL_LEGEND_POSITION.TOP, False
    for axis in (made.category_axis, made.value_axis):
        axis.major_tick_mark, axis.tick_label_position = (
            XL_TICK_MARK.NONE,
            XL_TICK_LABEL_POSITION.LOW,
        )
        _faint(axis.format.line)
    made.category_axis.has_major_gridlines = False
    for properties in made._chartSpace.xpath(".//c:dLbls//a:bodyPr"):
        properties.set("wrap", "none")
    # Word frames a chart that says nothing of its own border.
    made._chartSpace.chart.addnext(parse_xml(_NO_BORDER))
    return frame


def _titled(title: Any, text: str, size: float) -> None:
    run = title.text_frame.paragraphs[0].add_run()
    run.text, run.font.size, run.font.bold = writable(text), Pt(size), False


def _faint(line: Any) -> None:
    line.color.theme_color, line.color.brightness = MSO_THEME_COLOR.BACKGROUND_1, -0.15
    line.width = Pt(0.75)


def _shown(values: Floats, scale: Scale) -> Floats:
    return (
        values + _DAYS_TO_1970
        if scale.kind == "date"
        else (values * scale.times).round(scale.decimals)
    )


def _fill(shape: Any, colour: int) -> None:
    shape.format.fill.solid()
    shape.format.fill.fore_color.theme_color = _COLOURS[colour % len(_COLOURS)]


def _bars(chart: BarChart, insert: Insert, size: float) -> Any:
    scale, starts = chart.scale, chart.series[0].starts
    series = [(each.label or chart.caption, _shown(each.values, scale)) for each in chart.series]
    kind = XL_CHART_TYPE.BAR_CLUSTERED
    categories = chart.categories
    if starts is not None:  # a stack has no place for a label at its end
        categories = list(map("{} ({})".format, categories, chart.series[0].texts))
        series, kind = _floating(chart.series[0], starts, scale), XL_CHART_TYPE.BAR_STACKED
    frame = insert(kind, by_category(categories, series))
    made, plot = frame.chart, frame.chart.plots[0]
    plot.gap_width, plot.overlap, plot.vary_by_categories = 60, 0 if starts is None else 100, False
    made.category_axis.reverse_order, made.value_axis.has_major_gridlines = True, False
    made.value_axis.visible = False
    if scale.values.min() >= 0:
        made.value_axis.minimum_scale = 0
    for at, each in enumerate(plot.series):
        each.invert_if_negative = False
        if starts is None:
            _fill(each, chart.series[at].colour)
            labels = each.data_labels
            labels.number_format, labels.number_format_is_linked = writable(scale.pattern), False
            labels.show_value, labels.position, labels.font.size = (
                True,
                XL_LABEL_POSITION.OUTSIDE_END,
                Pt(size),
            )
        elif at:
            _fill(each, chart.series[0].colour)
        else:
            each.format.fill.background()
    if starts is not None:
        made.value_axis.visible = made.value_axis.has_major_gridlines = True
        _faint(made.value_axis.major_gridlines.format.line)
        _numbered(made.value_axis, scale)
    return frame


def _floating(bars: Bars, starts: Floats, scale: Scale) -> list[tuple[str, Floats]]:
    """Stacks each bar on a hidden one. Stacks grow from zero, so a bar may need two parts."""
    low, high = np.sort(_shown(np.array([starts, bars.values]), scale), axis=0)
    hidden = low.clip(min=0) + high.clip(max=0)
    above, below = high.clip(min=0) - low.clip(min=0), low.clip(max=0) - high.clip(max=0)
    return [("From", hidden), ("Above zero", above), ("Below zero", below)]


def _lines(chart: LineChart, insert: Insert, size: float, is_small: bool) -> Any:
    # LibreOffice loses a series if a longer one follows it.
    series = sorted((_with_marks(each, chart) for each in chart.series), key=lambda x: -len(x.x))
    if chart.x.kind == "levels":
        places = chart.x.values
        rows = [
            [dict(zip(each.x, each.y, strict=True)).get(at, np.nan) for at in places]
            for each in series
        ]
        named = [
            (each.label, _shown(np.array(row), chart.y))
            for each, row in zip(series, rows, strict=True)
        ]
        frame = insert(XL_CHART_TYPE.LINE_MARKERS, by_category(map(chart.x.label, places), named))
    else:
        data: Any = PointData()
        for each in series:
            own = data.add_series(writable(each.label or chart.caption))
            for x, y in zip(_shown(each.x, chart.x), _shown(each.y, chart.y), strict=True):
                own.add_data_point(cell(x), cell(y))
        frame = insert(XL_CHART_TYPE.XY_SCATTER_LINES, data)
        _ranged(frame.chart.category_axis, chart.x, 4 if is_small else 6)
    made = frame.chart
    _ranged(made.value_axis, chart.y, 3 if is_small else 5)
    made.value_axis.has_major_gridlines = True
    _faint(made.value_axis.major_gridlines.format.line)
    if chart.x.title and not is_small:
        _titled(made.category_axis.axis_title, chart.x.title, size)
    for each, drawn in zip(series, made.plots[0].series, strict=True):
        _styled(drawn, each)
        for mark in (mark for mark in chart.marks if mark.colour == each.colour):
            at = mark.x if chart.x.kind == "levels" else np.flatnonzero(each.x == mark.x)[0]
            others = [
                float(np.interp(mark.x, x.x, x.y)) for x in series if x is not each and len(x.x)
            ]
            _labelled(
                drawn.points[int(at)],
                mark.text,
                each.colour,
                size,
                mark.y * len(others) >= sum(others),
            )
    return frame


def _with_marks(series: Series, chart: LineChart) -> Series:
    """A label belongs to a point, so each figure that is quoted must be one."""
    points = dict(zip(series.x.tolist(), series.y.tolist(), strict=True))
    points |= {mark.x: mark.y for mark in chart.marks if mark.colour == series.colour}
    x, y = np.array(sorted(points.items())).reshape(-1, 2).T
    return Series(x, y, series.label, series.colour, series.style)


def _styled(drawn: Any, series: Series) -> None:
    line, colour = drawn.format.line, _COLOURS[series.colour % len(_COLOURS)]
    drawn.smooth = False
    if series.style == "dots":
        line.fill.background()
    else:
        line.color.theme_color, line.width = colour, Pt(2.5 if series.style == "line" else 1.25)
    if series.style == "dashed":
        line.dash_style = MSO_LINE_DASH_STYLE.DASH
    drawn.marker.style = XL_MARKER_STYLE.NONE
    if series.style in ("dots", "joined"):
        _dotted(drawn.marker, series.colour, 6)


def _dotted(marker: Any, colour: int, size: int) -> None:
    marker.style, marker.size = XL_MARKER_STYLE.CIRCLE, size
    _fill(marker, colour)
    marker.format.line.fill.background()


def _labelled(point: Any, text: str, colour: int, size: float, is_above: bool) -> None:
    _dotted(point.marker, colour, 9)
    run = point.data_label.text_frame.paragraphs[0].add_run()
    run.text, run.font.size, run.font.bold = writable(text), Pt(size), True
    point.data_label.position = XL_LABEL_POSITION.ABOVE if is_above else XL_LABEL_POSITION.BELOW


def _numbered(axis: Any, scale: Scale) -> None:
    pattern = scale.pattern
    if scale.kind == "date":
        days = np.ptp(scale.values)
        pattern = "mmm yyyy" if days > 200 else "d mmm" if days > 3 else "d mmm hh:mm"
    axis.tick_labels.number_format, axis.tick_labels.number_format_is_linked = (
        writable(pattern),
        False,
    )


def _ranged(axis: Any, scale: Scale, count: int) -> None:
    """Left to itself, an axis would often start at zero, far from the data."""
    _numbered(axis, scale)
    span = Axis.over(_shown(scale.values, scale), 0, 1, 0)
    step = span.step(
        count, 1 if scale.kind in ("whole", "date") and span.high - span.low > 3 else 0
    )
    low, high = np.floor(span.low / step + 1e-9) * step, np.ceil(span.high / step - 1e-9) * step
    if scale.kind == "date":
        low, high, step = span.low, span.high, (span.high - span.low) / (count - 2)
    axis.minimum_scale, axis.maximum_scale, axis.major_unit = map(cell, (low, high, step))
