"""Runs passes on a Dask cluster."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from formsel.chunks.passes import Job
from formsel.chunks.stores import Piece
from formsel.chunks.summaries import merged_all
from formsel.errors import DataError, FormselError, OptionError
from formsel.support.cores import as_worker, one_blas_thread
from formsel.support.extras import optional

_FAN_IN = 8
_RETRIES = 2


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
            tasks = [delayed(merged_all)(group) for group in groups]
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
    """Computes a pass, and tries again after a failure to read.

    A cluster retries each task. Dask's local schedulers do not, so the pass is repeated.
    """
    try:
        return task.compute(scheduler=client, retries=_RETRIES)
    except OSError as error:
        if not retries or isinstance(error, TimeoutError):
            raise
    return _computed(task, client, retries - 1)


def cluster_at(pieces: Sequence[Piece], address: str) -> Cluster:
    """Connects to a scheduler with a client of its own, which closes when the table goes."""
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
