"""The numbers behind a numeric variable's chart."""

import numpy as np

from formsel.inference.contrasts.reference_grid import Observed, grid
from formsel.inference.contrasts.standardisation import MarginalStandardiser
from formsel.results.effects import Effect, Profile
from formsel.support.arrays import Floats

_MOST_GROUPS = 15
_CASES_PER_GROUP = 5
_FEWEST_IN_GROUP = 3  # fewer would show single rows


def profile(
    standardiser: MarginalStandardiser,
    variable: Observed,
    effect: Effect,
    alone: MarginalStandardiser | None,
) -> Profile:
    points = grid(variable)
    base = variable.rounded(float(variable.quantiles([0.5])[0]), float(np.ptp(points)) / 4)
    if effect.moderator is not None:
        curves = tuple(
            (
                value,
                standardiser.differences(
                    variable.name, base, points, {effect.moderator.name: value}
                ),
            )
            for value, _ in effect.moderated
        )
        return Profile(base, points, curves, np.empty(0), np.empty(0))
    centres, actual, predicted = _groups(standardiser, variable, points)
    differences = standardiser.differences(variable.name, base, np.append(points, centres))
    heights = np.array([difference.after for difference in differences[len(points) :]])
    if standardiser.run.model.is_proportional:
        heights = heights * actual / predicted
    else:
        heights = heights + actual - predicted
    actuals = standardiser.between(differences[0].before, heights)
    raw = (
        None
        if alone is None
        else np.array(
            [difference.estimate for difference in alone.differences(variable.name, base, points)]
        )
    )
    return Profile(base, points, ((None, differences[: len(points)]),), centres, actuals, raw)


def _groups(
    standardiser: MarginalStandardiser, variable: Observed, points: Floats
) -> tuple[Floats, Floats, Floats]:
    """Mean value, actual and prediction in groups of about equal size."""
    run, values = standardiser.run, variable.column.values
    weights = variable.weights * ((values >= points[0]) & (values <= points[-1]))
    count = int(np.clip(weights.sum() // _CASES_PER_GROUP, 2, _MOST_GROUPS))
    edges = np.unique(values[weights > 0])
    if len(edges) > count:
        edges = np.unique(variable.quantiles(np.linspace(0, 1, count + 1)[1:]))
    groups = np.searchsorted(edges[:-1], values)
    cases = np.bincount(groups, weights)
    centres, actual, predicted = (
        np.bincount(groups, weights * each)[cases >= _FEWEST_IN_GROUP]
        / cases[cases >= _FEWEST_IN_GROUP]
        for each in (values, run.subsample.actual, run.model.mean(run.subsample.linear))
    )
    return centres, actual, predicted
