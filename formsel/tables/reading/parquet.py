"""Parquet in chunks: only the wanted columns, a few pages at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from formsel.errors import DataError
from formsel.options import ReadOptions
from formsel.tables.reading.frames import frame_of, require_distinct
from formsel.tables.source import Source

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

    def __call__(self, names: list[str]) -> Iterator[Source]:
        is_small = self.rows <= self.chunk_rows
        with pq.ParquetFile(
            self.path, buffer_size=_BUFFER * (not is_small), pre_buffer=False
        ) as file:
            if is_small:
                batches = [file.read_row_groups(self.groups, names, use_threads=False)]
            else:
                batches = file.iter_batches(self.chunk_rows, self.groups, names, use_threads=False)
            first = self.first_row
            for batch in batches:
                yield source_of_batch(batch, first, self.options)
                first += batch.num_rows
                del batch  # or two would be in memory while the next is read


def source_of_batch(
    table: pa.Table | pa.RecordBatch, first_row: int, options: ReadOptions
) -> Source:
    for at, each in enumerate(table.schema):
        if pa.types.is_decimal(each.type):  # by way of text, which gives the nearest float
            numbers = table.column(at).cast(pa.string()).cast(pa.float64())
            table = table.set_column(at, each.name, numbers)
    return Source(frame_of(table), lambda row: str(first_row + row), options=options)


@dataclass(frozen=True, eq=False)
class Footer:
    path: Path
    types: dict[str, Any]
    group_rows: list[int]

    @classmethod
    def of(cls, path: Path) -> "Footer":
        with pq.ParquetFile(path) as file:
            schema, metadata = file.schema_arrow, file.metadata
        require_distinct(schema.names, f"The file '{path}'")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = sorted(schema.names, key=lambda name: name not in index)
        types = {n: schema.field(n).type for n in names if not _UNNAMED_INDEX.fullmatch(n)}
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return cls(path, types, [group.num_rows for group in groups])

    @property
    def cells(self) -> int:
        return sum(self.group_rows) * len(self.types)

    def has_values(self, name: str) -> bool:
        with pq.ParquetFile(self.path) as file:
            batches = file.iter_batches(columns=[name], use_threads=False)
            return any(batch[0].is_null(nan_is_null=True).false_count for batch in batches)

    def parts(self, options: ReadOptions) -> Iterator[RowGroups]:
        size = min(max(CHUNK_CELLS // max(len(self.types), 1), 1), _MOST_CHUNK_ROWS)
        start, first, rows = 0, 1, 0
        for at, count in enumerate([*self.group_rows, size + 1]):
            if rows and rows + count > size:
                yield RowGroups(self.path, range(start, at), first, rows, size, options)
                start, first, rows = at, first + rows, 0
            rows += count


def common_type(columns: Sequence[tuple[Footer, str, str]]) -> Any:
    """Of one column, given each file's footer, its name there and the file's label.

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
