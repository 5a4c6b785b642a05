"""The predictions behind the charts of numbers and of pairs."""

import numpy as np

from formsel.inference.contrasts.moderators import occur, telling_values
from formsel.inference.contrasts.reference_grid import Observed, grid
from formsel.inference.contrasts.standardisation import MarginalStandardiser
from formsel.results.effects import Effect, Profile, Surface
from formsel.results.variables import Shape
from formsel.support.arrays import Floats

_SURFACE_POINTS = 17
_MOST_LINES, _MOST_COLUMNS = 4, 5


def profile(standardiser: MarginalStandardiser, variable: Observed, effect: Effect) -> Profile:
    """It passes through the figures of the main comparison."""
    main, unit = effect.main, standardiser.unit
    assert main is not None
    stops = [at for each in (main, *effect.legs) for at in (each.start, each.end)]
    points = np.union1d(grid(variable), stops)
    heights = [
        [unit.applied(main.difference.before, gap) for gap in (each.estimate, each.low, each.high)]
        for each in standardiser.differences(variable.name, main.start, points)
    ]
    return Profile(points, *np.array(heights).T)


def surface(
    standardiser: MarginalStandardiser, effect: Effect, variable: Observed, moderator: Observed
) -> Surface:
    """The variable with the longer natural order runs along the chart."""
    assert effect.main is not None
    sides = [
        (variable, [effect.main.start, effect.main.end]),
        (moderator, [value for value, _ in effect.moderated]),
    ]
    if _length(moderator) > _length(variable) and variable.shape is Shape.LEVELS:
        sides.reverse()
    (along, on_axis), (by, on_lines) = sides
    if along.shape is not Shape.LEVELS:
        points = np.union1d(grid(along, _SURFACE_POINTS), on_axis)
    else:
        points = _levels(along, on_axis, _length(along) or _MOST_COLUMNS)
    values = np.unique(on_lines)
    if by.shape is Shape.LEVELS:
        values = _levels(by, on_lines, _MOST_LINES if _length(along) else _MOST_COLUMNS)
    is_shown = np.array([occur(along, by, value, points) for value in values.tolist()], dtype=bool)
    is_shown |= np.outer(np.isin(values, on_lines), np.isin(points, on_axis))
    means = np.full(is_shown.shape, np.nan)
    for column, line in np.argwhere(is_shown.T):  # the longer side changes least often
        settings = {along.name: points[column].item(), by.name: values[line].item()}
        means[line, column] = standardiser.average_at(settings)
    return Surface(along.described, points, by.described, values, means)


def _length(variable: Observed) -> int:
    """Gives how many values it has along an axis, or 0 if it makes none."""
    count = len(variable.tally[0])
    if variable.shape is not Shape.LEVELS:
        return max(count, 100)
    return count if variable.described.is_ordered and count > _MOST_COLUMNS else 0


def _levels(variable: Observed, quoted: list[float], most: int) -> Floats:
    """Adds the commonest levels to those that the sentence quotes."""
    values, cases = variable.tally
    able = telling_values(variable)
    able = able[np.argsort(-cases[np.searchsorted(values, able)], kind="stable")]
    chosen = list(dict.fromkeys([*quoted, *able.tolist()]))[:most]
    return np.array(sorted(chosen, key=variable.described.rank))
