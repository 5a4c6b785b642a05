"""Finds in a model's residuals the ways in which rows are not independent.

Rows may belong to repeated units such as stores, or may follow one another in time.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.naming import names_a_key, names_a_sequence, names_a_time, names_a_unit
from formsel.data.table import Table
from formsel.support.arrays import Floats, Ints

_FEWEST_NAMED_UNITS = 8
_FEWEST_UNITS = 20
_FEWEST_PERIODS = 20
_CLEAR_Z = 3.3
_LEAST_DESIGN_EFFECT = 1.25
_LEAST_SERIAL = 0.2
_LEAST_IN_ROW_ORDER = 0.6  # halved if the rows are sorted by a time


@dataclass(frozen=True)
class Dependence:
    """What was found, or what the user named."""

    units: str | None = None
    """The column whose equal values mark one customer, store or the like."""
    unit_count: int = 0
    time: str | None = None
    """The column along which the residuals are correlated, or `ROW_ORDER`."""
    serial_correlation: float = 0.0
    copies: int = 0
    """How many rows repeat an earlier one exactly, if that is beyond chance."""
    groups_copies: bool = False
    """Whether they are so many that the copies of a row count as one unit."""


ROW_ORDER = "(row order)"


def repeated_units(
    table: Table, names: Sequence[str], residuals: Floats, known: Collection[str] = ()
) -> tuple[str, int] | None:
    """Gives the ID-like column whose rows err most clearly in the same way, and its count of units.

    The model has shown the units of the `known` columns to differ.
    """
    found = []
    for name in names:
        if (codes := _unit_codes(name, table[name])) is None:
            continue
        may_be_amount = table[name].kind is Kind.NUMERIC and not names_a_key(name)
        z = np.inf if name in known else _evidence(codes, residuals, may_be_amount)
        if z > _CLEAR_Z and (names_a_unit(name) or _has_panel_form(name, codes, table)):
            found.append((z, len(np.unique(table[name].present())), name))
    if not found:
        return None
    _, count, name = max(found)
    return name, count


def _unit_codes(name: str, column: Column) -> Ints | None:
    values, is_named = column.values, names_a_unit(name)
    if column.kind is Kind.BOOLEAN or column.kind is Kind.DATE or names_a_sequence(name):
        return None
    if column.gaps().mean() > 0.5 or (np.nan_to_num(values[:200]) % 1).any():
        return None
    codes = unit_codes(column)
    sizes = np.bincount(codes)
    # One value, such as "none", may hold most rows, so this is the effective number of units.
    effective = len(codes) ** 2 / float(sizes @ sizes)
    is_enough = effective >= (_FEWEST_NAMED_UNITS if is_named else _FEWEST_UNITS) - 1
    return codes if is_enough and len(sizes) <= 0.9 * len(codes) else None


def unit_codes(column: Column) -> Ints:
    """Numbers the units. A row with a gap is a unit of its own."""
    gaps = column.gaps()
    codes = np.empty(len(column), dtype=np.intp)
    distinct, codes[~gaps] = np.unique(column.values[~gaps], return_inverse=True)
    codes[gaps] = len(distinct) + np.arange(gaps.sum())
    return codes


def _evidence(codes: Ints, residuals: Floats, may_be_amount: bool = False) -> float:
    """Gives the z of a robust analysis of variance, or 0 if the units matter little."""
    sizes, sums, squares = (np.bincount(codes, each) for each in (None, residuals, residuals**2))
    products, pairs = float(sums @ sums - squares.sum()), float(sizes @ (sizes - 1))
    if products < (_LEAST_DESIGN_EFFECT - 1) * squares.sum():
        return 0.0
    if may_be_amount:
        # Neighbouring values that err alike mark an amount with a curve, and not a code.
        beside = float(sums[1:] @ sums[:-1]) / float(sizes[1:] @ sizes[:-1])
        if beside > products / pairs / 2:
            return 0.0
    return products / math.sqrt(max(2 * float(squares @ squares - np.sum(residuals**4)), 1e-300))


def _has_panel_form(name: str, codes: Ints, table: Table) -> bool:
    """Tells whether the units are of one size, stand together, or fix two other columns."""
    in_order = codes[np.argsort(table.positions, kind="stable")]
    if np.count_nonzero(np.diff(in_order)) == codes.max() or not np.ptp(np.bincount(codes)):
        return True
    first = np.empty(codes.max() + 1, dtype=np.intp)
    first[codes] = np.arange(len(codes))
    others = (each.values for other, each in table.columns.items() if other != name)
    fixed = [
        values[first]
        for values in others
        if np.array_equal(values, values[first[codes]], equal_nan=True) and np.ptp(values)
    ]
    # A band or a square of the column itself rises or falls with it.
    return sum(np.ptp(np.sign(np.diff(each))) == 2 for each in fixed) >= 2


def serial_correlation(times: Floats, residuals: Floats) -> float | None:
    """Gives the lag-1 correlation of the periods' residuals, or None if time does not matter.

    It may be 0, where the rows of one period err alike but the next period starts afresh.
    """
    is_known = ~np.isnan(times)
    _, codes, sizes = np.unique(times[is_known], return_inverse=True, return_counts=True)
    if len(sizes) < _FEWEST_PERIODS or is_known.mean() < 0.8:
        return None
    residuals = residuals[is_known] - residuals[is_known].mean()
    sums = np.bincount(codes, residuals) / np.sqrt(sizes)
    products = sums[1:] * sums[:-1]
    found = float(products.sum()) / max(float(sums @ sums), 1e-300)
    robust = 1.3 * float(products.sum()) / max(float(np.linalg.norm(products)), 1e-300)
    if found > _LEAST_SERIAL and min(found * math.sqrt(len(sizes)), robust) > _CLEAR_Z:
        return found
    return max(found, 0.0) if _evidence(codes, residuals) > _CLEAR_Z else None


def time_order(
    table: Table, names: Sequence[str], residuals: Floats, may_use_rows: bool
) -> tuple[str, float] | None:
    """Gives the column along which the residuals are most correlated, and that correlation."""
    clocks = [name for name in names if _tells_time(name, table[name])]
    tried = ((serial_correlation(table[name].values, residuals), name) for name in clocks)
    if found := [(serial, name) for serial, name in tried if serial is not None]:
        serial, name = max(found)
        return name, serial
    if not may_use_rows:
        return None
    # Rows that are sorted by year alone are likely to be in order within each year too.
    is_by_clock = any(_is_monotone(table[name].present()) for name in clocks)
    others = (column for name, column in table.columns.items() if name not in clocks)
    if not is_by_clock and (clocks or any(map(_is_sorted, others))):
        return None
    along = serial_correlation(table.positions.astype(float), residuals) or 0.0
    least = _LEAST_IN_ROW_ORDER / 2 if is_by_clock else _LEAST_IN_ROW_ORDER
    return (ROW_ORDER, along) if along > least else None


def _is_monotone(values: Floats) -> bool:
    return not (np.diff(values) < 0).any()


def _tells_time(name: str, column: Column) -> bool:
    """Tells whether a column holds dates, or numbers that are named for a time.

    A number must step evenly, since 'time' may also be how long something took.
    """
    if column.kind is not Kind.NUMERIC or not names_a_time(name):
        return column.kind is Kind.DATE
    steps = np.diff(np.unique(column.present()))
    return bool(len(steps)) and bool(np.isclose(steps, np.median(steps), rtol=0.1).mean() > 0.75)


def _is_sorted(column: Column) -> bool:
    """Tells whether the rows are sorted or grouped by this column, and so not by time."""
    steps = np.diff(column.values)
    changes, few = int(np.count_nonzero(steps)), len(steps) / 10
    if column.kind.has_levels or changes < few:
        return 0 < changes < min(few, 3 * len(np.unique(column.values)))
    return _is_monotone(column.values) or _is_monotone(-column.values)
