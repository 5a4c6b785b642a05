"""Finds where a variable's partial residuals jump, by binary segmentation (Hinkley 1970)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from formsel.methods.auto.candidates import Number
from formsel.methods.auto.knots import round_numbers
from formsel.methods.auto.shapes import Step
from formsel.support.arrays import Floats

_FEWEST_BESIDE, _LEAST_SHARE = 10, 0.005
_PROMISING = 10.0  # chi-squared
_AS_GOOD = 4.0  # chi-squared that a round cut may lose against the best one


def cliffs(number: Number, weights: Floats, scores: Floats) -> Iterator[Step]:
    """Proposes one jump, two jumps, and a jump on a slope.

    `weights` and `scores` are each row's information and weighted residual, over the dispersion.
    """
    column = number.distribution
    weight, score = (np.bincount(column.codes, each).astype(float) for each in (weights, scores))
    score = score - weight * score.sum() / weight.sum()
    if (first := _best_cut(number, weight, score, None)) is not None:
        yield Step((first,))
        if (second := _best_cut(number, weight, score, column.values >= first)) is not None:
            yield Step(tuple(sorted((first, second))))
    if len(weight) > 4 and (cut := _best_cut(number, weight, score, column.values)) is not None:
        yield Step((cut,), has_slope=True)


def _best_cut(number: Number, weight: Floats, score: Floats, beside: Any) -> float | None:
    """Gives the roundest cut that is about as good as the best, beside one other regressor."""
    column = number.distribution
    below, total = np.cumsum(weight)[:-1], weight.sum()
    information = unadjusted = below * (total - below) / total
    if beside is not None:
        centred = beside - weight @ beside / total
        centred /= np.sqrt(max(weight @ centred**2, 1e-300))
        score = score - weight * centred * (score @ centred)
        information = unadjusted - np.cumsum(weight * centred)[:-1] ** 2
    rows = np.cumsum(column.counts)
    fewest = max(_FEWEST_BESIDE, _LEAST_SHARE * rows[-1])
    is_allowed = np.minimum(rows, rows[-1] - rows)[:-1] >= fewest
    if beside is not None and beside.dtype == bool:
        is_allowed &= np.abs(rows[:-1] - column.counts @ ~beside) >= 3 * fewest
    is_allowed &= information > 1e-8 * unadjusted
    statistics = np.cumsum(score)[:-1] ** 2 / np.where(is_allowed, information, np.inf)
    best, values = int(statistics.argmax()), column.values
    if statistics[best] < _PROMISING:
        return None
    if not number.has_round_values:
        return float(values[best + 1])
    is_good = np.concatenate([[False], statistics >= statistics[best] - _AS_GOOD, [False]])
    good = np.flatnonzero(is_good)
    cuts = round_numbers(values[best + 1], values[good[-1]] - values[good[0] - 1])
    return float(next((x for x in cuts if is_good[values.searchsorted(x)]), values[best + 1]))
