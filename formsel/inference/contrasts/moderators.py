"""The two values of another variable that best show how a comparison varies with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from formsel.data.pseudonyms import is_private
from formsel.inference.contrasts.reference_grid import FEW_VALUES, Observed, across, grid
from formsel.inference.contrasts.standardisation import MarginalStandardiser, NotEstimable
from formsel.results.actuals import Band
from formsel.results.effects import Contrast, Effect, sure_gap
from formsel.results.variables import FEWEST_QUOTED, Shape
from formsel.support.arrays import Floats

_MOST_MODERATORS, _MOST_LEVELS = 6, 24
_NEAR = 0.15  # the share of rows on each side of a number that count as near it
_FEWEST_BEYOND = 2

Slice = tuple[float, Contrast]


def moderated(
    standardiser: MarginalStandardiser,
    effect: Effect,
    variable: Observed,
    partners: Sequence[Observed],
) -> Effect:
    """Gives the effect the partner with which its comparison most surely varies, if any."""
    assert effect.main is not None
    found = [
        (two, partner)
        for partner in partners[:_MOST_MODERATORS]
        if (two := _two_slices(standardiser, effect.main, variable, partner))
    ]
    if not found:
        return effect
    two, partner = max(found, key=lambda each: _apart(each[0]))
    if _apart(two) <= 0:  # the pair's finding lies elsewhere than in this comparison
        return effect
    return replace(effect, moderator=partner.described, moderated=two)


def _apart(two: Sequence[Slice]) -> float:
    return sure_gap(two[0][1].difference, two[1][1].difference)


def _two_slices(
    standardiser: MarginalStandardiser, main: Contrast, variable: Observed, partner: Observed
) -> tuple[Slice, Slice] | None:
    slices, end = [], np.array([main.end])
    for value in telling_values(partner).tolist():
        if occur(variable, partner, value, np.array([main.start, main.end])).all():
            with suppress(NotEstimable):
                held = {partner.name: value}
                (difference,) = standardiser.differences(variable.name, main.start, end, held)
                slices.append((value, Contrast(main.start, main.end, difference)))
    if len(slices) < 2:
        return None
    ends, surest = (slices[0], slices[-1]), max(combinations(slices, 2), key=_apart)
    return (
        ends if partner.shape is not Shape.LEVELS and _apart(ends) > _apart(surest) / 2 else surest
    )


def occur(variable: Observed, partner: Observed, value: float, points: Floats) -> Floats:
    """Tells at which points of a variable there are rows with the partner at or near a value."""
    rows = near(partner, value).holds(partner.column.values)
    seen = np.sort(variable.column.values[rows & (variable.weights > 0) & (partner.weights > 0)])
    first, last = (np.searchsorted(seen, points, side) for side in ("left", "right"))
    if variable.shape is Shape.LEVELS:
        return np.asarray(last - first >= _FEWEST_BEYOND)
    return np.asarray(np.minimum(last, len(seen) - first) >= _FEWEST_BEYOND)


def near(variable: Observed, value: float) -> Band:
    values, cases = variable.tally
    if variable.shape is Shape.LEVELS or (len(values) <= FEW_VALUES and value in values):
        return Band(value, value)
    rank = (cases @ (values < value) + cases @ (values == value) / 2) / cases.sum()
    return Band(*variable.quantiles(np.clip([rank - _NEAR, rank + _NEAR], 0, 1)).tolist())


def telling_values(variable: Observed) -> Floats:
    """Spans the variable, since a pair's finding may lie anywhere along it."""
    if variable.shape is Shape.STEP:
        return np.unique([across(variable, cut) for cut in variable.knots])
    if variable.shape is Shape.LEVELS:
        values, labels, cases = variable.levels()
        common = np.sort(np.argsort(-cases, kind="stable")[:_MOST_LEVELS])
        enough = max(FEWEST_QUOTED, cases.sum() / 50)
        return values[
            [x for x in common if cases[x] >= enough and not is_private(labels[x], cases[x])]
        ]
    points = variable.quantiles([0.1, 0.3, 0.5, 0.7, 0.9])
    points = points if np.ptp(points) else grid(variable, 2)
    if len(variable.tally[0]) <= FEW_VALUES:
        return np.unique(points)
    return np.unique([variable.rounded(each, float(np.ptp(points))) for each in points])
