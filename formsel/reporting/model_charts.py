"""Charts of the model as a whole. They show groups and quantiles, never single rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from formsel.arrays import Floats, weighted_quantile
from formsel.assessment.residuals import Residuals
from formsel.assessment.validation import Unseen
from formsel.explanation.probe import Unit
from formsel.explanation.vocabulary import Vocabulary
from formsel.reporting.axes import Axis, points
from formsel.reporting.charts import HEIGHT, WIDTH, Line, Plot, left_margin

_MOST_GROUPS = 15
_FEWEST_IN_GROUP = 5


def _frame(
    caption: str,
    xs: Floats,
    ys: Floats,
    x_title: str,
    label: Callable[[float], str],
    x_label: Callable[[float], str] | None = None,
) -> Plot:
    y = Axis.over(ys, HEIGHT - 38, 8)
    y_ticks = y.ticks(label, 4)
    x = Axis.over(xs, left_margin(y_ticks), WIDTH - 24)
    ticks = x.ticks(x_label or label, least=0 if x_label is None else 1)
    return Plot(caption, x, y, ticks, y_ticks, x_title, [], [])


def _grouped(by: Floats, values: Floats, weights: Floats, most: int) -> Floats:
    """Rows: each group's mean of `by`, and its mean, 10th and 90th percentile of `values`."""
    count = int(np.clip(len(by) // _FEWEST_IN_GROUP, 1, most))
    groups = np.searchsorted(
        np.unique(weighted_quantile(by, weights, np.arange(1, count) / count)), by
    )
    return np.array(
        [
            [
                *(np.average(each[inside], weights=weights[inside]) for each in (by, values)),
                *weighted_quantile(values[inside], weights[inside], [0.1, 0.9]),
            ]
            for inside in (groups == group for group in np.unique(groups))
        ]
    ).T


def accuracy_chart(unseen: Unseen, words: Vocabulary) -> Plot:
    is_rate = words.unit is Unit.POINTS
    predicted, actual, low, high = _grouped(
        unseen.predicted, unseen.actual, unseen.weights, 5 if is_rate else _MOST_GROUPS
    )
    caption = (
        f"Actual against predicted, for groups of unseen {words.rows}. Dashed: a perfect match."
    )
    extent = np.concatenate([predicted, actual, [0] if is_rate else [*low, *high]])
    if not is_rate:
        caption += " Band: the middle eight in ten."

    def label(value: float) -> str:
        return words.number(100 * value, 4) if is_rate else words.amount(words.response, value, 6)

    chart = _frame(caption, extent, extent, "Predicted" + ", in 100" * is_rate, label)
    x, y, ends = chart.x, chart.y, np.array([extent.min(), extent.max()])
    band = (
        ""
        if is_rate
        else points(x(np.append(predicted, predicted[::-1])), y(np.append(low, high[::-1])))
    )
    lines = [Line(points(x(predicted), y(actual)), band), Line(points(x(ends), y(ends)), style=1)]
    return replace(chart, lines=lines, dots=list(zip(x(predicted), y(actual), strict=True)))


def score_chart(
    positions: Floats, scores: Floats, caption: str, x_title: str, words: Vocabulary
) -> Plot | None:
    positions, scores = positions[np.isfinite(scores)], scores[np.isfinite(scores)]
    if len(scores) < 2:
        return None
    chart = _frame(
        caption, positions, scores, x_title, lambda value: words.number(value, 8), words.whole
    )
    xs, ys = chart.x(positions), chart.y(scores)
    return replace(
        chart,
        lines=[Line(points(xs, ys))],
        dots=list(zip(xs, ys, strict=True)) if len(xs) < 40 else [],
    )


def residual_charts(residuals: Residuals, words: Vocabulary) -> list[Plot]:
    errors, repeats = residuals.standard, residuals.repeats

    def label(value: float) -> str:
        return words.number(value, 6)

    fitted, mean, low, high = _grouped(residuals.linear, errors, repeats, _MOST_GROUPS)
    caption = "Pearson residuals by group of fitted values: the mean, and the middle eight in ten."
    spread = _frame(
        caption,
        fitted,
        np.concatenate([low, high, mean, [0]]),
        "Fitted, on the model's scale",
        label,
    )
    x, y = spread.x, spread.y
    band = points(x(np.append(fitted, fitted[::-1])), y(np.append(low, high[::-1])))
    dots = list(zip(x(fitted), y(mean), strict=True))
    charts = [
        replace(spread, lines=[Line(points(x(fitted), y(mean)), band)], dots=dots, zero=y.at(0))
    ]
    if residuals.model.family.is_least_squares:
        normal = np.linspace(-1, 1, 41) * -special.ndtri(min(2 / len(errors), 0.25))
        shares = special.ndtr(normal)
        seen = (
            np.quantile(errors, shares)
            if repeats.max() == 1
            else weighted_quantile(errors, repeats, shares)
        )
        caption = "Quantiles of the residuals against those of a normal distribution (dashed)."
        chart = _frame(caption, normal, np.append(seen, normal), "Normal quantile", label)
        xs = chart.x(normal)
        charts.append(
            replace(
                chart,
                lines=[Line(points(xs, chart.y(seen))), Line(points(xs, chart.y(normal)), style=1)],
            )
        )
    return charts
