"""Spreads work that holds the interpreter's lock over the cores, in forked processes.

A fork shares the rows without copying them, and needs no guard in the user's script. It is safe
only on Linux, and only while no other thread can be holding a lock.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from formsel.support.cores import Job, Result, as_worker, core_count, is_worker

_MOST_PROCESSES = 8

_inherited: Callable[[int], Any]
_chores: ContextVar[deque[Callable[[], object]] | None] = ContextVar("chores", default=None)


def can_fork() -> bool:
    """Inside somebody else's pool of processes, the cores are already full."""
    is_alone = threading.active_count() == 1 and multiprocessing.parent_process() is None
    is_able = sys.platform == "linux" and os.access("/dev/shm", os.W_OK)  # for the pool's locks
    return is_able and is_alone and core_count() > 1 and not is_worker()


@contextmanager
def meanwhile(*chores: Callable[[], object]) -> Iterator[None]:
    """Gives this process other work to do whenever it would wait for forks inside the block.

    A chore may never be run, so it should only compute ahead what would be asked for later.
    """
    token = _chores.set(deque([*(_chores.get() or ()), *chores]))
    try:
        yield
    finally:
        _chores.reset(token)


def in_forks(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Gives the results in the jobs' order. They alone must be fit to pickle."""
    count = min(core_count(), len(jobs), _MOST_PROCESSES)
    context, chores = multiprocessing.get_context("fork"), _chores.get()
    pool = ProcessPoolExecutor(count, context, _start, (lambda at: work(jobs[at]),))
    try:
        for future in [pool.submit(_run, at) for at in range(len(jobs))]:
            while chores and not future.done():
                chores.popleft()()
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[int], Any]) -> None:
    global _inherited
    _inherited = work
    gc.freeze()  # a collection would write to every inherited object, and so copy its page
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's processes would otherwise wait for ever on a parent that was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(at: int) -> Any:
    with as_worker():
        return _inherited(at)
