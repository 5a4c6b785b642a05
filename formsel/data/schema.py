"""What a first pass sees of each chunk, from which the columns' types are settled."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from formsel.chunks.summaries import First
from formsel.data.column import Kind
from formsel.data.held import HeldDataset
from formsel.data.value_counts import ValueCounts

Place = tuple[int, int]


class ColumnSchema(NamedTuple):
    """One column, in the chunks so far."""

    kinds: dict[Kind, None] | None = None
    """The kinds that chunks showed by their dtypes."""
    value_counts: ValueCounts | None = None
    """The cells of the chunks whose dtype showed no kind."""
    with_fractions: First[Path | None] | None = None
    """The first file in which the column has fractions."""
    with_text: First[Path | None] | None = None
    """The first file in which it has text."""

    @property
    def plain_kind(self) -> Kind | None:
        return next(iter(self.kinds)) if self.kinds else None

    @property
    def is_uneven(self) -> bool:
        kinds = len(self.kinds or ())
        return kinds > 1 or (kinds == 1 and self.with_text is not None)


class Layout(NamedTuple):
    lengths: dict[Place, int]
    notes: dict[str, None]
    decimal_mark: First[str | None]


def schema_of(
    names: list[str], chunk: HeldDataset
) -> tuple[Layout, First[list[str]], dict[str, ColumnSchema]]:
    seen = {}
    for name in names:
        if (column := chunk.by_dtype(name)) is None:
            value_counts = value_counts_of(name, chunk)
            seen[name] = ColumnSchema(
                value_counts=value_counts,
                with_text=First(chunk.path) if value_counts.counts else None,
            )
        elif column.has_missing and column.gaps().all():  # its dtype says nothing
            seen[name] = ColumnSchema(value_counts=ValueCounts({}, False))
        else:
            has_fractions = (np.nan_to_num(column.values[:100]) % 1).any()
            seen[name] = ColumnSchema(
                {column.kind: None}, None, First(chunk.path) if has_fractions else None
            )
    notes = dict.fromkeys(chunk.notes)
    texts = [] if chunk.place[1] else list(chunk.texts())
    return Layout({chunk.place: len(chunk)}, notes, First(chunk.decimal_mark)), First(texts), seen


def value_counts_of(name: str, chunk: HeldDataset) -> ValueCounts:
    return ValueCounts.of(chunk.cells(name))


def row_of(name: str, value: object, chunk: HeldDataset) -> First[str] | None:
    cells = chunk.cells(name)
    if value not in cells.distinct:
        return None
    rows = np.flatnonzero(cells.codes == cells.distinct.index(value))
    return First(chunk.row_name(int(rows[0]))) if len(rows) else None
