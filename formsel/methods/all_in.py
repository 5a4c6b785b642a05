"""`all_in()`, which fits every candidate."""

from dataclasses import dataclass
from typing import Self

from formsel.methods.base import Method, Search, SubsetMethod
from formsel.results.messages import Message
from formsel.search.fit import Fit
from formsel.search.losses import Sample
from formsel.search.scores import Score
from formsel.search.space import Space


@dataclass(frozen=True, kw_only=True)
class AllIn(SubsetMethod):
    name = "all_in"
    arguments = ("keep", "max_terms")
    selects = False
    absorbs = True

    @classmethod
    def like(cls, other: Method) -> Self:
        return cls(keep=other.keep)

    def run(self, empty: Fit, space: Space, sample: Sample | None = None) -> Search:
        full = self._full(empty)
        return Search(full, full, Score.of("aic", full))

    def description(self) -> Message:
        return Message("method.all_in")
