"""The forecasts that a model of a series must beat: the last value, and the last season's."""

import math

import numpy as np

from formsel.data.column import Column, Kind
from formsel.support.arrays import Floats, Mask

# For dates up to so many days apart, the days in a season.
_SEASONS = ((0.5, 1.0), (1.5, 7.0), (10.0, 364.0), (100.0, 365.25))
NAMES = ("last value", "last season")


def forecasts(clock: Column, values: Floats, weights: Floats, train: Mask, test: Mask) -> Floats:
    """Gives a row for each of `NAMES`. Like the model, they see only the rows in `train`."""
    times, codes = np.unique(clock.values[train], return_inverse=True)
    means = np.bincount(codes, (weights * values)[train]) / np.bincount(codes, weights[train])
    later, last = clock.values[test], np.full(test.sum(), len(times) - 1)
    spacing = float(np.median(np.diff(times))) if times[1:].size else math.inf
    season = next((days for most, days in _SEASONS if spacing <= most), None)
    if clock.kind is not Kind.DATE or season is None:
        return np.asarray(means[[last, last]])
    earlier = later - season * np.ceil((later - times[-1] - spacing / 2) / season).clip(1)
    return np.asarray(means[[last, np.searchsorted(times, earlier - spacing / 2).clip(max=last)]])
