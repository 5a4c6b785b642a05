"""Columns that stay in, but that the analyst should look at."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.copies import correlations, forms
from formsel.data.naming import names_a_code
from formsel.data.table import Table
from formsel.support.arrays import Floats

NEAR_COPY = 0.99
"""The correlation from which one column is nearly another."""
MOST_DOUBTED_ROWS = 5_000
_MOST_COLUMNS = 3_000  # pairs grow with the square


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
    """`bare` are the columns that the formula uses as they are, without a function."""
    numeric = [name for name in names if table[name].kind is Kind.NUMERIC]
    found = [
        Doubt(name, "likely code")
        for name in numeric
        if name in bare and _is_code(name, table[name])
    ]
    for name in names:
        if abs(closeness := _leakiness(table[name], target)) >= NEAR_COPY:
            found.append(Doubt(name, "near-copy of the response", target.name, _shown(closeness)))
    numeric = numeric[:_MOST_COLUMNS]
    values = np.array([_mean_filled(table[name].values) for name in numeric]).reshape(
        -1, len(table)
    )
    pairs = np.tril(correlations(values, values), -1)
    for index in np.flatnonzero((np.abs(pairs) >= NEAR_COPY).any(axis=1)):
        other = int(np.abs(pairs[index]).argmax())
        found.append(
            Doubt(numeric[index], "near-copy", numeric[other], _shown(pairs[index, other]))
        )
    return found


def _is_code(name: str, column: Column) -> bool:
    if not names_a_code(name):
        return False
    present = column.values[np.isfinite(column.values)]
    return not (present % 1).any() and len(np.unique(present)) > 2


def _leakiness(column: Column, target: Target) -> float:
    """A count follows its exposure, so a number that follows it must do so far more closely."""
    closeness = _closeness(column, target.values)
    if target.exposure is None or column.kind.has_levels:
        return closeness
    own, given = (
        _closeness(x, target.totals) for x in (column, Column(Kind.NUMERIC, target.exposure))
    )
    return max(closeness, own, key=abs) if 1 - own**2 < (1 - given**2) / 10 else closeness


def _closeness(column: Column, y: Floats) -> float:
    """For categories, the correlation of the response with its mean in each level."""
    if column.kind.has_levels:
        codes = column.values + 1
        counts = np.bincount(codes)
        if np.count_nonzero(counts) > len(y) / 5:
            return 0.0
        return float(
            correlations((np.bincount(codes, y)[codes] / counts[codes])[None], y[None])[0, 0]
        )
    present = ~column.gaps()
    if present.sum() < 10:
        return 0.0
    each = correlations(column.values[None, present], forms(y[present]))[0]
    return float(each[np.abs(each).argmax()])


def _mean_filled(values: Floats) -> Floats:
    present = np.isfinite(values)
    return np.where(present, values, values[present].mean() if present.any() else 0)


def _shown(correlation: float) -> float:
    """With enough digits to show how far it is from 1."""
    digits = int(np.clip(np.ceil(-np.log10(max(1 - abs(correlation), 1e-9))), 3, 9))
    return round(float(correlation), digits)
