"""The options that name a column, or give a value for each row."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from formsel.chunks.passes import Chunks
from formsel.chunks.summaries import Extent
from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.table import Names, Table
from formsel.errors import DataError, OptionError, counted
from formsel.options.analysis import Options
from formsel.pipeline.outcome import Outcome
from formsel.support.arrays import Mask

_WEIGHTS = ("weights", "sampling_weights", "frequencies")
_MOST_PER_ROW = 5.0


def role_names(names: Names, options: Options) -> dict[str, str]:
    """Gives each such option's column. Values from a script get a name that no formula can use."""
    given = {role: getattr(options, role) for role in (*_WEIGHTS, "cluster", "group", "time")}
    return {
        role: names.require(value, f"{role}=") if isinstance(value, str) else f"({role})"
        for role, value in given.items()
        if value is not None
    }


def with_weights_settled(
    roles: dict[str, str], outcome: Outcome, rows: Chunks[Table]
) -> tuple[dict[str, str], float | None]:
    """Also gives the factor that makes sampling weights add up to their worth (Kish 1965).

    The variance of a class or an event follows from its chance, so its weight is no precision. A
    joint family takes `weights=` at face value, as R does, unless they are plainly a survey's.
    """
    family, name = outcome.family, roles.get("weights")
    is_cases = name is not None and (outcome.event is not None or family.is_joint)
    if is_cases and "sampling_weights" in roles:
        raise OptionError("For this kind of outcome, weights= count cases. Give only one of them.")
    if (name := name if is_cases else roles.get("sampling_weights")) is None:
        return roles, None
    count, total, squares, fractions = rows.only([name]).gather(partial(_moments, name))
    role, unit = "sampling_weights", total / squares
    if is_cases and family.is_joint and (not fractions or total <= _MOST_PER_ROW * count):
        unit = 1.0
        if family.is_row_sum and not fractions and "frequencies" not in roles:
            role = "frequencies"
    renamed = {role if is_cases and old == "weights" else old: x for old, x in roles.items()}
    return renamed, None if role == "frequencies" else unit


def _moments(name: str, table: Table) -> tuple[int, float, float, int]:
    values = table[name].values
    return len(values), float(values.sum()), float(values @ values), int(np.sum(values % 1 > 0))


def role_columns(source: Dataset, roles: dict[str, str], options: Options) -> dict[str, Column]:
    columns = {}
    for role, name in roles.items():
        if not isinstance(value := getattr(options, role), str):
            columns[name] = _given_numbers(value, role, source)
        elif name not in columns:
            kind = (
                Kind.NUMERIC if role in _WEIGHTS else None if role == "time" else Kind.CATEGORICAL
            )
            columns[name] = source.column(name, kind)
        if role == "time" and columns[name].kind is Kind.CATEGORICAL:
            raise OptionError(
                f"time= needs dates or numbers, and '{name}' holds labels. Convert it."
            )
    return columns


def _given_numbers(value: Any, role: str, source: Dataset) -> Column:
    if not source.has_known_order:
        raise OptionError(
            f"With a Dask frame, {role}= takes a column's name. Add it with assign()."
        )
    index = source.index
    try:
        if isinstance(value, pd.Series) and not value.index.equals(index):
            value = value.loc[index]
        values = pd.Series(value).to_numpy(float, na_value=np.nan, copy=True)
    except (KeyError, TypeError, ValueError):
        values = np.empty(0)
    if len(values) != len(source):
        raise OptionError(
            f"{role}= takes a column's name, or a number for each of the table's "
            f"{counted(len(source), 'row')}. A Series must carry the table's index."
        )
    return Column(Kind.NUMERIC, values)


def with_positive_weights(
    rows: Chunks[Table], count: int, roles: dict[str, str]
) -> tuple[Chunks[Table], int]:
    """Also gives how many rows had a weight of zero."""
    if not roles:
        return rows, 0
    zeros, extents = rows.only(roles.values()).gather(partial(_look, roles))
    for role, extent in extents.items():
        if extent.low == extent.high:
            raise OptionError(
                f"{role}= needs two or more values, and '{roles[role]}' has one. Choose another "
                "column."
            )
    if zeros == count:
        raise DataError("No row has a weight above zero. Give some rows a positive weight.")
    if zeros:
        weights = [name for role, name in roles.items() if role in _WEIGHTS]
        rows = rows.map(lambda table: table.take(~_weightless(roles, table)), weights)
    return rows, zeros


def _look(roles: dict[str, str], table: Table) -> tuple[int, dict[str, Extent]]:
    present = {role: table[name].present() for role, name in roles.items() if role not in _WEIGHTS}
    extents = {role: Extent.of(values) for role, values in present.items() if len(values)}
    return int(_weightless(roles, table).sum()), extents


def _weightless(roles: dict[str, str], table: Table) -> Mask:
    zero = np.zeros(len(table), dtype=bool)
    for role in filter(roles.__contains__, _WEIGHTS):
        values = table[roles[role]].values
        if (wrong := (values < 0) | np.isinf(values)).any():
            raise DataError(
                f"{role}= is negative or infinite in {table.name_rows(wrong)}. "
                "Use 0 to leave a row out."
            )
        zero |= values == 0
    return zero
