"""Places a chart on a canvas."""

import math
from collections.abc import Sequence

import numpy as np

from formsel.report.charts.axes import Axis
from formsel.report.charts.canvas import FAINT, INK, LEADING, MUTED, PAPER, Canvas
from formsel.report.charts.kinds import ACTUAL, BarChart, Chart, GridChart, LineChart, Mark

SIZES = {"small": (280, 112, 10.5), "half": (340, 190, 11), "wide": (400, 190, 11)}
"""The width, the least height and the size of text."""
# Where a label may stand, the best first: in half-widths to the right of its point, and lines down.
_SHIFTS = (
    *((0, -1), (0, 1)),
    *((-1, -0.8), (1, -0.8), (-1, 0.8), (1, 0.8)),
    *((-1.3, 0), (1.3, 0), (0, -2), (0, 2)),
)


def drawn(chart: Chart, size: str = "wide") -> Canvas:
    canvas = Canvas(f"{chart.caption} {chart.note}".rstrip(), *SIZES[size])
    if isinstance(chart, LineChart):
        _lines(chart, canvas, size == "small")
    elif isinstance(chart, BarChart):
        _bars(chart, canvas, size == "small")
    else:
        _grid(chart, canvas, size == "small")
    return canvas


def _lines(chart: LineChart, canvas: Canvas, is_small: bool) -> None:
    line = LEADING * canvas.size
    keyed = [] if is_small or chart.labels_lines else chart.series
    top = canvas.key([(each.label, each.colour, each.style) for each in keyed if each.label])
    labels = [
        canvas.wrap(each.label, canvas.width / 4) for each in chart.series if chart.labels_lines
    ]
    title = [] if is_small else canvas.wrap(chart.x.title, canvas.width - 4)
    canvas.height = max(canvas.height, line * (sum(map(len, labels)) + 3)) + line * len(title[1:])
    bottom = canvas.height - line * (1.3 + len(title))
    y = Axis.over(chart.y.values, bottom, top + (line if chart.marks else line / 2), 0.08)
    y_ticks = y.ticks(chart.y, 2 if is_small else 4)
    y_ticks = y_ticks if y_ticks[1:] else y.ticks(chart.y, 4)
    left = max((canvas.measure(tick.label) for tick in y_ticks), default=0) + 7
    right = canvas.width - max((canvas.measure(x) + 8 for each in labels for x in each), default=2)
    x = Axis.over(chart.x.values, left, right)
    for value, label in y_ticks:
        canvas.line([left, right], [y.at(value)] * 2, FAINT)
        canvas.write(left - 5, y.at(value), label, "end")
    count = len(chart.x.values) if chart.x.kind == "levels" else 4 if is_small else 6
    edge = -math.inf
    for value, label in x.ticks(chart.x, count, canvas.size):
        lines = canvas.wrap(label, canvas.width)
        middle = _inside(x.at(value), lines[0], canvas)
        half = canvas.measure(lines[0]) / 2
        if middle - half > edge + canvas.size / 3:  # the last may have been pushed inwards
            canvas.write(middle, bottom + 0.3 * line + line * len(lines) / 2, lines, "middle")
            edge = middle + half
    canvas.write(canvas.width - 2, canvas.height - line * len(title) / 2, title, "end")
    if chart.has_zero_line:
        canvas.line([left, right], [y.at(0)] * 2, INK)
    for each in chart.series:
        if each.band is not None:
            low, high = each.band
            canvas.area(
                x(np.append(each.x, each.x[::-1])), y(np.append(low, high[::-1])), each.colour, 0.15
            )
    for each in chart.series[::-1]:
        if each.style != "dots":
            width = 2 if each.style == "line" else 1.2
            canvas.line(x(each.x), y(each.y), each.colour, width, each.style == "dashed")
        if each.style in ("dots", "joined"):
            canvas.dots(x(each.x), y(each.y), each.colour, 3.5 if len(each.x) > 30 else 4.8)
    ends = [y.at(each.y[-1]) for each in chart.series if chart.labels_lines]
    heights = [line * len(lines) for lines in labels]
    for each, lines, end in zip(chart.series, labels, _spread(ends, heights, bottom), strict=False):
        canvas.line([x.at(each.x[-1]), right + 3], [y.at(each.y[-1]), end], each.colour, 0.5, True)
        canvas.write(right + 6, end, lines, colour=each.colour)
    _marks(chart, canvas, x, y)


