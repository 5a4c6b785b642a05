"""A table that is read in chunks. Its types are settled over all of them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from formsel.chunks.passes import Chunks, Held
from formsel.data.column import BOOLEAN_LEVELS, Column, Kind
from formsel.data.held import HeldDataset, Reader, RowTest, are_percentages
from formsel.data.kinds.cells import Cells, MixedColumn
from formsel.data.kinds.notation import Notation
from formsel.data.schema import ColumnSchema, Layout, Place, row_of, schema_of, value_counts_of
from formsel.data.table import Names, Table
from formsel.data.typed_spool import TypedSpool
from formsel.data.value_counts import value_draws
from formsel.data.value_labels import ValueLabels
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions
from formsel.results.catalogue import Note
from formsel.support.arrays import Ints

MOST_HELD_CELLS = 2**24
"""Up to this size, 128 MB, the columns in use stay in memory once they are typed."""
_MOST_NOTES = 5


@dataclass(eq=False)
class StreamedDataset:
    chunks: Chunks[HeldDataset]
    names: list[str]
    options: ReadOptions
    dtypes: HeldDataset | None = None
    """No rows, but every chunk's dtypes, where the format states them."""
    path: Path | None = None
    files: Sequence[Path] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, ValueLabels] = field(default_factory=dict)
    is_local: bool = False
    """Whether its rows may be brought into this process."""
    checks: Sequence[Callable[[], None]] = ()
    """For each piece of a local table, what raises an error if its file has changed."""
    reread: Callable[[Collection[str]], Chunks[HeldDataset]] | None = None
    """The same chunks, with these columns of text files left unparsed."""
    remarks: tuple[str, ...] = ()
    reopen: Callable[[], "StreamedDataset"] | None = None
    """Makes the same stream in another process."""
    _as_text: set[str] = field(default_factory=set, init=False)
    _known_layout: Layout | None = field(default=None, init=False)
    _seen: dict[str, ColumnSchema] = field(default_factory=dict, init=False)
    _typed: dict[tuple[str, Kind | None], Column] = field(default_factory=dict, init=False)
    _texts: list[str] = field(default_factory=list, init=False)
    _spool: TypedSpool = field(default_factory=TypedSpool, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reopen, ()

    def __len__(self) -> int:
        return sum(self._layout.lengths.values())

    @property
    def index(self) -> "pd.Index[Any]":
        if self.files:
            return pd.RangeIndex(len(self))
        first, *others = self.chunks.only([]).gather(lambda chunk: [chunk.index])
        return first.append(others)

    @property
    def has_known_order(self) -> bool:
        return bool(self.files)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = tuple(dict.fromkeys((*self.remarks, *self._layout.notes)))
        more = Note("more", count=f"{len(notes) - _MOST_NOTES:,}")
        return notes if len(notes) <= _MOST_NOTES + 1 else (*notes[:_MOST_NOTES], more)

    def infer_schema(self, names: Iterable[str]) -> None:
        """One pass settles the types of all these columns, and counts the rows."""
        unknown = []
        for name in (name for name in dict.fromkeys(names) if name not in self._seen):
            if self.dtypes is not None and (column := self.dtypes.by_dtype(name)) is not None:
                self._seen[name] = ColumnSchema({column.kind: None})
            else:
                unknown.append(name)
        if self._known_layout and not unknown:
            return
        found = self.chunks.only(unknown or self.names[:1]).gather(partial(schema_of, unknown))
        if found is None:
            raise DataError("The table has no rows. Check the files, or the filter that made it.")
        self._known_layout, texts, seen = found
        self._texts.extend(texts.value)
        self._seen.update(seen)
        # A column that is not of one dtype throughout is judged by all its cells.
        self._count_cells([name for name in unknown if self._seen[name].is_uneven])

    def column(self, name: str, kind: Kind | None = None) -> Column:
        """Settles a column's kind and levels.

        In place of the rows, it holds each distinct cell once.
        """
        if name not in self.names:
            raise DataError(Names(self.names).not_found(name))
        if (name, kind) not in self._typed:
            self._typed[name, kind] = self._column(name, kind)
        return self._typed[name, kind]

    def _column(self, name: str, kind: Kind | None) -> Column:
        self.infer_schema([name])
        seen = self._seen[name]
        if (plain := seen.plain_kind) is not None and kind in (None, plain):
            return Column(plain, np.empty(0), BOOLEAN_LEVELS if plain is Kind.BOOLEAN else ())
        if plain is not None and seen.value_counts is None:
            self._count_cells([name])
        words = seen.with_text
        # The file with numbers is worth naming only if another one has the text.
        numbers = seen.with_fractions if words and words != seen.with_fractions else None
        cells = self._cells(name)
        try:
            column = cells.column(kind)
        except MixedColumn as error:
            others = f" In '{numbers.value}' it holds numbers." if numbers else ""
            raise MixedColumn(f"{error}{others}") from None
        if kind is None and column.kind is Kind.CATEGORICAL and numbers:
            raise DataError(
                f"Column '{name}' holds numbers in '{numbers.value}' but labels in "
                f"'{words and words.value}'. Make the files agree, or leave the column out."
            )
        # Where a chunk's 1.10 or 528.529 was parsed alone, the other chunks may show it was wrong.
        if self.reread and seen.with_fractions and seen.with_text and name not in self._as_text:
            mark = cells.options_for(column.kind).decimal
            has_other_mark = mark == "," and self._layout.decimal_mark.value != ","
            if column.kind is Kind.CATEGORICAL or has_other_mark:
                self._as_text.add(name)
                self.chunks = self.reread(frozenset(self._as_text))
                self._count_cells([name])
                return self._cells(name).column(kind)
        return column

    def high_cardinality(self, name: str, column: Column) -> Ints | None:
        """Counts the rows of each level in the sample, if there are too many labels to track."""
        value_counts = self._seen[name].value_counts
        if column.kind is not Kind.CATEGORICAL or value_counts is None or value_counts.share == 1:
            return None
        return column.counts(self._cells(name).repeats)

    def rows(self, columns: Mapping[str, Column]) -> Chunks[Table]:
        """Gives the typed rows of these columns.

        `columns` are as `column` gave them, or else have a value for every row.
        """
        given = {name: each for name, each in columns.items() if name not in self._seen}
        readers = {name: self._reader(name, columns[name]) for name in columns if name not in given}
        lengths = self._layout.lengths
        ends = zip(lengths.items(), np.cumsum(list(lengths.values())).tolist(), strict=True)
        spans = {place: range(end - length, end) for (place, length), end in ends}
        rows = self.chunks.only(readers).map(partial(_table, readers, spans))
        is_small = self.is_local and len(self) * len(columns) <= MOST_HELD_CELLS
        if self.is_local and not is_small:
            rows = self._spool.rows(rows, {name: columns[name] for name in readers}, self.checks)
        rows = rows.map(partial(_with_given, given)) if given else rows
        return Held(rows.gather(lambda table: [table])) if is_small else rows

    def where(self, name: str, column: Column, code: int) -> "StreamedDataset":
        read = self._reader(name, column)
        part = self._part(lambda chunk: read(chunk).values == code, [name])
        part.reopen = partial(StreamedDataset.where_again, self, name, code)
        return part

    def reader(self, name: str, column: Column) -> Reader:
        if self.high_cardinality(name, column) is not None:  # each chunk has its own labels
            return partial(HeldDataset.column, name=name, kind=column.kind)
        return self._reader(name, column)

    def subset(self, meets: RowTest, needs: Collection[str], note: str) -> "StreamedDataset":
        for name in needs:  # in another process, this settles again which are read as text
            self.column(name)
        part = self._part(meets, needs)
        # A chunk that loses all its rows is not seen again, but what it showed still holds.
        part.remarks = (note, *self.remarks, *self._layout.notes)
        part._texts.extend(self._texts)
        part.reopen = partial(StreamedDataset.subset, self, meets, needs, note)
        return part

    def _part(self, meets: RowTest, needs: Collection[str]) -> "StreamedDataset":
        reread = self.reread

        def only(chunks: Chunks[HeldDataset]) -> Chunks[HeldDataset]:
            return chunks.map(lambda each: each.take(meets(each)), needs)

        part = replace(
            self, chunks=only(self.chunks), reread=reread and (lambda n: only(reread(n)))
        )
        part._as_text.update(self._as_text)
        return part

    def where_again(self, name: str, code: int) -> "StreamedDataset":
        return self.where(name, self.column(name, Kind.CATEGORICAL), code)

    def has_percent_signs(self, name: str) -> bool:
        value_counts = self._seen[name].value_counts if name in self._seen else None
        return value_counts is not None and are_percentages(value_counts.counts)

    @property
    def _layout(self) -> Layout:
        self.infer_schema([])
        assert self._known_layout is not None
        return self._known_layout

    def _count_cells(self, names: list[str]) -> None:
        if names:
            works = {name: partial(value_counts_of, name) for name in names}
            for name, value_counts in self.chunks.only(names).gather_each(works).items():
                seen = self._seen[name]
                kinds = None if seen.is_uneven else seen.kinds
                self._seen[name] = seen._replace(kinds=kinds, value_counts=value_counts)

    def _cells(self, name: str) -> Cells:
        value_counts = self._seen[name].value_counts
        assert value_counts is not None
        distinct: list[Any] = list(value_counts.counts)
        is_parquet = self.files and self.dtypes is not None
        if is_parquet and all(isinstance(each, int | float) for each in distinct):
            distinct.sort()  # Parquet stores no order for categories that are numbers
        counts = [value_counts.counts[each] for each in distinct]
        repeats = np.array([*counts, len(self) - sum(counts)])  # the last is of the gaps
        codes = np.append(np.arange(len(distinct)), -1)[repeats > 0]

        def row_name(at: int) -> str:
            found = self.chunks.only([name]).gather(partial(row_of, name, distinct[codes[at]]))
            return "?" if found is None else found.value

        notation = Notation(self.options, self._texts.copy, self._layout.decimal_mark.value)
        return Cells(
            name, codes, distinct, row_name, notation, value_counts.is_factor, repeats[repeats > 0]
        )

    def _reader(self, name: str, column: Column) -> Reader:
        seen = self._seen[name]
        if seen.value_counts is None or not len(column):
            return partial(HeldDataset.column, name=name, kind=column.kind)
        cells = self._cells(name)
        if seen.value_counts.share == 1:
            pairs = zip(cells.codes.tolist(), column.values.tolist(), strict=True)
            meanings = {cells.distinct[code]: value for code, value in pairs if code >= 0}
            return partial(_looked_up, name, meanings, column.take(slice(0)))
        if column.kind is Kind.CATEGORICAL:
            return partial(_as_keys, name)
        return partial(_by_notation, name, column.kind, cells.options_for(column.kind))


def _table(
    readers: Mapping[str, Reader], spans: Mapping[Place, range], chunk: HeldDataset
) -> Table:
    span = spans.get(chunk.place, range(0))
    if len(span) != len(chunk):
        raise DataError(
            "The table's rows changed between two passes over it. Run again when nothing is "
            "writing to it. If it is a Dask frame with a random step, persist() it first."
        )
    present = set(chunk.names)
    columns = {name: read(chunk) for name, read in readers.items() if name in present}
    return chunk.table(columns, span.start)


def _with_given(given: Mapping[str, Column], table: Table) -> Table:
    rows = slice(table.positions[0], table.positions[-1] + 1)
    return table.with_columns({name: each.take(rows) for name, each in given.items()})


def _looked_up(
    name: str, meanings: Mapping[object, Any], like: Column, chunk: HeldDataset
) -> Column:
    cells, gap = chunk.cells(name), -1 if like.kind.has_levels else np.nan
    values = np.array(
        [*(meanings.get(cell, gap) for cell in cells.distinct), gap], like.values.dtype
    )
    return replace(like, values=values[cells.codes])


def _as_keys(name: str, chunk: HeldDataset) -> Column:
    """Reads labels as numbers that tell them apart, which is all that clusters and groups need."""
    column = chunk.column(name, Kind.CATEGORICAL)
    keys = np.floor(value_draws([label.casefold() for label in column.levels]) * 1e15)
    return Column(Kind.NUMERIC, np.append(keys, np.nan)[column.values])


def _by_notation(name: str, kind: Kind, options: ReadOptions, chunk: HeldDataset) -> Column:
    return replace(chunk, options=options, whole_notation=None).column(name, kind)
