"""What the screen needs to know of all the rows, from one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from formsel.chunks.draws import uniform
from formsel.chunks.summaries import merged
from formsel.data.column import Kind
from formsel.data.copies import LEAST_CORRELATION, MOST_BANDS, correlations, forms
from formsel.data.identifiers import may_be_identifier
from formsel.data.missing import incomplete_rows
from formsel.data.table import Table, joined, spaced
from formsel.support.arrays import Floats, Ints, Mask

_GLANCE = 64  # rows that the quick look reads
_FEWEST_FOR_REPEATS = 16
_RUN = 64  # neighbouring whole numbers are drawn together, so that a counter still looks like one


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """A profile covers the rows with a response, and the columns that a quick look cannot clear."""

    response: Sequence[str]
    rows: int
    drawn: list[Table]
    extremes: Table
    """Rows that join the draw, so that a rare value or exception is never missed."""
    counts: dict[str, Ints]
    """Rows per level."""
    whole_numbers: dict[str, list[Floats]]
    """Of the columns that may be identifiers: every occurrence of a share of their values."""

    @classmethod
    def of(cls, table: Table, response: Sequence[str], share: float) -> Self | None:
        unanswered = incomplete_rows(table, response)
        if unanswered.all():
            return None
        sample = spaced(np.flatnonzero(~unanswered), _GLANCE)
        ordinary = _plainly_ordinary(table, response, sample)
        every = table.only(name for name in table.columns if name not in ordinary).detached()
        table = every.take(~unanswered) if unanswered.any() else every
        columns = table.columns.items()
        if len(columns) == len(response):  # nothing is left to judge
            nothing = table.take(np.arange(0))
            return cls(response, len(table), [nothing], nothing, {}, {})
        is_drawn = None if share == 1 else uniform(table.positions, 5) < share
        return cls(
            response,
            len(table),
            [table if is_drawn is None else table.take(is_drawn)],
            table.take(np.arange(0)) if is_drawn is None else _extremes(table, response, ~is_drawn),
            {name: each.counts() for name, each in columns if each.kind is Kind.CATEGORICAL},
            {
                name: [_runs(each.values, share)]
                for name, each in every.columns.items()
                if each.kind is Kind.NUMERIC and may_be_identifier(each.values)
            },
        )

    def __add__(self, other: Self) -> "ColumnProfile":
        extremes = joined([self.extremes, other.extremes])
        ours, theirs = self.whole_numbers, other.whole_numbers
        return ColumnProfile(
            self.response,
            self.rows + other.rows,
            self.drawn + other.drawn,
            _extremes(extremes, self.response, np.ones(len(extremes), dtype=bool)),
            merged(self.counts, other.counts),
            {name: ours[name] + theirs[name] for name in ours if name in theirs},
        )

    @property
    def table(self) -> Table:
        return joined([*self.drawn, self.extremes] if len(self.extremes) else self.drawn)


def _runs(values: Floats, share: float) -> Floats:
    return values if share == 1 else values[uniform(values // _RUN, 6) < share]


def _extremes(table: Table, response: Sequence[str], among: Mask) -> Table:
    """Takes each column's lowest and highest row, overall and at either end of the response."""
    y, found = table[response[0]].values, [np.arange(0)]
    ends = (y[among].min(), y[among].max()) if among.any() else ()
    for rows in map(np.flatnonzero, [among, *(among & (y == end) for end in ends)]):
        for column in table.columns.values():
            present = rows[~column.gaps()[rows]] if column.has_missing else rows
            if len(values := column.values[present]):
                found.append(present[[values.argmin(), values.argmax()]])
    return table.take(np.unique(np.concatenate(found)))


def _plainly_ordinary(table: Table, response: Sequence[str], rows: Ints) -> set[str]:
    """Clears most columns in one batch, which keeps the screen cheap."""
    columns = table.columns
    names = [name for name in columns if name not in response]
    rows = rows[np.argsort(columns[response[0]].values[rows], kind="stable")]
    values = np.array([columns[name].values[rows] for name in names], float).reshape(-1, len(rows))
    levels = np.array([len(columns[name].levels) for name in names])
    transforms = np.vstack([forms(columns[name].values[rows].astype(float)) for name in response])
    with np.errstate(invalid="ignore"):
        is_present = np.isfinite(values).all(axis=1) & ((levels == 0) | (values >= 0).all(axis=1))
        distinct = 1 + np.count_nonzero(np.diff(np.sort(values)), axis=1)
        # In the response's order, each of its bands would be one unbroken run.
        changes = np.count_nonzero(np.diff(values), axis=1)
        is_no_banding = (changes >= distinct) | (distinct > MOST_BANDS)
        has_rows = len(rows) >= _FEWEST_FOR_REPEATS
        repeats = has_rows & (2 * np.maximum(distinct, levels) < len(rows))
        is_no_label = (values != np.floor(values)).any(axis=1) | repeats
    is_unrelated = (np.abs(correlations(values, transforms)) < LEAST_CORRELATION).all(axis=1)
    return set(compress(names, is_present & is_no_banding & is_no_label & is_unrelated))
