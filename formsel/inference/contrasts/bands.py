"""Which rows stand for a value of a variable, in bands that a reader can use in a pivot table."""

import math
from itertools import pairwise

import numpy as np

from formsel.data.column import Kind
from formsel.inference.contrasts.reference_grid import FEW_VALUES, Observed
from formsel.results.actuals import Band
from formsel.results.labels import round_step
from formsel.results.variables import FEWEST_QUOTED, Shape
from formsel.support.rounding import significant

_SHARE, _PLENTY, _AT_ONE_VALUE = 0.1, 300, 0.02
_MOST_BANDS, _CASES_PER_BAND = 12, 15
_FEWEST_ALONE = 5
_DAYS = (1 / 24, 0.25, 1, 3, 7, 15, 30, 91, 182, 365, 730, 1826, 3652)


def band_at(variable: Observed, value: float, other: float) -> Band:
    """Gives the value itself, its side of a step, or a round band that stops short of `other`."""
    values, cases = variable.tally
    total, here = float(cases.sum()), float(cases[values == value].sum())
    has_few = len(values) <= 2 * FEW_VALUES and here >= FEWEST_QUOTED
    is_step = variable.shape is Shape.STEP
    if variable.shape is Shape.LEVELS or (has_few and (not is_step or abs(value - other) == 1)):
        return Band(value, value)
    cuts = variable.knots if is_step else ()
    floor = max((cut for cut in cuts if cut <= value), default=-math.inf)
    ceiling = min((cut for cut in cuts if cut > value), default=math.inf)
    if is_step and not variable.has_slope:
        return Band(floor, ceiling, is_closed=False)
    wanted = max(2 * FEWEST_QUOTED, min(_SHARE * total, _PLENTY))
    if has_few or here >= max(wanted / 2, _AT_ONE_VALUE * total):
        return Band(value, value)
    band = Band(value, value)
    for reach in _reaches(variable, abs(value - other)):
        low, high = (significant(value + each) for each in (-reach, reach))
        band = Band(max(low, floor), min(high, ceiling), high < ceiling)
        if cases @ band.holds(values) >= wanted:
            break
    if cases @ band.holds(values) < FEWEST_QUOTED:  # a small table has only its outer rows to add
        band = band._replace(low=floor) if value < other else Band(band.low, ceiling, False)
    low, high = band.low if band.low > values[0] else -math.inf, band.high
    return Band(low, high if high <= values[-1] else math.inf, band.is_closed)


def _reaches(variable: Observed, gap: float) -> list[float]:
    """Gives round distances, ever longer, by which two bands this far apart do not meet."""
    if not gap:
        return []
    found = {round_step(gap / 2**power) for power in range(1, 7)}
    found |= {significant(digit * 10 ** math.floor(math.log10(gap / 2))) for digit in (3, 4)}
    if variable.column.kind is Kind.DATE:
        found = set(_DAYS)
    return sorted(x for x in found if x < gap / 2 and (x >= 1 or not variable.is_whole))


def bands_along(variable: Observed) -> list[Band]:
    """Covers a number by its own values if they are few, or else by bands of about equal size."""
    values, cases = variable.tally
    if len(values) <= 2 * FEW_VALUES and np.median(cases) >= _FEWEST_ALONE:
        return [Band(value, value) for value in values.tolist()]
    count = int(np.clip(cases.sum() // _CASES_PER_BAND, 4, _MOST_BANDS))
    edges = variable.quantiles(np.arange(1, count) / count)
    # A value that many rows share gets a band of its own.
    masses = np.flatnonzero(cases[:-1] >= cases.sum() / count)
    edges = np.concatenate([edges, values[masses], values[masses + 1]])
    if variable.shape is Shape.STEP:
        nearest = [np.abs(edges - cut).argmin() for cut in variable.knots]
        edges = np.append(np.delete(edges, nearest), variable.knots)
    ends = [-math.inf, *np.unique(edges).tolist(), math.inf]
    return [Band(low, high, is_closed=False) for low, high in pairwise(ends)]
