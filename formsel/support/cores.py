"""How formsel uses the machine's cores.

numpy and scipy each bring a BLAS thread pool. On the small matrices of a search the two pools spin
against each other and triple the time, and a threaded sum's rounding depends on the core count.
So BLAS runs on one thread, and formsel spreads whole jobs over the cores instead.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's BLAS before the pools are listed)
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_worker = threading.local()


class _SharedLimit:
    """Holds the process-wide BLAS pools to one thread until the last of its holders has left."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                with _in_control():
                    self._limiter = _pools().shared.limit(limits=1)
            self._holders += 1

    def __exit__(self, *raised: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                with _in_control():
                    self._limiter.restore_original_limits()

    def after_fork(self) -> None:
        """The thread that held the lock does not exist in the child."""
        self._lock = threading.Lock()


class _Pools(NamedTuple):
    shared: Any
    per_thread: Any
    none: Any


@cache
def _pools() -> _Pools:
    blas = ThreadpoolController().select(user_api="blas")
    local = blas.select(internal_api="mkl", threading_layer="openmp")
    others = [each.filepath for each in blas.lib_controllers if each not in local.lib_controllers]
    return _Pools(blas.select(filepath=others), local, blas.select(filepath=[]))


def _in_control() -> Any:
    """threadpoolctl obeys only the thread that first set a limit, until that one leaves a block.

    This block limits nothing, so leaving it lets another thread lift what was set inside it.
    """
    return _pools().none.limit()


_shared_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared_limit.after_fork)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _shared_limit, _pools().per_thread.limit(limits=1):
        yield


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_worker() -> bool:
    return getattr(_worker, "busy", False)


@contextmanager
def as_worker() -> Iterator[None]:
    """Marks this thread as one of a pool that already fills the cores."""
    before, _worker.busy = is_worker(), True
    try:
        yield
    finally:
        _worker.busy = before


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], most: int | None = None
) -> Iterator[Result]:
    """Results in the jobs' order, with few held at once. Inside a worker it is a plain map."""
    jobs = list(jobs)
    workers = min(core_count(), len(jobs), most or len(jobs))
    if workers < 2 or is_worker():
        yield from map(work, jobs)
        return
    with ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        pending: deque[Future[Result]] = deque()
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
