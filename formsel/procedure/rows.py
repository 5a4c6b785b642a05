"""The rows of a study, and a seeded draw of them for whatever cannot work from summaries."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from formsel.arrays import Floats
from formsel.chunks.draws import DRAWN_ROWS, uniform
from formsel.chunks.passes import Chunks, Deferred
from formsel.models.sample import Sample
from formsel.tables.table import Table, joined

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

    def compacted(self) -> tuple[Table, Floats]:
        """In one piece, which it then keeps in place of the many."""
        self.tables[:], self.chances[:] = [joined(self.tables)], [np.concatenate(self.chances)]
        return self.tables[0], self.chances[0]

    def sample(self, code: Callable[[Table], Sample]) -> Sample:
        """Its frequencies also count the rows that each drawn one stands for."""
        table, chances = self.compacted()
        sample = code(table)
        return (
            replace(sample, frequencies=sample.repeats / chances) if chances.min() < 1 else sample
        )


class Rows:
    """Their gaps are still open."""

    def __init__(
        self, chunks: Chunks[Table], count: int, seed: int = 0, favoured: Chances | None = None
    ) -> None:
        """`favoured` raises some rows' chances of being drawn."""
        self.chunks, self._count = chunks, count
        self.chances: Chances = partial(_chances, DRAWN_ROWS / count, favoured)
        self.drawing = Deferred(chunks, partial(Draw.of, self.chances, seed))
        self.pilot = chunks.first((lambda table: table) if chunks.is_held else _first_row)
        """Some rows, which show each column's kind and levels."""

    def __len__(self) -> int:
        return self._count

    @property
    def is_long(self) -> bool:
        return self._count > DRAWN_ROWS

    @property
    def drawn(self) -> Table:
        """All of them, unless they are long."""
        return self.drawing.get().compacted()[0]


def _chances(usual: float, favoured: Chances | None, table: Table) -> Floats | float:
    return usual if favoured is None or usual >= 1 else np.maximum(usual, favoured(table))


def _first_row(table: Table) -> Table:
    row, name = table.take(np.arange(1)), table.row_name(int(table.positions[0]))
    return Table(row.columns, row.positions, lambda position: name)
