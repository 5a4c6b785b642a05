"""The losses of a penalised search, from the rows. One pass serves all the folds."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.families.base import Family
from formsel.search.losses import Basis, Evaluation, Standardised
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Ints, Mask

# With so many rows, in all and for each variable, the folds' fits barely differ.
_MANY_ROWS, _ROWS_PER_VARIABLE = 1_000, 10


class Variables:
    """One chunk of rows, with a row of the matrix for each variable of a basis."""

    def __init__(self, columns: Standardised, basis: Basis, family: Family, batch: Batch) -> None:
        matrix = batch.design.matrix(spare=columns.constants).T
        count = len(columns.centres)
        matrix[:count] -= columns.centres[:, None]
        matrix[:count] /= columns.scales[:, None]
        matrix[count:] = 1
        self._matrix = basis @ matrix
        self._loss = family.loss(batch.y - columns.level)
        self._offset = 0.0 if batch.offset is None else batch.offset
        self.fitted: Floats = batch.responses.weights[None]
        """Each row's weight in each loss."""
        self._last: tuple[Floats, Floats] | None = None

    def __len__(self) -> int:
        return int(self._matrix.shape[1])

    def sums(self, beta: Floats) -> tuple[Floats, Floats, Floats]:
        """Gives the loss of the rows fitted and of those held out, and the gradient."""
        with np.errstate(all="ignore"):
            loss, score, curvature = self._loss(beta @ self._matrix + self._offset)
            self._last = beta, curvature
            gradient = _weighted(score, self.fitted) @ self._matrix.T
            return _total(loss, self.fitted), self._held_out(loss), gradient

    def curvature(self, beta: Floats, used: Ints) -> Floats:
        with np.errstate(all="ignore"):
            if (last := self._last) is None or last[0] is not beta:
                last = beta, self._loss(beta @ self._matrix + self._offset).curvature
            weights = _weighted(last[1], self.fitted)
        return self._products(self._matrix[used], weights)

    def _held_out(self, loss: Floats) -> Floats:
        return np.zeros(len(loss))

    def _products(self, matrix: Floats, weights: Floats) -> Floats:
        scaled = (matrix * root for root in np.sqrt(weights))
        return np.array([each @ each.T for each in scaled])


class FoldVariables(Variables):
    """All the rows, in the order of their blocks, with a loss for each fold."""

    def deal(self, numbers: Ints, trains: Mask, tests: Mask) -> None:
        """Takes each row's block, and a row of marks on the blocks for each fold."""
        self._trains = trains
        self._ends = np.bincount(numbers, None, trains.shape[1]).cumsum()
        self._uses = trains.sum(axis=0).clip(1)[numbers]
        self.fitted, self.judged = (
            each.take(numbers, axis=1) * self.fitted for each in (trains, tests)
        )

    def _held_out(self, loss: Floats) -> Floats:
        return _total(loss, self.judged)

    def _products(self, matrix: Floats, weights: Floats) -> Floats:
        """The curvature only steers the steps, so similar folds may share each block's."""
        if len(self) < max(_MANY_ROWS, _ROWS_PER_VARIABLE * len(matrix)):
            return super()._products(matrix, weights)
        blocks = np.split(matrix * np.sqrt(weights.sum(axis=0) / self._uses), self._ends[:-1], 1)
        return np.tensordot(1.0 * self._trains, np.array([each @ each.T for each in blocks]), 1)


def _weighted(values: Floats, weights: Floats) -> Floats:
    """A row that has no weight may have no finite value."""
    found = values * weights
    return found if np.isfinite(found.sum()) else np.where(weights > 0, found, 0)


def _total(loss: Floats, weights: Floats) -> Floats:
    totals = _weighted(loss, weights).sum(axis=1)
    return np.where(np.isfinite(totals), totals, np.inf)


@dataclass(frozen=True, eq=False)
class RowLosses:
    chunks: Chunks[Variables]
    start: Floats
    weights: Floats
    """The total of each loss."""
    held_out_weights: Floats
    rows: float
    is_quadratic: bool
    effort: float

    def at(self, beta: Floats) -> Evaluation:
        loss, held_out, gradient = self.chunks.gather(lambda chunk: chunk.sums(beta))
        loss, gradient = loss / self.weights, gradient / self.weights[:, None]
        return Evaluation(beta, loss, 2 * held_out, gradient, partial(self._curvature, beta))

    def _curvature(self, beta: Floats, used: Ints) -> Floats:
        totals: Floats = self.chunks.gather(lambda chunk: chunk.curvature(beta, used))
        return totals / self.weights[:, None, None]
