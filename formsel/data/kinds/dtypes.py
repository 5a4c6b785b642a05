"""Typing the columns whose pandas or Arrow dtype already says what they hold."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from formsel.data.column import BOOLEAN_LEVELS, Column, Kind
from formsel.data.kinds.codes import EXACT_INTEGERS, are_long_codes
from formsel.data.kinds.dates import DAY, zone_name
from formsel.support.arrays import Floats

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def typed_by_dtype(array: Any, kind: Kind | None) -> Column | None:
    """Types a column by its dtype.

    It gives None where the values must be looked at: for text, objects, or another kind than is
    wanted.
    """
    code = array.dtype.kind
    if code in "fiu":
        column = Column(Kind.NUMERIC, _floats(array))
        may_be_codes = code != "f" and kind in (None, Kind.CATEGORICAL)
        if may_be_codes and _has_long_codes(array, column, kind):
            return None  # As floats, they would run together.
    elif code == "b":
        codes = np.nan_to_num(_floats(array), nan=-1).astype(np.int32)
        column = Column(Kind.BOOLEAN, codes, BOOLEAN_LEVELS)
    elif code in "Mm":
        zone = zone_name(getattr(array.dtype, "tz", None))
        column = Column(Kind.DATE if code == "M" else Kind.NUMERIC, _days(array), zone=zone)
    elif isinstance(array.dtype, pd.PeriodDtype):
        column = Column(Kind.DATE, _days(array.to_timestamp()))
    else:
        return None
    if kind is None or kind is column.kind:
        return column
    if kind is Kind.CATEGORICAL:
        column = column.as_categorical()
        return Column(kind, column.values, column.levels)
    return None


def _has_long_codes(array: Any, column: Column, kind: Kind | None) -> bool:
    if np.fmax.reduce(np.abs(column.values), initial=0) < EXACT_INTEGERS:
        return False
    present = array[~column.gaps()]
    return kind is not None or are_long_codes(pd.unique(present).tolist(), len(present))


def from_arrow(array: Any) -> Any:
    """Turns an Arrow-backed pandas array into one of the plain ones."""
    values = array.__arrow_array__()
    kind = values.type
    if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not values.null_count):
        return values.to_numpy()
    if isinstance(kind, pa.BaseExtensionType):
        return values.to_pandas().array
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return array
    if pa.types.is_nested(kind) and not pa.types.is_dictionary(kind):
        return np.fromiter(values.to_pylist(), object)
    if pa.types.is_integer(kind):
        nullable = pd.UInt64Dtype() if kind == pa.uint64() else pd.Int64Dtype()
        return values.to_pandas(types_mapper=lambda _: nullable).array
    return array_of(values.to_pandas(date_as_object=False))


def array_of(series: "pd.Series[Any]") -> Any:
    """Gives a numpy array where one will do, and pandas' own for times and extension types."""
    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "Mm"
    return series.to_numpy() if is_plain else series.array


def may_hold_text(dtype: Any) -> bool:
    return dtype.kind in "OU"


def _floats(array: Any) -> Floats:
    if isinstance(array, np.ndarray):
        return np.asarray(array, np.float64)
    floats: Floats = array.to_numpy(np.float64, na_value=np.nan)
    return floats


def _days(array: Any) -> Floats:
    """Gives moments or durations in days.

    Whole days are split off first, so that every unit gives the same float.
    """
    array = pd.array(array) if isinstance(array, np.ndarray) else array
    per_day = DAY * _TICKS_PER_SECOND[array.unit]
    days, rest = np.divmod(array.asi8, per_day)
    return np.where(array.isna(), np.nan, days + rest / per_day)
