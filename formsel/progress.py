"""Reports how far a long computation has come. Whoever owns the terminal decides what to show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

Listener = Callable[[str, float], None]
"""Gets a task's name and the share of it that is done. A share of 1 ends the task."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_tick: ContextVar[Callable[[], None]] = ContextVar("tick", default=lambda: None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Sends the progress of long work inside the block to a function.

    Parameters
    ----------
    listener : callable or None
        It gets a task's name and the share that is done. A share of 1 ends the task.

    Examples
    --------
    >>> import formsel
    >>> seen = set()
    >>> with formsel.progress.listening(lambda name, share: seen.add(name)):
    ...     _ = formsel.select("Sale_Price ~ Year_Built", "examples/homes.csv", folds=2).validation
    >>> sorted(seen)
    ['Selecting', 'Validating']
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def task(name: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. Tasks inside this one stay silent."""
    listener = _listener.get() or (lambda name, share: None)
    token = _tick.set(lambda: None)
    try:
        with listening(lambda name, share: None):
            yield lambda share: listener(name, min(share, 0.999))
    finally:
        _tick.reset(token)
        listener(name, 1.0)


@contextmanager
def open_ended(name: str, usual: int) -> Iterator[None]:
    """Runs a task of unknown length, which is half done after the `usual` number of ticks.

    Tasks inside this one speak for themselves.
    """
    listener, ticks = _listener.get() or (lambda name, share: None), count(usual + 1)
    token = _tick.set(lambda: listener(name, 1 - usual / next(ticks)))
    try:
        tick()
        yield
    finally:
        _tick.reset(token)
        listener(name, 1.0)


def tick() -> None:
    """Marks a step of the open-ended task that is running, if there is one."""
    _tick.get()()
