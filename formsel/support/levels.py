"""The sparse normal equations of factors with many levels (Henderson 1975)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg, sparse

from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property
from formsel.support.cores import in_parallel

MOST_DENSE_LEVELS = 60
"""A shrunk factor with more levels is never built as dummies."""
_FEWEST_ITERATIONS = 1_000
_MOST_FACTORISED = 3_000  # levels
_BATCH_CELLS = 2**18
_VARIANCE_TOLERANCE = 1e-12  # relative; it is the square of the solution's error
_BLOCK = 8  # columns
_LOST = 1e-11  # of a level's weight; if elimination leaves less, that is rounding
_FLAT = 1e-13  # the same for a direction among dense columns


class Indicators:
    """The dummies of some factors, as a sparse `matrix` with a column for each level."""

    def __init__(self, codes: Sequence[Ints], counts: Sequence[int], rows: int) -> None:
        starts = np.cumsum([0, *counts])
        self._columns = columns = np.empty((rows, len(codes)), dtype=np.int32)
        for column, own, start in zip(columns.T, codes, starts, strict=False):
            column[:] = own + start
        pointers = np.arange(rows + 1, dtype=np.int32) * len(codes)
        parts = np.ones(columns.size), columns.ravel(), pointers
        self.matrix: Any = sparse.csr_array(parts, shape=(rows, int(starts[-1])))

    def sums(self, matrix: Floats, weights: Floats) -> Floats:
        """Gives each level's weighted sums of the columns.

        A sparse product copies them row by row, which is quick only for a few at a time.
        """
        parts = weights.repeat(self._columns.shape[1]), self.matrix.indices, self.matrix.indptr
        weighted = sparse.csc_array(parts, shape=self.matrix.shape[::-1])
        sums = np.empty((weighted.shape[0], matrix.shape[1]))
        for block in (slice(at, at + _BLOCK) for at in range(0, matrix.shape[1], _BLOCK)):
            sums[:, block] = weighted @ np.ascontiguousarray(matrix[:, block])
        return sums

    def cross(self, weights: Floats) -> Any:
        """Gives their weighted cross-products, which are sparse too."""
        cells, pattern = self._cells
        sums = np.bincount(cells.ravel(), np.tile(weights, len(cells)))
        values = np.append(weights @ self.matrix, sums)[pattern.data - 1]
        return sparse.csr_array((values, pattern.indices, pattern.indptr), pattern.shape)

    @cached_property
    def _cells(self) -> tuple[Ints, Any]:
        """Numbers each row's cell for each pair of factors, and lays the numbers out as a matrix.

        There they count from 1, and follow those of the levels.
        """
        first, second = np.triu_indices(self._columns.shape[1], 1)
        count = self.matrix.shape[1]
        pairs = self._columns.T[first].astype(np.int64) * count + self._columns.T[second]
        keys, cells = np.unique(pairs, return_inverse=True)
        numbers = np.arange(1, count + len(keys) + 1, dtype=np.int32)
        places = (
            (keys % count).astype(np.int32),
            np.searchsorted(keys, np.arange(count + 1) * count).astype(np.int32),
        )
        upper = sparse.csr_array((numbers[count:], *places), shape=(count, count))
        own = sparse.diags_array(numbers[:count], format="csr", dtype=np.int32)
        return cells.reshape(pairs.shape), upper + upper.T + own


class LevelSums(NamedTuple):
    """The normal equations of some dense columns and, after them, some `Indicators`."""

    right: Floats
    gram: Floats
    between: Floats
    """The products of the levels with the dense columns."""
    among: Any
    """Those of the levels with each other, or None if there are no levels."""

    @classmethod
    def of(cls, x: Floats, indicators: Indicators, weights: Floats, scores: Floats) -> Self:
        weighted = x * np.sqrt(weights)[:, None]
        gram = weighted.T @ weighted
        if not (levels := indicators.matrix).shape[1]:
            return cls(scores @ x, gram, x[:0], None)
        right = np.append(scores @ x, scores @ levels)
        return cls(right, gram, indicators.sums(x, weights), indicators.cross(weights))

    def times(self, beta: Floats) -> Floats:
        dense, effects = np.split(beta, [len(self.gram)])
        return np.append(
            self.gram @ dense + effects @ self.between, self.between @ dense + self.among @ effects
        )


class UnsettledError(ArithmeticError):
    """A solution would take more iterations than its caller can spare."""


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
        patience: int | None = None,
    ) -> None:
        """`counts` are the factors' numbers of levels. Past `patience` iterations, it gives up."""
        self._patience = patience
        self._tolerance = tolerance
        self._is_unpenalised = penalties is None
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

    def variances(self, contrasts: Any) -> Iterator[Floats]:
        """Gives c' A⁻¹ c for a few rows c at a time. They are sparse, and must be estimable.

        Each takes a solution, unless the rest is small enough for one factorisation to serve all.
        """
        size, count = len(self._rest), contrasts.shape[0]
        root = self._dense_root() if 0 < size <= min(_MOST_FACTORISED, 20 * count) else None
        step = _BATCH_CELLS // (size or 1) + 1
        return in_parallel(
            lambda at: self._variances(contrasts[at : at + step], root), range(0, count, step)
        )

    def _variances(self, contrasts: Any, root: tuple[Ints, Floats] | None) -> Floats:
        own = contrasts[:, self._largest]
        found: Floats = own.power(2) @ self._inverses[self._largest]
        if not len(self._rest):
            return found
        left = (contrasts[:, self._rest] - own @ self._loadings).T.toarray(order="C")
        if root is None:
            enough = _VARIANCE_TOLERANCE * (found + self._scales @ left**2)
            return found + _dots(left, self._iterated(np.zeros_like(left), left.copy(), enough))
        kept, factor = root
        whitened = linalg.solve_triangular(factor, left[kept], "T", check_finite=False)
        return found + _dots(whitened, whitened)

    def _dense_root(self) -> tuple[Ints, Floats]:
        """Gives independent levels of the rest, and the Cholesky factor of their equations."""
        scales = np.sqrt(self._inverses[self._rest])
        left = (self._among - self._links @ self._loadings).toarray(order="F")
        left *= scales * scales[:, None]
        factor, order, rank, _ = linalg.lapack.dpstrf(left, tol=_LOST, overwrite_a=True)
        kept = order[:rank] - 1
        return kept, factor[:rank, :rank] / scales[kept]

    def _image(self, effects: Floats) -> Floats:
        image: Floats = self._among @ effects
        image -= self._links @ (self._loadings @ effects)
        return image

    def _start(self, sums: Floats, means: Floats, right: Floats) -> tuple[Floats, Floats]:
        """Gives a guess and its residual. A column that one factor fixes is then solved already."""
        guess = np.zeros_like(right)
        if not self._is_unpenalised:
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
        most = _FEWEST_ITERATIONS + 4 * len(residual)  # a chain takes a step for each link
        for done in range(most):
            if done == self._patience:
                raise UnsettledError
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