def _inside(x: float, text: str, canvas: Canvas, left: float = 0) -> float:
    half = canvas.measure(text) / 2 + 1
    return min(max(x, left + half), canvas.width - half)


def _spread(middles: Sequence[float], heights: Sequence[float], bottom: float) -> list[float]:
    """Moves labels up until none overlap, then down if that took any off the canvas."""
    placed = list(middles)
    order = np.argsort(middles).tolist()
    edge = bottom
    for at in order[::-1]:
        placed[at] = min(placed[at], edge - heights[at] / 2)
        edge = placed[at] - heights[at] / 2
    edge = 0.0
    for at in order:
        placed[at] = max(placed[at], edge + heights[at] / 2)
        edge = placed[at] + heights[at] / 2
    return placed


def _marks(chart: LineChart, canvas: Canvas, x: Axis, y: Axis) -> None:
    """Writes each figure on the side of its point where it hides least."""
    taken = [np.column_stack([x([m.x for m in chart.marks]), y([m.y for m in chart.marks])])]
    for each in chart.series:
        xs = x(each.x)
        ys = y(each.y)
        fine = xs if each.style == "dots" or not len(xs) else np.arange(xs[0], xs[-1], 2.0)
        if len(xs):
            taken.append(np.column_stack([fine, np.interp(fine, xs, ys)]))
    points = np.vstack(taken)
    boxes: list[tuple[float, float, float]] = []
    line = canvas.size

    def cost(mark: Mark, middle: float, height: float) -> float:
        half = canvas.measure(mark.text) / 2 + 2
        hidden = (np.abs(points - (middle, height)) < (half, 0.75 * line)).all(axis=1).sum()
        clashes = sum(
            abs(a - middle) < half + w and abs(b - height) < 1.1 * line for a, b, w in boxes
        )
        is_outside = not line / 2 <= height <= y.start - line / 3 or middle + half > x.end + 6
        return float(hidden + 1000 * (clashes + is_outside))

    for mark in chart.marks:
        across = x.at(mark.x)
        down = y.at(mark.y)
        half = canvas.measure(mark.text) / 2
        options = [
            (_inside(across + a * (half + 1), mark.text, canvas, x.start), down + 1.1 * b * line)
            for a, b in _SHIFTS
        ]
        middle, height = min(options, key=lambda place: cost(mark, *place))
        boxes.append((middle, height, half))
        canvas.box(middle - half, height - line / 2, middle + half, height + line / 2, PAPER, 0.7)
        canvas.write(
            middle, height, mark.text, "middle", INK if mark.colour == ACTUAL else mark.colour, True
        )
    for mark in chart.marks:
        for colour, size in ((PAPER, 9.5), (INK if mark.colour == ACTUAL else mark.colour, 7)):
            canvas.dots([x.at(mark.x)], [y.at(mark.y)], colour, size)


