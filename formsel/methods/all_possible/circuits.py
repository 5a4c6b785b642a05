"""Explains the pivots that are too small for cross-products to judge.

A circuit is a smallest set of terms in which one column is aliased, or nearly so. It is found once,
from the columns themselves, and then serves every subset that holds those terms.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from formsel.methods.all_possible.enumeration import SAFE_PIVOT, Circuits
from formsel.methods.all_possible.subproblem import Subproblem, padded_rows
from formsel.support.arrays import Ints
from formsel.support.linalg import independent


class Circuit(NamedTuple):
    column: int
    is_exact: bool
    terms: tuple[int, ...]
    """They include the column's own."""


@dataclass(eq=False)
class KnownCircuits:
    problem: Subproblem
    known: set[Circuit] = field(default_factory=set)

    def learn(self, column: int, terms: Ints) -> None:
        """Adds the circuit of a column whose pivot is small among these terms, its own last."""
        tolerance = self.problem.tolerance[column]
        kept = terms.tolist()
        is_exact = self._remainder(column, kept) <= tolerance
        limit = tolerance if is_exact else (2 * SAFE_PIVOT) ** 0.5
        for term in kept[:-1]:
            fewer = [other for other in kept if other != term]
            if self._remainder(column, fewer) <= limit:
                kept = fewer
        self.known.add(Circuit(column, bool(is_exact), tuple(kept)))

    def _remainder(self, column: int, terms: list[int]) -> float:
        """Gives the length of the column's residual on these terms' earlier columns."""
        problem = self.problem
        earlier = np.flatnonzero(np.isin(problem.owners[:column], terms))
        x = problem.x[:, np.append(earlier, column)]
        kept, coordinates = independent(x, np.append(problem.tolerance[earlier], 0))
        return abs(float(coordinates[-1, -1])) if len(earlier) in kept else 0.0

    def packed(self) -> Circuits:
        circuits = sorted(self.known)
        columns = [each.column for each in circuits]
        return Circuits(
            np.searchsorted(columns, np.arange(len(self.problem.owners) + 1)),
            padded_rows([each.terms for each in circuits]),
            np.array([each.is_exact for each in circuits], dtype=np.intp),
        )

    def inexact(self) -> list[tuple[int, ...]]:
        """Gives the sets of terms whose models the enumeration has passed over."""
        return sorted({each.terms for each in self.known if not each.is_exact})
