"""Columns that stay in, but that the analyst should look at."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.copies import correlations, forms, standardised
from formsel.data.naming import names_a_code
from formsel.data.table import Table
from formsel.support.arrays import Floats
from formsel.support.caching import cached_property

NEAR_COPY = 0.99
"""The correlation from which one column is nearly another."""
MOST_DOUBTED_ROWS = 5_000
_MOST_COLUMNS = 3_000  # pairs grow with the square
_FEWEST_ROWS = 10
_FEWEST_PER_LEVEL = 5  # on average; smaller levels follow any response


@dataclass(frozen=True)
class Doubt:
    column: str
    kind: Literal["likely code", "near-copy", "near-copy of the response"]
    other: str = ""
    correlation: float = 0.0

    def __str__(self) -> str:
        if self.kind == "likely code":
            return "likely a code, but used as a number; if so, list it in categorical="
        close = f"near-copy of {self.other} (correlation {self.correlation:.9g})"
        if self.kind == "near-copy":
            return f"{close}; either can stand in for the other"
        return f"{close}; leave it out unless it is known before the outcome"


class Target(NamedTuple):
    """The response as a model sees it, which a leak would be a copy of."""

    name: str
    values: Floats
    """Per trial, or per unit of any offset."""
    totals: Floats
    exposure: Floats | None
    """The trials or the offset."""


def doubts(
    table: Table, names: Collection[str], bare: Collection[str], target: Target
) -> list[Doubt]:
    """Finds likely codes and near-copies. `bare` are the columns used without a function."""
    numeric = [name for name in names if table[name].kind is Kind.NUMERIC]
    codes = [name for name in numeric if name in bare and _is_code(name, table[name])]
    return [
        *(Doubt(name, "likely code") for name in codes),
        *_leaks(table, names, target),
        *_near_copies(table, numeric[:_MOST_COLUMNS]),
    ]


def _is_code(name: str, column: Column) -> bool:
    if not names_a_code(name):
        return False
    present = column.values[np.isfinite(column.values)]
    return not (present % 1).any() and len(np.unique(present)) > 2


def _leaks(table: Table, names: Collection[str], target: Target) -> Iterator[Doubt]:
    rates, totals = _Response(target.values), _Response(target.totals)
    if target.exposure is not None:
        given = totals.correlation(Column(Kind.NUMERIC, target.exposure))
    for name in names:
        column = table[name]
        closeness = rates.correlation(column)
        if target.exposure is not None and not column.kind.has_levels:
            # A count follows its exposure, so a number that follows it must do so far more closely.
            own = totals.correlation(column)
            if 1 - own**2 < (1 - given**2) / 10:
                closeness = max(closeness, own, key=abs)
        if abs(closeness) >= NEAR_COPY:
            yield Doubt(name, "near-copy of the response", target.name, _shown(closeness))


@dataclass(frozen=True, eq=False)
class _Response:
    """The response's transforms are worked out once, for all the columns that it is set against."""

    y: Floats

    def correlation(self, column: Column) -> float:
        """Gives a number's correlation with the transform that it follows most closely.

        For categories, it is the correlation of the response with its mean in each level.
        """
        if column.kind.has_levels:
            codes = column.values + 1
            counts = np.bincount(codes)
            if np.count_nonzero(counts) * _FEWEST_PER_LEVEL > len(self.y):
                return 0.0
            means = np.bincount(codes, self.y)[codes] / counts[codes]
            return float(correlations(means[None], self.y[None])[0, 0])
        x = column.present()
        if len(x) < _FEWEST_ROWS:
            return 0.0
        if column.has_missing:
            each = correlations(x[None], self._forms.compress(~column.gaps(), axis=1))[0]
        else:
            each = self._standard_forms @ standardised(x[None])[0]
        return float(each[np.abs(each).argmax()])

    @cached_property
    def _forms(self) -> Floats:
        return forms(self.y)

    @cached_property
    def _standard_forms(self) -> Floats:
        return standardised(self._forms)


def _near_copies(table: Table, names: Sequence[str]) -> Iterator[Doubt]:
    """Pairs each number with the closest of those before it."""
    values = np.array([_mean_filled(table[name].values) for name in names])
    standard = standardised(values.reshape(-1, len(table)))
    pairs = np.tril(standard @ standard.T, -1)
    for at in np.flatnonzero((np.abs(pairs) >= NEAR_COPY).any(axis=1)).tolist():
        other = int(np.abs(pairs[at]).argmax())
        yield Doubt(names[at], "near-copy", names[other], _shown(pairs[at, other]))


def _mean_filled(values: Floats) -> Floats:
    present = np.isfinite(values)
    if present.all():
        return values
    return np.where(present, values, values[present].mean() if present.any() else 0)


def _shown(correlation: float) -> float:
    """Rounds a correlation to just enough digits to show how far it is from 1."""
    digits = int(np.clip(np.ceil(-np.log10(max(1 - abs(correlation), 1e-9))), 3, 9))
    return round(float(correlation), digits)
