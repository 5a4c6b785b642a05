"""The best models found so far, and the work that is left to find better ones."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from formsel.search.fit import Fit
from formsel.search.ranking import Entry
from formsel.search.scores import Score
from formsel.search.space import Space
from formsel.search.stepwise import idle_terms


@dataclass(eq=False)
class Board:
    space: Space
    score: Score
    top: int
    entries: list[Entry] = field(default_factory=list)
    seen: set[bytes] = field(default_factory=set)

    @property
    def bar(self) -> float:
        """What a model must reach to earn a place, with room for ties and rounding."""
        if len(self.entries) < self.top:
            return math.inf
        last = self.entries[-1].score
        return last + 1e-9 * abs(last)

    def offer(self, fit: Fit) -> None:
        size, score = int(fit.terms.sum()), self.score.of_fit(fit)
        if not score < self.bar or not self.space.allows(size) or fit.terms.tobytes() in self.seen:
            return
        self.seen.add(fit.terms.tobytes())
        if not len(idle_terms(fit, self.space)):  # else it is a smaller model under another name
            self.entries.append(Entry(fit.terms, fit.deviance, fit.rank, score))
            self.entries.sort(key=lambda entry: entry.order)
            del self.entries[self.top :]


@dataclass(eq=False)
class Budget:
    """Counts work and not time, so that a search which is cut short still repeats exactly.

    A unit is about a second on two cores.
    """

    total: float
    report: Callable[[float], None]
    spent: float = 0.0
    _limit: float = math.inf

    @property
    def left(self) -> float:
        return min(self.total, self._limit) - self.spent

    @contextmanager
    def limited_to(self, work: float) -> Iterator[None]:
        """Inside the block, no more than this is left."""
        self._limit = self.spent + work
        try:
            yield
        finally:
            self._limit = math.inf

    def spend(self, work: float) -> None:
        self.spent += work
        self.report(self.spent / self.total)
