"""The charts of the model as a whole: its accuracy, its search and its residuals."""

from dataclasses import replace
from functools import partial

import numpy as np

from formsel.report.charts.kinds import ACTUAL, Chart, LineChart, Scale, Series
from formsel.report.charts.scales import outcome_scale
from formsel.report.english import capitalised
from formsel.report.values import date
from formsel.report.vocabulary import Vocabulary
from formsel.results.accuracy import Binned
from formsel.results.actuals import Timeline
from formsel.results.effects import Unit
from formsel.results.messages import Message
from formsel.results.results import Details
from formsel.support.arrays import Floats

_MOST_DOTTED = 40


def accuracy_chart(groups: Binned, words: Vocabulary) -> LineChart:
    predicted, actual, low, high = groups
    is_rate = words.unit is Unit.POINTS
    y = outcome_scale([*predicted, *actual, *([0] if is_rate else [*low, *high])], words)
    ends = np.array([0 if is_rate else predicted.min(), predicted.max()])
    x = replace(outcome_scale(ends, words), title=words.say("charts.predicted"))
    series = [
        Series(
            predicted,
            actual,
            words.say("charts.actual"),
            style="joined",
            band=None if is_rate else (low, high),
        ),
        Series(ends, ends, words.say("charts.perfect"), ACTUAL, "dashed"),
    ]
    note = "" if is_rate else words.say("charts.spread")
    return LineChart(
        words.say("charts.accuracy"), x, y, series, note=note, band_label=words.say("charts.eight")
    )


def timeline_chart(timeline: Timeline, words: Vocabulary) -> LineChart:
    name, is_date, period, times, actual, expected = timeline
    title = capitalised(words.label(name))
    x = (
        Scale(times, date, title, "date")
        if is_date
        else Scale(times, "{:.0f}".format, title, "whole", pattern="0")
    )
    series = [
        Series(times, actual, words.say("charts.actual"), ACTUAL, "joined"),
        Series(times, expected, words.say("charts.expected")),
    ]
    caption = words.sentence("charts.timeline", period=Message(f"phrases.periods.{period}"))
    return LineChart(caption, x, outcome_scale([*actual, *expected], words), series)


def score_chart(
    xs: Floats, scores: Floats, kind: str, name: str, words: Vocabulary
) -> Chart | None:
    xs = xs[np.isfinite(scores)]
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2:
        return None
    return LineChart(
        words.sentence(f"charts.score_by_{kind}", score=name),
        Scale(xs, words.whole, words.say(f"charts.{kind}"), "whole"),
        Scale(scores, partial(words.number, figures=8)),
        [Series(xs, scores, style="joined" if len(xs) < _MOST_DOTTED else "line")],
    )


def residual_charts(details: Details, words: Vocabulary) -> list[Chart]:
    fitted, mean, low, high = details.residuals
    label = partial(words.number, figures=6)
    x = Scale(fitted, label, words.say("charts.fitted"))
    y = Scale(np.concatenate([low, high, mean, [0]]), label)
    line = Series(fitted, mean, style="joined", band=(low, high))
    charts: list[Chart] = [
        LineChart(
            words.say("charts.residuals"),
            x,
            y,
            [line],
            has_zero_line=True,
            band_label=words.say("charts.eight"),
        )
    ]
    if details.normal_quantiles is not None:
        normal, seen = details.normal_quantiles
        x = Scale(normal, label, words.say("charts.normal"))
        y = Scale(np.append(seen, normal), label)
        series = [Series(normal, seen), Series(normal, normal, colour=ACTUAL, style="dashed")]
        charts.append(LineChart(words.say("charts.quantiles"), x, y, series))
    return charts
