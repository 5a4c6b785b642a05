"""The lasso's solutions, from the penalty that leaves everything out down to the chosen one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from formsel.methods.lasso.solver import Solver
from formsel.methods.lasso.tuning import Tuning
from formsel.search.fit import Fit
from formsel.search.losses import Evaluation, Sample
from formsel.search.stepwise import Move
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property

_STRIDE = 0.6  # from one penalty to the next, where those on the way are of no interest
_BISECTIONS, _USUAL_STEPS = 12, 10
_WORK, _FEWEST_POINTS = 1.0, 10


class Solution(NamedTuple):
    penalty: float
    point: Evaluation


def usual_penalties(solver: Solver) -> Floats:
    """Gives glmnet's 100 penalties, and as many again for a response with very little noise."""
    is_wide = solver.losses.rows < (solver.penalty.terms[solver.penalty.groups] >= 0).sum()
    count = 200 if solver.highest else 1
    return np.asarray(solver.highest * (1e-2 if is_wide else 1e-4) ** (np.arange(count) / 99))


def solution_at(solver: Solver, penalty: float) -> Solution:
    """Stops short, at the last solution that does, if `max_terms` does not allow this penalty."""
    space, last = solver.penalty.space, Solution(solver.highest, solver.null)
    is_limited = space.max_terms < len(space)
    penalties = [penalty]
    if is_limited or 2 * last.point.beta.size > solver.losses.rows:
        strides = (solver.highest * _STRIDE ** np.arange(1, 40)).tolist()
        penalties = [*(each for each in strides if each > penalty), penalty]

    def solved(at: float) -> Solution:
        return Solution(at, solver.minimum(at, last.point, not is_limited and at != penalty))

    def fits(found: Solution) -> bool:
        return bool(solver.penalty.kept(found.point.beta).sum() <= space.max_terms)

    for each in penalties:
        if fits(found := solved(each)):
            last = found
            continue
        for _ in range(_BISECTIONS):
            middle = solved((last.penalty + found.penalty) / 2)
            last, found = (middle, found) if fits(middle) else (last, middle)
        break
    return last


@dataclass(frozen=True, eq=False)
class Path:
    """Only the chosen solution is needed to select, so the others are found on first use."""

    sample: Sample
    solver: Solver
    start: Fit
    chosen: Solution
    tuning: Tuning | None

    @property
    def kept(self) -> Mask:
        return np.asarray(self.solver.penalty.kept(self.chosen.point.beta)[0])

    @property
    def work(self) -> float:
        """Roughly the seconds that a rerun takes, from counts and sizes alone."""
        return _USUAL_STEPS * self.solver.effort + (self.tuning.work if self.tuning else 0)

    @cached_property
    def solutions(self) -> list[Solution]:
        """The solutions at glmnet's penalties, or at fewer where rows make each one costly."""
        penalties = usual_penalties(self.solver)
        penalties = penalties[penalties > self.chosen.penalty * (1 + 1e-12)][:100]
        stride = max(math.ceil(len(penalties) / self._affordable), 1)
        found, point = [], self.solver.null
        for penalty in penalties[::stride].tolist():
            point = self.solver.minimum(penalty, point)
            found.append(Solution(penalty, point))
        return [*found, self.chosen]

    @cached_property
    def steps(self) -> list[tuple[float, Move]]:
        """Each entry and exit, with the highest penalty tried at which it has happened."""
        prices, fit, found = self.solver.penalty, self.start, []
        depth = _BISECTIONS if self._affordable > _FEWEST_POINTS else 0
        pairs = pairwise(self.solutions)
        for penalty, point in (each for two in pairs for each in self._between(*two, depth)):
            kept = prices.kept(point.beta)[0]
            leavers = np.flatnonzero(fit.terms & ~kept)[::-1].tolist()
            for term in [*leavers, *self._entrants(point, kept & ~fit.terms)]:
                fit = fit.toggle(term)
                move = Move(term, bool(kept[term]), fit.deviance, fit.rank, None, None)
                found.append((penalty, move))
        return found

    @cached_property
    def shrinkage(self) -> Floats:
        """For each term, the share of its refitted size that the penalty takes off.

        Were the term that much smaller, it would leave (Lee, Sun, Sun and Taylor 2016).
        """
        solver, prices, point = self.solver, self.solver.penalty, self.chosen.point
        refitted = point.beta + solver.newton_step(point, prices.variables(self.kept[None]))
        left = np.bincount(prices.groups, (point.beta * refitted)[0])
        left = left / np.maximum(prices.lengths(refitted)[0] ** 2, 1e-300)
        return (1 - prices.by_term(left)).clip(0, 1)

    @property
    def _affordable(self) -> int:
        return max(int(_WORK / self.solver.losses.effort), _FEWEST_POINTS)

    def _entrants(self, point: Evaluation, is_new: Mask) -> list[int]:
        """Puts margins before their interactions, and otherwise the strongest first."""
        prices, margins = self.solver.penalty, self.solver.penalty.space.margins
        size, pull = (prices.by_term(prices.lengths(x)[0]) for x in (point.beta, point.gradient))
        terms = np.flatnonzero(is_new).tolist()
        return sorted(terms, key=lambda term: (len(margins[term]), -size[term], -pull[term]))

    def _between(self, high: Solution, low: Solution, depth: int) -> Iterator[Solution]:
        """Gives `low`, after enough solutions above it to put its changes in order."""
        ends = self.solver.penalty.lengths(np.vstack([high.point.beta, low.point.beta])) > 0
        if depth and low.penalty and np.count_nonzero(ends[0] != ends[1]) > 1:
            penalty = math.sqrt(high.penalty * low.penalty)
            middle = Solution(penalty, self.solver.minimum(penalty, high.point))
            yield from self._between(high, middle, depth - 1)
            yield from self._between(middle, low, depth - 1)
        else:
            yield low