class BorderedSystem(LevelSystem):
    """The same beside some dense columns, which are eliminated along with the largest factor.

    One run of conjugate gradients then gives all the coefficients, however many columns there are.
    """

    def __init__(
        self, sums: LevelSums, counts: Sequence[int], penalties: Floats | None, tolerance: float
    ) -> None:
        super().__init__(sums.among, counts, penalties, tolerance)
        own = sums.between[self._largest]
        self._means = own * self._inverses[self._largest, None]
        squares, axes = np.linalg.eigh(sums.gram - own.T @ self._means)
        is_left = squares > _FLAT * sums.gram.diagonal().max(initial=0)
        self._root = axes[:, is_left] / np.sqrt(squares[is_left])
        self._border = sums.between[self._rest] @ self._root
        if len(self._rest):
            self._border -= self._links @ (self._means @ self._root)

    def coefficients(self, right: Floats) -> Floats:
        """Solves for all the coefficients, with the dense columns' first, as in `right`."""
        dense, levels = np.split(right[:, None], [len(self._root)])
        dense = self._root.T @ (dense - self._means.T @ levels[self._largest])
        effects = levels * self._inverses[:, None]
        if len(self._rest):
            enough = self._tolerance**2 * (_dots(levels, effects) + _dots(dense, dense))
            reduced = levels[self._rest] - self._links @ effects[self._largest]
            reduced -= self._border @ dense
            effects[self._rest] = rest = self._iterated(np.zeros_like(reduced), reduced, enough)
            effects[self._largest] -= self._loadings @ rest
            dense -= self._border.T @ rest
        dense = self._root @ dense
        effects[self._largest] -= self._means @ dense
        return np.append(dense, effects)

    def _image(self, effects: Floats) -> Floats:
        return np.asarray(super()._image(effects) - self._border @ (self._border.T @ effects))


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _inverses(values: Floats, least: Floats | float) -> Floats:
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > least)
