"""A table as the rest of formsel sees it, whether it is held in memory or read in chunks."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from formsel.chunks.passes import Chunks
from formsel.data.column import Column, Kind
from formsel.data.held import HeldDataset, Reader, RowTest
from formsel.data.table import Table
from formsel.data.value_labels import ValueLabels
from formsel.support.arrays import Ints


class Dataset(Protocol):
    """`reading.read` chooses the implementation, once, by the table's form and size."""

    @property
    def names(self) -> list[str]: ...

    @property
    def path(self) -> Path | None: ...

    @property
    def files(self) -> Sequence[Path | os.stat_result]:
        """The files that were read, which no output may replace."""

    @property
    def labels(self) -> Mapping[str, str]:
        """The descriptions of columns that the file stores."""

    @property
    def value_labels(self) -> Mapping[str, ValueLabels]: ...

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what reading left out, such as a totals row."""

    @property
    def index(self) -> "pd.Index[Any]": ...

    @property
    def has_known_order(self) -> bool:
        """Whether a script can line a vector up with the rows. With a Dask frame it cannot."""

    @property
    def chunks(self) -> Chunks[HeldDataset]:
        """The rows as they were read, before any column is typed."""

    def __len__(self) -> int: ...

    def infer_schema(self, names: Iterable[str]) -> None:
        """Announces the columns that are about to be typed, so that one pass can serve them all."""

    def column(self, name: str, kind: Kind | None = None) -> Column:
        """Types a column as the given kind, or as the kind that its values show."""

    def high_cardinality(self, name: str, column: Column) -> Ints | None:
        """Gives a sample of a column's level counts if it has too many labels to track."""

    def has_percent_signs(self, name: str) -> bool: ...

    def rows(self, columns: Mapping[str, Column]) -> Chunks[Table]:
        """Gives the typed rows of these columns, which are as `column` gave them."""

    def where(self, name: str, column: Column, code: int) -> "Dataset":
        """Gives the rows at one level of a column."""

    def reader(self, name: str, column: Column) -> Reader:
        """Gives what reads a column, which is as `column` gave it, from each of `chunks`."""

    def subset(self, meets: RowTest, needs: Collection[str], note: str) -> "Dataset":
        """Gives the rows that pass a test of the columns in `needs`, with a note that says so."""
