"""A sequence of chunks, and the one way to learn from it: a pass. A frame is a single chunk."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from formsel.chunks.summaries import merged_all
from formsel.support.cores import in_parallel

Chunk = TypeVar("Chunk", bound=Sized)
Other = TypeVar("Other", bound=Sized)
Result = TypeVar("Result")

Task: TypeAlias = Generator[Callable[[Any], Any], Any, Result]
"""Work of several passes. It yields what to do to each chunk, and is sent the merged summary."""


class Chunks(ABC, Generic[Chunk]):
    """A table's chunks are reached only through functions that are applied to each of them.

    These may be sent to other processes, so they must not refer to anything large. They never see
    an empty chunk.
    """

    is_held: bool
    """Whether the chunks are in memory, so that a pass costs only its arithmetic."""

    @abstractmethod
    def split(
        self, change: Callable[[Chunk], Iterable[Other]], needs: Iterable[str] = ()
    ) -> "Chunks[Other]":
        """Turns each chunk into any number. `needs` are columns to read whatever `only` says."""

    @abstractmethod
    def only(self, names: Iterable[str]) -> "Chunks[Chunk]":
        """Allows passes to leave all other columns unread."""

    @abstractmethod
    def gather(self, work: Callable[[Chunk], Result]) -> Result:
        """Makes one pass.

        The summaries merge in a fixed order, so that even the rounding repeats.
        """

    @abstractmethod
    def first(self, work: Callable[[Chunk], Result]) -> Result:
        """Applies the work to the first chunk alone."""

    def map(self, change: Callable[[Chunk], Other], needs: Iterable[str] = ()) -> "Chunks[Other]":
        return self.split(lambda chunk: [change(chunk)], needs)

    def gather_each(self, works: Mapping[Any, Callable[[Chunk], Any]]) -> dict[Any, Any]:
        return self.gather(lambda chunk: {key: work(chunk) for key, work in works.items()})

    def run(self, task: Task[Result]) -> Result:
        return self.run_together([task])[0]

    def run_together(self, tasks: Sequence[Task[Result]]) -> list[Result]:
        """Each pass serves all the tasks that are not yet done."""
        results = {}
        replies: dict[int, Any] = dict.fromkeys(range(len(tasks)))
        while replies:
            requests = {}
            for at, reply in replies.items():
                try:
                    requests[at] = tasks[at].send(reply)
                except StopIteration as done:
                    results[at] = done.value
            replies = self.gather_each(requests) if requests else {}
        return [results[at] for at in range(len(tasks))]


class Held(Chunks[Chunk]):
    is_held = True

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self.chunks = list(filter(len, chunks))

    def split(
        self, change: Callable[[Chunk], Iterable[Other]], needs: Iterable[str] = ()
    ) -> Chunks[Other]:
        return Held(chain.from_iterable(in_parallel(lambda each: list(change(each)), self.chunks)))

    def only(self, names: Iterable[str]) -> Chunks[Chunk]:
        return self

    def gather(self, work: Callable[[Chunk], Result]) -> Result:
        if len(self.chunks) == 1:
            return work(self.chunks[0])
        found: Result = merged_all(in_parallel(work, self.chunks))
        return found

    def first(self, work: Callable[[Chunk], Result]) -> Result:
        return work(self.chunks[0])


Job = Callable[[Iterable[Any]], Any]
"""From the chunks of one piece to their summary."""


class Store(Protocol):
    """Where the pieces of a table are read and worked on."""

    def __len__(self) -> int: ...

    def total(self, job: Job, names: frozenset[str] | None, pieces: range) -> Any:
        """Merges the summaries of these pieces, of which at least the named columns are read."""


@dataclass(frozen=True, eq=False)
class Streamed(Chunks[Chunk]):
    """Each pass reads the chunks afresh, and takes them through the steps."""

    store: Store
    steps: tuple[Callable[[Any], Iterable[Any]], ...] = ()
    names: frozenset[str] | None = None
    needs: frozenset[str] = frozenset()
    is_held = False

    def split(
        self, change: Callable[[Chunk], Iterable[Other]], needs: Iterable[str] = ()
    ) -> Chunks[Other]:
        return Streamed(self.store, (*self.steps, change), self.names, self.needs.union(needs))

    def only(self, names: Iterable[str]) -> Chunks[Chunk]:
        return replace(self, names=frozenset(names))

    def gather(self, work: Callable[[Chunk], Result]) -> Result:
        found: Result = self._total(work, None, range(len(self.store)))
        return found

    def first(self, work: Callable[[Chunk], Result]) -> Result:
        tries = (self._total(work, 1, range(at, at + 1)) for at in range(len(self.store)))
        found: Result = next(each for each in tries if each is not None)
        return found

    def _total(self, work: Callable[[Chunk], Any], most: int | None, pieces: range) -> Any:
        names = None if self.names is None else self.names | self.needs
        return self.store.total(partial(_summary_of, self.steps, work, most), names, pieces)


def _summary_of(
    steps: Sequence[Callable[[Any], Iterable[Any]]],
    work: Callable[[Any], Any],
    most: int | None,
    chunks: Iterable[Any],
) -> Any:
    return merged_all(map(work, islice(through(steps, chunks), most)))


def through(
    steps: Sequence[Callable[[Any], Iterable[Any]]], chunks: Iterable[Any]
) -> Iterator[Any]:
    """Gives what the steps make of these chunks, one at a time."""
    ready: Iterator[Any] = filter(len, chunks)
    for step in steps:
        ready = filter(len, chain.from_iterable(map(step, ready)))
    return ready


class Deferred(Generic[Result]):
    """A summary that is gathered on first use, unless `prefetch` got it along with others."""

    def __init__(
        self,
        chunks: Chunks[Chunk],
        work: Callable[[Chunk], Result],
        finish: Callable[[Result], Result] = lambda total: total,
    ) -> None:
        self.chunks, self.work, self.finish = chunks, work, finish
        self.found: Result | None = None

    def get(self) -> Result:
        if self.found is None:
            self.found = self.finish(self.chunks.gather(self.work))
        return self.found


def prefetch(*wanted: Deferred[Any]) -> None:
    """Gathers these summaries of the same rows in one pass.

    Each must read all the columns that the later ones do.
    """
    pending = [each for each in wanted if each.found is None]
    works = {at: each.work for at, each in enumerate(pending)}
    for at, found in pending[0].chunks.gather_each(works).items():
        pending[at].found = pending[at].finish(found)
