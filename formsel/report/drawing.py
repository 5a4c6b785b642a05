"""Places a chart on a canvas, for the templates to turn into SVG."""

from dataclasses import dataclass

import numpy as np

from formsel.report.axes import Axis, Tick, points, shortened, spread_out, text_width
from formsel.report.document import (
    Chart,
    LadderChart,
    LineChart,
    Scale,
)
from formsel.results.labels import date_label

WIDTH = 440
HEIGHT = 262
_ROW = 14


@dataclass(frozen=True)
class Line:
    points: str
    band: str = ""
    label: str = ""
    label_y: float = 0.0
    style: int = 0
    """0 is the main line; others get their own dashes."""


@dataclass(frozen=True)
class Plot:
    caption: str
    x: Axis
    y: Axis
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    x_title: str
    lines: list[Line]
    dots: list[tuple[float, float]]
    zero: float | None = None
    kind = "plot"
    width = WIDTH
    height = HEIGHT


@dataclass(frozen=True)
class PlacedRung:
    label: str
    y: float
    x: float
    low: float
    high: float
    count: str
    style: str
    """'clear', 'unclear' or 'yardstick'."""


@dataclass(frozen=True)
class Ladder:
    caption: str
    x: Axis
    x_ticks: list[Tick]
    rows: list[PlacedRung]
    zero: float
    count_title: str
    height: float
    kind = "ladder"
    width = WIDTH


def drawn(chart: Chart) -> Plot | Ladder:
    return _plot(chart) if isinstance(chart, LineChart) else _ladder(chart)


def _plot(chart: LineChart) -> Plot:
    y = Axis.over(chart.y.values, HEIGHT - 38, 8)
    y_ticks = y.ticks(chart.y.label, 4)
    labels = [shortened(each.label, 90) for each in chart.series]
    left = max((text_width(tick.label) for tick in y_ticks), default=0) + 16
    x = Axis.over(chart.x.values, left, WIDTH - 24 - max(map(text_width, labels)))
    ends = spread_out([y.at(each.y[-1]) for each in chart.series], 13)
    lines = []
    for each, label, end in zip(chart.series, labels, ends, strict=True):
        within, band = (y.low <= each.y) & (each.y <= y.high), ""
        if each.band is not None:
            low, high = each.band
            band = points(x(np.append(each.x, each.x[::-1])), y(np.append(low, high[::-1])))
        lines.append(
            Line(points(x(each.x[within]), y(each.y[within])), band, label, end, each.style)
        )
    dots = [] if chart.dots is None else list(zip(x(chart.dots[0]), y(chart.dots[1]), strict=True))
    title, zero = (
        shortened(chart.x.title, x.end - x.start),
        y.at(0) if chart.has_zero_line else None,
    )
    return Plot(chart.caption, x, y, _ticks(x, chart.x), y_ticks, title, lines, dots, zero)


def _ladder(chart: LadderChart) -> Ladder:
    labels = [shortened(rung.label, 150) for rung in chart.rungs]
    x = Axis.over(chart.x.values, max(map(text_width, labels)) + 26, WIDTH - 64)
    pitch, rows = max(_ROW, min(34, 200 // len(labels))), []
    for index, (label, rung) in enumerate(zip(labels, chart.rungs, strict=True)):
        middle, low, high = map(x.at, (rung.estimate, rung.low, rung.high))
        y = 20 + pitch * (index + 0.5)
        rows.append(PlacedRung(label, y, middle, low, high, rung.count, rung.style))
    title, height = shortened(chart.count_title, 60), 24 + pitch * len(rows)
    return Ladder(chart.caption, x, _ticks(x, chart.x), rows, x.at(0), title, height)


def _ticks(axis: Axis, scale: Scale) -> list[Tick]:
    if scale.kind != "date":
        return axis.ticks(scale.label, least=scale.kind == "whole")
    days = axis.high - axis.low
    if days < 5:
        return axis.ticks(lambda value: date_label(value)[5:16].replace("T", " "), 3)
    unit = "Y" if days > 1500 else "M" if days > 120 else "D"
    first, last = (
        np.datetime64(int(end), "D").astype(f"M8[{unit}]") for end in (axis.low, axis.high)
    )
    marks = np.arange(first + 1, last + 1)
    marks = marks[:: -(-len(marks) // 4)]
    return [Tick(axis.at(float(mark.astype("M8[D]").astype(int))), str(mark)) for mark in marks]
