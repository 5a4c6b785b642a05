"""Which moves hierarchy, `keep` and `max_terms` allow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from formsel.support.arrays import Ints, Mask
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class Space:
    margins: Sequence[Sequence[int]]
    """For each term, all the terms that it contains. They come before it."""
    forced: Mask
    max_terms: int
    min_terms: int = 0

    @classmethod
    def of(cls, margins: Sequence[Sequence[int]], keep: Iterable[int], most: int | None) -> Self:
        forced = np.zeros(len(margins), dtype=bool)
        for term in keep:
            forced[[term, *margins[term]]] = True
        return cls(margins, forced, len(margins) if most is None else most)

    def __len__(self) -> int:
        return len(self.margins)

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        """Each interaction, paired with each of its margins."""
        pairs = [(term, margin) for term, parts in enumerate(self.margins) for margin in parts]
        wholes, parts = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return wholes, parts

    def entrants(self, inside: Mask) -> Ints:
        allowed = ~inside & (np.count_nonzero(inside) < self.max_terms)
        wholes, parts = self.edges
        if len(wholes):
            allowed[wholes[~inside[parts]]] = False
        return allowed.nonzero()[0]

    def leavers(self, inside: Mask) -> Ints:
        allowed = inside & ~self.forced
        wholes, parts = self.edges
        if len(wholes):
            allowed[parts[inside[wholes]]] = False
        return allowed.nonzero()[0]

    def without(self, inside: Mask, term: int) -> Mask:
        """Gives the model less this term and every term that contains it."""
        wholes, parts = self.edges
        remaining = inside.copy()
        remaining[wholes[parts == term]] = remaining[term] = False
        return remaining

    def including(self, inside: Mask, term: int) -> Mask:
        """Gives the model with this term and its margins."""
        grown = inside.copy()
        grown[[term, *self.margins[term]]] = True
        return grown

    def allows(self, size: int) -> bool:
        return self.min_terms <= size <= self.max_terms
