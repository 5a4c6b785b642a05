"""The numbers behind a numeric variable's chart."""

from dataclasses import dataclass

import numpy as np

from formsel.arrays import Floats
from formsel.explanation.effects import Effect
from formsel.explanation.probe import Gap, Probe
from formsel.explanation.settings import Variable, grid

_MOST_GROUPS = 15
_CASES_PER_GROUP = 5
_FEWEST_IN_GROUP = 3  # fewer would show single rows


@dataclass(frozen=True, eq=False)
class Profile:
    """Everything is against the prediction at `base`, in the probe's unit."""

    base: float
    points: Floats
    curves: tuple[tuple[float | None, list[Gap]], ...]
    """One curve, or one for each value of the moderator."""
    group_centres: Floats
    group_actuals: Floats
    """The curve, plus how far the rows in each group lie from their own predictions."""
    raw: Floats | None = None
    """The curve of the variable taken alone."""


def profile(probe: Probe, effect: Effect, alone: Probe | None) -> Profile:
    variable, points = effect.variable, grid(effect.variable)
    base = variable.rounded(float(variable.quantiles([0.5])[0]), float(np.ptp(points)) / 4)
    if effect.moderator is not None:
        curves = tuple(
            (value, probe.gaps(variable.name, base, points, {effect.moderator.name: value}))
            for value, _ in effect.moderated
        )
        return Profile(base, points, curves, np.empty(0), np.empty(0))
    centres, actual, predicted = _groups(probe, variable, points)
    gaps = probe.gaps(variable.name, base, np.append(points, centres))
    heights = np.array([gap.after for gap in gaps[len(points) :]])
    if probe.run.model.is_proportional:
        heights = heights * actual / predicted
    else:
        heights = heights + actual - predicted
    actuals = probe.between(gaps[0].before, heights)
    raw = (
        None
        if alone is None
        else np.array([gap.estimate for gap in alone.gaps(variable.name, base, points)])
    )
    return Profile(base, points, ((None, gaps[: len(points)]),), centres, actuals, raw)


def _groups(probe: Probe, variable: Variable, points: Floats) -> tuple[Floats, Floats, Floats]:
    """Mean value, actual and prediction in groups of about equal size."""
    run, values = probe.run, variable.column.values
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
        for each in (values, run.excerpt.actual, run.model.mean(run.excerpt.linear))
    )
    return centres, actual, predicted
