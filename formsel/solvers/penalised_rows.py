"""Chooses the form in which a penalised search gets the loss of some rows, and of their folds."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from formsel.chunks.passes import Chunks, Held
from formsel.families.base import Family
from formsel.search.fit import LEAST_DEVIANCE, Likelihood
from formsel.search.losses import Basis, Losses, Standardised
from formsel.solvers.batch import Batch
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.losses import QuadraticLosses, moments_of, standardised
from formsel.solvers.row_losses import FoldVariables, RowLosses, Variables
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_PART_CELLS = 2**19
_MOST_PRODUCTS = 600  # columns; past this, a matrix for each fold costs more than the rows do
# With fewer events, in all or for each column, one scoring step is no stand-in for a refit.
_FEWEST_EVENTS, _EVENTS_PER_COLUMN = 1_000, 100


@dataclass(frozen=True, eq=False)
class PenalisedRows:
    training: TrainingSample
    given_family: Family

    @cached_property
    def standardised(self) -> Standardised:
        return standardised(self.training, self.given_family)

    @cached_property
    def family(self) -> Family:
        """All the penalties share one shape, which is that of the model with every candidate."""
        if not self.given_family.has_shape:
            return self.given_family
        full = self._full
        return self._problem.optimum(full.columns, full.solution.beta, full.family, 1e-19).family

    def loss(self, basis: Basis) -> Losses:
        problem, columns = self.training.least_squares, self.standardised
        if self._suits_products:
            return QuadraticLosses.of(columns, basis, [(moments_of(problem), None)], problem.rows)
        batches = self.training.batches.split(lambda each: each.slices(_PART_CELLS))
        chunks = batches.map(partial(Variables, columns, basis, self.family))
        return self._of_rows(chunks, basis, np.array([columns.weight]), np.empty(0), problem.rows)

    def fold_losses(
        self, basis: Basis, batch: Batch, numbers: Ints, splits: list[tuple[Mask, Mask]]
    ) -> Losses:
        """`batch` holds all the rows, `numbers` their blocks, and `splits` each fold's blocks."""
        columns, masks = self.standardised, np.array(splits)
        rows = float((masks[:, 0] @ np.bincount(numbers, batch.repeats, masks.shape[2])).min())
        if self._suits_products or self._takes_one_step(batch):
            if not self.family.is_least_squares:
                batch = batch.working(self.family, self._problem.linear(self._full))
            moments = batch.moments_by(numbers, masks.shape[2])
            sums = [(moments.total(train), moments.total(test)) for train, test in 1.0 * masks]
            per_case = float(moments.weight.sum()) / columns.weight
            return QuadraticLosses.of(columns, basis, sums, rows, per_case)
        order = np.argsort(numbers, kind="stable")
        chunk = FoldVariables(columns, basis, self.family, batch.take(order))
        chunk.deal(numbers[order], masks[:, 0], masks[:, 1])
        weights = chunk.fitted.sum(axis=1), chunk.judged.sum(axis=1)
        return self._of_rows(Held([chunk]), basis, *weights, rows)

    def _takes_one_step(self, batch: Batch) -> bool:
        """Tells whether the quadratic about the full model may stand in for the folds' loss."""
        events = min(batch.heads @ (batch.y != end) for end in (batch.y.min(), batch.y.max()))
        needed = max(_FEWEST_EVENTS, _EVENTS_PER_COLUMN * len(self.standardised.owners))
        if self.family.is_least_squares or min(events, len(batch)) < needed:
            return False
        return not self._full.solution.diverging

    def log_likelihood(self, deviance: Floats) -> Floats:
        likelihood: Likelihood = self.training.least_squares
        if not self.family.is_least_squares:
            likelihood = Generalised(self.training, self.family)
        if not self.family.has_likelihood:
            return np.full(len(deviance), np.nan)
        return likelihood.minus_two_log(np.maximum(deviance, LEAST_DEVIANCE)) / -2

    @property
    def _suits_products(self) -> bool:
        """Whether cross-products give the loss exactly, and cost less than the rows."""
        most = max(_MOST_PRODUCTS, self.training.totals.rows / 10)
        return self.family.is_least_squares and len(self.standardised.owners) <= most

    @cached_property
    def _problem(self) -> Generalised:
        return Generalised(self.training, self.given_family)

    @cached_property
    def _full(self) -> Optimum:
        return self._problem.full()

    def _of_rows(
        self, chunks: Chunks[Variables], basis: Basis, weights: Floats, held: Floats, rows: float
    ) -> RowLosses:
        start = np.zeros((len(weights), basis.shape[0]))
        is_quadratic = self.family.is_least_squares
        if self.standardised.constants and not is_quadratic:
            start[:, -1] = self._problem.level
        width = start.shape[1]
        per_row = len(weights) * (4e-8 + 5e-10 * width) + 5e-11 * min(width, rows, 200) ** 2
        effort = 2e-4 + self.training.totals.rows * per_row
        return RowLosses(chunks, start, weights, held, rows, is_quadratic, effort)
