"""The rows of a design that has absorbed factors, as dense columns beside sparse ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse.linalg import LinearOperator

from formsel.chunks.passes import Chunks
from formsel.solvers.batch import Batch
from formsel.solvers.parts import Objective, Part, Rowwise
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.level_ranks import Factors, LevelRanks
from formsel.support.levels import Indicators, LevelSums
from formsel.support.linalg import independent

_PART_CELLS = 2**21
_FLATTEST = 1e-16  # of the mean curvature, so that no level ever loses all its weight


class Sums(NamedTuple):
    """The sums over the rows that one Newton step needs."""

    products: LevelSums
    squares: float
    """The weighted sum of squares of the working residuals."""


class Whitening(NamedTuple):
    """Makes the dense columns orthonormal, so that their cross-products lose no digits."""

    basis: Ints
    """The independent regressors."""
    coordinates: Floats
    """The coordinates of every regressor, standardised."""
    inverse: Floats
    """The inverse of the basis's coordinates."""


class Scope(NamedTuple):
    """The part of a design that one model uses. Its Newton steps need sums of nothing else."""

    axes: Floats
    """Orthonormal combinations of the whitened columns."""
    factors: Factors
    counts: list[int]
    """Each factor's number of levels. Without a factor, the intercept is the one level."""
    positions: Ints
    """The positions of the levels among the coefficients."""

    def spread(self, own: Floats, size: int) -> Floats:
        """Turns a vector over the axes and the levels into one over all the coefficients."""
        every, (width, count) = np.zeros(size), self.axes.shape
        every[:width], every[self.positions] = self.axes @ own[:count], own[count:]
        return every


class LevelPart(Part):
    """Every model has all the coefficients: the whitened columns', the intercept, the levels'."""

    def __init__(
        self,
        means: Floats,
        scales: Floats,
        whitening: Whitening,
        counts: dict[str, int],
        batch: Batch,
    ) -> None:
        super().__init__(means, scales, whitening.basis, batch)
        own = self.copy_of(np.append(whitening.basis, len(means)))
        self._dense = (block_diag(whitening.inverse.T, np.eye(1)) @ own.T).T
        self._x = self._x[:, :0].copy()  # only the whitened columns are needed from here on
        self._codes = [batch.design.codes(key) for key in counts]
        self._levels = Indicators(self._codes, list(counts.values()), len(batch))
        self._scoped: tuple[Scope, Floats, Indicators] | None = None

    def x(self, columns: Ints) -> Any:
        dense, levels, width = self._dense, self._levels.matrix, self._dense.shape[1]

        def times(beta: Floats) -> Floats:
            return np.asarray(
                np.add((beta[:width].T @ dense.T).T, levels @ beta[width:], order="F")
            )

        shape = len(self), width + levels.shape[1]
        return LinearOperator(shape, times, matmat=times, dtype=float)

    def sides(self) -> Floats:
        """Counts each level's rows whose response is above 0, and those where it is below 1."""
        return np.asarray(
            self._levels.matrix.T @ np.column_stack([self.batch.y > 0, self.batch.y < 1])
        )

    def whole_sums(self, objective: Objective) -> Sums:
        _, _, _, score, curvature = self.under(objective)
        curvature = _floored(curvature)
        return self.sums_of(curvature, score / curvature)

    def sums_of(self, weights: Floats, residuals: Floats) -> Sums:
        scores = weights * residuals
        products = LevelSums.of(self._dense, self._levels, weights, scores)
        return Sums(products, float(scores @ residuals))

    def step_sums(self, objective: Objective, scope: Scope) -> tuple[float, LevelSums | None]:
        """Gives the deviance and, if that is finite, the equations of a Newton step."""
        _, _, deviance, score, curvature = self.under(objective)
        with np.errstate(all="ignore"):  # a step too long is about to be halved
            found = LevelSums.of(*self._within(scope), _floored(curvature), score)
            is_finite = np.isfinite(deviance + found.right.sum() + found.gram.trace())
        return (deviance, found) if is_finite else (np.inf, None)

    def _within(self, scope: Scope) -> tuple[Floats, Indicators]:
        if self._scoped is None or self._scoped[0] is not scope:
            levels = self._levels
            if len(scope.factors) < len(self._codes):
                codes = [self._codes[at] for at in scope.factors] or [np.zeros(len(self), int)]
                levels = Indicators(codes, scope.counts, len(self))
            self._scoped = scope, (scope.axes.T @ self._dense.T[:-1]).T, levels
        return self._scoped[1:]


def _floored(curvature: Floats) -> Floats:
    return np.asarray(np.maximum(curvature, _FLATTEST * curvature.mean()))


