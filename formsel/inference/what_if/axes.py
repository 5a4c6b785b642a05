"""The positions that each variable's control can take, and where the fitted rows lie among them."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.pseudonyms import FEWEST_NAMED, is_private
from formsel.data.table import Table
from formsel.inference.contrasts.reference_grid import Observed
from formsel.pipeline.model import Model
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL, round_step
from formsel.results.variables import Variable
from formsel.results.what_if import MOST_LEVELS
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property
from formsel.support.rounding import significant

POSITIONS = 80
_MOST_MOMENTS = 30_000
_TAIL = 0.005
_HOURS = (1, 2, 3, 6, 12)


@dataclass(frozen=True, eq=False)
class Axis:
    """One side of the tables. The position after the last value is a gap."""

    variable: Variable
    kind: Kind
    values: Floats
    """For a kind that has levels, these are positions among the variable's."""
    step: float | None
    rows: Ints
    """Each fitted row's position. It is out of range for a value that is not on offer."""
    start: int
    has_gaps: bool = False
    hides_gaps: bool = False
    omitted_levels: int = 0
    pieces: tuple[Floats, ...] = ()
    is_dense: bool = False
    """Whether the values are too many to list, so that all of them are interpolated."""
    date: str | None = None
    by_date: Ints | None = None

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def size(self) -> int:
        return len(self.values) + self.has_gaps

    @property
    def listed(self) -> Ints:
        """The positions that have entries of their own."""
        if self.is_dense:
            return np.arange(len(self.values), self.size)
        return np.arange(len(self.values) if self.pieces else self.size)

    @cached_property
    def counted_rows(self) -> Ints:
        """Gives a row beyond a slider the nearer end, and a level that is not on offer -1."""
        if self.step is None:
            return self.rows
        ends = self.rows.clip(0, len(self.values) - 1)
        return np.where(self.rows == len(self.values), self.rows, ends)

    def raw(self, positions: Ints) -> Column:
        """Gives the column as `predict` would read it."""
        if self.kind.has_levels:
            codes = np.append(self.values, -1).astype(np.int32)
            return Column(self.kind, codes[positions], self.variable.levels)
        return Column(self.kind, np.append(self.values, np.nan)[positions])

    def cleaned(self, model: Model, positions: Ints) -> Column:
        cleaning = replace(model.cleaning.only([self.name]), imputations={})
        return cleaning.apply(Table({self.name: self.raw(positions)}, positions))[self.name]

    def entries(self, model: Model) -> Column:
        """Gives the values at which the model is tabulated."""
        listed = self.cleaned(model, self.listed)
        if not self.pieces:
            return listed
        nodes = np.concatenate(self.pieces)
        flags = np.append(self.listed == len(self.values), np.full(len(nodes), not self.is_dense))
        return Column(self.kind, np.append(listed.values, nodes), filled=flags)

    def between(self, first: int, last: int) -> Self:
        """Shortens a slider."""
        rows, count = self.rows - first, last - first + 1
        rows = np.where(self.rows == len(self.values), count, rows + (rows >= count))
        start = min(max(self.start, first), last) - first
        return replace(self, values=self.values[first : last + 1], rows=rows, start=start)

    def held(self) -> Self:
        return replace(self, values=self.values[[self.start]], start=0, has_gaps=False, pieces=())


def of_levels(observed: Observed, has_gaps: bool, takes_new: bool) -> Axis:
    """Offers the commonest levels, in their own order, and none that may be one person."""
    column, variable = observed.column, observed.described
    values, labels, cases = observed.levels()
    real = [at for at, label in enumerate(labels) if not (has_gaps and label == MISSING_LEVEL)]
    # The prediction for a level of one row would give away that row's outcome.
    named = [x for x in real if cases[x] >= FEWEST_NAMED and not is_private(labels[x], cases[x])]
    common = sorted(named, key=lambda at: -cases[at])[:MOST_LEVELS]
    offered, omitted = values[sorted(common)].astype(float), len(real) - len(common)
    is_gap = np.zeros(len(column), dtype=bool) if column.filled is None else column.filled
    if has_gaps and MISSING_LEVEL in column.levels:
        is_gap = column.values == column.levels.index(MISSING_LEVEL)
    if not common:
        unnamed = replace(variable, levels=(POOLED_LEVEL,))
        return Axis(unnamed, Kind.CATEGORICAL, np.zeros(1), None, np.full(len(column), -1), 0)
    if column.kind is Kind.CATEGORICAL and omitted and takes_new:
        variable = replace(variable, levels=tuple(dict.fromkeys([*column.levels, POOLED_LEVEL])))
        offered = np.union1d(offered, [variable.levels.index(POOLED_LEVEL)])
    nearest = np.searchsorted(offered, column.values)
    rows = np.where(np.append(offered, np.nan)[nearest] == column.values, nearest, -1)
    rows = np.where(is_gap, len(offered), rows)
    start = int(np.searchsorted(offered, values[common[0]]))
    return Axis(variable, column.kind, offered, None, rows, start, has_gaps, omitted_levels=omitted)


def of_numbers(observed: Observed, has_gaps: bool, positions: int, period: float = 0) -> Axis:
    """Spans all but the farthest rows in round steps, or else in every `period` of a date."""
    column, total = observed.column, observed.heads.sum()
    tail = min(max(_TAIL, (FEWEST_NAMED - 0.5) / total), 0.25)
    low, median, high = observed.quantiles([tail, 0.5, 1 - tail]).tolist()
    if low == high:
        low, high = observed.quantiles([0, 1]).tolist()
    step = period or _step(observed, (high - low) / positions)
    # The ends are rounder than the steps, so that neither is a row's own value.
    block = 1 if (high - low) / step < POSITIONS / 2 else 5
    if period:
        block = round(max((high - low) // POSITIONS, 1) / period)
    first = math.floor(low / step / block + 1e-9) * block
    last = math.ceil(high / step / block - 1e-9) * block
    first = max(first, last - _MOST_MOMENTS)
    multiples = np.arange(first, last + 1)
    if column.kind is Kind.DATE:
        values = multiples * round(24 * step) / 24
    else:
        values = np.array([significant(each * step) for each in multiples.tolist()])
    rows = (np.round(column.values / step) - first).clip(-1e9, 1e9).astype(np.intp)
    rows += rows >= len(values)  # that position is the gap's
    if column.filled is not None:
        rows[column.filled] = len(values)
    start = int(np.abs(values - median).argmin())
    return Axis(observed.described, column.kind, values, step, rows, start, has_gaps)


def _step(observed: Observed, rough: float) -> float:
    if observed.column.kind is Kind.DATE and rough < 1 and not observed.is_whole:
        return next((hours for hours in _HOURS if hours / 24 >= rough), 24) / 24
    step = round_step(rough)
    return max(step, 1.0) if observed.is_whole or observed.column.kind is Kind.DATE else step


def of_cycle(observed: Observed, date: Axis, at_dates: Column) -> Axis:
    """Follows a date's control. `at_dates` is the cycle at each of that control's positions."""
    values, by_date = np.unique(at_dates.values, return_inverse=True)
    positions = np.full(len(at_dates.levels), -1)
    positions[values] = np.arange(len(values))
    rows, start = positions[observed.column.values], int(by_date[date.start])
    axis = Axis(observed.described, Kind.CATEGORICAL, values.astype(float), None, rows, start)
    return replace(axis, date=date.name, by_date=by_date)
