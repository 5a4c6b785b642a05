"""One cell of any Python type, as a number, a date or a label."""

import datetime as dt
import math
from decimal import Decimal
from enum import Enum
from numbers import Real
from uuid import UUID

import numpy as np
import pandas as pd

from formsel.data.kinds.dates import (
    DAY,
    ORDERS,
    date_readings,
    days_of,
    days_of_clock,
    days_of_digits,
    seconds_of,
)
from formsel.data.kinds.numerals import Numeral, is_plain, numeral
from formsel.data.kinds.spelling import FLAGS, tidy
from formsel.results.labels import date_label, label_of

Value = str | bool | int | float | dt.date
"""The empty string is a gap."""


def value_of(cell: object) -> Value | None:
    """Gives a cell as a plain value, or None for what no model can use, such as a list."""
    if isinstance(cell, str):
        return tidy(cell)
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    if isinstance(cell, np.timedelta64 | dt.timedelta):
        return pd.Timedelta(cell) / pd.Timedelta(days=1)
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, Decimal) and cell.is_finite() and cell.as_tuple().exponent == 0:
        cell = int(cell)  # databases hold long codes so
    if isinstance(cell, int | np.integer) and abs(int(cell)) < 2**1000:
        return int(cell)
    if isinstance(cell, Real | Decimal):
        return "" if math.isnan(number := float(cell)) else number
    if isinstance(cell, dt.date):
        return cell
    if isinstance(cell, pd.Period):
        return cell.start_time
    if isinstance(cell, dt.time):
        return seconds_of(cell) / DAY
    if isinstance(cell, Enum):
        return cell.name
    return str(cell) if isinstance(cell, pd.Interval | UUID) else None


def as_numeral(value: Value) -> Numeral | None:
    if isinstance(value, str):
        days = days_of_clock(value)
        return numeral(value) if days is None else Numeral(dict.fromkeys(".,", days))
    if isinstance(value, bool | dt.date):
        return None
    return Numeral(dict.fromkeys(".,", float(value)))


def as_date(value: Value) -> dict[str, float]:
    if isinstance(value, dt.date):
        return dict.fromkeys(ORDERS, days_of(value))
    if (days := days_of_digits(label_of(value))) is not None:
        return dict.fromkeys(ORDERS, days)
    return date_readings(value) if isinstance(value, str) else {}


def as_label(value: Value) -> str:
    """Gives a level's name, which must not depend on what else is in the column.

    New rows may hold only the 1 and 2 of a column of 1, 2 and 3+, and then arrive as numbers.
    """
    if isinstance(value, dt.date):
        return date_label(days_of(value))
    if not isinstance(value, str):
        return label_of(value)
    if is_plain(value) and not value.partition(".")[2].strip("0"):
        return str(int(value.partition(".")[0]))
    return value.capitalize() if value.lower() in FLAGS else value


def is_value(text: str) -> bool:
    """Tells whether the text is a number or a date, as opposed to a name or a label."""
    return bool(numeral(text) or date_readings(text))
