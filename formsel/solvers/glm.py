"""The `Fit` of a generalised linear model: warm starts, and bounds that spare most refits."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from formsel.chunks.passes import Task
from formsel.search.fit import LEAST_DEVIANCE, Contest, NeighbourBounds, Neighbours
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.irls import EarlyStopping
from formsel.solvers.linear import LinearFit
from formsel.solvers.one_step import OneStep, OneStepEstimate
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_CLEAR_LOSS = 1e-9  # of a merit; a hundred times what the rules count as a tie
_EVERY_MOVE = Contest(lambda at, deviance, rank: np.zeros(len(at)), np.inf)


@dataclass(frozen=True, eq=False)
class GlmFit:
    likelihood: Generalised
    span: LinearFit
    """The same terms by least squares, which settles ranks and aliasing."""
    optimum: Optimum
    _neighbours: dict[int, "GlmFit"] = field(default_factory=dict)

    @classmethod
    def empty(cls, problem: Generalised) -> "GlmFit":
        return cls(problem, problem.least_squares.empty(), problem.null)

    @property
    def terms(self) -> Mask:
        return self.span.terms

    @property
    def rank(self) -> int:
        return self.span.rank

    @property
    def deviance(self) -> float:
        return self.optimum.deviance

    @property
    def effort(self) -> float:
        rows = self.likelihood.training.totals.rows
        seconds = 6e-4 + rows * (1e-7 + 8e-9 * self.rank + 1.5e-10 * self.rank**2)
        return seconds * (1 if self.optimum.family.has_deviance_bounds else 3)

    def rank_with(self, terms: Mask) -> int:
        return self.span.rank_with(terms)

    def add1_drop1_bounds(self, terms: Ints) -> NeighbourBounds:
        return self._bounds(terms)[0]

    def add1_drop1(self, terms: Ints, contest: Contest | None = None) -> Neighbours:
        (deviance, likely, rank), estimates = self._bounds(terms)
        contest, everyone = contest or _EVERY_MOVE, np.arange(len(terms))
        hopes, bar = contest.merit(everyone, deviance, rank), contest.bar
        likely_merits = contest.merit(everyone, likely, rank)
        order = np.argsort(likely_merits, kind="stable").tolist()

        def merit(at: int, value: float) -> float:
            one = everyone[at : at + 1]
            return float(contest.merit(one, np.array([max(value, LEAST_DEVIANCE)]), rank[one])[0])

        def loses(hope: float) -> bool:
            """A bound that merely ties would be taken for the move's deviance, and might win."""
            return hope > bar + _CLEAR_LOSS * max(abs(bar), 1)  # a NaN rules nothing out

        def should_stop(at: int, floor: float, so_far: float) -> bool:
            nonlocal bar
            if len(batch) > 1:  # a rival need not have finished to set the bar
                bar = min(bar, merit(at, so_far))
            return floor > -np.inf and loses(merit(at, floor))

        # One by one, each fit raises the bar for the next. Where passes are costly, the likeliest
        # shares them with the rivals that it is unlikely to rule out, and then the rest share them.
        is_bounded = self.optimum.family.has_deviance_bounds
        batches = [[at] for at in order]
        if not self.likelihood.training.batches.is_held:
            batches = [order]
            if is_bounded and bar < np.inf:
                first = [at for at in order if hopes[at] <= likely_merits[order[0]]]
                batches = [first, [at for at in order if at not in first]]
        deviance[rank == self.rank] = self.deviance
        for batch in batches:
            moves = {
                at: (self.span.toggle(terms[at]), estimates[at].beta, partial(should_stop, at))
                for at in batch
                if rank[at] != self.rank and not loses(float(hopes[at]))
            }
            for at, fit in zip(moves, self._moved(list(moves.values())), strict=True):
                deviance[at] = fit.deviance
                if fit.optimum.solution.floor is None and merit(at, fit.deviance) <= bar:
                    self._neighbours.clear()
                    self._neighbours[int(terms[at])] = fit
                    bar = merit(at, fit.deviance)
        return Neighbours(deviance, rank)

    def toggle(self, term: int) -> "GlmFit":
        fit = self._neighbours.get(term) or self._moved_to(self.span.toggle(term))
        self._neighbours.clear()  # or a search's first model would keep all later ones alive
        return fit

    def with_terms(self, terms: Mask) -> "GlmFit":
        return self if (terms == self.terms).all() else self._moved_to(self.span.with_terms(terms))

    def quadratic(self, terms: Mask) -> LinearFit | None:
        if self.optimum.solution.diverging:
            return None
        optimum = self.optimum
        wanted = np.flatnonzero(terms[self.span.likelihood.owners])
        working = self.likelihood.working(
            optimum.family, optimum.columns, optimum.solution.point, wanted
        )
        return working.empty().with_terms(self.terms)

    def _bounds(self, terms: Ints) -> tuple[NeighbourBounds, list[OneStepEstimate]]:
        rank = self.span.add1_drop1(terms).rank
        estimates = self._one_step.estimates(terms, self.terms[terms], rank - self.rank)
        floors = np.array([estimate.floor for estimate in estimates])
        if not self.optimum.family.has_deviance_bounds:
            # All that is known is that a smaller model fits no better.
            floors = np.where(self.terms[terms], self.deviance, LEAST_DEVIANCE)
        likely = np.array([estimate.deviance for estimate in estimates])
        return NeighbourBounds(floors, likely, rank), estimates

    @property
    def beta(self) -> Floats:
        """The coefficients of every column of the problem, which are zero outside the model."""
        return self._one_step.beta

    @cached_property
    def _one_step(self) -> OneStep:
        return OneStep(self.likelihood, self.optimum)

    def _moved_to(self, span: LinearFit) -> "GlmFit":
        return self._moved([(span, None, None)])[0]

    def _moved(
        self, moves: list[tuple[LinearFit, Floats | None, EarlyStopping | None]]
    ) -> list["GlmFit"]:
        if not moves:
            return []
        read = np.flatnonzero(np.any([self.span.basis, *(move[0].basis for move in moves)], axis=0))
        return self.likelihood.parts(read).run_together([self._moving(*move) for move in moves])

    def _moving(
        self, span: LinearFit, beta: Floats | None, should_stop: EarlyStopping | None
    ) -> Task["GlmFit"]:
        problem, solution, family = self.likelihood, self.optimum.solution, self.optimum.family
        columns = problem.with_intercept(np.flatnonzero(span.basis))
        start: Floats | None = (self.beta if beta is None else beta)[columns]
        if (self.span.basis & ~span.basis).any():
            if solution.diverging:  # its huge coefficients are a worse start than none
                start = None
            elif beta is None:
                start = yield from problem.nearest(self.optimum, columns)
        should_stop = should_stop if family.has_deviance_bounds else None
        optimum = yield from problem.fitting(columns, start, family, should_stop)
        return GlmFit(problem, span, optimum)
