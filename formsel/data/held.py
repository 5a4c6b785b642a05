"""A table as it was read. Columns are typed one by one, so an unused one cannot fail a run."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from formsel.chunks.passes import Chunks, Held
from formsel.data.column import Column, Kind
from formsel.data.kinds.cells import Cells, unusable
from formsel.data.kinds.codes import are_lists
from formsel.data.kinds.dtypes import array_of, from_arrow, may_hold_text, typed_by_dtype
from formsel.data.kinds.notation import Notation
from formsel.data.kinds.spelling import tidy
from formsel.data.table import Names, RowNamer, Table
from formsel.data.value_labels import ValueLabels
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions
from formsel.support.arrays import Ints, Mask
from formsel.support.caching import cached_property

_SAMPLE_ROWS = 200
_UNTYPABLE = (ArithmeticError, NotImplementedError, TypeError, ValueError)

Reader = Callable[["HeldDataset"], Column]
"""Types one column of a chunk as it is typed in the whole table."""
RowTest = Callable[["HeldDataset"], Mask]


@dataclass(frozen=True, eq=False)
class HeldDataset:
    frame: pd.DataFrame
    """Its column labels are distinct strings. A user's frame keeps its index."""
    row_name: RowNamer
    path: Path | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """Descriptions of columns, where the file stores them."""
    notes: tuple[str, ...] = ()
    """Sentences on what reading left out, such as a totals row."""
    options: ReadOptions = field(default_factory=ReadOptions)
    decimal_mark: str | None = None
    """The decimal mark that a text file's head shows."""
    place: tuple[int, int] = (0, 0)
    """Which piece of a larger table it comes from, and which of that piece's chunks it is."""
    value_labels: Mapping[str, ValueLabels] = field(default_factory=dict)
    status: os.stat_result | None = None
    """Identifies the file that was read, wherever it is now."""
    whole_notation: Notation | None = None
    """The notation of the whole table, if this is a part of one."""
    has_known_order = True
    _typed: dict[tuple[str, Kind | None], Column] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        return list(self._names)

    @property
    def files(self) -> list[Path | os.stat_result]:
        return [each for each in (self.path, self.status) if each]

    @property
    def index(self) -> "pd.Index[Any]":
        return self.frame.index

    @property
    def chunks(self) -> Chunks["HeldDataset"]:
        return Held([self])

    def __len__(self) -> int:
        return len(self.frame)

    def infer_schema(self, names: Iterable[str]) -> None:
        """Does nothing, since with all the rows at hand a column needs no look ahead."""

    def high_cardinality(self, name: str, column: Column) -> None:
        """Gives None, since a table in memory can hold any number of labels."""

    def rows(self, columns: Mapping[str, Column]) -> Chunks[Table]:
        return Held([self.table(columns)])

    def column(self, name: str, kind: Kind | None = None) -> Column:
        """Types the column as the given kind, or as the kind that its values show."""
        if (name, kind) not in self._typed:
            column = self.by_dtype(name, kind)
            try:
                self._typed[name, kind] = (
                    self.cells(name, kind).column(kind) if column is None else column
                )
            except _UNTYPABLE as error:
                raise _cannot_be_used(name, error) from error
        return self._typed[name, kind]

    def by_dtype(self, name: str, kind: Kind | None = None) -> Column | None:
        if name not in self._names:
            raise DataError(Names(self._names).not_found(name))
        try:
            return typed_by_dtype(self._array(name, kind), kind)
        except _UNTYPABLE as error:
            raise _cannot_be_used(name, error) from error

    def cells(self, name: str, kind: Kind | None = None) -> Cells:
        array = self._array(name, kind)
        if isinstance(array, pd.Categorical):
            codes = array.codes.astype(np.int32)
            return Cells(name, codes, list(array.categories), self.row_name, self.notation, True)
        try:
            codes, distinct = pd.factorize(array)
        except TypeError:
            row = next(row for row, cell in enumerate(array) if not pd.api.types.is_hashable(cell))
            raise unusable(name, array[row], self.row_name(row)) from None
        return Cells(name, codes, distinct.tolist(), self.row_name, self.notation)

    def has_percent_signs(self, name: str) -> bool:
        if name not in self._names or not may_hold_text(self.frame[name].dtype):
            return False
        return are_percentages(self.frame[name].dropna())

    def where(self, name: str, column: Column, code: int) -> "HeldDataset":
        return self.take(column.values == code)

    def reader(self, name: str, column: Column) -> Reader:
        return lambda chunk: column

    def subset(self, meets: RowTest, needs: Collection[str], note: str) -> "HeldDataset":
        return replace(self.take(meets(self)), notes=(note, *self.notes))

    def take(self, is_kept: Mask) -> "HeldDataset":
        """Selects some rows, which keep their names and the whole table's notation."""
        rows = np.flatnonzero(is_kept)
        row_name = partial(_name_among, self.row_name, rows)
        frame = self.frame.iloc[rows]
        return replace(self, frame=frame, row_name=row_name, whole_notation=self.notation)

    def table(self, columns: Mapping[str, Column], start: int = 0) -> Table:
        """Joins typed columns as a table, whose first row is at `start` in a larger one."""
        name_of = self.row_name
        positions = np.arange(start, start + len(self))
        return Table(columns, positions, lambda position: name_of(position - start))

    def texts(self) -> Iterator[str]:
        """Gives the text cells of the first rows, from which the notation is judged."""
        for _, series in self.frame.head(_SAMPLE_ROWS).items():
            if may_hold_text(series.dtype):
                texts = [tidy(cell) for cell in series if isinstance(cell, str)]
                if not are_lists(filter(None, texts)):
                    yield from texts

    @cached_property
    def notation(self) -> Notation:
        # A copy, since a cycle back to this one would keep a chunk alive until it was collected.
        return self.whole_notation or Notation(self.options, replace(self).texts, self.decimal_mark)

    @cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(self.frame.columns.tolist())

    def _array(self, name: str, kind: Kind | None) -> Any:
        array = array_of(self.frame[name])
        if (labels := self.value_labels.get(name)) is not None:
            if kind is Kind.CATEGORICAL or (kind is None and labels.are_categories(array)):
                return labels.categories(array)
            return labels.numbers(array) if array.dtype.kind in "fi" else array
        if isinstance(array, np.ndarray):
            return array
        if isinstance(array.dtype, pd.SparseDtype):
            return np.asarray(array)
        return from_arrow(array) if isinstance(array.dtype, pd.ArrowDtype) else array


def _name_among(name_of: RowNamer, rows: Ints, position: int) -> str:
    return name_of(int(rows[position]))


def name_in(names: Any, position: int) -> str:
    """Names a row by an index or an array. Unlike a closure, this can go to another process."""
    return str(names[position])


def are_percentages(cells: Iterable[object]) -> bool:
    first = list(islice(cells, _SAMPLE_ROWS))
    return 2 * sum(str(cell).rstrip().endswith("%") for cell in first) > len(first)


def _cannot_be_used(name: str, error: Exception) -> DataError:
    return DataError(
        f"Column '{name}' cannot be used ({error}). Convert it to numbers, text or dates, "
        "or leave it out of the formula."
    )
