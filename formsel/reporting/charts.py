"""The geometry of each chart. The templates turn it into SVG."""

from dataclasses import dataclass

import numpy as np

from formsel.arrays import Floats
from formsel.errors import listing
from formsel.explanation.effects import Effect
from formsel.explanation.probe import Unit
from formsel.explanation.profiles import Profile
from formsel.explanation.settings import Variable
from formsel.explanation.vocabulary import Vocabulary, capitalised
from formsel.reporting.axes import Axis, Tick, points, shortened, spread_out, text_width
from formsel.tables.column import Kind, date_label

WIDTH = 440
HEIGHT = 262
MOST_LEVELS = 52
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
class Row:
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
    rows: list[Row]
    zero: float
    count_title: str
    height: float
    kind = "ladder"
    width = WIDTH


def vertical_axis(values: Floats, words: Vocabulary) -> tuple[Axis, list[Tick]]:
    axis = Axis.over(np.append(values, 0), HEIGHT - 38, 8)
    return axis, axis.ticks(lambda value: _gap_tick(value, words), 4)


def left_margin(ticks: list[Tick]) -> float:
    return max((text_width(tick.label) for tick in ticks), default=0) + 16


def curve_chart(effect: Effect, profile: Profile, words: Vocabulary) -> Plot:
    variable, moderator = effect.variable, effect.moderator
    curves = [np.array([(g.estimate, g.low, g.high) for g in gaps]).T for _, gaps in profile.curves]
    shown = [curve[0] if moderator else curve.ravel() for curve in curves]
    if profile.raw is not None:  # it may run off the chart rather than flatten the main curve
        reach = 2 * np.abs(curves[0]).max()
        shown.append(profile.raw.clip(-reach, reach))
    y, y_ticks = vertical_axis(np.concatenate([*shown, profile.group_actuals]), words)
    labels = [
        shortened(words.value(moderator, value), 90) if moderator and value is not None else ""
        for value, _ in profile.curves
    ]
    right = WIDTH - 22 - max(map(text_width, labels))
    x = Axis.over(profile.points, left_margin(y_ticks), right, 0.02)
    xs = x(profile.points)
    label_ys = spread_out([y.at(curve[0, -1]) for curve in curves], 13)
    lines = []
    for style, (middle, low, high) in enumerate(curves):
        band = "" if moderator else points(np.append(xs, xs[::-1]), y(np.append(low, high[::-1])))
        lines.append(Line(points(xs, y(middle)), band, labels[style], label_ys[style], style))
    if profile.raw is not None:
        within = (y.low <= profile.raw) & (profile.raw <= y.high)
        lines.append(Line(points(xs[within], y(profile.raw[within])), style=1))
    name = words.label(variable.name)
    caption = f"Gap in {_measure(words)} against {name} {words.value(variable, profile.base)}"
    caption += (
        f", a line for each {words.label(moderator.name)}."
        if moderator
        else f". Band: likely range. Dots: groups of actual {words.rows}."
    )
    caption += " Dashed: taken alone." * (profile.raw is not None)
    dots = list(zip(x(profile.group_centres), y(profile.group_actuals), strict=True))
    title = shortened(capitalised(name), right - x.start)
    return Plot(
        caption, x, y, _value_ticks(x, variable, words), y_ticks, title, lines, dots, y.at(0)
    )


def level_chart(effect: Effect, words: Vocabulary) -> Ladder | None:
    assert effect.main is not None
    base = effect.main.start
    named = [level for level in effect.levels if not level.is_private]
    if len(named) < 2 or effect.level(base).is_private:
        return None
    largest = sorted(named, key=lambda level: (level.value != base, -level.cases))
    quotable = [level for level in largest if level.is_quotable]
    chosen = {level.value for level in (quotable if quotable[1:] else largest)[:MOST_LEVELS]}
    levels = [level for level in effect.levels if level.value in chosen]
    labels = [shortened(words.level(effect.variable.name, level.label), 150) for level in levels]
    ends = [end for level in levels for end in (level.gap.low, level.gap.high)]
    x = Axis.over([0, *ends], max(map(text_width, labels)) + 26, WIDTH - 64)
    pitch = max(_ROW, min(34, 200 // len(levels)))
    rows = [
        Row(
            label,
            20 + pitch * (index + 0.5),
            x.at(level.gap.estimate),
            x.at(level.gap.low),
            x.at(level.gap.high),
            count=words.number(round(level.cases), 15),
            style="yardstick"
            if level.value == base
            else "clear"
            if level.gap.is_clear
            else "unclear",
        )
        for index, (label, level) in enumerate(zip(labels, levels, strict=True))
    ]
    yardstick = f"{words.label(effect.variable.name)} {words.value(effect.variable, base)}"
    caption = f"Gap in {_measure(words)} against {yardstick}, with its likely range."
    if any(row.style == "unclear" for row in rows):
        caption += " Hollow dots cannot be told apart from it."
    if joint := [level.label for level in levels if level.gap.is_joint]:
        names = listing((words.level(effect.variable.name, label) for label in joint), 3, "other")
        caption += f" For {names}, the gap is a joint one with {words.labels(effect.tied)}."
    if hidden := len(effect.levels) - len(levels):
        caption += f" The smallest groups ({hidden}) are not shown."
    ticks = x.ticks(lambda value: _gap_tick(value, words))
    count_title = shortened(capitalised(words.rows), 60)
    return Ladder(caption, x, ticks, rows, x.at(0), count_title, 24 + pitch * len(rows))


def _measure(words: Vocabulary) -> str:
    return words.outcome + ", in percentage points," * (words.unit is Unit.POINTS)


def _gap_tick(value: float, words: Vocabulary) -> str:
    size = words.amount(words.response, abs(value), 4)
    if words.unit is not Unit.RESPONSE:
        size = words.number(abs(value), 4) + "%" * (words.unit is Unit.PERCENT)
    return "0" if not value else ("+" if value > 0 else "−") + size


def _value_ticks(axis: Axis, variable: Variable, words: Vocabulary) -> list[Tick]:
    if variable.column.kind is not Kind.DATE:
        whole = not (variable.observed % 1).any()
        return axis.ticks(lambda value: words.value(variable, value, 6), least=whole)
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
