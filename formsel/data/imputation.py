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
from formsel.support.arrays import Floats, Mask

Donor: TypeAlias = tuple[str, str | None]
"""A numeric column, or one level of another."""

_MOST_DONORS = 8
_MOST_LEVELS = 24
_MOST_ROWS = 20_000
_FEWEST_ROWS = 20
_FEWEST_IN_LEVEL = 10
_LEAST_GAIN = 0.002  # of the variance
_TAIL = 0.005  # a filled value stays out of this share of the known ones, at each end
_LARGEST = 1e100  # a donor beyond this counts as a gap, since its squares would overflow


@dataclass(frozen=True)
class Imputation:
    donors: Sequence[Donor]
    centres: Sequence[float]
    scales: Sequence[float]
    correlations: Sequence[Sequence[float]]
    """Here and in the centres and scales, the filled column comes after its donors."""
    bounds: Sequence[float]
    is_logged: bool
    """Whether the model is of the filled column's log."""

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(**{**record, "donors": [(name, level) for name, level in record["donors"]]})

    def values(self, table: Table) -> Floats:
        """Gives each row its expected value, given those of the donors that it has."""
        standard = (donor_matrix(table, self.donors) - self.centres[:-1]) / self.scales[:-1]
        is_present = np.isfinite(standard)
        patterns = is_present @ 2 ** np.arange(len(self.donors))  # a bit for each donor
        matrix, found = np.array(self.correlations), np.zeros(len(table))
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
    """Learns how to fill each named column, unless none of the others tells anything about it."""
    if not names:
        return {}
    table = table.only({*names, *others}).take(spaced(np.arange(len(table)), _MOST_ROWS))
    donors = [donor for name in sorted(others) for donor in donors_of(name, table[name])]
    pool, found = _Pool(donor_matrix(table, donors)), {}
    for name in names:
        own = donor_matrix(table, [(name, None)])[:, 0]
        if is_logged := name in logged and not (own <= 0).any():
            own = np.log(own)
        is_other = np.array([each != name for each, _ in donors], dtype=bool)
        is_known = np.isfinite(own)
        if len(np.unique(own[is_known])) > 2 and (chosen := pool.chosen(own, is_other)):
            rows = np.column_stack([pool.donors[:, chosen], own])
            rows = rows[np.isfinite(rows).all(axis=1)]
            found[name] = Imputation(
                [donors[at] for at in chosen],
                rows.mean(axis=0).tolist(),
                rows.std(axis=0).tolist(),
                np.corrcoef(rows.T).tolist(),
                np.quantile(own[is_known], [_TAIL, 1 - _TAIL]).tolist(),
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
            np.copyto(values, column.values, where=np.abs(column.values) < _LARGEST)
        else:
            code = column.levels.index(level) if level in column.levels else -2
            np.copyto(values, column.values == code, where=column.values >= 0)
    return matrix


class _Pool:
    """All the columns that are filled share these arrays of the donors, and none copies them."""

    def __init__(self, donors: Floats) -> None:
        self.donors = donors
        self._is_present = np.isfinite(donors)
        self._gappy = np.flatnonzero(~self._is_present.all(axis=0))
        self._gappy_presence = self._is_present[:, self._gappy].astype(float)
        self._centred = np.where(self._is_present, donors, 0)
        self._centred -= self._centred.sum(axis=0) / np.maximum(self._is_present.sum(axis=0), 1)
        self._centred *= self._is_present
        self._squared = self._centred**2

    def _sums_where_present(self, vector: Floats | Mask) -> Floats:
        """Adds up a vector over each donor's rows. Most donors have them all."""
        sums = np.full(self.donors.shape[1], vector.sum(), dtype=float)
        sums[self._gappy] = vector.astype(float) @ self._gappy_presence
        return sums

    def chosen(self, target: Floats, is_offered: Mask) -> list[int]:
        """Selects forwards by BIC, among the donors that leave enough rows complete.

        Over the rows in which the target is known, a donor's own gap counts as its mean.
        """
        is_known = np.isfinite(target)
        rows, is_complete = int(is_known.sum()), is_known
        counts = self._sums_where_present(is_known)
        sums, raw = (is_known.astype(float) @ each for each in (self._centred, self._squared))
        means = sums / np.maximum(counts, 1)
        squares = raw - sums * means
        least = np.maximum(1e-8 * squares, 1e-12 * raw)  # the second is rounding

        def products(vector: Floats) -> Floats:
            return np.asarray(vector @ self._centred - means * self._sums_where_present(vector))

        left = np.where(is_known, target - target[is_known].mean(), 0)
        total, scores = float(left @ left), products(left)
        bar = math.log(rows) + 2 * math.log(max(is_offered.sum(), 1))
        chosen, directions = list[int](), list[Floats]()
        while len(chosen) < _MOST_DONORS and is_offered.any():
            is_able = is_offered & (squares > least) & (counts >= max(_FEWEST_ROWS, rows // 3))
            gains = scores**2 / np.where(is_able, squares, np.inf)
            best = int(np.round(gains / total, 9).argmax())
            if gains[best] <= max(bar * (left @ left) / rows, _LEAST_GAIN * total):
                break
            has_best = self._is_present[:, best]
            remaining = is_complete & has_best
            together = np.vstack([self.donors.T[[*chosen, best]], target])
            if not np.ptp(together.compress(remaining, axis=1), axis=1).all():
                break
            direction = (self._centred[:, best] - means[best] * has_best) * is_known
            for earlier in directions:
                direction -= earlier * (earlier @ direction)
            direction /= np.linalg.norm(direction)
            along, step = products(direction), direction @ left
            squares -= along**2
            scores -= step * along
            left -= step * direction
            if (lost := is_complete & ~has_best).any():
                counts -= self._sums_where_present(lost)
            is_complete = remaining
            chosen.append(best)
            directions.append(direction)
        return chosen
