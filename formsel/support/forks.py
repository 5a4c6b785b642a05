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

_inherited: Callable[[], Any]
_chores: ContextVar[deque[Callable[[], object]] | None] = ContextVar("chores", default=None)


def can_fork() -> bool:
    """Inside somebody else's pool of processes, the cores are already full."""
    is_alone = threading.active_count() == 1 and multiprocessing.parent_process() is None
    is_able = sys.platform == "linux" and os.access("/dev/shm", os.W_OK)  # for the pool's locks
    return is_able and is_alone and core_count() > 1 and not is_worker()


@contextmanager
def meanwhile(*chores: Callable[[], object]) -> Iterator[None]:
    """Gives this process other work to do while any forks inside the block are busy.

    A chore may never be run, so it should only compute ahead what would be asked for later.
    """
    token = _chores.set(deque(chores))
    try:
        yield
    finally:
        _chores.reset(token)


def in_forks(
    work: Callable[[Job], Result], jobs: Sequence[Job], report: Callable[[float], None]
) -> list[Result]:
    """Gives the results in the jobs' order. They alone must be fit to pickle.

    This process takes jobs too, once it has no chores, since a fork must first copy every page
    that it writes to. `report` gets the share of the jobs that is done.
    """
    context, chores = multiprocessing.get_context("fork"), _chores.get()
    taken, done = context.Value("i", 0), context.Value("i", 0)

    def take_jobs(after_each: Callable[[], None] = lambda: None) -> dict[int, Result]:
        found = {}
        with as_worker():
            while (at := _counted(taken)) < len(jobs):
                found[at] = work(jobs[at])
                _counted(done)
                after_each()
        return found

    def show_progress() -> None:
        report(done.value / len(jobs))

    forks = min(core_count(), len(jobs), _MOST_PROCESSES) - 1
    with ProcessPoolExecutor(forks, context, _start, (take_jobs,)) as pool:
        try:
            futures = [pool.submit(_run) for _ in range(forks)]
            while chores and not all(each.done() for each in futures):
                with as_worker():
                    chores.popleft()()
                show_progress()
            results = take_jobs(show_progress)
            for each in futures:
                results |= each.result()
        finally:
            taken.value = len(jobs)  # after an error, the forks take no more
    return [results[at] for at in range(len(jobs))]


def _counted(counter: Any) -> int:
    """Adds one to a counter that the processes share, and gives what it was before."""
    with counter.get_lock():
        counter.value += 1
        return int(counter.value - 1)


def _start(work: Callable[[], Any]) -> None:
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


def _run() -> Any:
    return _inherited()
