"""Runs passes on this machine's threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from formsel import progress
from formsel.chunks.passes import Chunks, Job, Streamed, through
from formsel.chunks.summaries import merged
from formsel.support.cores import in_parallel

Piece = Callable[[frozenset[str] | None], Iterable[Any]]
"""Reads the chunks of one part of a table, with at least the named columns."""

_MOST_THREADS = 4  # each holds a chunk, and more only queue for the interpreter's lock
_REUSED_BYTES = 2**23


@cache
def _keep_freed_memory() -> None:
    """Has glibc's malloc reuse the memory of one chunk's temporary arrays for the next chunk's.

    At first it hands large freed blocks back to the system, and the page faults of taking them
    again can double a pass's time. But once it has seen a block freed, it keeps blocks up to that
    size (see M_MMAP_THRESHOLD in mallopt(3)). So this allocates one and frees it at once. The block
    is never written to and no setting is changed, so any other allocator is left as it was.
    """
    np.empty(_REUSED_BYTES, np.uint8)


@dataclass(frozen=True, eq=False)
class Threads:
    pieces: Sequence[Piece]

    def __len__(self) -> int:
        return len(self.pieces)

    def total(self, job: Job, names: frozenset[str] | None, pieces: range) -> Any:
        _keep_freed_memory()
        total = None
        results = in_parallel(lambda at: job(self.pieces[at](names)), pieces, _MOST_THREADS)
        with progress.task("Reading") as report:
            for done, result in enumerate(results, 1):
                total = merged(total, result)
                report(done / len(pieces))
        pa.default_memory_pool().release_unused()  # or it would add to the next step's peak
        return total


def local_pieces(chunks: Chunks[Any]) -> list[Callable[[frozenset[str]], Iterator[Any]]]:
    """Gives a reader for each piece of chunks that this machine's threads stream."""
    assert isinstance(chunks, Streamed)
    assert isinstance(chunks.store, Threads)

    def read(piece: Piece, names: frozenset[str]) -> Iterator[Any]:
        return through(chunks.steps, piece(names | chunks.needs))

    return [partial(read, piece) for piece in chunks.store.pieces]
