"""The two places where a pass can run: this machine's threads, and a Dask cluster."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from formsel import progress
from formsel.chunks.passes import Chunks, Job, Streamed, through
from formsel.chunks.summaries import merged
from formsel.errors import DataError, FormselError, OptionError
from formsel.support.cores import as_worker, in_parallel, one_blas_thread
from formsel.support.extras import optional

Piece = Callable[[frozenset[str] | None], Iterable[Any]]
"""Reads the chunks of one part of a table, with at least the named columns."""

_MOST_THREADS = 4  # each holds a chunk, and more only queue for the interpreter's lock
_FAN_IN = 8
_RETRIES = 2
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


@dataclass(frozen=True, eq=False)
class Cluster:
    """A pass is a Dask graph, so that Dask places, retries and recomputes its tasks."""

    count: int
    pieces_with: Callable[[frozenset[str] | None], Sequence[Any]]
    """Gives each `Piece`, or a Dask task that makes it."""
    client: Any = None
    """None for whichever scheduler the user has made Dask's default."""

    def __len__(self) -> int:
        return self.count

    def total(self, job: Job, names: frozenset[str] | None, pieces: range) -> Any:
        from dask.delayed import delayed

        shared = delayed(_Work(job, names), traverse=False)  # so that it is sent only once
        inputs = self.pieces_with(names)
        tasks = [delayed(_Work.__call__)(shared, inputs[at]) for at in pieces]
        while len(tasks) > 1:
            groups = (tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN))
            tasks = [delayed(_merged_all)(*group) for group in groups]
        try:
            return _computed(tasks[0], self.client, _RETRIES)
        except (FormselError, TimeoutError):
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:600]
            raise DataError(
                f"Dask could not compute the table ({type(error).__name__}: {cause}). Check that "
                "its partitions compute, that the client is open and that the workers have memory."
            ) from error


def _computed(task: Any, client: Any, retries: int) -> Any:
    """A cluster retries each task. Dask's local schedulers do not, so the pass is repeated."""
    try:
        return task.compute(scheduler=client, retries=_RETRIES)
    except OSError as error:
        if not retries or isinstance(error, TimeoutError):
            raise
    return _computed(task, client, retries - 1)


def cluster_at(pieces: Sequence[Piece], address: str) -> Cluster:
    """With a client of its own, which closes when the table goes."""
    distributed = optional("distributed", "scheduler=", "'formsel[dask]'")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"scheduler={address!r} cannot be reached ({error}). Give the address that "
            "'dask scheduler' prints, such as tcp://10.0.0.5:8786."
        ) from error
    if not client.nthreads():
        client.close()
        raise OptionError(f"scheduler={address!r} has no workers. Start some with 'dask worker'.")
    from dask.delayed import delayed

    tasks = [delayed(piece, traverse=False) for piece in pieces]
    cluster = Cluster(len(pieces), lambda names: tasks, client)
    weakref.finalize(cluster, client.close)
    return cluster


@dataclass(frozen=True, eq=False)
class _Work:
    job: Job
    names: frozenset[str] | None

    def __call__(self, piece: Piece) -> Any:
        with one_blas_thread(), as_worker():
            return self.job(piece(self.names))


def _merged_all(*summaries: Any) -> Any:
    return reduce(merged, summaries)
