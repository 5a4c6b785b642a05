"""The functions that take a date apart."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from formsel.data.column import Column, Kind
from formsel.data.kinds.dates import DAY
from formsel.design.values import Context, Misuse, Value, column
from formsel.results.labels import MONTHS, WEEKDAYS
from formsel.support.arrays import Floats, Ints

_HALF_SECOND = 0.5 / DAY  # 13:00 as a fraction of a day may fall just short of the hour


class Cycle(NamedTuple):
    """A part of a date that comes round again. Called in a formula, it gives a factor."""

    levels: tuple[str, ...]
    position: Callable[[Floats], Ints]
    days: float
    """How long one round takes."""

    def in_formula(self, context: Context, x: Value) -> Column:
        if column(x).kind is not Kind.DATE:
            raise Misuse("This needs a column of dates.")
        return self.of(column(x).values, context.memory.setdefault("zone", column(x).zone))

    def of(self, days: Floats, zone: str) -> Column:
        days = on_clock(days, zone)
        codes = self.position(np.nan_to_num(days) + _HALF_SECOND) % len(self.levels)
        codes = np.where(np.isnan(days), -1, codes).astype(np.int32)
        return Column(Kind.CATEGORICAL, codes, self.levels, is_factor=True)


def on_clock(days: Floats, zone: str) -> Floats:
    """Gives moments as the clocks of a time zone show them."""
    if not zone:
        return days
    moments = pd.DatetimeIndex((np.nan_to_num(days) * DAY).astype("M8[s]"), tz="UTC")
    clocks = moments.tz_convert(zone).tz_localize(None)
    shifts: Floats = (clocks - moments.tz_localize(None)).total_seconds().to_numpy()
    return days + shifts / DAY


def _months(days: Floats) -> Ints:
    return np.floor(days).astype(np.int64).astype("M8[D]").astype("M8[M]").astype(np.int64)


def _weekdays(days: Floats) -> Ints:
    return np.floor(days).astype(np.int64) + 3  # 1970 began on a Thursday


def _hours(days: Floats) -> Ints:
    return np.floor(24 * days).astype(np.int64)


CYCLES: Mapping[str, Cycle] = {
    "month": Cycle(MONTHS, _months, 365.25),
    "weekday": Cycle(WEEKDAYS, _weekdays, 7),
    "hour": Cycle(tuple(f"{hour:02}:00" for hour in range(24)), _hours, 1),
}
