"""What one Newton step says of each model next to a generalised fit, all from one pass."""

from dataclasses import dataclass
from operator import methodcaller
from typing import NamedTuple, Self

import numpy as np

from formsel.search.fit import LEAST_DEVIANCE
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.irls import inverse_root, least_loss, most_gain
from formsel.solvers.parts import Moves
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_SAFE_REMAINDER = 1e-7  # of a column's squared length; with less, cross-products cannot bound it
LONGEST_START = 5.0
"""The furthest that a warm start may move a row's linear predictor."""


class OneStepEstimate(NamedTuple):
    deviance: float
    floor: float
    beta: Floats | None = None
    """A warm start, which has a value for every column of the problem."""

    @classmethod
    def of(cls, deviance: float, floor: float, beta: Floats | None = None) -> Self:
        return cls(max(deviance, LEAST_DEVIANCE), max(floor, LEAST_DEVIANCE), beta)


@dataclass(frozen=True, eq=False)
class OneStep:
    problem: Generalised
    optimum: Optimum

    @cached_property
    def beta(self) -> Floats:
        """The coefficients of every column of the problem, which are zero outside the model."""
        beta = np.zeros(len(self.problem.scales) + max(self.problem.null_rank, 1))
        beta[self.optimum.columns] = self.optimum.solution.beta
        return beta

    def estimates(self, terms: Ints, leaving: Mask, df: Ints) -> list[OneStepEstimate]:
        """A term that is partly aliased gets no bound."""
        linear, deviance = self.problem.least_squares, self.optimum.deviance
        estimates = [OneStepEstimate.of(deviance, deviance if leaves else 0) for leaves in leaving]
        for sign, estimate in ((1, self._entering), (-1, self._leaving)):
            plain = np.flatnonzero((df == sign * linear.widths[terms]) & (df != 0))
            if len(plain):
                columns = np.concatenate([linear.columns_of(term) for term in terms[plain]])
                ends = np.cumsum(np.abs(df[plain])).tolist()
                blocks = list(map(slice, [0, *ends], ends))
                for at, found in zip(plain, estimate(columns, blocks), strict=True):
                    estimates[at] = found
        return estimates

    def _entering(self, columns: Ints, blocks: list[slice]) -> list[OneStepEstimate]:
        optimum, point, root = self.optimum, self.optimum.solution.point, self._root
        parts = self.problem.parts(optimum.columns, columns)
        found = parts.gather(methodcaller("overlaps", point.objective, columns, blocks))
        within = root.T @ found.with_inside
        slopes = found.slopes - (point.gradient @ root) @ within
        remainders = found.squares - np.square(within).sum(axis=0)
        is_safe = remainders > _SAFE_REMAINDER * found.squares
        steps = slopes / np.where(is_safe, remainders, np.inf)
        for block in (each for each in blocks if each.start in found.grams):
            lengths = np.sqrt(np.maximum(found.squares[block], 1e-300))
            rest = found.grams[block.start] - within[:, block].T @ within[:, block]
            squares, axes = np.linalg.eigh(rest / np.outer(lengths, lengths))
            is_safe[block] = squares[0] > _SAFE_REMAINDER
            divisors = np.where(squares > _SAFE_REMAINDER, squares, np.inf)
            steps[block] = axes @ ((slopes[block] / lengths) @ axes / divisors) / lengths
        starts = np.array([block.start for block in blocks])
        inside = -np.add.reduceat(root @ within * steps, starts, axis=1)
        every, live = self._reaches(Moves(inside, columns, steps, starts))
        gains = np.add.reduceat(slopes * steps, starts)
        floors = optimum.deviance - most_gain(gains, np.where(is_safe[starts], live, np.inf))
        estimates = []
        for at, block in enumerate(blocks):
            # Separated rows count too: a step may throw them far out on their wrong side.
            length = min(1, LONGEST_START / max(every[at], 1e-9))
            beta = self.beta.copy()
            beta[columns[block]] = length * steps[block]
            beta[optimum.columns] += length * inside[:, at]
            likely = optimum.deviance - float(gains[at])
            estimates.append(OneStepEstimate.of(likely, float(floors[at]), beta))
        return estimates

    def _leaving(self, columns: Ints, blocks: list[slice]) -> list[OneStepEstimate]:
        optimum, solution, first = self.optimum, self.optimum.solution, self.problem.null_rank
        inverse = self._root @ self._root.T
        at = first + np.searchsorted(optimum.columns[first:], columns)
        steps, walds = np.empty((len(solution.beta), len(blocks))), np.empty(len(blocks))
        for index, block in enumerate(blocks):
            own, reaching = solution.beta[at[block]], inverse[:, at[block]]
            pull = np.linalg.lstsq(reaching[at[block]], own, rcond=None)[0]
            steps[:, index], walds[index] = -reaching @ pull, own @ pull
        _, live = self._reaches(Moves(steps))
        rises = np.zeros(len(blocks)) if solution.diverging else least_loss(walds, live)
        betas = np.tile(self.beta, (len(blocks), 1))
        betas[:, optimum.columns] += steps.T
        deviances, floors = ((optimum.deviance + each).tolist() for each in (walds, rises))
        return list(map(OneStepEstimate, deviances, floors, betas))

    def _reaches(self, moves: Moves) -> tuple[Floats, Floats]:
        """Gives how far each move shifts any row, and any row that is not fitted perfectly."""
        columns, spans = self.optimum.columns, self.problem.spans
        if spans is not None:
            bound = moves.bound(columns, spans)
            return bound, bound
        measure = methodcaller("reach", self.optimum.solution.point.objective, moves)
        found = self.problem.parts(columns, moves.columns).gather(measure)
        return found.every.value, found.live.value

    @cached_property
    def _root(self) -> Floats:
        return self.problem.run(inverse_root(self.optimum.solution.point), self.optimum.columns)
