"""The rows of a design that has absorbed factors, as dense columns beside sparse ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
    """Those of one Newton step."""

    products: LevelSums
    squares: float
    """Of the working residuals."""


class Whitening(NamedTuple):
    """Makes the dense columns orthonormal, so that their cross-products lose no digits."""

    basis: Ints
    """The independent regressors."""
    coordinates: Floats
    """Those of every regressor, standardised."""
    inverse: Floats
    """Of the basis's coordinates."""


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
        codes = [batch.design.codes(key) for key in counts]
        self._levels = Indicators(codes, list(counts.values()), len(batch))

    def x(self, columns: Ints) -> Any:
        dense, levels, width = self._dense, self._levels.matrix, self._dense.shape[1]

        def times(beta: Floats) -> Floats:
            return np.asarray(dense @ beta[:width] + levels @ beta[width:])

        shape = len(self), width + levels.shape[1]
        return LinearOperator(shape, times, matmat=times, dtype=float)

    def sides(self) -> Floats:
        """Counts each level's rows whose response is above 0, and those where it is below 1."""
        return np.asarray(
            self._levels.matrix.T @ np.column_stack([self.batch.y > 0, self.batch.y < 1])
        )

    def flat_rows(self, objective: Objective) -> int:
        curvature = self.under(objective).curvature
        return int(np.count_nonzero(curvature < _FLATTEST * curvature.mean()))

    def sums(self, objective: Objective) -> tuple[float, Floats | None, Any]:
        """Gives `Sums` in the place of the curvature matrix."""
        _, _, deviance, score, curvature = self.under(objective)
        with np.errstate(all="ignore"):  # a step too long is about to be halved
            curvature = np.maximum(curvature, _FLATTEST * curvature.mean())
            products = LevelSums.of(self._dense, self._levels, curvature, score)
            if not np.isfinite(deviance + products.right.sum() + products.gram.trace()):
                return np.inf, None, None
            return deviance, products.right, Sums(products, float(score @ (score / curvature)))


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
        """Its position among the coefficients."""
        return len(self.whitening.basis)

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
        """Those of least squares, about the response's mean."""
        objective = partial(_about, float(self.training.least_squares.summary.means[-1]))
        found: Any = self.parts.gather(lambda part: part.sums(objective)[2])
        return Sums(*found)

    @cached_property
    def ranks(self) -> LevelRanks:
        return LevelRanks(self.sums.products.among, list(self.counts.values()))

    def factors_of(self, terms: Mask) -> Factors:
        """Gives those among these terms that no other one makes redundant."""
        return self.ranks.spanning(tuple(np.flatnonzero(terms[self.terms]).tolist()))

    def flat(self, level: float) -> Floats:
        """Gives the coefficients of the model that has only this intercept."""
        beta = np.zeros(self.intercept + 1 + sum(self.counts.values()))
        beta[self.intercept] = level
        return beta


def _about(mean: float, part: Part) -> Rowwise:
    residuals = part.batch.y - part.offset - mean
    return Rowwise(np.empty(0), residuals, 0.0, part.weights * residuals, part.weights)
