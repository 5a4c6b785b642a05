"""Describes each chart in the units of its data. They show groups, never single rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from formsel.errors import listing
from formsel.report.document import (
    Chart,
    LadderChart,
    LineChart,
    Rung,
    Scale,
    Series,
)
from formsel.report.vocabulary import Vocabulary, capitalised
from formsel.results.accuracy import Binned
from formsel.results.effects import Effect, Profile, Unit
from formsel.results.messages import Columns, Value
from formsel.results.results import Details
from formsel.support.arrays import Floats

_MOST_LEVELS = 52
_MOST_DOTTED = 40


def curve_chart(effect: Effect, profile: Profile, words: Vocabulary) -> LineChart:
    variable, moderator, points = effect.variable, effect.moderator, profile.points
    series, shown = [], [profile.group_actuals]
    for style, (value, differences) in enumerate(profile.curves):
        middle, low, high = np.array(
            [(difference.estimate, difference.low, difference.high) for difference in differences]
        ).T
        label = words.value(moderator, value) if moderator and value is not None else ""
        series.append(Series(points, middle, None if moderator else (low, high), label, style))
        shown += [middle] if moderator else [middle, low, high]
    name, base = words.label(variable.name), Value(variable, profile.base)
    slots = {"measure": _measure(words), "name": name, "base": base}
    caption = words.say("charts.curve", **slots)
    if moderator is not None:
        caption = words.say("charts.curves", moderator=words.label(moderator.name), **slots)
    if profile.raw is not None:  # it may run off the chart rather than flatten the main curve
        reach = 2 * np.abs(shown[1:]).max()
        shown.append(profile.raw.clip(-reach, reach))
        series.append(Series(points, profile.raw, style=1))
        caption += " " + words.say("charts.alone")
    x = Scale(points, partial(words.value, variable, figures=6), capitalised(name))
    if variable.is_date or variable.is_whole:
        x = replace(x, kind="date" if variable.is_date else "whole")
    dots = profile.group_centres, profile.group_actuals
    return LineChart(caption, x, _effect_scale(np.concatenate(shown), words), series, dots, True)


def level_chart(effect: Effect, words: Vocabulary) -> LadderChart | None:
    assert effect.main is not None
    base, name = effect.main.start, effect.variable.name
    named = [level for level in effect.levels if not level.is_private]
    if len(named) < 2 or effect.level(base).is_private:
        return None
    largest = sorted(named, key=lambda level: (level.value != base, -level.cases))
    quotable = [level for level in largest if level.is_quotable]
    chosen = {level.value for level in (quotable if quotable[1:] else largest)[:_MOST_LEVELS]}
    levels = [level for level in effect.levels if level.value in chosen]
    rungs = [
        Rung(
            words.level(name, level.label),
            level.difference.estimate,
            level.difference.low,
            level.difference.high,
            words.whole(level.cases),
            "yardstick"
            if level.value == base
            else "clear"
            if level.difference.is_clear
            else "unclear",
        )
        for level in levels
    ]
    slots = {"measure": _measure(words), "name": words.label(name)}
    caption = [words.say("charts.levels", base=Value(effect.variable, base), **slots)]
    if any(rung.style == "unclear" for rung in rungs):
        caption.append(words.say("charts.hollow"))
    if joint := [words.level(name, level.label) for level in levels if level.difference.is_joint]:
        names = listing(joint, 3, "other")
        caption.append(words.say("charts.joint", levels=names, tied=Columns(effect.tied)))
    if hidden := len(effect.levels) - len(levels) + effect.unlisted:
        key = "charts.between" if effect.unlisted else "charts.hidden"
        caption.append(words.say(key, count=words.whole(hidden)))
    scale = _effect_scale(np.array([(rung.low, rung.high) for rung in rungs]).ravel(), words)
    return LadderChart(" ".join(caption), scale, rungs, capitalised(words.rows))


def accuracy_chart(groups: Binned, words: Vocabulary) -> LineChart:
    predicted, actual, low, high = groups
    is_rate = words.unit is Unit.POINTS
    kind, extent = "rates" if is_rate else "amounts", [0] if is_rate else [*low, *high]

    def label(value: float) -> str:
        return words.number(100 * value, 4) if is_rate else words.amount(words.response, value, 6)

    y = Scale(np.concatenate([predicted, actual, extent]), label)
    x, ends = replace(y, title=words.say(f"charts.predicted_{kind}")), np.sort(y.values)[[0, -1]]
    series = [
        Series(predicted, actual, None if is_rate else (low, high)),
        Series(ends, ends, style=1),
    ]
    return LineChart(words.say(f"charts.accuracy_{kind}"), x, y, series, (predicted, actual))


def score_chart(
    xs: Floats, scores: Floats, kind: str, name: str, words: Vocabulary
) -> Chart | None:
    xs, scores = xs[np.isfinite(scores)], scores[np.isfinite(scores)]
    if len(scores) < 2:
        return None
    return LineChart(
        words.sentence(f"charts.score_by_{kind}", score=name),
        Scale(xs, words.whole, words.say(f"charts.{kind}"), "whole"),
        Scale(scores, partial(words.number, figures=8)),
        [Series(xs, scores)],
        (xs, scores) if len(xs) < _MOST_DOTTED else None,
    )


def residual_charts(details: Details, words: Vocabulary) -> list[LineChart]:
    (fitted, mean, low, high), label = details.residuals, partial(words.number, figures=6)
    x = Scale(fitted, label, words.say("charts.fitted"))
    y, line = (
        Scale(np.concatenate([low, high, mean, [0]]), label),
        Series(fitted, mean, (low, high)),
    )
    charts = [LineChart(words.say("charts.residuals"), x, y, [line], (fitted, mean), True)]
    if details.normal_quantiles is not None:
        normal, seen = details.normal_quantiles
        x, y = (
            Scale(normal, label, words.say("charts.normal")),
            Scale(np.append(seen, normal), label),
        )
        series = [Series(normal, seen), Series(normal, normal, style=1)]
        charts.append(LineChart(words.say("charts.quantiles"), x, y, series))
    return charts


def _measure(words: Vocabulary) -> str:
    return words.say("charts.in_points") if words.unit is Unit.POINTS else words.outcome


def _effect_scale(values: Floats, words: Vocabulary) -> Scale:
    def label(value: float) -> str:
        size = words.amount(words.response, abs(value), 4)
        size = size if words.unit is Unit.RESPONSE else words.size(value, 4)
        return "0" if not value else ("+" if value > 0 else "−") + size

    return Scale(np.append(values, 0), label)
