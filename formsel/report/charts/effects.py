"""The chart of a variable: the actual outcome beside the adjusted one, in the outcome's units."""

from collections.abc import Sequence

import numpy as np

from formsel.report.charts.kinds import (
    ACTUAL,
    ADJUSTED,
    BarChart,
    Bars,
    Chart,
    LineChart,
    Mark,
    Series,
)
from formsel.report.charts.scales import level_scale, outcome_scale, variable_scale
from formsel.report.comparisons import Comparison
from formsel.report.courses import course_of
from formsel.report.document import Finding
from formsel.report.phrasebook import MADE_UP_LEVELS
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Effect, Level, Profile
from formsel.results.labels import POOLED_LEVEL
from formsel.results.messages import Columns, Value

_MOST_BARS, _MOST_SMALL_BARS = 8, 4


def effect_chart(
    effect: Effect,
    finding: Finding,
    profile: Profile | None,
    names: tuple[str, str],
    words: Vocabulary,
    is_small: bool = False,
) -> Chart | None:
    """`names` are those of the adjusted series and of the actual one."""
    if effect.main is None or effect.is_sparse:
        return None
    comparison = Comparison(effect.variable, effect.main, words)
    if finding.form not in ("unclear", "misfit", "pair"):
        comparison = course_of(effect, words).comparison
    if effect.levels:
        return _of_levels(effect, finding, comparison, names, is_small)
    if profile is None:
        return None
    return _of_number(effect, finding, profile, comparison, names, is_small)


def _of_number(
    effect: Effect,
    finding: Finding,
    profile: Profile,
    comparison: Comparison,
    names: tuple[str, str],
    is_small: bool,
) -> LineChart:
    words, variable, is_actual = comparison.words, effect.variable, finding.leads_with_actual
    marks = _marks(comparison, [stop.value for stop in comparison.stops], is_actual)
    if finding.form == "misfit" and (misfit := effect.misfit):
        inside = [each for each in effect.groups if misfit.band.holds(np.array(each.centre))]
        centre = (
            sum(x.centre * x.cases for x in inside) / sum(x.cases for x in inside)
            if inside
            else float(np.clip(effect.variable.bulk[0], *misfit.band[:2]))
        )
        marks = [
            Mark(centre, misfit.actual, words.means(misfit.actual, misfit.predicted)[0], ACTUAL)
        ]
    low, high = profile.points[0], profile.points[-1]
    groups = [each for each in effect.groups if low <= each.centre <= high]
    x, y = (np.array([getattr(each, name) for each in groups]) for name in ("centre", "mean"))
    band = None if is_small else (profile.lows, profile.highs)
    series = [
        Series(x, y, names[1], ACTUAL, "dots"),
        Series(profile.points, profile.means, names[0], band=band),
    ]
    return LineChart(
        words.sentence("charts.by", name=Columns([variable.name])),
        variable_scale(variable, np.append(profile.points, [each.x for each in marks]), words),
        outcome_scale([*y, *profile.means, *(each.y for each in marks)], words),
        series,
        marks,
        note=_note("band", comparison, is_small),
        band_label=words.say("charts.range"),
    )


def _of_levels(
    effect: Effect, finding: Finding, comparison: Comparison, names: tuple[str, str], is_small: bool
) -> Chart | None:
    words, variable, main = comparison.words, effect.variable, comparison.contrast
    able = [each for each in effect.levels if each.is_quotable and not each.is_private]
    if not {main.start, main.end} <= {each.value for each in able}:
        return None
    is_actual = finding.leads_with_actual

    def adjusted(level: Level, end: str = "estimate") -> float:
        return words.unit.applied(main.difference.before, getattr(level.difference, end))

    able.sort(key=lambda level: -(level.actual if is_actual else adjusted(level)))
    most = _MOST_SMALL_BARS if is_small else _MOST_BARS
    total = len(effect.levels) + effect.unlisted
    is_line = variable.is_ordered and len(able) > most
    ends = main.start, main.end
    named = [x for x in able if x.label != POOLED_LEVEL or x.value in ends or len(able) <= most]
    levels = able if is_line else _top_and_bottom(named, ends, most)
    if variable.is_flag:
        levels.sort(key=lambda level: level.value != main.end)
    if variable.is_ordered:
        levels.sort(key=lambda level: variable.rank(level.value))
    if is_line:
        levels = [x for x in levels if x.label not in MADE_UP_LEVELS or x.value in ends]
    values = [level.value for level in levels]
    quoted = [values.index(each) for each in (main.start, main.end)]
    actual = np.array([level.actual for level in levels])
    middle, low, high = (
        np.array([adjusted(x, end) for x in levels]) for end in ("estimate", "low", "high")
    )
    caption = [words.sentence("charts.by", name=Columns([variable.name]))]
    note = _note("band" if is_line else "whiskers", comparison, is_small)
    if total > len(levels):
        key = "charts.between" if len(able) > len(levels) else "charts.hidden"
        caption.append(words.say(key, count=words.whole(total - len(levels))))
    scale = outcome_scale([*actual, *middle], words, None if is_line else comparison.rounding)
    ranges = None if is_small else (low, high)
    if is_line:
        x = level_scale(variable, values, words)
        series = [
            Series(x.values, actual, names[1], ACTUAL, "dots"),
            Series(x.values, middle, names[0], band=ranges),
        ]
        marks = _marks(comparison, quoted, is_actual)
        return LineChart(
            " ".join(caption),
            x,
            scale,
            series,
            marks,
            note=note,
            band_label=words.say("charts.range"),
        )
    bars = [
        Bars(names[1], ACTUAL, actual, list(map(comparison.like, actual.tolist()))),
        Bars(names[0], ADJUSTED, middle, list(map(comparison.like, middle.tolist())), ranges),
    ]
    labels = [words.heading(variable, value) for value in values]
    return BarChart(" ".join(caption), scale, labels, bars, quoted, note)


def _marks(comparison: Comparison, places: Sequence[float], is_actual: bool) -> list[Mark]:
    """Marks the figures that the title quotes, at these places along the axis."""
    colour = ACTUAL if is_actual else ADJUSTED
    return [
        Mark(place, comparison.mean(at, is_actual), comparison.text(at, is_actual), colour)
        for at, place in enumerate(places)
    ]


def _note(key: str, comparison: Comparison, is_small: bool) -> str:
    start = Value(comparison.variable, comparison.contrast.start)
    return "" if is_small else comparison.words.say(f"charts.{key}", start=start)


def _top_and_bottom(levels: list[Level], quoted: tuple[float, float], most: int) -> list[Level]:
    """Takes the quoted levels, then the highest and the lowest in turn."""
    ends = (each for pair in zip(levels, levels[::-1], strict=True) for each in pair)
    chosen = list(dict.fromkeys([*quoted, *(level.value for level in ends)]))[:most]
    return [level for level in levels if level.value in chosen]
