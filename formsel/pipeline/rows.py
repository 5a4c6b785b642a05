"""The rows of a study, and a seeded draw of them for whatever cannot work from summaries."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from formsel.chunks.draws import DRAWN_ROWS, uniform
from formsel.chunks.passes import Chunks, Deferred
from formsel.data.table import Table, joined
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats

Chances = Callable[[Table], Floats | float]
"""Each row's chance of being drawn."""


class Draw(NamedTuple):
    tables: list[Table]
    chances: list[Floats]

    @classmethod
    def of(cls, chances_of: Chances, seed: int, table: Table) -> "Draw":
        chances = np.broadcast_to(np.minimum(chances_of(table), 1.0), len(table))
        if chances.min() < 1:
            is_drawn = np.flatnonzero(uniform(table.positions, seed, 7) < chances)
            table, chances = table.take(is_drawn), chances[is_drawn]
        return cls([table.detached()], [chances])

    def joined(self) -> "Draw":
        return Draw([joined(self.tables)], [np.concatenate(self.chances)])

    def batch(self, code: Callable[[Table], Batch]) -> Batch:
        """Encodes the draw, with frequencies that count the rows each drawn one stands for."""
        (table,), (chances,) = self.joined()
        batch = code(table)
        return replace(batch, frequencies=batch.repeats / chances) if chances.min() < 1 else batch


class Rows:
    """The rows that a study uses, with their missing values not yet filled."""

    def __init__(
        self, chunks: Chunks[Table], count: int, seed: int = 0, favoured: Chances | None = None
    ) -> None:
        """`favoured` raises some rows' chances of being drawn."""
        self.chunks, self._count = chunks, count
        self.chances: Chances = partial(_chances, DRAWN_ROWS / count, favoured)
        self.drawing = Deferred(chunks, partial(Draw.of, self.chances, seed), Draw.joined)
        self.pilot = chunks.first((lambda table: table) if chunks.is_held else _first_row)
        """Some rows, which show each column's kind and levels."""

    def mapped(self, change: Callable[[Table], Table], needs: Sequence[str]) -> "Rows":
        """Gives the same rows and the same draw, with more columns."""
        (drawn,), chances = self.drawing.get()
        rows = copy(self)
        rows.chunks, rows.pilot = self.chunks.map(change, needs), change(self.pilot)
        rows.drawing = copy(self.drawing)
        rows.drawing.found = Draw([change(drawn)], chances)
        return rows

    def __len__(self) -> int:
        return self._count

    @property
    def is_long(self) -> bool:
        return self._count > DRAWN_ROWS

    @property
    def drawn(self) -> Table:
        """All the rows, or a seeded sample of a long table's."""
        return self.drawing.get().tables[0]


def _chances(usual: float, favoured: Chances | None, table: Table) -> Floats | float:
    return usual if favoured is None or usual >= 1 else np.maximum(usual, favoured(table))


def _first_row(table: Table) -> Table:
    row = table.take(np.arange(1))
    name = table.row_name(int(table.positions[0]))
    return Table(row.columns, row.positions, lambda position: name)
