"""Keeps a streamed table's typed columns on disk, so that later passes only have to map them.

To decompress and type a column takes many times longer than an iteration's arithmetic on it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count, islice
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from formsel.chunks.passes import Chunks, Streamed
from formsel.chunks.spool import Spool
from formsel.chunks.stores import Threads, local_pieces
from formsel.data.column import Column
from formsel.data.table import Table

EAGER_BYTES = 2**30
"""Up to this size a column is kept when it is first read, since the system's cache will hold it."""
_READS_BEFORE_KEEPING = 5  # past that size; a linear model and its report need no more

Key = tuple[str, Column]
"""A column's name and its type in the whole table."""
Read = Callable[[frozenset[str]], Iterator[Table]]
Check = Callable[[], None]


class _Stored(NamedTuple):
    span: range
    like: Column
    """It has no rows."""
    ends: tuple[float, float]


@dataclass(eq=False)
class _Chunk:
    positions: range
    columns: dict[Key, _Stored] = field(default_factory=dict)


class TypedSpool:
    """What is kept of one table, whichever of its columns each caller asks for."""

    def __init__(self) -> None:
        self._pieces: dict[int, _Piece] = defaultdict(partial(_Piece, Spool()))

    def rows(
        self, rows: Chunks[Table], types: Mapping[str, Column], checks: Sequence[Check]
    ) -> Chunks[Table]:
        """Gives the same rows. `types` are their columns as the whole table has them."""
        pieces = [
            partial(self._pieces[at].tables, read, checks[at], types)
            for at, read in enumerate(local_pieces(rows))
        ]
        return Streamed(Threads(pieces), names=frozenset(types))


@dataclass(eq=False)
class _Piece:
    """What is kept of one piece. A column that cannot be kept is read on every pass."""

    spool: Spool
    _chunks: dict[int, _Chunk] = field(default_factory=dict)
    _is_listed: bool = False
    """Whether a pass has reached the piece's end, so that all its chunks are known."""
    _reads: Counter[Key] = field(default_factory=Counter)

    def tables(
        self, read: Read, check: Check, types: Mapping[str, Column], names: frozenset[str] | None
    ) -> Iterator[Table]:
        keys = [key for key in types.items() if names is None or key[0] in names]
        chunks = self._chunks.values()
        if self._is_listed and all(key in each.columns for each in chunks for key in keys):
            check()
            yield from (self._mapped(read, keys, at) for at in range(len(self._chunks)))
            return
        # Unlike a loop, `map` keeps no chunk alive while the next is read.
        yield from map(partial(self._kept, keys), count(), read(frozenset(dict(keys))))
        self._is_listed = True
        self._reads.update(keys)

    def _kept(self, keys: list[Key], at: int, table: Table) -> Table:
        start = int(table.positions[0])
        chunk = self._chunks.setdefault(at, _Chunk(range(start, start + len(table))))
        is_eager = self.spool.size < EAGER_BYTES
        due = [
            key
            for key in keys
            if key not in chunk.columns and (is_eager or self._reads[key] >= _READS_BEFORE_KEEPING)
        ]
        for key in due if due and self.spool.leaves_room else ():
            column = table[key[0]]
            span = self.spool.write(methodcaller("write", np.ascontiguousarray(column.values).data))
            if span is not None:
                ends = column.lowest, column.highest
                chunk.columns[key] = _Stored(span, column.take(np.arange(0)), ends)
        return table

    def _mapped(self, read: Read, keys: list[Key], at: int) -> Table:
        chunk, columns = self._chunks[at], {}
        # Each map holds a file descriptor, so the columns share one.
        view = self.spool.read(range(self.spool.size)) if keys else b""
        for key in keys:
            span, like, ends = chunk.columns[key]
            values = np.frombuffer(view, like.values.dtype, len(chunk.positions), span.start)
            columns[key[0]] = like.holding(values, *ends)
        # Few passes name a row, and only those read the source.
        namer = cache(lambda: next(islice(read(frozenset()), at, None)).row_name)
        positions = np.arange(chunk.positions.start, chunk.positions.stop)
        return Table(columns, positions, lambda position: namer()(position))
