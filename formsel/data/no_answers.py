"""Recognises the numbers that stand for no answer, such as 99 beside a scale from 0 to 10."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.chunks.summaries import Extent
from formsel.data.column import Column, Kind
from formsel.data.table import Table
from formsel.errors import listing
from formsel.results.catalogue import Note
from formsel.results.labels import date_label, label_of
from formsel.support.arrays import Floats

Codes = Mapping[str, tuple[float, ...]]
"""For each column that has any, the values that stand for no answer."""

_NINES = [10**digits - 1 for digits in range(2, 11)]
# Any of these may lead a set of codes. The others count only beside one of them.
_LEADING = {
    *(sign * (nines - less) for nines in _NINES for less in (0, 1, 2) for sign in (1, -1)),
    *(sign * (nines // 9) * digit for nines in _NINES[:3] for digit in (7, 8) for sign in (1, -1)),
    *(
        sign * round(nines + part, 2)
        for nines in _NINES[:4]
        for part in (0.9, 0.99)
        for sign in (1, -1)
    ),
    *(9, -9, -8, -7),
}
_NUMBERS = frozenset(
    {
        *_LEADING,
        *(nines - less for nines in _NINES for less in (3, 4)),
        *(sign * (nines // 9) * 6 for nines in _NINES[:3] for sign in (1, -1)),
        *(7, 8, -1, -2, -3),
    }
)
_FIRST_DAYS = ("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01")
_LAST_DAYS = ("2099-12-31", "2999-12-31", "9999-01-01", "9999-09-09", "9999-12-31")
_DATES = frozenset(np.array([*_FIRST_DAYS, *_LAST_DAYS], "datetime64[D]").astype(float).tolist())
_FEWEST_ANSWERS = 20
_FEWEST_REPEATS = 3
_FEW_VALUES = 12
# How far a code lies from the answers, in multiples of their range.
_FAR_FROM_TIERS = 20.0
_FAR_ONCE = 5.0
_FAR_REPEATED = 0.4


@dataclass(frozen=True)
class _Some:
    """The lowest distinct values of a column, which are all of them if it has few."""

    values: Floats

    def __add__(self, other: Self) -> "_Some":
        return _Some(np.union1d(self.values, other.values)[: _FEW_VALUES + 1])


class _Spread(NamedTuple):
    suspects: dict[float, int]
    """The rows at each value that could be a code."""
    others: int
    extent: Extent | None
    some: _Some

    @classmethod
    def of(cls, name: str, table: Table) -> "_Spread":
        column = table[name]
        values, counts = np.unique(_comparable(column, column.present()), return_counts=True)
        is_suspect = np.isin(values, list(_DATES if column.kind is Kind.DATE else _NUMBERS))
        suspects = dict(zip(values[is_suspect].tolist(), counts[is_suspect].tolist(), strict=True))
        rest = values[~is_suspect]
        extent = Extent.of(rest) if len(rest) else None
        return cls(suspects, int(counts[~is_suspect].sum()), extent, _Some(rest[: _FEW_VALUES + 1]))


def may_have_codes(column: Column) -> bool:
    """Tells whether a code is the column's lowest or highest value, which is quick to see."""
    if column.kind.has_levels:
        return False
    ends = [column.lowest, column.highest]
    if column.has_missing:
        ends = [np.fmin.reduce(column.values), np.fmax.reduce(column.values)]
    if column.kind is Kind.DATE:
        return not _DATES.isdisjoint(np.floor(ends).tolist())
    return not _LEADING.isdisjoint(ends)


def no_answer_codes(
    rows: Chunks[Table], kinds: Mapping[str, Kind], compared: Mapping[str, Collection[float]]
) -> Codes:
    """Takes one pass over these columns, and another over any that ends in a likely code.

    `compared` has the numbers that the formula compares each column with. One beyond the answers,
    as in I(x == 99), shows that the author is dealing with the codes already.
    """
    names = [name for name, kind in kinds.items() if not kind.has_levels]
    suspects = rows.only(names).gather(partial(_suspects, names)) if names else {}
    if not suspects:
        return {}
    works = {name: partial(_Spread.of, name) for name in names if name in suspects}
    found = {}
    for name, spread in rows.only(works).gather_each(works).items():
        if codes := _codes(spread, kinds[name]):
            ends = [spread.extent.low, spread.extent.high] if spread.extent else []
            answers = [*ends, *(spread.suspects.keys() - codes)]
            if all(min(answers) <= each <= max(answers) for each in compared.get(name, ())):
                found[name] = codes
    return found


