"""A fit on some rows, judged on the others: the folds behind `score="cv"`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from formsel.families.base import Family
from formsel.search.fit import Fit
from formsel.solvers.batch import Batch
from formsel.solvers.fitting import empty_fit
from formsel.solvers.glm import GlmFit
from formsel.solvers.linear import LeastSquares, LinearFit
from formsel.solvers.moments import Moments
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class HeldOutFit:
    fit: Fit
    x: Floats
    """The test rows, centred and scaled as the fit's own were."""
    y: Floats
    """For least squares, less the offset and the fit's own mean."""
    offset: Floats | float = 0.0
    weights: Floats | None = None

    @classmethod
    def of(cls, batch: Batch, family: Family, train: Mask, test: Mask) -> Self:
        fitted = TrainingSample.of_batch(batch.take(train))
        judged = batch.take(test)
        summary, offset = fitted.least_squares.summary, judged.offset
        x = (judged.design.matrix() - summary.means[:-1]) / summary.scales[:-1]
        offset_or_zero = 0.0 if offset is None else offset
        y = judged.y - summary.means[-1] - offset_or_zero if family.is_least_squares else judged.y
        return cls(empty_fit(fitted, family), x, y, offset_or_zero, judged.weights)

    @classmethod
    def of_summaries(cls, train: LeastSquares, test: Moments) -> Self:
        summary = train.summary
        rows = test.rows_about(summary.means, summary.scales)
        return cls(train.empty(), rows[:, :-1], rows[:, -1] * summary.scales[-1])

    def with_terms(self, terms: Mask) -> Self:
        return replace(self, fit=self.fit.with_terms(terms))

    def error(self) -> float:
        return self._error_of(self.fit)

    def errors(self, terms: Ints) -> Floats:
        """Gives the held-out error with each of these terms flipped in turn."""
        fit, errors = self.fit, np.full(len(terms), np.nan)
        if isinstance(fit, LinearFit) and not len(fit.spares):
            single = fit.likelihood.widths[terms] == 1
            errors[single] = self._column_errors(fit, fit.likelihood.starts[terms[single]])
        for at in np.flatnonzero(np.isnan(errors)):
            errors[at] = self._error_of(fit.toggle(int(terms[at])))
        return errors

    def _error_of(self, fit: Fit) -> float:
        if isinstance(fit, LinearFit):
            return float(self._sum(self._misses(fit) ** 2))
        assert isinstance(fit, GlmFit)
        problem = fit.likelihood
        slopes = fit.beta[:-1] * np.sqrt(problem.training.least_squares.summary.weight)
        eta = self.x @ slopes + fit.beta[-1] + self.offset
        # The null model's theta, so that every model is judged by one yardstick.
        with np.errstate(all="ignore"):
            error = 2 * float(self._sum(problem.null.family.loss(self.y)(eta).loss))
        return error if np.isfinite(error) else np.inf

    def _misses(self, fit: LinearFit) -> Floats:
        slopes = fit.likelihood.y @ fit.vectors[:, fit.basis]
        return np.asarray(self.y - self.x[:, fit.basis] @ slopes)

    def _column_errors(self, fit: LinearFit, columns: Ints) -> Floats:
        problem, inside = fit.likelihood, fit.basis[columns]
        vectors, duals = fit.vectors[:, columns], fit.vectors[:, fit.basis]
        # How the test predictions move per unit of the column's coefficient.
        through = self.x[:, fit.basis] @ (
            duals.T @ np.where(inside, vectors, problem.x[:, columns])
        )
        moves = np.where(inside, 0, self.x[:, columns]) - through
        squares = np.square(vectors).sum(axis=0)
        usable = squares > problem.summary.tolerance[columns] ** 2
        steps = np.where(inside, problem.y @ vectors, fit.residual @ vectors) / np.where(
            usable, squares, np.inf
        )
        return self._sum((self._misses(fit)[:, None] - moves * steps) ** 2)

    def _sum(self, values: Floats) -> Floats:
        weights = self.weights
        return np.asarray(values.sum(axis=0) if weights is None else weights @ values)
