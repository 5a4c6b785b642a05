"""Generalised linear models with absorbed factors, which each Newton step eliminates afresh."""

from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from formsel.chunks.passes import Chunks, Task
from formsel.families.base import Family
from formsel.search.fit import Fit
from formsel.solvers.absorbed.design import AbsorbedDesign, Sums
from formsel.solvers.absorbed.linear import AbsorbedFit, Equations, least_squares_fit
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.glm import GlmFit
from formsel.solvers.irls import EarlyStopping, Point, least_loss, most_gain, point_of
from formsel.solvers.one_step import LONGEST_START, OneStepEstimate
from formsel.solvers.parts import Moves, Part, expected
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_NEAR_BOUND = 1e-12


@dataclass(frozen=True, eq=False)
class AbsorbedGeneralised(Generalised):
    """A model's `columns` say which regressors may move, and its coefficients are all there are."""

    @cached_property
    def design(self) -> AbsorbedDesign:
        return self.span.equations.design

    @cached_property
    def span(self) -> AbsorbedFit:
        """The least-squares fit with no terms."""
        return least_squares_fit(self.training)

    @cached_property
    def spans(self) -> None:
        return None

    def with_intercept(self, regressors: Ints) -> Ints:
        return regressors

    def parts(self, *columns: Ints) -> Chunks[Part]:
        return self.design.parts

    def point_at(self, family: Family, columns: Ints, beta: Floats) -> Task[Point]:
        point = yield from super().point_at(family, columns, beta)
        return point._replace(own_step=partial(self._step, point.gram, columns))

    def cold_start(self, columns: Ints) -> Task[Floats]:
        """A level whose rows are all at one bound starts near it, which spares many steps."""
        beta, link, design = self.design.flat(self.level), self.family.link_function, self.design
        factors = design.factors_of(self.terms_of(columns))
        if factors and "separation" in self.family.checks and not link.has_response_units:
            at = design.ranks.positions(factors)
            above_zero, below_one = (yield methodcaller("sides"))[at].T
            effects, is_rate = np.zeros(len(at)), self.family.predicts_probability
            low, high = link.linear(np.array([_NEAR_BOUND, 1 - _NEAR_BOUND]))
            effects[above_zero == 0] = low - self.level * is_rate
            effects[(below_one == 0) & is_rate] = high - self.level
            beta[design.intercept + 1 + at] = effects
        return beta

    def is_separated(self, optimum: Optimum) -> bool:
        """Many warm starts in a row may push rows so far out that no step is left to show it."""
        objective = optimum.solution.point.objective
        if optimum.solution.diverging or not self.parts().gather(
            methodcaller("flat_rows", objective)
        ):
            return optimum.solution.diverging
        return self.optimum(optimum.columns, None, optimum.family).solution.diverging

    def rank_of(self, optimum: Optimum) -> int:
        return self.span.rank_with(self.terms_of(optimum.columns))

    def full(self) -> Optimum:
        full = self.span.with_terms(~self.span.terms)
        return self.null if full.rank >= self.rows else self.optimum(np.flatnonzero(full.basis))

    def terms_of(self, columns: Ints) -> Mask:
        problem = self.least_squares
        return np.isin(np.arange(problem.term_count), problem.owners[columns])

    def local(self, optimum: Optimum, terms: Mask, is_expected: bool) -> AbsorbedFit:
        """Gives the least-squares model of one step, by expected or observed information."""
        beta, point = optimum.solution.beta, optimum.solution.point
        if is_expected:
            point = self.run(point_of(expected(optimum.family, optimum.columns, beta)))
        return Equations.at(self.design, Sums(*point.gram), beta, self.estimates_dispersion).fit(
            terms
        )

    def _step(self, sums: Any, columns: Ints) -> Floats:
        return Equations(self.design, sums).fit(self.terms_of(columns)).beta


@dataclass(frozen=True, eq=False)
class _OneStep:
    problem: AbsorbedGeneralised
    optimum: Optimum
    terms: Mask

    @cached_property
    def local(self) -> AbsorbedFit:
        return self.problem.local(self.optimum, self.terms, is_expected=False)

    def estimates(self, terms: Ints, leaving: Mask, df: Ints) -> list[OneStepEstimate]:
        """The bounds are those of `OneStep`. A move that goes far gives no start."""
        deviance, solution, local = self.optimum.deviance, self.optimum.solution, self.local
        found = [OneStepEstimate(deviance, deviance) for _ in terms]
        if not len(moving := np.flatnonzero(df)):
            return found
        fits = [local.toggle(int(term)) for term in terms[moving]]
        steps = np.column_stack([fit.beta - solution.beta for fit in fits])
        measure = methodcaller("reach", solution.point.objective, Moves(steps))
        every, live, _ = (each.value for each in self.problem.parts().gather(measure))
        for at, fit, step, far, reach in zip(moving, fits, steps.T, every, live, strict=True):
            change, start = abs(fit.deviance - local.deviance), None
            if leaving[at]:
                likely, floor = (
                    deviance + change,
                    deviance + float(least_loss(np.array(change), reach)),
                )
            else:
                reach = reach if fit.rank - local.rank == df[at] else np.inf
                likely, floor = deviance - change, deviance - float(most_gain(change, reach))
            if far < LONGEST_START:
                start = solution.beta + step
            found[at] = OneStepEstimate(max(likely, 1e-300), max(floor, 1e-300), start)
        return found


@dataclass(frozen=True, eq=False)
class AbsorbedGlmFit(GlmFit):
    likelihood: AbsorbedGeneralised
    span: Any
    """An `AbsorbedFit`, which has all that a `GlmFit` asks of its span."""

    @classmethod
    def empty(cls, problem: Any) -> GlmFit:
        return cls(problem, problem.span, problem.null)

    @property
    def effort(self) -> float:
        rows, width = self.likelihood.training.totals.rows, self.likelihood.design.intercept
        return float(4 * (self.span.effort + rows * (2e-7 + 1e-8 * width)))

    @property
    def beta(self) -> Floats:
        return self.optimum.solution.beta

    def quadratic(self, terms: Mask) -> Any:
        if self.optimum.solution.diverging:
            return None
        return self.likelihood.local(self.optimum, self.terms, is_expected=True)

    @cached_property
    def _one_step(self) -> Any:
        return _OneStep(self.likelihood, self.optimum, self.terms)

    def _moving(
        self, span: Any, beta: Floats | None, should_stop: EarlyStopping | None
    ) -> Task[GlmFit]:
        problem, family, columns = self.likelihood, self.optimum.family, np.flatnonzero(span.basis)
        is_within = not (span.terms & ~self.terms).any()
        if is_within and span.rank == self.rank:
            return AbsorbedGlmFit(problem, span, replace(self.optimum, columns=columns))
        if beta is None and not (self.terms & ~span.terms).any():
            beta = self.optimum.solution.beta
        should_stop = should_stop if family.has_deviance_bounds else None
        optimum = yield from problem.fitting(columns, beta, family, should_stop)
        return AbsorbedGlmFit(problem, span, optimum)


def span_of(fit: Fit) -> AbsorbedFit | None:
    """Gives the same terms by least squares, if the fit's search absorbs factors."""
    span = fit.span if isinstance(fit, AbsorbedGlmFit) else fit
    return span if isinstance(span, AbsorbedFit) else None
