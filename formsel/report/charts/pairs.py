"""The chart of a pair: labelled lines if one variable makes an axis, and else a grid."""

import numpy as np

from formsel.report.charts.kinds import Chart, GridChart, LineChart, Mark, Series
from formsel.report.charts.scales import level_scale, outcome_scale, variable_scale
from formsel.report.pairs import comparisons
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Effect, Surface
from formsel.results.messages import Columns
from formsel.results.variables import Shape

_MOST_COLUMNS = 5


def pair_chart(effect: Effect, surface: Surface, words: Vocabulary) -> Chart:
    along = surface.along
    by = surface.by
    means = surface.means.copy()
    points, values = surface.points.tolist(), surface.values.tolist()
    quoted = {}
    for held, comparison in comparisons(effect, words):
        for at, stop in enumerate(comparison.stops):
            point, value = (
                (stop.value, held) if along.name == effect.variable.name else (held, stop.value)
            )
            cell = values.index(value), points.index(point)
            means[cell] = stop.adjusted
            quoted[cell] = comparison.text(at, False)
    slots = {"name": Columns([along.name]), "by": Columns([by.name])}
    scale = outcome_scale(means.ravel(), words)
    labels = [words.heading(by, x) for x in values]
    if along.shape is Shape.LEVELS and len(points) <= _MOST_COLUMNS:
        texts = [
            [quoted.get((row, column)) or comparison.like(mean) for column, mean in enumerate(own)]
            for row, own in enumerate(means.tolist())
        ]
        columns = [words.heading(along, point) for point in points]
        caption, note = (words.sentence(f"charts.{x}", **slots) for x in ("grid", "grid_sides"))
        scale = outcome_scale(means.ravel(), words, comparison.rounding)
        return GridChart(caption, scale, labels, columns, means, texts, list(quoted), note)
    is_levels = along.shape is Shape.LEVELS
    x = (
        level_scale(along, points, words)
        if is_levels
        else variable_scale(along, surface.points, words)
    )
    rows = list(dict.fromkeys([*(row for row, _ in quoted), *range(len(values))]))
    series = [
        Series(x.values[is_known], means[row, is_known], labels[row], rows.index(row))
        for row in range(len(values))
        if (is_known := np.isfinite(means[row])).any()
    ]
    marks = [
        Mark(x.values[at], means[row, at], text, rows.index(row))
        for (row, at), text in quoted.items()
    ]
    return LineChart(
        words.sentence("charts.pair", **slots), x, scale, series, marks, labels_lines=True
    )