def without_codes(codes: Codes, table: Table) -> Table:
    """Turns the codes into gaps."""
    columns = {}
    for name in codes.keys() & table.columns.keys():
        column = table[name]
        is_code = np.isin(_comparable(column, column.values), codes[name])
        columns[name] = replace(column, values=np.where(is_code, np.nan, column.values))
    return table.with_columns(columns)


def stated(name: str, codes: Collection[float], kind: Kind) -> str:
    values = listing(map(date_label if kind is Kind.DATE else label_of, codes))
    return Note("no_answers" if len(codes) > 1 else "no_answer", name=name, values=values)


def _comparable(column: Column, values: Floats) -> Floats:
    """Drops a date's time, since the last day of time is often written with its last second."""
    return np.floor(values) if column.kind is Kind.DATE else values


def _suspects(names: list[str], table: Table) -> dict[str, None]:
    return dict.fromkeys(name for name in names if may_have_codes(table[name]))


def _codes(spread: _Spread, kind: Kind) -> tuple[float, ...]:
    """Tries the most codes first, so that 98 goes with 99 and is not taken for its neighbour."""
    low, high = (spread.extent.low, spread.extent.high) if spread.extent else (math.inf, -math.inf)
    ordered = sorted(spread.suspects)
    above = [value for value in ordered if value > max(high, 0)]
    below = [value for value in ordered if value < min(low, 0)]
    trials = [
        (below[:lower], above[len(above) - upper :])
        for lower in range(len(below) + 1)
        for upper in range(len(above) + 1)
    ]
    for lower, upper in sorted(trials, key=lambda trial: -len(trial[0]) - len(trial[1])):
        answers = {k: n for k, n in spread.suspects.items() if k not in lower and k not in upper}
        ends = [low, high] if spread.extent else []
        distinct = np.unique([*answers, *spread.some.values, *ends])
        count = spread.others + sum(answers.values())
        if count < _FEWEST_ANSWERS or len(distinct) < 2:
            continue
        sides = ({code: spread.suspects[code] for code in side} for side in (lower, upper) if side)
        if all(_stand_apart(side, distinct, count, kind) for side in sides):
            return (*lower, *upper)
    return ()


def _stand_apart(codes: dict[float, int], distinct: Floats, answers: int, kind: Kind) -> bool:
    """Tells whether some values lie far enough from the answers to be codes.

    `codes` all lie on one side of the answers, of which `distinct` has at least both ends.
    """
    low, high, rows = distinct[0], distinct[-1], sum(codes.values())
    is_above = min(codes) > high
    outermost = max(codes) if is_above else min(codes)
    gap = min(codes) - high if is_above else low - max(codes)
    if kind is not Kind.DATE and outermost not in _LEADING:
        return False
    if all(label_of(each).endswith("9") for each in distinct):
        return False  # prices
    are_tiers = len(distinct) <= _FEW_VALUES and np.diff(distinct).min() > 1  # as 5, 10 and 15 are
    if gap >= (_FAR_FROM_TIERS if are_tiers else _FAR_ONCE) * (high - low) and abs(outermost) > 9:
        return True
    if rows < _FEWEST_REPEATS:
        return False
    if not is_above and low >= 0 and kind is not Kind.DATE:
        # Below an amount that is never negative, any hole sets the codes apart from a real tail.
        return bool(np.diff([*codes, low]).max() >= 4)
    if rows > answers or gap < _FAR_REPEATED * (high - low):
        return False
    if len(distinct) > _FEW_VALUES:
        return abs(outermost) > 9
    # With few values, only a scale has codes. Beside doses of 1 and 3, a 9 is real.
    is_scale = low in (0, 1) and (np.diff(distinct) == 1).all()
    return bool(is_scale and gap >= (3 if outermost == 9 else 2))
