"""Fills a number's gaps from the other columns of the row, by linear regression (Buck 1960).

A median would leave the filled rows unadjusted for that column, and so bias every other estimate.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from formsel.data.column import Column
from formsel.data.table import Table, spaced
from formsel.support.arrays import Floats

Donor: TypeAlias = tuple[str, str | None]
"""A numeric column, or one level of another."""

_MOST_DONORS, _MOST_LEVELS, _MOST_ROWS = 8, 24, 20_000
_FEWEST_ROWS, _FEWEST_IN_LEVEL = 20, 10
_LEAST_GAIN = 0.002  # of the variance
_TAIL = 0.005


@dataclass(frozen=True)
class Imputation:
    donors: Sequence[Donor]
    centres: Sequence[float]
    scales: Sequence[float]
    correlations: Sequence[Sequence[float]]
    """In all three, the filled column follows its donors."""
    bounds: Sequence[float]
    is_logged: bool
    """Whether all these are of the column's log."""

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(**{**record, "donors": [(name, level) for name, level in record["donors"]]})

    def values(self, table: Table) -> Floats:
        """Gives each row its expected value, given those of the donors that it has."""
        standard = (donor_matrix(table, self.donors) - self.centres[:-1]) / self.scales[:-1]
        is_present, found = np.isfinite(standard), np.zeros(len(table))
        patterns, matrix = (
            is_present @ 2 ** np.arange(len(self.donors)),
            np.array(self.correlations),
        )
        for pattern in np.unique(patterns):
            rows = np.flatnonzero(patterns == pattern)
            at = np.flatnonzero(is_present[rows[0]])
            slopes = np.linalg.lstsq(matrix[np.ix_(at, at)], matrix[at, -1], rcond=1e-12)[0]
            found[rows] = standard[np.ix_(rows, at)] @ slopes
        low, high = self.bounds
        values = np.clip(self.centres[-1] + self.scales[-1] * found, low, high)
        return np.exp(values) if self.is_logged else values


def imputations(
    table: Table, names: Collection[str], others: Collection[str], logged: Collection[str]
) -> dict[str, Imputation]:
    """Leaves out each of these columns that none of the others tells anything about."""
    if not names:
        return {}
    table = table.only({*names, *others}).take(spaced(np.arange(len(table)), _MOST_ROWS))
    donors = [donor for name in sorted(others) for donor in donors_of(name, table[name])]
    matrix, found = donor_matrix(table, donors), {}
    for name in names:
        own = donor_matrix(table, [(name, None)])[:, 0]
        if is_logged := name in logged and not (own <= 0).any():
            own = np.log(own)
        able = np.flatnonzero([each != name for each, _ in donors])
        is_known = np.isfinite(own)
        known, own = matrix[np.ix_(is_known, able)], own[is_known]
        if len(np.unique(own)) > 2 and (chosen := _chosen(known, own)):
            rows = np.column_stack([known[:, chosen], own])
            rows = rows[np.isfinite(rows).all(axis=1)]
            found[name] = Imputation(
                [donors[at] for at in able[chosen]],
                rows.mean(axis=0).tolist(),
                rows.std(axis=0).tolist(),
                np.corrcoef(rows.T).tolist(),
                np.quantile(own, [_TAIL, 1 - _TAIL]).tolist(),
                is_logged,
            )
    return found


def donors_of(name: str, column: Column) -> list[Donor]:
    if not column.kind.has_levels:
        return [(name, None)]
    counts = column.counts()
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return [(name, column.levels[at]) for at in common if counts[at] >= _FEWEST_IN_LEVEL]


def donor_matrix(table: Table, donors: Sequence[Donor]) -> Floats:
    """Gives NaN for a gap, and for a column that the table lacks."""
    matrix = np.full((len(table), len(donors)), np.nan, order="F")
    for values, (name, level) in zip(matrix.T, donors, strict=True):
        if (column := table.columns.get(name)) is None:
            continue
        if level is None:
            np.copyto(values, column.values, where=np.abs(column.values) < 1e100)
        else:
            code = column.levels.index(level) if level in column.levels else -2
            np.copyto(values, column.values == code, where=column.values >= 0)
    return matrix


def _chosen(donors: Floats, target: Floats) -> list[int]:
    """Selects forwards by BIC, among the donors that leave enough rows complete."""
    is_present, rows = np.isfinite(donors), len(target)
    fewest = max(_FEWEST_ROWS, rows // 3)
    means = np.where(is_present, donors, 0).sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    rest, left = np.where(is_present, donors - means, 0), target - target.mean()
    lengths, total = np.einsum("ij,ij->j", rest, rest), float(left @ left)
    bar = math.log(rows) + 2 * math.log(max(donors.shape[1], 1))
    chosen, is_complete = list[int](), np.ones(rows, dtype=bool)
    while len(chosen) < _MOST_DONORS and donors.shape[1]:
        squares = np.einsum("ij,ij->j", rest, rest)
        is_able = (squares > 1e-8 * lengths) & (is_present[is_complete].sum(axis=0) >= fewest)
        gains = (left @ rest) ** 2 / np.where(is_able, squares, np.inf)
        best = int(np.round(gains / total, 9).argmax())
        if gains[best] <= max(bar * (left @ left) / rows, _LEAST_GAIN * total):
            break
        remaining = is_complete & is_present[:, best]
        if not np.ptp(
            np.column_stack([donors[:, [*chosen, best]], target])[remaining], axis=0
        ).all():
            break
        direction, is_complete = rest[:, best] / math.sqrt(squares[best]), remaining
        rest -= np.outer(direction, direction @ rest)
        left = left - direction * (direction @ left)
        chosen.append(best)
    return chosen
