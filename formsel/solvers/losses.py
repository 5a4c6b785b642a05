"""The losses of a penalised search, where they are quadratic, from cross-products."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from formsel.families.base import Family
from formsel.search.losses import Basis, Evaluation, Standardised
from formsel.solvers.batch import Batch
from formsel.solvers.linear import LeastSquares
from formsel.solvers.moments import Moments
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints


def standardised(training: TrainingSample, family: Family) -> Standardised:
    problem, summary = training.least_squares, training.least_squares.summary
    scales = summary.scales / math.sqrt(summary.weight)
    spreads = np.ones(len(problem.owners))
    if not training.spec.intercept:
        means = training.batches.gather(_column_sums) / summary.weight
        spreads = np.sqrt(np.maximum(1 - (means / scales[:-1]) ** 2, 0))
    level, unit = (summary.means[-1], scales[-1]) if family.is_least_squares else (0.0, 1.0)
    return Standardised(
        problem.x,
        problem.owners,
        summary.tolerance,
        summary.means[:-1],
        scales[:-1],
        spreads,
        problem.null_rank,
        float(level),
        float(unit),
        summary.weight,
    )


def _column_sums(batch: Batch) -> Floats:
    return np.asarray(batch.responses.weights @ batch.design.matrix())


def moments_of(problem: LeastSquares) -> Moments:
    summary = problem.summary
    root = summary.factor * summary.scales
    return Moments(summary.means, np.array(summary.weight), 0 * summary.means, root.T @ root)


@dataclass(frozen=True, eq=False)
class QuadraticLosses:
    """Losses that are held as stacks of cross-products of the variables, with the response last."""

    fitted: Floats
    """These are means, and those of the rows held out are totals."""
    judged: Floats
    held_out_weights: Floats
    rows: float

    is_quadratic = True

    @classmethod
    def of(
        cls,
        columns: Standardised,
        basis: Basis,
        splits: Sequence[tuple[Moments, Moments | None]],
        rows: float,
        per_case: float = 1.0,
    ) -> Self:
        """`per_case` is the mean working weight, where the moments are of a scoring step."""
        products = partial(_products, columns, basis)
        fitted = np.array([products(train) * per_case / train.weight for train, _ in splits])
        tests = [test for _, test in splits if test is not None]
        weights = np.array([test.weight / per_case for test in tests])
        return cls(fitted, np.array([products(test) for test in tests]), weights, rows)

    @property
    def start(self) -> Floats:
        return np.zeros_like(self.fitted[:, -1, :-1])

    @property
    def effort(self) -> float:
        return 1e-4 + 5e-9 * self.fitted.size

    def at(self, beta: Floats) -> Evaluation:
        misses = np.full((*self.fitted.shape[:2], 1), 1.0)
        misses[:, :-1, 0] = -beta
        slopes = self.fitted @ misses
        loss = (slopes * misses).sum(axis=(1, 2)).clip(0) / 2
        held_out = np.zeros(len(beta))
        if len(self.judged):
            held_out = (self.judged @ misses * misses).sum(axis=(1, 2)).clip(0)
        return Evaluation(beta, loss, held_out, slopes[:, :-1, 0], self._curvature)

    def thinned(self, folds: int, rng: np.random.Generator) -> Self:
        """Makes folds of one loss that has no rows, as many rows with normal errors would give.

        This is data thinning (Neufeld, Dharamshi, Gao and Witten 2024).
        """
        (whole,) = self.fitted
        squares, axes = np.linalg.eigh(whole[:-1, :-1])
        root = (axes * np.sqrt(squares.clip(0))) @ axes.T
        explained = np.square(np.linalg.lstsq(root, whole[-1, :-1], 1e-6)[0]).sum()
        spread = math.sqrt(max(whole[-1, -1] - explained, 0) * folds / self.rows)
        noise = rng.standard_normal((folds, len(root))) @ root * spread
        shifts = np.zeros((folds, *whole.shape))
        shifts[:, -1, :-1] = shifts[:, :-1, -1] = noise - noise.mean(axis=0)
        fitted, judged = whole - shifts / (folds - 1), whole + shifts
        return replace(self, fitted=fitted, judged=judged, held_out_weights=np.ones(folds))

    def _curvature(self, used: Ints) -> Floats:
        return self.fitted.take(used, axis=1).take(used, axis=2)


def _products(columns: Standardised, basis: Basis, moments: Moments) -> Floats:
    count, scales = len(columns.centres), np.append(columns.scales, 1.0)
    offset = (moments.origin - np.append(columns.centres, columns.level) + moments.shift) / scales
    places = [count] * columns.constants
    gram = np.insert(np.insert(moments.gram / np.outer(scales, scales), places, 0, 0), places, 0, 1)
    offset = np.insert(offset, places, 1.0)
    gram += moments.weight * np.outer(offset, offset)
    gram = np.vstack([basis @ gram[:-1], gram[-1]]).T
    return np.vstack([basis @ gram[:-1], gram[-1]])
