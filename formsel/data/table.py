"""Typed columns of one length, which remember where each row came from."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from formsel.data.column import Column
from formsel.errors import DataError, listing, suggestion
from formsel.support.arrays import Ints, Mask
from formsel.support.caching import cached_property

RowNamer = Callable[[int], str]
"""From a row's position in the source to the name by which the user finds it: its line or sheet
row in a file, its index label in a frame."""


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Column]
    positions: Ints
    """Each row's position in the source."""
    row_name: RowNamer = str

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def take(self, rows: Ints | Mask | slice) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # positions are several times as fast as a mask
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, positions=self.positions[rows])

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names})

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        return replace(self, columns={**self.columns, **columns})

    def slices(self, cells: int) -> Iterator[Self]:
        """Views of about this size, which keep a pass's temporary arrays small."""
        step = max(cells // max(len(self.columns), 1), 1)
        if len(self) <= step:
            return iter([self])
        return (self.take(slice(at, at + step)) for at in range(0, len(self), step))

    def detached(self) -> "Table":
        """Drops the link to the source, so that the table can leave the chunk it came from."""
        return Table(self.columns, self.positions)

    def name_rows(self, rows: Mask) -> str:
        """Names rows for a message, as in 'row 7' or 'rows 7, 9 and 12'."""
        positions = self.positions[np.flatnonzero(rows)].tolist()
        # A name can take a pass to find, and `listing` only counts the rows after the sixth.
        names = [self.row_name(position) for position in positions[:6]] + positions[6:]
        return f"{'row' if len(names) == 1 else 'rows'} {listing(names)}"


def spaced(rows: Ints, count: int) -> Ints:
    """Takes at most so many of the rows, at even steps."""
    return rows[:: math.ceil(len(rows) / count)]


def joined(tables: Sequence[Table]) -> Table:
    """Stacks tables by the columns that they all have.

    They must have the same levels, and no gap may have been filled.
    """
    if len(tables) == 1:
        return tables[0]
    columns = {
        name: replace(column, values=np.concatenate([each[name].values for each in tables]))
        for name, column in tables[0].columns.items()
        if all(name in each.columns for each in tables)
    }
    return Table(columns, np.concatenate([each.positions for each in tables]))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Names:
    """Finds a column by its name, or by one that differs only in case, width or outer spaces."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        alike = self._by_folded.get(_folded(name), ())
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._names:
            found.setdefault(_folded(name), []).append(name)
        return found

    def not_found(self, name: str) -> str:
        return f"The table has no column '{name}'. {suggestion(name, self._names, 'columns')}"

    def require(self, name: str, purpose: str) -> str:
        found = self.find(name)
        if found is None:
            raise DataError(f"{purpose}: {self.not_found(name)}")
        return found
