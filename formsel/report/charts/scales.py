"""The axes of the outcome and of a variable, with the number formats that a spreadsheet needs."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from formsel.report.charts.kinds import Scale
from formsel.report.english import capitalised
from formsel.report.numbers import magnitude
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Unit
from formsel.results.variables import Variable
from formsel.support.arrays import Floats


def outcome_scale(values: ArrayLike, words: Vocabulary, place: int | None = None) -> Scale:
    """`place` is the power of ten to which the text rounds, if the chart writes out its values."""
    if words.unit is Unit.POINTS:
        return rate_scale(values, words, place)
    return amount_scale(words.response, values, words, place)


def rate_scale(values: ArrayLike, words: Vocabulary, place: int | None = None) -> Scale:
    rates = _finite(values)
    return Scale(
        rates,
        lambda x: f"{words.number(100 * x, 6)}%",
        pattern=f"{_digits(100 * rates, place)}%",
        decimals=12 if place is None else 2 - place,
    )


def amount_scale(
    name: str, values: ArrayLike, words: Vocabulary, place: int | None = None
) -> Scale:
    amounts = _finite(values)
    times = words.style(name).times
    return Scale(
        amounts,
        partial(_tick, name, words),
        times=times,
        pattern=_pattern(name, _digits(amounts * times, place), words),
        decimals=12 if place is None else -place,
    )


def _finite(values: ArrayLike) -> Floats:
    found = np.asarray(values, dtype=float)
    return np.asarray(found[np.isfinite(found)])


def gap_scale(values: ArrayLike, words: Vocabulary, place: int) -> Scale:
    """Gives an axis in the unit of the effects, for text that is rounded to `place`."""
    if words.unit is Unit.RESPONSE:
        return outcome_scale(values, words, place)
    gaps = np.asarray(values, dtype=float)
    pattern = _digits(gaps, place) + ('"%"' if words.unit is Unit.PERCENT else "")
    return Scale(gaps, words.signed, pattern=pattern, decimals=-place)


def _tick(name: str, words: Vocabulary, value: float) -> str:
    """Leaves out a unit that is a word, which the text around the chart gives."""
    if words.is_money(name) or words.style(name).unit == "%":
        return words.amount(name, value, 8)
    return words.number(value * words.style(name).times, 8)


def variable_scale(variable: Variable, points: Floats, words: Vocabulary) -> Scale:
    name = variable.name
    calendar = words.calendar_of(variable)
    style = words.style(variable.name)
    title = capitalised(words.label(name))
    if variable.is_date:
        return Scale(points, partial(words.value, variable), title, "date")
    if style.unit not in ("", "%") and not words.is_money(name):
        title = f"{title} ({style.unit})"
    is_plain = bool(calendar) or variable.holds_years
    label = partial(words.value, variable) if is_plain else partial(_tick, name, words)
    pattern = '00":00"' if calendar == "hour" else "0"
    digits = _digits(points * style.times, 0 if variable.is_whole and style.times == 1 else None)
    pattern = pattern if is_plain else _pattern(name, digits, words)
    return Scale(
        points, label, title, "whole" if variable.is_whole else "number", style.times, pattern
    )


def level_scale(variable: Variable, values: Sequence[float], words: Vocabulary) -> Scale:
    labels = [words.value(variable, value) for value in values]
    if words.calendar_of(variable) in ("month", "weekday"):
        labels = [each[:3] if " " not in each else each for each in labels]
    title = capitalised(words.label(variable.name))
    return Scale(np.arange(len(labels), dtype=float), lambda x: labels[round(x)], title, "levels")


def _digits(values: Floats, place: int | None = None) -> str:
    spread = float(np.ptp(values)) if len(values) else 0.0
    # Office may put up to ten ticks on an axis, and no two may read alike.
    decimals = min(max(-(magnitude(spread / 10) if place is None else place), 0), 12)
    return "#,##0" + ("." + "0" * decimals if decimals else "")


def _pattern(name: str, digits: str, words: Vocabulary) -> str:
    unit = words.style(name).unit.replace('"', "")
    if words.is_money(name):
        return f'"{unit}"{digits}' if words.numbers.currency_leads else f'{digits}" {unit}"'
    return f'{digits}"%"' if unit == "%" else digits
