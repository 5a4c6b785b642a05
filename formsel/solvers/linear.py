"""Least squares on a summary, where a term enters or leaves by a low-rank update.

This is the sweep operator in square-root form, so rounding grows with the design's condition
number and not with its square. Column j of `vectors` holds:

- for a column outside the basis, its residual on the basis;
- for a column in the basis, its dual: the vector in the basis's span that has inner product 1
  with that column and 0 with the others. Dropping the column loses just that direction.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import blas

from formsel.search.fit import LEAST_DEVIANCE, Contest, NeighbourBounds, Neighbours
from formsel.solvers.sufficient import ALIASED, SufficientStatistics
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.linalg import (
    block_projections,
    new_directions,
    orthonormal,
    projection,
    triangle,
)

_LONGEST_DUAL = 1e4  # removing a longer one cancels too many digits, so the fit is rebuilt
_NEAR_TIE = 1e-9  # of the deviance; a hundred times what the rules count as a tie
_FEWEST_TO_BATCH = 4
_MOST_TOGGLES = 3  # beyond this, one factorisation is quicker than updates


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """What all the fits of one search share. It is also their `Likelihood`."""

    summary: SufficientStatistics
    owners: Ints
    """Each column's term, in ascending order."""
    term_count: int
    rows: float
    null_rank: int
    log_weight_sum: float = 0.0
    estimates_dispersion: bool = True
    """If not, the sum of squares is itself a deviance, as in one step of a logistic fit."""
    extra_parameters = 1

    @cached_property
    def x(self) -> Floats:
        return self.summary.factor[:, :-1]

    @cached_property
    def y(self) -> Floats:
        y: Floats = self.summary.factor[:, -1] * self.summary.scales[-1]
        return y

    @cached_property
    def varies(self) -> Mask:
        return np.asarray(self.x.any(axis=0))

    @cached_property
    def starts(self) -> Ints:
        return np.searchsorted(self.owners, np.arange(self.term_count + 1))

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def has_plain_terms(self) -> bool:
        """Whether each term is one column, and so has that column's number."""
        return bool((self.widths == 1).all())

    @cached_property
    def null_deviance(self) -> float:
        return max(float(self.y @ self.y), self.least_deviance)

    @cached_property
    def least_deviance(self) -> float:
        """Anything lower is a perfect fit, and differences between such fits are noise."""
        noise = 0.1 * self.summary.tolerance[-1] * self.summary.scales[-1]
        return max(float(noise**2), LEAST_DEVIANCE)

    def minus_two_log(self, deviance: Floats) -> Floats:
        if not self.estimates_dispersion:
            return deviance
        constant = self.rows * (math.log(2 * math.pi / self.rows) + 1) - self.log_weight_sum
        return self.rows * np.log(deviance) + constant

    def columns_of(self, term: int) -> Ints:
        return np.arange(self.starts[term], self.starts[term + 1])

    def empty(self) -> "LinearFit":
        no_terms, no_columns = np.zeros(self.term_count, bool), np.zeros(len(self.owners), bool)
        return LinearFit(self, no_terms, no_columns, self.x, self.y)


