"""The normal posterior of a model's blocks, and what it leaves for any other block to explain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from formsel.methods.auto.candidates import Basis, Form
from formsel.methods.auto.shapes import Key, Unshrunk
from formsel.methods.auto.working import WorkingProblem
from formsel.support.arrays import Floats
from formsel.support.caching import cached_property

_SLACK = 100
_ROUNDING = 1e-11  # of a sum of squares


@dataclass(frozen=True, eq=False)
class Block:
    """Columns whose coefficients share one prior variance."""

    basis: Basis
    form: Form
    variance: float
    """It is relative to the dispersion."""

    @cached_property
    def precision(self) -> Floats:
        """A line or a step will not be shrunk in the end, so here it hardly is."""
        slack = _SLACK if isinstance(self.form.shape, Unshrunk) else 1
        return np.linalg.inv(self.form.root @ self.form.root.T) / (slack * self.variance)


class Conditional(NamedTuple):
    """A basis's information and score, once the model's other blocks have had their say."""

    information: Floats
    score: Floats
    squares: float
    """The penalised sum of squares of those blocks alone."""


class Posterior:
    def __init__(self, problem: WorkingProblem, blocks: Mapping[Key, Block]) -> None:
        self.problem, self.blocks = problem, dict(blocks)
        starts = problem.admit([each.basis for each in blocks.values()])
        own = [at + each.form.columns for at, each in zip(starts, blocks.values(), strict=True)]
        self._columns = np.concatenate([np.arange(0), *own])
        ends = np.cumsum([len(each) for each in own], dtype=int).tolist()
        self._spans = dict(zip(blocks, map(slice, [0, *ends], ends), strict=True))
        products = problem.products[self._columns]
        precision = products[:, self._columns]
        precision.flat[:: len(precision) + 1] *= 1 + _ROUNDING
        for key, span in self._spans.items():
            precision[span, span] += blocks[key].precision
        self.covariance = _inverse(precision)
        self.coefficients = self.covariance @ products[:, 0]
        total = float(problem.products[0, 0])
        self.least_squares = max(10 * _ROUNDING * total, 1e-300)
        self.squares = max(total - float(products[:, 0] @ self.coefficients), self.least_squares)
        self._own_precisions: dict[Key, Floats] = {}

    def changed(self, changes: Mapping[Key, Block | None]) -> "Posterior":
        blocks = {**self.blocks, **changes}
        return Posterior(self.problem, {key: each for key, each in blocks.items() if each})

    def conditional(self, basis: Basis, key: Key) -> Conditional:
        """Leaves out the block that the key has now, if it has one."""
        cross, gram = self.problem.cross(basis), self.problem.gram(basis)
        inside = cross[:, self._columns]
        through = inside @ self.covariance
        information = gram - through @ inside.T
        score = cross[:, 0] - inside @ self.coefficients
        if (span := self._spans.get(key)) is not None:
            precision, own = self._own_precision(key), self.coefficients[span]
            regained = through[:, span] @ precision
            information += regained @ through[:, span].T
            score += regained @ own
        return Conditional(information, score, self.squares_without(key))

    def squares_without(self, key: Key) -> float:
        if (span := self._spans.get(key)) is None:
            return self.squares
        own = self.coefficients[span]
        return self.squares + float(own @ self._own_precision(key) @ own)

    def df(self, key: Key) -> float:
        """Gives a block's effective degrees of freedom."""
        span, precision = self._spans[key], self.blocks[key].precision
        return len(precision) - float(np.vdot(self.covariance[span, span], precision))

    def part(self, key: Key) -> Floats:
        """Gives what a block adds to each row's linear predictor."""
        block = self.blocks[key]
        every = np.zeros(block.basis.width)
        every[block.form.columns] = self.coefficients[self._spans[key]]
        return np.asarray(block.basis.matrix @ every)

    @cached_property
    def residuals(self) -> Floats:
        return self._residuals(self.coefficients)

    def residuals_with(self, key: Key, basis: Basis | None = None, own: Any = None) -> Floats:
        """Gives the residuals once the other blocks have adapted to a change in this key's block.

        It is replaced by a basis with its `own` coefficients, or else is left out.
        """
        others = self.coefficients
        if basis is not None:
            others = others - self.covariance @ (own @ self.problem.cross(basis)[:, self._columns])
        if (span := self._spans.get(key)) is not None:
            others = others - self.covariance[:, span] @ (self._own_precision(key) @ others[span])
        residuals = self.residuals if others is self.coefficients else self._residuals(others)
        return (
            residuals if basis is None else residuals - self.problem.unabsorbed(basis.matrix @ own)
        )

    def _residuals(self, coefficients: Floats) -> Floats:
        return self.problem.combination(np.append(0, self._columns), np.append(1, -coefficients))

    def _own_precision(self, key: Key) -> Floats:
        if key not in self._own_precisions:
            span = self._spans[key]
            self._own_precisions[key] = _inverse(self.covariance[span, span])
        return self._own_precisions[key]


def _inverse(matrix: Floats) -> Floats:
    if not len(matrix):
        return matrix
    factor, failed = lapack.dpotrf(matrix)
    if failed:  # rounding has taken the last of some direction's information
        return np.linalg.pinv(matrix, hermitian=True)
    root = lapack.dtrtri(factor)[0]
    return np.asarray(root @ root.T)
