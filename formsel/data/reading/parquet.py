"""Parquet and Feather: whole, or in chunks of only the wanted columns, a few pages at a time."""

import base64
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from formsel.data.held import HeldDataset, name_in
from formsel.data.reading.frames import frame_of, require_distinct, with_text_names
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions
from formsel.results.catalogue import Note

CHUNK_CELLS = 3 * 2**20  # fewer cost time, and more cost memory
_MOST_CHUNK_ROWS = 2**18
_BUFFER = 2**16  # per column; without one, Arrow reads a whole row group into memory
_UNNAMED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")


@dataclass(frozen=True, eq=False)
class RowGroups:
    """One large row group, or as many small ones as fill a chunk."""

    path: Path
    groups: range
    first_row: int
    rows: int
    chunk_rows: int
    options: ReadOptions
    categories: frozenset[str]

    def __call__(self, names: list[str]) -> Iterator[HeldDataset]:
        is_small = self.rows <= self.chunk_rows
        with _opened(self.path, buffer_size=0 if is_small else _BUFFER, pre_buffer=False) as file:
            if is_small:
                batches = [file.read_row_groups(self.groups, names, use_threads=False)]
            else:
                count = math.ceil(self.rows / self.chunk_rows - 0.1)  # so that none is a scrap
                size = math.ceil(self.rows / count)
                batches = file.iter_batches(size, self.groups, names, use_threads=False)
            first = self.first_row
            for batch in batches:
                yield source_of_batch(batch, first, self.options, self.categories)
                first += batch.num_rows
                del batch  # or two would be in memory while the next is read


def source_of_batch(
    table: pa.Table | pa.RecordBatch,
    first_row: int,
    options: ReadOptions,
    categories: Collection[str] = (),
) -> HeldDataset:
    for at, each in enumerate(table.schema):
        if pa.types.is_decimal(each.type):
            table = table.set_column(at, each.name, _from_decimals(table.column(at)))
        elif each.name in categories:
            table = table.set_column(at, each.name, _as_categories(table.column(at)))
    numbers = range(first_row, first_row + table.num_rows)
    return HeldDataset(frame_of(table), partial(name_in, numbers), options=options)


def _from_decimals(column: Any) -> Any:
    """Goes by way of text, which gives the nearest float. Long whole numbers keep their digits."""
    texts = column.cast(pa.string())
    is_long = not column.type.scale and (pc.max(pc.utf8_length(texts)).as_py() or 0) > 15
    return texts if is_long else texts.cast(pa.float64())


def _as_categories(column: Any) -> Any:
    values = pc.unique(column).drop_null().sort()
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return pa.DictionaryArray.from_arrays(pc.index_in(whole, values), values)


def _opened(source: Any, **options: Any) -> pq.ParquetFile:
    """Spark's timestamps reach the year 9999, which would wrap round as nanoseconds."""
    return pq.ParquetFile(source, coerce_int96_timestamp_unit="us", **options)


def _lost_categories(file: pq.ParquetFile) -> frozenset[str]:
    """Names the columns that were written as categories but are not read as such.

    Arrow restores only categories of text. The schema that it stored names the others.
    """
    stored = (file.metadata.metadata or {}).get(b"ARROW:schema")
    written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else ()
    declared, restored = (
        {each.name for each in schema if pa.types.is_dictionary(each.type)}
        for schema in (written, file.schema_arrow)
    )
    return frozenset(declared - restored)


def _column_names(schema: pa.Schema, subject: str) -> list[str]:
    """Lists the table's columns.

    A named pandas index comes first, and an unnamed one is left out.
    """
    require_distinct(schema.names, subject)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = sorted(schema.names, key=lambda name: name not in index)
    return [name for name in names if not _UNNAMED_INDEX.fullmatch(name)]


def read_columnar(content: bytes, is_parquet: bool, options: ReadOptions) -> HeldDataset:
    pa.array(pd.PeriodIndex([], freq="D"))  # which has pandas register its types with Arrow
    if is_parquet:
        with _opened(pa.BufferReader(content)) as file:
            table, categories = file.read(), _lost_categories(file)
    else:
        table, categories = pa.ipc.open_file(content).read_all(), frozenset()
    names = _column_names(table.schema, "The table")
    source = source_of_batch(table.select(names), 1, options, categories)
    with_text_names(source.frame)
    # pandas stores an index of evenly spaced numbers as its ends alone.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *names):
            numbers = np.arange(index["start"], index["stop"], index["step"])
            if len(numbers) == len(source):
                source.frame.insert(0, str(index["name"]), numbers)
    if len(names) < table.num_columns:
        return replace(source, notes=(Note("index"),))
    return source


@dataclass(frozen=True, eq=False)
class Footer:
    path: Path
    types: dict[str, Any]
    group_rows: list[int]
    categories: frozenset[str]

    @classmethod
    def of(cls, path: Path) -> "Footer":
        with _opened(path) as file:
            schema, metadata, categories = file.schema_arrow, file.metadata, _lost_categories(file)
        types = {n: schema.field(n).type for n in _column_names(schema, f"The file '{path}'")}
        types |= {n: pa.dictionary(pa.int32(), types[n]) for n in categories & types.keys()}
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return cls(path, types, [group.num_rows for group in groups], categories)

    @property
    def cells(self) -> int:
        return sum(self.group_rows) * len(self.types)

    def has_values(self, name: str) -> bool:
        with _opened(self.path) as file:
            batches = file.iter_batches(columns=[name], use_threads=False)
            return any(batch[0].is_null(nan_is_null=True).false_count for batch in batches)

    def parts(self, options: ReadOptions) -> Iterator[RowGroups]:
        size = min(max(CHUNK_CELLS // max(len(self.types), 1), 1), _MOST_CHUNK_ROWS)
        start, first, rows = 0, 1, 0
        # An imaginary last group, too large to join any other, closes the last part.
        for at, count in enumerate([*self.group_rows, size + 1]):
            if rows and rows + count > size:
                yield RowGroups(
                    self.path, range(start, at), first, rows, size, options, self.categories
                )
                start, first, rows = at, first + rows, 0
            rows += count


def common_type(columns: Sequence[tuple[Footer, str, str]]) -> Any:
    """Settles one column's type, given each file's footer, the column's name there and its label.

    Integers agree with floats, and a column of only gaps with anything.
    """
    typed = [(footer.types[name], label) for footer, name, label in columns]
    if len({_holds(kind) for kind, _ in typed}) > 1:
        typed = [
            each
            for each, (footer, name, _) in zip(typed, columns, strict=True)
            if footer.has_values(name)
        ] or typed[:1]
    first, first_label = typed[0]
    for kind, label in typed:
        if _holds(kind) != _holds(first):
            raise DataError(
                f"The files disagree: column '{columns[0][1]}' holds {_holds(kind)} in '{label}' "
                f"but {_holds(first)} in '{first_label}'. Save them with the same types."
            )
    return first


def _holds(kind: Any) -> str:
    types = pa.types
    kind = kind.value_type if types.is_dictionary(kind) else kind
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return "numbers"
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return "text"
    if types.is_date(kind) or types.is_timestamp(kind):
        return "dates"
    return "true and false" if types.is_boolean(kind) else re.split(r"[\[<(]", str(kind))[0]
