"""Generalised linear models with absorbed factors, which each Newton step eliminates afresh."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from operator import methodcaller
from typing import Any

import numpy as np

from formsel.chunks.passes import Chunks, Task
from formsel.search.fit import Fit
from formsel.solvers.absorbed.design import AbsorbedDesign, Scope
from formsel.solvers.absorbed.linear import AbsorbedFit, Equations, least_squares_fit
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.glm import GlmFit
from formsel.solvers.irls import EarlyStopping, Point, least_loss, most_gain
from formsel.solvers.one_step import LONGEST_START, OneStepEstimate
from formsel.solvers.parts import Moves, Objective, Part, expected
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.levels import BorderedSystem, LevelSums, UnsettledError

_NEAR_BOUND = 1e-12
_STEP_TOLERANCE = 1e-4
_LONGEST_STEP = 4.0  # of one level, on a log or logit scale
_SCOPES = 64
_PATIENCE = 60  # iterations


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

    def point_under(self, objective: Objective, columns: Ints) -> Task[Point]:
        scope, size = self._scope(tuple(columns)), self.design.size
        deviance, sums = yield methodcaller("step_sums", objective, scope)
        if not np.isfinite(deviance):
            return Point(objective, np.inf, np.empty(0), np.empty(0))
        longest = np.inf if self.family.link_function.has_response_units else _LONGEST_STEP
        step = partial(_step, sums, scope, size, longest)
        return Point(objective, deviance, scope.spread(sums.right, size), sums.gram, step)

    def cold_start(self, columns: Ints) -> Task[Floats]:
        """A level whose rows are all at one bound starts near it, which spares many steps."""
        beta = self.design.flat(self.level)
        link = self.family.link_function
        design = self.design
        factors = design.factors_of(self.terms_of(columns))
        if factors and "separation" in self.family.checks and not link.has_response_units:
            at = design.ranks.positions(factors)
            above_zero, below_one = (yield methodcaller("sides"))[at].T
            effects = np.zeros(len(at))
            low, high = link.linear(np.array([_NEAR_BOUND, 1 - _NEAR_BOUND]))
            if self.family.predicts_probability:
                effects[above_zero == 0] = low - self.level
                effects[below_one == 0] = high - self.level
            else:
                effects[above_zero == 0] = low
            beta[design.intercept + 1 + at] = effects
        return beta

    def rank_of(self, optimum: Optimum) -> int:
        return self.span.rank_with(self.terms_of(optimum.columns))

    def full(self) -> Optimum:
        full = self.span.with_terms(~self.span.terms)
        return self.null if full.rank >= self.rows else self.optimum(np.flatnonzero(full.basis))

    def terms_of(self, columns: Ints) -> Mask:
        problem = self.least_squares
        return np.isin(np.arange(problem.term_count), problem.owners[columns])

    def local(self, optimum: Optimum, terms: Mask) -> AbsorbedFit:
        """Gives the least-squares model of one scoring step."""
        beta = optimum.solution.beta
        return self.equations(expected(optimum.family, optimum.columns, beta), beta).fit(terms)

    def equations(self, objective: Objective, beta: Floats) -> Equations:
        sums = self.design.sums_under(objective)
        return Equations.at(self.design, sums, beta, self.estimates_dispersion)

    @cached_property
    def _scope(self) -> Callable[[tuple[int, ...]], Scope]:
        design = self.design
        return lru_cache(_SCOPES)(lambda columns: design.scope(np.array(columns, dtype=np.intp)))


def _step(sums: LevelSums, scope: Scope, size: int, longest: float) -> Floats:
    """A level that would overshoot is damped on its own, or it would hold back all the others."""
    needed = np.abs(sums.right[len(sums.gram) :]) / longest - sums.among.diagonal()
    damping = needed.clip(0) if needed.max() > 0 else None
    system = BorderedSystem(sums, scope.counts, damping, _STEP_TOLERANCE)
    return scope.spread(system.coefficients(sums.right), size)


@dataclass(frozen=True, eq=False)
class _OneStep:
    problem: AbsorbedGeneralised
    optimum: Optimum
    terms: Mask
    _known: dict[int, OneStepEstimate] = field(default_factory=dict)

    @cached_property
    def local(self) -> AbsorbedFit | None:
        """Separation can leave two factors' equations so ill-conditioned that refits cost less."""
        solution = self.optimum.solution
        equations = self.problem.equations(solution.point.objective, solution.beta)
        with suppress(UnsettledError):
            return replace(equations, patience=_PATIENCE).fit(self.terms)
        return None

    def estimates(self, terms: Ints, leaving: Mask, df: Ints) -> list[OneStepEstimate]:
        """The bounds are those of `OneStep`. A move that goes far gives no start."""
        deviance, fits = self.optimum.deviance, {}
        for term, own_df in zip(terms.tolist(), df.tolist(), strict=True):
            if term not in self._known:
                self._known[term] = OneStepEstimate.of(deviance, 0 if own_df > 0 else deviance)
                if own_df and self.local is not None:
                    with suppress(UnsettledError):
                        fits[term, own_df] = self.local.toggle(term)
        if fits:
            self._known.update(self._bounded(fits))
        return [self._known[term] for term in terms.tolist()]

    def _bounded(
        self, fits: dict[tuple[int, int], AbsorbedFit]
    ) -> Iterator[tuple[int, OneStepEstimate]]:
        """Takes the fits by the term that moves, and the degrees of freedom that it brings."""
        deviance, solution, local = self.optimum.deviance, self.optimum.solution, self.local
        assert local is not None
        steps = np.column_stack([fit.beta - solution.beta for fit in fits.values()])
        measure = methodcaller("reach", solution.point.objective, Moves(steps))
        every, live, _ = (each.value for each in self.problem.parts().gather(measure))
        for at, ((term, df), fit) in enumerate(fits.items()):
            change = abs(fit.deviance - local.deviance)
            if df < 0:
                likely, floor = change, float(least_loss(np.array(change), live[at]))
            else:
                reach = live[at] if fit.rank - local.rank == df else np.inf
                likely, floor = -change, -float(most_gain(change, reach))
            start = solution.beta + steps[:, at] if every[at] < LONGEST_START else None
            yield term, OneStepEstimate.of(deviance + likely, deviance + floor, start)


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

    def is_idle(self, term: int) -> bool:
        return bool(self.span.is_idle(term))

    def quadratic(self, terms: Mask) -> Any:
        if self.optimum.solution.diverging:
            return None
        return self.likelihood.local(self.optimum, self.terms)

    @cached_property
    def _one_step(self) -> Any:
        return _OneStep(self.likelihood, self.optimum, self.terms)

    def _moving(
        self, span: Any, beta: Floats | None, should_stop: EarlyStopping | None
    ) -> Task[GlmFit]:
        problem = self.likelihood
        family = self.optimum.family
        columns = np.flatnonzero(span.basis)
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
