"""Where along a step or a curve its comparison is taken."""

from itertools import pairwise, product

import numpy as np

from formsel.inference.contrasts.reference_grid import Observed, across
from formsel.inference.contrasts.standardisation import MarginalStandardiser
from formsel.results.effects import Contrast, Difference, Effect
from formsel.support.arrays import Floats

_ENOUGH_IN_BULK = 0.5  # of a curve's range; with less, its finding is in a tail
_ALIKE = 0.6
_PLATEAU = 0.05  # of a curve's range


def compare(
    standardiser: MarginalStandardiser, variable: Observed, start: float, end: float
) -> Contrast:
    return Contrast(start, end, standardiser.differences(variable.name, start, np.array([end]))[0])


def of_step(standardiser: MarginalStandardiser, variable: Observed) -> Effect:
    """Takes the jump that is surely largest."""
    jumps = {cut: compare(standardiser, variable, *across(variable, cut)) for cut in variable.knots}
    cut = max(jumps, key=lambda at: sure_size(jumps[at].difference))
    below, above = standardiser.averages(variable.name, np.array([np.nextafter(cut, -np.inf), cut]))
    is_outrun = (above - below) * jumps[cut].difference.estimate < 0  # by a slope the other way
    return Effect(variable.described, jumps[cut], cut=None if is_outrun else cut)


def sure_size(difference: Difference) -> float:
    """Gives about the size of the nearer end of a gap's range."""
    return abs(difference.estimate) - (difference.high - difference.low) / 2


def of_ramps(standardiser: MarginalStandardiser, variable: Observed) -> Effect:
    """Goes from the curve's lowest point to its highest, and tells it in two stretches."""
    far_low, low, high, far_high = variable.quantiles([0.01, 0.05, 0.95, 0.99]).tolist()
    knots = np.array(variable.knots)
    precision = (high - low or variable.described.spread) / 2
    ends = [variable.rounded(each, precision) for each in (low, high)]
    inner = knots[(knots >= far_low) & (knots <= far_high)].tolist()
    # Where a skewed variable's knots lie close together, they are rounded less.
    room = np.diff([-np.inf, *inner, np.inf])
    room = np.minimum(precision, 8 * np.minimum(room[:-1], room[1:])).tolist()
    points = np.union1d(ends, list(map(variable.rounded, inner, room)))
    heights = standardiser.averages(variable.name, points)
    in_bulk = (points >= ends[0]) & (points <= ends[1])
    if np.ptp(heights[in_bulk]) >= _ENOUGH_IN_BULK * np.ptp(heights):
        points, heights = points[in_bulk], heights[in_bulk]
    if not np.ptp(heights):
        return of_curve(standardiser, variable)
    # Of several points that are about as high, the one nearest to the other end is taken.
    slack = _PLATEAU * np.ptp(heights)
    tops, bottoms = (np.flatnonzero(x >= x.max() - slack).tolist() for x in (heights, -heights))
    first, last = sorted(min(product(tops, bottoms), key=lambda pair: abs(pair[0] - pair[1])))
    at = np.unique(_stops(points, heights, first, last))
    rises, stops = np.diff(heights[at]), points[at].tolist()
    if rises[0] * rises[-1] < 0 and min(abs(rises)) > _ALIKE * max(abs(rises)):
        # To take the larger of two like stretches would favour the one that noise had lengthened.
        is_upper = variable.quantiles([0.5])[0] > stops[1]
        first, last = at[1:] if is_upper else at[:2]
    main = compare(standardiser, variable, float(points[first]), float(points[last]))
    legs = (compare(standardiser, variable, *pair) for pair in pairwise(stops))
    return Effect(variable.described, main, legs=tuple(legs) if stops[2:] else ())


def _stops(points: Floats, heights: Floats, first: int, last: int) -> list[int]:
    """Adds to the main stretch a turn beside it, or else a long plateau, or else splits it."""
    beside = [[at, first, last] for at in range(first)]
    beside += [[first, last, at] for at in range(len(points) - 1, last, -1)]
    turns = [float(np.abs(np.diff(heights[stops])).min()) for stops in beside]
    if max(turns, default=0) > 2 * _PLATEAU * np.ptp(heights):
        return beside[int(np.argmax(turns))]
    before, after = points[first] - points[0], points[-1] - points[last]
    if max(before, after) > np.ptp(points) / 5:
        return [0, first, last] if before > after else [first, last, len(points) - 1]
    within = slice(first, last + 1)
    return [first, first + int(_off_chord(points[within], heights[within]).argmax()), last]


def _off_chord(points: Floats, heights: Floats) -> Floats:
    return np.abs(heights - np.interp(points, points[[0, -1]], heights[[0, -1]]))


def of_curve(standardiser: MarginalStandardiser, variable: Observed) -> Effect:
    low, middle, high = variable.quantiles([0.05, 0.5, 0.95]).tolist()
    if low == high:
        low, high = variable.quantiles([0, 1]).tolist()
    points = np.linspace(low, high, 21)
    heights = standardiser.averages(variable.name, points)
    # Split where the curve is furthest from its chord, or at its turn if it has one.
    bend = _off_chord(points, heights)
    turns = [int(at) for at in (heights.argmax(), heights.argmin()) if 2 <= at < len(points) - 2]
    if bend.max() > 1e-6 * np.ptp(heights):
        middle = float(points[max(turns or range(2, len(points) - 2), key=lambda at: bend[at])])
    low, middle, high = (variable.rounded(each, (high - low) / 2) for each in (low, middle, high))
    if not low < middle < high:
        return Effect(variable.described, compare(standardiser, variable, low, high))
    legs = (
        compare(standardiser, variable, low, middle),
        compare(standardiser, variable, middle, high),
    )
    main = max(legs, key=lambda leg: (leg.difference.is_clear, abs(leg.difference.estimate)))
    return Effect(variable.described, main, legs=legs)
