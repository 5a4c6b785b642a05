"""Recognises the response in another form.

A high correlation is not enough, since a real predictor can have one. A copy must match a simple
transform of the response to within rounding, or be the response cut into bands.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from formsel.data.column import Column, Kind
from formsel.data.identifiers import are_years
from formsel.support.arrays import Floats

MOST_BANDS = 20
LEAST_CORRELATION = 0.9
"""A column that follows no form of the response this closely is not a transform of it."""
_LARGEST = 1e100  # so that sums of squares do not overflow
_FEWEST_ROWS = 8
_FEWEST_FOR_BANDS = 50
_SINGLE_PRECISION = 2e-7
_NEIGHBOURS = 8
_FEWEST_COARSE = 40
_FINE = 0.002  # of the spread


def forms(y: Floats) -> Floats:
    """Gives a row for each transform that people store beside a column, NaN where undefined."""
    with np.errstate(all="ignore"):
        stack = np.array([y, np.log(y), np.log1p(y), np.sqrt(y), y**2, 1 / y, np.exp(y)])
        return np.where(np.abs(stack) < _LARGEST, stack, np.nan)


def standardised(rows: Floats) -> Floats:
    """Centres each row and gives it length 1, so that products of rows are correlations.

    A row that is constant or undefined becomes zeros.
    """
    with np.errstate(all="ignore"):
        centred: Floats = rows - rows.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        centred /= lengths[:, None]
    centred[~np.isfinite(lengths) | (lengths == 0)] = 0
    return centred


def correlations(left: Floats, right: Floats) -> Floats:
    """Correlates each row of one matrix with each of another, giving 0 where that is undefined."""
    return standardised(left) @ standardised(right).T


def is_copy(column: Column, response: Column) -> bool:
    both = ~(column.gaps() | response.gaps())
    x, y = column.numbers()[both], response.numbers()[both]
    if len(x) < _FEWEST_ROWS or not (np.abs([x, y]) < _LARGEST).all():
        return False
    if not np.ptp(x) or not np.ptp(y):
        return False
    distinct_x, distinct_y = len(np.unique(x)), len(np.unique(y))
    if distinct_y == 2 or response.kind.has_levels:
        # With fewer rows or events, a real flag matches a yes/no response by luck too often.
        is_telling = len(x) >= 20 and np.unique(y, return_counts=True)[1].min() >= 3
        return bool(is_telling) and distinct_x == distinct_y == len(np.unique(x + 1j * y))  # pairs
    if column.kind is Kind.DATE or (column.kind is Kind.NUMERIC and are_years(x)):
        return False
    if distinct_x <= MOST_BANDS and _is_banding(x, y, distinct_x):
        return True
    return column.kind is Kind.NUMERIC and distinct_x > 2 and _is_transform(x, y)


def _is_transform(x: Floats, y: Floats) -> bool:
    exact = forms(y)
    if (np.abs(correlations(x[None], exact)) < LEAST_CORRELATION).all():
        return False
    x_unit, y_unit = _rounding(x), _rounding(y)
    slack = np.abs(forms(y + y_unit / 2 + _SINGLE_PRECISION * np.abs(y)) - exact)
    for form, give in zip(exact, np.nan_to_num(slack), strict=True):
        if np.isnan(form).any() or not (spread := form.std()):
            continue
        tens = 10.0 ** np.round(np.log10(x.std() / spread))  # as for a column in thousands
        rounding = x_unit / 2 + tens * give + _SINGLE_PRECISION * np.abs(x).max()
        if (np.abs(x - tens * form) <= 1.001 * rounding).all():
            return True
        standard = (form - form.mean()) / spread
        slope = float(np.mean(standard * (x - x.mean())))
        error = np.abs(x - x.mean() - slope * standard)
        allowed = x_unit / 2 + abs(slope) / spread * give + _SINGLE_PRECISION * np.abs(x).max()
        # With a slope and a shift to choose, any smooth relation fits a few coarse values.
        is_telling = len(np.unique(x)) >= _FEWEST_COARSE or np.median(allowed) < _FINE * x.std()
        # Half as much again, as the fitted line is itself a little off.
        if is_telling and (error <= 1.5 * allowed).all():
            return True
    return False


def _rounding(values: Floats) -> float:
    """Gives the last decimal place that the values use, or 0 if that is coarse or there is none."""
    for digits in range(-6, 9):
        scaled, unit = values * 10.0**digits, 10.0**-digits
        if (np.abs(scaled - scaled.round()) <= 1e-12 * np.abs(scaled)).all():
            # Coarse rounding would excuse any close relation.
            return unit if unit < 0.1 * values.std() else 0.0
    return 0.0


def _is_banding(x: Floats, y: Floats, bands: int) -> bool:
    """Tells whether x is y cut into bands, which do not overlap and are crowded at each cut.

    Groups that lie far apart do not overlap either, but they leave a valley between them.
    """
    order = np.argsort(y, kind="stable")
    x, y = x[order], y[order]
    cuts = np.flatnonzero(np.diff(x))
    if len(x) < max(_FEWEST_FOR_BANDS, 10 * bands) or len(cuts) != bands - 1:
        return False
    reach = max(len(x) // 40, 3)
    around = y[np.minimum(cuts + reach, len(y) - 1)] - y[np.maximum(cuts + 1 - reach, 0)]
    within = np.sqrt(
        sum(np.square(band - band.mean()).sum() for band in np.split(y, cuts + 1)) / len(y)
    )
    crowded = around < within * max(bands / 2, 1) * 0.7
    # A skewed response has a wide spread, so the step at each cut must also be an ordinary one.
    distinct = np.unique(y)
    steps = np.pad(np.diff(np.log(distinct) if distinct[0] > 0 else distinct), _NEIGHBOURS)
    nearby = sliding_window_view(steps, 2 * _NEIGHBOURS + 1)
    nearby = nearby[np.searchsorted(distinct, y[cuts]).clip(max=len(nearby) - 1)]
    crowded &= nearby[:, _NEIGHBOURS] <= 3 * np.delete(nearby, _NEIGHBOURS, axis=1).max(axis=1)
    return bool((y[cuts] < y[cuts + 1]).all() and crowded.mean() >= 0.5)