def _bars(chart: BarChart, canvas: Canvas, is_small: bool) -> None:
    has_bars = chart.starts_at_zero
    keyed = [] if is_small else chart.series
    style = "bar" if has_bars else "dots"
    top = canvas.key([(each.label, each.colour, style) for each in keyed if each.label])
    labels = [canvas.wrap(each, 0.36 * canvas.width) for each in chart.categories]
    left = max(canvas.measure(x) for each in labels for x in each) + 8
    room = max(canvas.measure(text) for each in chart.series for text in each.texts) + 6
    values = np.append(chart.scale.values, 0) if has_bars else chart.scale.values
    reach = [end for each in chart.series for ends in each.ranges or () for end in ends.tolist()]
    limit = 0.3 * np.ptp(values)  # a wide range may run off the chart, rather than flatten the bars
    lowest = values.min() - limit if values.min() else 0
    values = np.append(values, np.clip(reach, lowest, values.max() + limit))
    x = Axis.over(
        values,
        left + (room if has_bars and values.min() < 0 else 0),
        canvas.width - room,
        0 if has_bars else 0.04,
    )
    thick = canvas.size * (1.0 if len(labels) > 3 and chart.series[1:] else 1.3)
    y = top + 2
    for at, lines in enumerate(labels):
        height = max(thick * len(chart.series), LEADING * canvas.size * len(lines))
        is_quoted = at in chart.quoted or not chart.quoted
        ink, opacity = (INK, 1) if is_quoted else (MUTED, 0.5)
        canvas.write(left - 7, y + height / 2, lines, "end", ink, at in chart.quoted)
        for place, each in enumerate(chart.series):
            if not math.isfinite(value := each.values[at]):
                continue
            middle = y + height / 2 + thick * (place - (len(chart.series) - 1) / 2)
            start = 0.0 if each.starts is None else each.starts[at]
            ends = [x.at(start if has_bars else value), x.at(value)]
            if has_bars:
                half = 0.42 * thick
                canvas.box(ends[0], middle - half, ends[1], middle + half, each.colour, opacity)
            else:
                canvas.line([x.start, ends[1]], [middle] * 2, FAINT)
                canvas.dots(ends[1:], [middle], each.colour, 7)
            if each.ranges is not None and each.ranges[0][at] < each.ranges[1][at]:
                ends += [x.at(side[at]) for side in each.ranges]
                canvas.line(ends[2:], [middle] * 2, INK, 0.9)
            if has_bars and min(value, start) < 0 and max(value, start) <= 0:
                canvas.write(min(ends) - 4, middle, each.texts[at], "end", ink)
            else:
                canvas.write(max(ends) + 5, middle, each.texts[at], colour=ink)
        y += height + (3.5 if len(labels) > 3 else 8)
    if has_bars:
        canvas.line([x.at(0)] * 2, [top, y - 2], MUTED, 0.6)
    canvas.height = y


def _grid(chart: GridChart, canvas: Canvas, is_small: bool) -> None:
    line = LEADING * canvas.size
    labels = [canvas.wrap(x, canvas.width / 4) for x in chart.rows]
    left = max(canvas.measure(x) for each in labels for x in each) + 8
    columns = sorted({at for _, at in chart.quoted}) if is_small else range(len(chart.columns))
    width = (canvas.width - left) / len(columns)
    heads = [canvas.wrap(chart.columns[at], width - 4) for at in columns]
    y = line * max(map(len, heads)) + 3
    shade = Axis.over(chart.scale.values, 5, 45)
    for place, lines in enumerate(heads):
        canvas.write(
            left + width * (place + 0.5), y - 3 - line * len(lines) / 2, lines, "middle", INK
        )
    for row, lines in enumerate(labels):
        if is_small and row not in {at for at, _ in chart.quoted}:
            continue
        height = line * max(len(lines), 1.8)
        canvas.write(left - 7, y + height / 2, lines, "end", INK)
        for place, column in enumerate(columns):
            x = left + width * place
            value = chart.values[row, column]
            if math.isfinite(value):
                canvas.box(x + 1, y + 1, x + width - 1, y + height - 1, 0, shade.at(value) / 100)
            text = canvas.wrap(chart.texts[row][column] or "–", width - 2)
            canvas.write(
                x + width / 2, y + height / 2, text, "middle", INK, (row, column) in chart.quoted
            )
        y += height
    canvas.height = y + 1