@dataclass(frozen=True, eq=False)
class LinearFit:
    likelihood: LeastSquares
    terms: Mask
    basis: Mask
    """The columns of those terms, less the aliased ones."""
    vectors: Floats
    residual: Floats

    @cached_property
    def deviance(self) -> float:
        return max(float(self.residual @ self.residual), self.least_deviance)

    @cached_property
    def rank(self) -> int:
        return int(np.count_nonzero(self.basis)) + self.likelihood.null_rank

    @cached_property
    def spares(self) -> Ints:
        """The aliased columns of the model's terms. One may fill in when another term leaves."""
        problem = self.likelihood
        return np.flatnonzero(self.terms[problem.owners] & problem.varies & ~self.basis)

    @property
    def least_deviance(self) -> float:
        return self.likelihood.least_deviance

    @property
    def effort(self) -> float:
        return 3e-4 + 1e-5 * np.count_nonzero(self.likelihood.widths > 1) + 5e-9 * self.vectors.size

    def remainders(self, terms: Mask) -> tuple[Floats, Ints, Floats]:
        problem = self.likelihood
        columns = np.flatnonzero(terms[problem.owners])
        return self.vectors[:, columns], problem.owners[columns], problem.summary.tolerance[columns]

    def add1_drop1_bounds(self, terms: Ints) -> NeighbourBounds:
        deviance, rank = self.add1_drop1(terms)
        return NeighbourBounds(deviance, deviance, rank)

    def rank_with(self, terms: Mask) -> int:
        problem = self.likelihood
        if not len(self.spares) and not (terms & ~self.terms).any():
            return problem.null_rank + int(problem.widths[terms].sum())
        return self.with_terms(terms).rank

    def quadratic(self, terms: Mask) -> Self:
        return self

    def add1_drop1(self, terms: Ints, contest: Contest | None = None) -> Neighbours:
        problem = self.likelihood
        leaving = self.terms[terms]
        if problem.has_plain_terms and (leavers := np.count_nonzero(leaving)) in (0, len(terms)):
            measure = self._column_losses if leavers else self._column_gains
            change, df = measure(terms)
        else:
            change, df = self._changes(terms, leaving)
        return Neighbours(
            np.maximum(self.deviance + change, problem.least_deviance), self.rank + df
        )

    def _changes(self, terms: Ints, leaving: Mask) -> tuple[Floats, Ints]:
        problem = self.likelihood
        change, df = np.zeros(len(terms)), np.zeros(len(terms), dtype=np.intp)
        widths = problem.widths[terms]
        for chosen, measure in ((~leaving, self._column_gains), (leaving, self._column_losses)):
            if len(singles := (chosen & (widths == 1)).nonzero()[0]):
                change[singles], df[singles] = measure(problem.starts[terms[singles]])
        blocks = (widths > 1).nonzero()[0]
        if len(blocks) >= _FEWEST_TO_BATCH:
            change[blocks], df[blocks], settled = self._plain_blocks(terms[blocks])
            blocks = blocks[~settled]
        for at in blocks:
            measure_term = self._term_loss if leaving[at] else self._term_gain
            change[at], df[at] = measure_term(terms[at])
        return change, df

    def toggle(self, term: int) -> Self:
        terms = self.terms.copy()
        terms[term] = not terms[term]
        if terms[term]:
            return self._entered(terms, self.likelihood.columns_of(term))
        return self._left(terms, self._basis_of(term))

    def weakest_first(self, terms: Ints) -> Iterator[tuple[int, float]]:
        problem = self.likelihood
        columns = problem.starts[terms]
        is_plain = (problem.widths[terms] == 1).all() and self.basis[columns].all()
        if not is_plain or len(self.spares) or self.deviance <= problem.least_deviance:
            return
        duals = np.asfortranarray(self.vectors[:, columns])
        deviance = self.deviance
        rest = terms.tolist()
        if not rest or np.abs(duals).max() > _LONGEST_DUAL:
            return
        while rest:
            squares = np.einsum("ij,ij->j", duals, duals)
            losses = problem.y.dot(duals) ** 2 / squares
            at = losses.argmin()
            loss, losses[at] = losses.item(at), np.inf
            if losses.item(losses.argmin()) - loss < _NEAR_TIE * (deviance + loss):
                return
            deviance += loss
            yield rest[at], deviance
            # The last column fills the gap, so that the update is in place and ever smaller.
            lost = duals[:, at].copy()
            duals[:, at], rest[at] = duals[:, -1], rest[-1]
            duals, rest = duals[:, :-1], rest[:-1]
            if rest:
                duals = blas.dger(
                    -1 / squares[at], lost, lost.dot(duals), a=duals, overwrite_a=True
                )

    def without(self, terms: Ints) -> Self:
        remaining = self.terms.copy()
        remaining[terms] = False
        return self._left(
            remaining, np.flatnonzero(self.basis & ~remaining[self.likelihood.owners])
        )

    def with_terms(self, terms: Mask) -> Self:
        differing = (terms != self.terms).nonzero()[0]
        if len(differing) > _MOST_TOGGLES:
            return self._rebuilt(terms)
        fit = self
        for term in differing:
            fit = fit.toggle(int(term))
        return fit

    def _basis_of(self, term: int) -> Ints | slice:
        """A slice where one will do, since it gives views and not copies."""
        starts = self.likelihood.starts
        columns = slice(starts[term], starts[term + 1])
        inside = self.basis[columns].nonzero()[0]
        return columns if len(inside) == columns.stop - columns.start else inside + columns.start

    def _measured(self, columns: Ints, vector: Floats) -> tuple[Floats, Floats]:
        """Gives these columns' squared lengths, and their inner products with the vector."""
        # Copying out a large share of the columns costs more than measuring them all.
        is_few = 4 * len(columns) < len(self.basis)
        vectors = self.vectors[:, columns] if is_few else self.vectors
        squares = np.einsum("ij,ij->j", vectors, vectors)
        products = vector.dot(vectors)
        return (squares, products) if is_few else (squares[columns], products[columns])

    def _column_gains(self, columns: Ints) -> tuple[Floats, Ints]:
        squares, products = self._measured(columns, self.residual)
        adds = squares > self.likelihood.summary.tolerance[columns] ** 2
        squares[~adds] = np.inf
        return -products * products / squares, adds.astype(np.intp)

    def _column_losses(self, columns: Ints) -> tuple[Floats, Ints]:
        problem, needed = self.likelihood, self.basis[columns]
        squares, products = self._measured(columns, problem.y)
        if len(self.spares):
            reach = self._reaches[:, columns] / problem.summary.tolerance[self.spares, None]
            needed &= (reach**2 <= squares).all(axis=0)
        squares[~needed] = np.inf
        return products * products / squares, -needed.astype(np.intp)

    @cached_property
    def _reaches(self) -> Floats:
        """How much of each basis column goes into each spare."""
        return self.likelihood.x[:, self.spares].T @ self.vectors

    def _plain_blocks(self, terms: Ints) -> tuple[Floats, Ints, Mask]:
        """Many-column terms in one batch, and which of them aliasing leaves that good for."""
        problem, leaving = self.likelihood, self.terms[terms]
        products = np.where(self.basis, problem.y @ self.vectors, self.residual @ self.vectors)
        usable = self.basis | (problem.varies & ~self.terms[problem.owners])
        squares, clear, null = block_projections(
            self.vectors, products, problem.starts[terms], problem.widths[terms], usable
        )
        expected = np.bincount(problem.owners[usable], minlength=len(self.terms))[terms]
        settled = clear + null * (problem.summary.is_clear_cut & ~leaving) == expected
        if len(self.spares):
            reaches = np.abs(self._reaches) > ALIASED
            reaches &= problem.owners[self.spares, None] != problem.owners
            replaceable = problem.owners[self.basis & reaches.any(axis=0)]
            settled &= np.bincount(replaceable, minlength=len(self.terms))[terms] == 0
        sign = np.where(leaving, 1, -1)
        return sign * squares, -sign * clear, settled

    def _term_gain(self, term: int) -> tuple[float, int]:
        columns = slice(*self.likelihood.starts[term : term + 2])
        tolerance = self.likelihood.summary.tolerance[columns]
        gain, df = projection(self.vectors[:, columns], tolerance, self.residual)
        return -gain, df

    def _term_loss(self, term: int) -> tuple[float, int]:
        problem, duals = self.likelihood, self.vectors[:, self._basis_of(term)]
        if not (width := duals.shape[1]):
            return 0.0, 0
        spares = self.spares[problem.owners[self.spares] != term]
        # What the spares and the response have within the lost span, without forming its basis.
        within = triangle(np.column_stack([duals, problem.x[:, spares], problem.y]))[:width, width:]
        y = within[:, -1]
        regained, df = projection(within[:, :-1], problem.summary.tolerance[spares], y)
        return (float(y @ y) - regained if df < width else 0.0), df - width

    def _rebuilt(self, terms: Mask) -> Self:
        problem = self.likelihood
        empty = replace(
            self, basis=np.zeros_like(self.basis), vectors=problem.x, residual=problem.y
        )
        return empty._entered(terms.copy(), terms[problem.owners].nonzero()[0])

    def _entered(self, terms: Mask, columns: Ints) -> Self:
        problem = self.likelihood
        columns = columns[problem.varies[columns]]
        kept, gained, inverse = new_directions(
            self.vectors[:, columns], problem.summary.tolerance[columns]
        )
        columns = columns[kept]
        if not len(columns):
            return replace(self, terms=terms)
        overlaps = gained.T @ self.vectors
        if len(inside := self.basis.nonzero()[0]):
            overlaps[:, inside] = inverse.T @ (problem.x[:, columns].T @ self.vectors[:, inside])
        vectors = blas.dgemm(-1.0, gained, overlaps, 1.0, self.vectors)
        vectors[:, columns] = gained @ inverse.T
        basis = self.basis.copy()
        basis[columns] = True
        residual = self.residual - gained @ (self.residual @ gained)
        return type(self)(problem, terms, basis, vectors, residual)

    def _left(self, terms: Mask, columns: Ints | slice) -> Self:
        problem, duals = self.likelihood, self.vectors[:, columns]
        if not duals.size:
            return replace(self, terms=terms)
        if np.abs(duals).max() > _LONGEST_DUAL:
            return self._rebuilt(terms)
        lost, _ = orthonormal(duals)
        basis = self.basis.copy()
        basis[columns] = False
        regained = lost.T.dot(problem.x)
        overlaps = np.where(basis, -lost.T.dot(self.vectors), regained)
        vectors = blas.dgemm(1.0, lost, overlaps, 1.0, self.vectors)
        vectors[:, columns] = lost.dot(regained[:, columns])
        residual = self.residual + lost.dot(problem.y.dot(lost))
        fit = type(self)(problem, terms, basis, vectors, residual)
        return fit._entered(terms, fit.spares) if len(self.spares) else fit
