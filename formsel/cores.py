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
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's BLAS before the pools are listed)
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_worker = threading.local()


@cache
def _controller() -> Any:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the last of several overlapping holders lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def as_worker() -> Iterator[None]:
    """Marks this thread as one of a pool that already fills the cores."""
    before, _worker.busy = getattr(_worker, "busy", False), True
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
    if workers < 2 or getattr(_worker, "busy", False):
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
