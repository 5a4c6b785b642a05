"""Prepares a linear subproblem for compiled code: its columns, and the score as a product."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, lapack

from formsel.methods.all_possible.board import Board
from formsel.methods.all_possible.descent import Tree
from formsel.methods.all_possible.enumeration import Products, swept_depths
from formsel.methods.all_possible.jit import DROPPED, ScoreProduct
from formsel.search.fit import LinearAlgebra
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.linalg import independent, triangle

MOST_COLUMNS = 520
"""The search's stack of matrices grows with the cube of this."""
_WORST_CONDITION = 1e8


@dataclass(frozen=True, eq=False)
class Subproblem:
    fixed: LinearAlgebra
    terms: Ints
    """The undecided terms."""
    x: Floats
    """Their columns' residuals on the fixed terms, at unit length."""
    owners: Ints
    """Positions in `terms`."""
    tolerance: Floats
    board: Board

    @classmethod
    def of(cls, fixed: LinearAlgebra, undecided: Mask, board: Board) -> "Subproblem":
        """Leaves out each column that is aliased in every model that holds its term."""
        x, owners, tolerance = fixed.remainders(undecided)
        lengths = np.linalg.norm(x, axis=0)
        usable, terms = lengths > tolerance, np.flatnonzero(undecided)
        widths = np.bincount(owners, minlength=len(undecided))
        for term in terms.tolist():
            if widths[term] > 1 or board.space.margins[term]:
                family = np.flatnonzero(np.isin(owners, [*board.space.margins[term], term]))
                aliased = np.delete(family, independent(x[:, family], tolerance[family])[0])
                usable[aliased[owners[aliased] == term]] = False
        x, lengths = x[:, usable], lengths[usable]
        owners = np.searchsorted(terms, owners[usable])
        return cls(fixed, terms, x / lengths, owners, tolerance[usable] / lengths, board)

    @cached_property
    def widths(self) -> Ints:
        return np.bincount(self.owners, minlength=len(self.terms))

    @property
    def room(self) -> int:
        return min(self.board.space.max_terms - int(self.fixed.terms.sum()), len(self.terms))

    def model(self, status: Ints) -> Mask:
        terms = self.fixed.terms.copy()
        terms[self.terms[status != DROPPED]] = True
        return terms

    @cached_property
    def scale(self) -> ScoreProduct:
        sizes = self.fixed.terms.sum() + np.arange(len(self.terms) + 1)
        ranks = self.fixed.rank + np.arange(len(self.owners) + 1)
        by_size, by_rank, offset = self.board.score.as_product(sizes, ranks)
        space = self.board.space
        by_size = np.where((space.min_terms <= sizes) & (sizes <= space.max_terms), by_size, np.inf)
        narrowest = np.append(0, np.cumsum(np.sort(self.widths)))
        widest = np.append(0, np.cumsum(np.sort(self.widths)[::-1]))
        least = np.full(len(ranks), np.inf)
        for size in np.flatnonzero(by_size < np.inf).tolist():
            possible = least[narrowest[size] : widest[size] + 1]
            np.minimum(possible, by_size[size], out=possible)
        return ScoreProduct(by_size, by_rank, offset, least * by_rank)

    def tree(self) -> tuple[Tree, float] | int:
        """Gives the tree, with the rounding error to allow in a sum of squares.

        If the columns are too many or too close to dependent, it gives a term to branch on instead.
        """
        count = len(self.owners)
        if not self.widths.all():
            return int(self.terms[self.widths.argmin()])
        upper = triangle(np.column_stack([self.x, self.fixed.residual]))
        pivots = np.abs(upper.diagonal()[:count])
        if len(pivots) < count or count > MOST_COLUMNS:
            return int(self.terms[self.owners[np.abs(self.fixed.residual @ self.x).argmax()]])
        if (pivots <= self.tolerance).any():
            return int(self.terms[self.owners[(pivots <= self.tolerance).argmax()]])
        duals = lapack.dtrtri(upper[:count, :count])[0]
        for term in np.flatnonzero(self.widths > 1):  # any basis of a term is as good as another
            duals[self.owners == term] = np.linalg.qr(duals[self.owners == term].T)[0].T
        duals /= np.linalg.norm(duals, axis=1, keepdims=True)
        v, b = duals @ duals.T, duals @ upper[:count, count]
        spectrum = np.linalg.eigvalsh(v)
        if spectrum[0] * _WORST_CONDITION < spectrum[-1]:
            weakest = eigh(v, subset_by_index=(0, 0))[1]
            return int(self.terms[self.owners[np.abs(weakest).argmax()]])
        contains = np.eye(len(self.terms), dtype=bool)
        for at, term in enumerate(self.terms.tolist()):
            if margins := self.board.space.margins[term]:
                contains[at] |= np.isin(self.terms, margins)
        rss = max(float(np.square(upper[count:, count]).sum()), self.fixed.least_deviance)
        is_plain = bool(contains.sum() == count == len(self.terms))
        tree = Tree(v, b, self.owners, contains, rss, is_plain)
        return tree, 1e-15 * count * float(spectrum[-1] / spectrum[0])

    def widest_first(self) -> "Subproblem":
        """Gives the problem in the order that is quickest to enumerate, margins still first."""
        margins = np.array([len(self.board.space.margins[term]) for term in self.terms])
        order = np.lexsort((-self.widths, margins))
        owners = np.argsort(order)[self.owners]
        columns = np.argsort(owners, kind="stable")
        return replace(
            self,
            terms=self.terms[order],
            x=self.x[:, columns],
            owners=owners[columns],
            tolerance=self.tolerance[columns],
        )

    def products(self) -> Products:
        position = {term: at for at, term in enumerate(self.terms.tolist())}
        lists = [
            [position[margin] for margin in self.board.space.margins[term] if margin in position]
            for term in position
        ]
        gram = np.ascontiguousarray(self.x.T @ self.x)
        starts = np.append(0, np.cumsum(self.widths))
        return Products(
            gram,
            self.fixed.residual @ self.x,
            self.fixed.deviance,
            starts,
            padded_rows(lists),
            self.room,
            swept_depths(len(gram), self.room),
        )


def padded_rows(lists: Sequence[Sequence[int]]) -> Ints:
    """Gives a row for each list, padded with -1."""
    rows = np.full((len(lists), max(map(len, lists), default=0)), -1)
    for row, listed in zip(rows, lists, strict=True):
        row[: len(listed)] = listed
    return rows
