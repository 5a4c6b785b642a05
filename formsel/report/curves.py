"""The sections on a time to an event: the share still there over time, overall and in groups."""

import numpy as np

from formsel.report import places
from formsel.report.charts.kinds import ACTUAL, ADJUSTED, LineChart, Mark, Scale, Series
from formsel.report.charts.scales import rate_scale
from formsel.report.document import Remark, Section
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results.aspects import Aspect, SurvivalCurves
from formsel.results.results import Results
from formsel.support.rounding import significant

_MUCH_LATER = 1.3  # times the horizon; curves that run on this far have their ends quoted too
_LOW_SHARE = 0.6  # a curve that falls below this is drawn on the whole scale


def curve_sections(results: Results, words: Vocabulary) -> list[Section]:
    shown = [each for each in results.curves if each.variable is None or not results.is_stopped]
    return [_section(each, words.aspect, words) for each in shown if words.aspect]


def _section(curves: SurvivalCurves, aspect: Aspect, words: Vocabulary) -> Section:
    variable = curves.variable
    at = int(np.searchsorted(curves.times, aspect.horizon))
    levels = [each.mean for each in curves.groups] or curves.shares[:, at].tolist()
    texts = words.means(*levels)
    notes = []
    if variable is None:
        labels = [""]
        title = words.sentence("curves.title", share=texts[0])
        text = _halfway(curves, words)
        notes = [Remark(words.say("curves.method_heading"), words.say("curves.method"))]
    else:
        labels = [capitalised(words.band(variable, each.band)) for each in curves.groups]
        if variable.levels or variable.is_flag:
            labels = [words.heading(variable, each.band[0]) for each in curves.groups]
        name = words.label(variable.name)
        title = words.sentence("curves.by", name=name, first=texts[0], second=texts[1])
        at_first, at_second = (places.within(variable, x.band, words) for x in curves.groups)
        text = words.sentence(
            "curves.groups", first=texts[0], second=texts[1], at_first=at_first, at_second=at_second
        )
        if (last := float(curves.times[-1])) > _MUCH_LATER * aspect.horizon:
            first, second = words.means(*curves.shares[:, -1])
            later = words.sentence(
                "curves.later", period=words.period(last), first=first, second=second
            )
            text = f"{text} {later}"
    colours = [ACTUAL, ADJUSTED]
    series = [
        Series(curves.times, *each) for each in zip(curves.shares, labels, colours, strict=False)
    ]
    marks = [Mark(aspect.horizon, *each) for each in zip(levels, texts, colours, strict=False)]
    axis = words.say(f"curves.units.{aspect.unit}") if aspect.unit else words.clock
    x = Scale(curves.times, lambda value: words.number(value, 6), capitalised(axis))
    y = rate_scale([0, 1] if curves.shares.min() < _LOW_SHARE else [curves.shares.min(), 1], words)
    chart = LineChart(words.say("curves.caption"), x, y, series, marks)
    return Section("outcome", words.say("curves.eyebrow"), title, [text], chart, notes=notes)


def _halfway(curves: SurvivalCurves, words: Vocabulary) -> str:
    (shares,), times = curves.shares, curves.times
    if shares[-1] > 0.5:
        last = float(curves.times[-1])
        share = words.means(shares[-1])[0]
        return words.sentence("curves.most_stay", share=share, period=words.period(last))
    half = significant(np.interp(-0.5, -shares, times), 2)
    return words.sentence("curves.half", period=words.period(half))
