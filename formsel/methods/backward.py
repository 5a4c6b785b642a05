"""`backward()`, which starts with every candidate and removes the weakest."""

from dataclasses import dataclass

from formsel.methods.stepwise import Stepwise
from formsel.search.fit import Fit
from formsel.search.space import Space
from formsel.search.stepwise import without_redundant


@dataclass(frozen=True, kw_only=True)
class Backward(Stepwise):
    name = "backward"
    arguments = ("stay", "score", "keep", "max_terms", "test")

    def _start(self, empty: Fit, space: Space) -> Fit:
        return without_redundant(self._full(empty), space)
