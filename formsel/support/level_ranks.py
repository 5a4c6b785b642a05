"""The rank of the dummies of factors with many levels, found without building them."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.levels import LevelSystem

Factors = tuple[int, ...]
_FEWEST_PROBES = 6
_SPARE_PROBES = 4  # beyond the rank that they show, so that no null direction is missed
_IS_NULL = 1e-3  # a probe's part in a true null direction is about 1, and its error far below this


class _Reduced(NamedTuple):
    spanning: Factors
    levels: tuple[Ints, ...]
    """Those of each spanning factor that no two factors alone make redundant."""


class LevelRanks:
    """It is made from the cross-products of all the factors' `Indicators`."""

    def __init__(self, cross: Any, counts: Sequence[int]) -> None:
        self._cross, self._starts = cross, np.cumsum([0, *counts])
        self._is_used: list[Mask] = np.split(cross.diagonal() > 0, self._starts[1:-1])
        self._sizes = [int(each.sum()) for each in self._is_used]
        self._pairs: dict[tuple[int, int], Ints] = {}
        self._reductions: dict[Factors, _Reduced] = {}
        self._ranks: dict[Factors, int] = {(): 1}

    def positions(self, factors: Factors) -> Ints:
        """Gives those of these factors' levels among all the levels."""
        return np.concatenate([np.arange(*self._starts[at : at + 2]) for at in factors])

    def spanning(self, factors: Factors) -> Factors:
        """Leaves out each factor that another one determines, as a city does its state."""
        return self._reduced(factors).spanning

    def rank(self, factors: Factors) -> int:
        """Counts the intercept too."""
        factors = self.spanning(factors)
        if factors not in self._ranks:
            levels = self._reduced(factors).levels
            relations = self._nullity(levels) if len(levels) > 2 else 0
            self._ranks[factors] = sum(map(len, levels)) - relations
        return self._ranks[factors]

    def plain_relations(self, factors: Factors) -> tuple[Ints, Floats]:
        """Gives relations that share no level, as each level's relation and its sign there.

        They are the connected groups of pairs of factors. A level that is in none has the sign 0.
        """
        numbers, signs = np.zeros(self._starts[-1], dtype=np.intp), np.zeros(self._starts[-1])
        for pair in sorted(combinations(factors, 2), key=lambda each: -self._linked(*each).max()):
            at = self.positions(pair[::-1])
            if not signs[at].any():
                numbers[at] = numbers.max() + 1 + self._linked(*pair)
                signs[at] = np.where(at < self._starts[pair[1]], 1, -1)
        at = self.positions(factors)
        return numbers[at], signs[at]

    def _reduced(self, factors: Factors) -> _Reduced:
        """Two factors' dummies have one relation for each connected group of their levels.

        For just two factors, that settles the rank (Abowd, Creecy and Kramarz 2002).
        """
        if factors not in self._reductions:
            found: dict[int, Ints] = {}
            for factor in sorted(factors, key=lambda at: -self._sizes[at]):
                used = np.flatnonzero(self._is_used[factor])
                is_left = np.ones(len(used), dtype=bool)
                partitions = (self._groups(earlier, factor)[used] for earlier in found)
                for groups in sorted(partitions, key=lambda each: -len(np.unique(each))):
                    labels, firsts = np.unique(groups, return_index=True)
                    is_left[firsts[~np.isin(labels, groups[~is_left])]] = False
                if is_left.any():
                    found[factor] = used[is_left] + self._starts[factor]
            order = tuple(sorted(found))
            self._reductions[factors] = _Reduced(order, tuple(found[at] for at in order))
        return self._reductions[factors]

    def _groups(self, first: int, second: int) -> Ints:
        """Numbers the second factor's levels by the group that shared rows connect them to."""
        return self._linked(first, second)[: len(self._is_used[second])]

    def _linked(self, first: int, second: int) -> Ints:
        """Gives the groups of the second factor's levels, and then those of the first's."""
        from scipy.sparse.csgraph import connected_components

        if (first, second) not in self._pairs:
            links = self._cross[slice(*self._starts[second : second + 2])]
            links = links[:, slice(*self._starts[first : first + 2])]
            links.eliminate_zeros()  # rows of no weight connect nothing
            count, others = links.shape
            total = count + others
            pointers = np.pad(links.indptr, (0, others), mode="edge")
            graph = sparse.csr_array((links.data, links.indices + count, pointers), (total, total))
            self._pairs[first, second] = connected_components(graph, connection="weak")[1]
        return self._pairs[first, second]

    def _nullity(self, levels: Sequence[Ints]) -> int:
        """Counts the relations among three or more factors, by projecting random vectors."""
        at, count = np.concatenate(levels), _FEWEST_PROBES
        system = LevelSystem(self._cross[at][:, at], list(map(len, levels)))
        found = null_vectors(system, count)
        while (rank := int(np.linalg.matrix_rank(found, _IS_NULL))) + _SPARE_PROBES > count:
            found = np.hstack([found, null_vectors(system, count, seed=count)])
            count *= 2
        return rank


def null_vectors(system: LevelSystem, count: int, seed: int = 0) -> Floats:
    """Gives random effects of the levels that add up to zero in every row."""
    drawn = np.random.default_rng(seed).standard_normal((len(system.diagonal), count))
    return drawn - system.solve(system.cross @ drawn)