@dataclass(frozen=True, eq=False)
class AbsorbedDesign:
    training: TrainingSample

    @cached_property
    def columns(self) -> Ints:
        """The regressor that stands for each absorbed factor."""
        return np.array(list(self.training.spec.absorbed.values()), dtype=np.intp)

    @cached_property
    def terms(self) -> Ints:
        return self.training.spec.owners[self.columns]

    @cached_property
    def counts(self) -> dict[str, int]:
        spec = self.training.spec
        return {key: len(spec.factor_levels[key].levels) for key in spec.absorbed}

    @cached_property
    def whitening(self) -> Whitening:
        problem = self.training.least_squares
        dense = np.setdiff1d(np.arange(len(problem.owners)), self.columns)
        basis, found = independent(problem.x[:, dense], problem.summary.tolerance[dense])
        coordinates = np.zeros((len(basis), len(problem.owners)))
        coordinates[:, dense] = found
        return Whitening(dense[basis], coordinates, np.linalg.inv(found[:, basis]))

    @property
    def intercept(self) -> int:
        """The position of the intercept among the coefficients."""
        return len(self.whitening.basis)

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return self.intercept + 1 + sum(self.counts.values())

    @cached_property
    def parts(self) -> Chunks[Part]:
        summary = self.training.least_squares.summary
        cells = max(_PART_CELLS, 8 * sum(self.counts.values()) * len(summary.means))
        slices = self.training.batches.split(lambda batch: batch.slices(cells))
        return slices.map(self.coder)

    @property
    def coder(self) -> Callable[[Batch], LevelPart]:
        summary = self.training.least_squares.summary
        return partial(
            LevelPart, summary.means[:-1], summary.scales[:-1], self.whitening, self.counts
        )

    @cached_property
    def sums(self) -> Sums:
        """The sums of least squares, taken about the response's mean."""
        objective = partial(_about, float(self.training.least_squares.summary.means[-1]))
        return self.sums_under(objective)

    def sums_under(self, objective: Objective) -> Sums:
        return Sums(*self.parts.gather(methodcaller("whole_sums", objective)))

    @cached_property
    def ranks(self) -> LevelRanks:
        return LevelRanks(self.sums.products.among, list(self.counts.values()))

    def redrawn(self, part: LevelPart, outcomes: Batch) -> "AbsorbedDesign":
        """Gives the design of the part's rows with other outcomes and weights, which may be zero.

        It spares a rerun the building of its own columns, and serves only for least squares.
        """
        weights = outcomes.prior * outcomes.repeats
        problem = self.training.least_squares
        y = outcomes.y if outcomes.offset is None else outcomes.y - outcomes.offset
        problem = replace(problem, rows=float(outcomes.repeats.sum()))
        sums = part.sums_of(weights, y - problem.summary.means[-1])
        training = replace(self.training, least_squares=problem)
        return _Redrawn(training, self, sums, has_all_rows=bool(weights.all()))

    def factors_of(self, terms: Mask) -> Factors:
        """Gives those among these terms that no other one makes redundant."""
        return self.ranks.spanning(tuple(np.flatnonzero(terms[self.terms]).tolist()))

    def scope(self, columns: Ints) -> Scope:
        """The regressors must be independent."""
        factors = tuple(np.flatnonzero(np.isin(self.columns, columns)).tolist())
        axes = np.linalg.qr(self.whitening.coordinates[:, np.setdiff1d(columns, self.columns)])[0]
        if not factors:
            return Scope(axes, (), [1], np.array([self.intercept]))
        counts = list(self.counts.values())
        positions = self.ranks.positions(factors)
        return Scope(axes, factors, [counts[at] for at in factors], self.intercept + 1 + positions)

    def flat(self, level: float) -> Floats:
        """Gives the coefficients of the model that has only this intercept."""
        beta = np.zeros(self.size)
        beta[self.intercept] = level
        return beta


@dataclass(frozen=True, eq=False)
class _Redrawn(AbsorbedDesign):
    """A design that shares another's columns, and has sums of its own."""

    source: AbsorbedDesign
    own_sums: Sums
    has_all_rows: bool

    @cached_property
    def whitening(self) -> Whitening:
        return self.source.whitening

    @cached_property
    def sums(self) -> Sums:
        return self.own_sums

    @cached_property
    def ranks(self) -> LevelRanks:
        return self.source.ranks if self.has_all_rows else super().ranks


def _about(mean: float, part: Part) -> Rowwise:
    residuals = part.batch.y - part.offset - mean
    return Rowwise(np.empty(0), residuals, 0.0, part.weights * residuals, part.weights)
