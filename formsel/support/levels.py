"""The sparse normal equations of factors with many levels (Henderson 1975)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from formsel.support.arrays import Floats, Ints

MOST_DENSE_LEVELS = 60
"""A shrunk factor with more levels is never built as dummies."""
_FEWEST_ITERATIONS = 1_000
_LOST = 1e-11  # of a level's weight; if elimination leaves less, that is rounding


def indicators(codes: Sequence[Ints], counts: Sequence[int], rows: int) -> Any:
    """Gives a sparse matrix with a column for each level of each factor."""
    starts = np.cumsum([0, *counts])
    columns = np.empty((rows, len(codes)), dtype=np.int32)
    for column, own, start in zip(columns.T, codes, starts, strict=False):
        column[:] = own + start
    pointers = np.arange(rows + 1) * len(codes)
    parts = np.ones(columns.size), columns.ravel(), pointers
    return sparse.csr_array(parts, shape=(rows, int(starts[-1])))


def weighted_cross(levels: Any, weights: Floats) -> Any:
    """Gives the cross-products of a matrix of `indicators`, which are sparse too."""
    factors = levels.nnz // len(weights)
    if factors == 1:
        return sparse.diags_array(weights @ levels, format="csr")
    parts = weights.repeat(factors), levels.indices, levels.indptr
    return levels.T.tocsr() @ sparse.csr_array(parts, shape=levels.shape)


class LevelSums(NamedTuple):
    """The normal equations of some dense columns and, after them, some `indicators`."""

    right: Floats
    gram: Floats
    between: Floats
    """The products of the levels with the dense columns."""
    among: Any
    """Those of the levels with each other, or None if there are no levels."""

    @classmethod
    def of(cls, x: Floats, levels: Any, weights: Floats, scores: Floats) -> Self:
        weighted = np.multiply(x, weights[:, None], order="C")  # as a sparse product wants it
        if not levels.shape[1]:
            return cls(scores @ x, weighted.T @ x, x[:0], None)
        right = np.append(scores @ x, scores @ levels)
        return cls(right, weighted.T @ x, levels.T @ weighted, weighted_cross(levels, weights))

    def times(self, beta: Floats) -> Floats:
        dense, effects = np.split(beta, [len(self.gram)])
        return np.append(
            self.gram @ dense + effects @ self.between, self.between @ dense + self.among @ effects
        )


class LevelSystem:
    """The cross-products of the levels, with any penalties. Solving costs time in the non-zeros.

    The largest factor's own block is diagonal, so it is eliminated outright, and conjugate
    gradients solve for the rest. Without penalties the system is singular, and gets one of its
    solutions (Kaasschieter 1988).
    """

    def __init__(
        self,
        cross: Any,
        counts: Sequence[int],
        penalties: Floats | None = None,
        tolerance: float = 1e-11,
    ) -> None:
        """`counts` are the factors' numbers of levels."""
        self._tolerance, self._is_free = tolerance, penalties is None
        self.cross = cross if penalties is None else cross + sparse.diags_array(penalties)
        self.diagonal: Floats = self.cross.diagonal()
        self._inverses = _inverses(self.diagonal, 0.0)
        at, ends = int(np.argmax(counts)), np.cumsum([0, *counts])
        self._largest = slice(ends[at], ends[at + 1])
        self._rest = np.delete(np.arange(ends[-1]), self._largest)
        self._spans = list(pairwise(np.cumsum([0, *np.delete(counts, at)])))
        if len(self._rest):
            rest, inverses = self.cross[self._rest], self._inverses[self._largest]
            self._among, self._links = rest[:, self._rest], rest[:, self._largest]
            self._loadings = sparse.diags_array(inverses, format="csr") @ self._links.T.tocsr()
            own = self.diagonal[self._rest]
            self._scales = _inverses(own - self._links.power(2) @ inverses, _LOST * own)

    def solve(self, right: Floats) -> Floats:
        """Takes a vector, or any number of columns."""
        columns = right.reshape(len(right), -1)
        solution = columns * self._inverses[:, None]
        if len(self._rest) and columns.size:
            enough = self._tolerance**2 * _dots(columns, solution)
            reduced = columns[self._rest] - self._links @ solution[self._largest]
            start = self._start(columns[self._rest], solution[self._rest], reduced)
            solution[self._rest] = rest = self._iterated(*start, enough)
            solution[self._largest] -= self._loadings @ rest
        return solution.reshape(right.shape)

    def _image(self, effects: Floats) -> Floats:
        image: Floats = self._among @ effects
        image -= self._links @ (self._loadings @ effects)
        return image

    def _start(self, sums: Floats, means: Floats, right: Floats) -> tuple[Floats, Floats]:
        """Gives a guess and its residual. A column that one factor fixes is then solved already."""
        guess = np.zeros_like(right)
        if not self._is_free:
            return guess, right
        best = np.argmax([_dots(sums[a:b], means[a:b]) for a, b in self._spans], axis=0)
        for at, (a, b) in enumerate(self._spans):
            guess[a:b] = means[a:b] * (best == at)
        residual = right - self._image(guess)
        is_nearer = self._scales @ residual**2 < self._scales @ right**2
        return guess * is_nearer, np.where(is_nearer, residual, right)

    def _iterated(self, solution: Floats, residual: Floats, enough: Floats) -> Floats:
        """Runs conjugate gradients on all the columns at once, until each in turn is done."""
        scales, live = self._scales[:, None], np.arange(len(enough))
        direction, found = residual * scales, np.empty_like(solution)
        size = _dots(residual, direction)
        for _ in range(
            _FEWEST_ITERATIONS + 4 * len(residual)
        ):  # a chain takes a step for each link
            if not (goes_on := size > enough).all():
                found[:, live] = solution
                if not goes_on.any():
                    return found
                each = (solution, residual, direction, size, enough, live)
                solution, residual, direction, size, enough, live = (
                    x.compress(goes_on, axis=-1) for x in each
                )
            image = self._image(direction)
            curvature = _dots(direction, image)
            length = size * _inverses(curvature, 0.0)
            solution += length * direction
            residual -= length * image
            scaled = residual * scales
            size, before = _dots(residual, scaled) * (curvature > 0), size
            direction *= size / before
            direction += scaled
        found[:, live] = solution
        return found


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _inverses(values: Floats, least: Floats | float) -> Floats:
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > least)
