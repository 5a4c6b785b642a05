"""A generalised linear model's rows and likelihood, shared by all the fits of one search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import TypeVar

import numpy as np

from formsel.chunks.passes import Chunks, Task
from formsel.chunks.summaries import Average, Highest
from formsel.errors import FitError, listing
from formsel.families.base import Family, Responses
from formsel.search.fit import LEAST_DEVIANCE
from formsel.solvers.batch import Batch
from formsel.solvers.irls import EarlyStopping, Point, Solution, irls, newton_step, point_of
from formsel.solvers.likelihood import SharedLikelihood
from formsel.solvers.linear import LeastSquares
from formsel.solvers.parts import Objective, Part, Rowwise
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property

Result = TypeVar("Result")

FEWEST_COMPILED_CELLS = 2**25
_PART_CELLS = 2**21
_CACHED_CELLS, _TEMPORARIES = 2**20, 8
_UNCOPIED = 4  # times the rows, where a part need not copy its columns
_NO_COLUMNS = np.arange(0)
_MAX_SHAPE_ROUNDS = 100
_PERFECT = 1e-7  # a deviance


@dataclass(frozen=True, eq=False)
class Optimum:
    columns: Ints
    """Regressors, or one past the last for the intercept."""
    solution: Solution
    family: Family
    deviance: float
    """Where each model has its own shape, this is measured from a saturated model that has none,
    so that differences between models are likelihood ratios."""


@dataclass(frozen=True, eq=False)
class Generalised(SharedLikelihood):
    @cached_property
    def scales(self) -> Floats:
        summary = self.least_squares.summary
        return summary.scales[:-1] / math.sqrt(summary.weight)

    @cached_property
    def null(self) -> Optimum:
        return self.optimum(self.with_intercept(_NO_COLUMNS))

    @property
    def null_deviance(self) -> float:
        return self.null.deviance

    @cached_property
    def spans(self) -> Floats | None:
        """Each column's largest value, where passes are too costly to measure every step."""
        if self.training.batches.is_held:
            return None
        return self.parts(np.arange(len(self.scales))).gather(lambda part: part.spans()).value

    def with_intercept(self, regressors: Ints) -> Ints:
        return np.append(len(self.scales), regressors) if self.null_rank else regressors

    def parts(self, *columns: Ints) -> Chunks[Part]:
        """Gives the rows in parts that hold at least these columns."""
        if self.training.batches.is_held:
            return self._held
        wanted = np.array(list(dict.fromkeys(np.concatenate(columns).tolist())), dtype=np.intp)
        return self._parts_with(wanted[wanted < len(self.scales)])

    def run(self, task: Task[Result], *columns: Ints) -> Result:
        return self.parts(*columns).run(task)

    def optimum(
        self,
        columns: Ints,
        start: Floats | None = None,
        family: Family | None = None,
        tolerance: float = 1e-11,
    ) -> Optimum:
        return self.run(self.fitting(columns, start, family, None, tolerance), columns)

    def optima(self, columns: Sequence[Ints]) -> list[Optimum]:
        if not columns:
            return []
        return self.parts(*columns).run_together([self.fitting(each) for each in columns])

    def fitting(
        self,
        columns: Ints,
        start: Floats | None = None,
        family: Family | None = None,
        should_stop: EarlyStopping | None = None,
        tolerance: float = 1e-11,
        holds_shape: bool = False,
    ) -> Task[Optimum]:
        """A warm `start` that leads nowhere is replaced by a cold one."""
        family = family or self.family
        beta = (yield from self.cold_start(columns)) if start is None else start
        try:
            for _ in range(_MAX_SHAPE_ROUNDS):
                solution = yield from irls(
                    partial(self.point_at, family, columns),
                    beta,
                    None if self.spans is None else self.spans[columns],
                    bounded_steps=not family.link_function.has_response_units,
                    tolerance=tolerance,
                    unit=self._unit,
                    should_stop=should_stop,
                )
                if holds_shape or not family.has_shape:
                    deviance = solution.point.deviance if solution.floor is None else solution.floor
                    # Perfect fits tie: what is left of their deviance is only where each stopped.
                    least = LEAST_DEVIANCE if family.estimates_dispersion else _PERFECT
                    return Optimum(columns, solution, family, max(deviance, least))
                fitted = partial(_fitted, family, solution.point.objective)
                better = yield from family.with_best_shape(fitted)
                if family.distance_to(better) < 100 * tolerance**0.5:
                    shift = (yield partial(_saturated, family)) - self.saturated
                    return Optimum(columns, solution, family, solution.point.deviance + shift)
                beta, family = solution.beta, better
            raise FitError(
                f"The {listing(family.parameters)} of this family does not settle. Try one that "
                "estimates a dispersion instead."
            )
        except FitError:
            if start is None:
                raise
        return (yield from self.fitting(columns, tolerance=tolerance))

    def point_at(self, family: Family, columns: Ints, beta: Floats) -> Task[Point]:
        return self.point_under(methodcaller("likelihood", family, columns, beta), columns)

    def point_under(self, objective: Objective, columns: Ints) -> Task[Point]:
        """Sums an objective over the rows, for a Newton step in these columns."""
        return point_of(objective)

    def rank_of(self, optimum: Optimum) -> int:
        return len(optimum.columns)

    def null_deviance_at(self, family: Family) -> float:
        """Gives the null deviance at the shape of the final model, as R does."""
        if not family.has_shape:
            return self.null_deviance
        null = self.null.columns
        return self.run(self.fitting(null, None, family, holds_shape=True), null).deviance

    def cold_start(self, columns: Ints) -> Task[Floats]:
        if self.null_rank:
            return np.append(self.level, np.zeros(len(columns) - 1))
        return (yield from newton_step((yield from point_of(partial(_flat, self.level, columns)))))

    def nearest(self, optimum: Optimum, columns: Ints) -> Task[Floats]:
        """Gives a start for other columns, which is as close as can be to this fit."""
        point = yield from point_of(partial(_nearest, optimum.solution.point.objective, columns))
        return (yield from newton_step(point))

    def minus_two_log(self, deviance: Floats) -> Floats:
        return self.family.minus_two_log(deviance, self)

    def full(self) -> Optimum:
        """Fits every candidate, or none if they would leave no residual degree of freedom."""
        span = self.least_squares.empty()
        full = span.with_terms(~span.terms)
        if full.rank >= self.rows:
            return self.null
        return self.optimum(self.with_intercept(np.flatnonzero(full.basis)))

    def linear(self, optimum: Optimum) -> Floats:
        """Gives every row's linear predictor."""
        objective = optimum.solution.point.objective
        parts = self.parts(optimum.columns)
        return np.concatenate(parts.gather(lambda part: [part.under(objective).eta]))

    def pearson(self, family: Family, columns: Ints, point: Point) -> float:
        objective = point.objective
        return self.parts(columns).gather(lambda part: part.pearson(family, objective))

    def working(self, family: Family, columns: Ints, point: Point, wanted: Ints) -> LeastSquares:
        """The least-squares problem of one scoring step. Unwanted regressors are left out."""
        whole = self.training.spec
        spec = replace(whole, regressors=tuple(whole.regressors[index] for index in wanted))
        objective = point.objective

        def working(part: Part) -> Batch:
            batch = part.batch.working(family, part.under(objective).eta)
            return replace(batch, design=replace(batch.design, spec=spec))

        batches = self.parts(columns, wanted).map(working)
        problem = TrainingSample.of(batches, spec, self.training.totals).least_squares
        return replace(problem, estimates_dispersion=self.estimates_dispersion)

    @cached_property
    def _held(self) -> Chunks[Part]:
        return self._parts_with(np.arange(len(self.scales)))

    def _parts_with(self, regressors: Ints) -> Chunks[Part]:
        batches = self.training.reading(regressors)
        cells, kind, width = _PART_CELLS, Part, len(self.scales) + 1
        if not batches.is_held:  # a part that is built afresh for each pass should stay in cache
            cells = _CACHED_CELLS // (len(regressors) + _TEMPORARIES) * width
            if self.training.totals.rows * width >= FEWEST_COMPILED_CELLS:
                from formsel.solvers.compiled_parts import CompiledPart

                cells, kind = cells * _UNCOPIED, CompiledPart
        batches = batches.split(lambda each: each.slices(cells))
        means = self.training.least_squares.summary.means[:-1]
        return batches.map(partial(kind, means, self.scales, regressors))

    @cached_property
    def saturated(self) -> float:
        return self.parts(_NO_COLUMNS).gather(partial(_saturated, self.family))

    @cached_property
    def full_dispersion(self) -> float:
        """One value for every model, so that their quasi-likelihood scores can be compared."""
        optimum = self.full()
        pearson = self.pearson(self.family, optimum.columns, optimum.solution.point)
        return max(pearson / (self.rows - self.rank_of(optimum)), 1e-12 * self._unit)

    @cached_property
    def _averages(self) -> tuple[Average, Average, Highest[float]]:
        return self.parts(_NO_COLUMNS).gather(_averages)

    @cached_property
    def _unit(self) -> float:
        """Where the dispersion is free, the deviance scales with the weights and the response."""
        if not self.estimates_dispersion:
            return 1.0
        y, _, _ = self._averages
        each = y.value**2 / float(self.family.variance(np.array(y.value)))
        return min(1.0, y.weight * each)

    @cached_property
    def level(self) -> float:
        """A rough intercept for the model with no terms."""
        link, parts = self.family.link_function, self.parts(_NO_COLUMNS)
        y, offset, highest = self._averages
        mean = np.array(
            [np.clip(y.value, 1e-10, 1 - 1e-10) if self.family.predicts_probability else y.value]
        )
        level, top = float(link.linear(mean)[0]), highest.value
        if not link.is_multiplicative:
            return level - offset.value
        exposure = parts.gather(
            lambda part: float(np.sum(part.weights * np.exp(part.offset - top)))
        )
        return level - top - math.log(exposure / y.weight)


def _flat(level: float, columns: Ints, part: Part) -> Rowwise:
    """An objective whose Newton step from zero fits a constant by least squares."""
    return Rowwise(part.x(columns), part.weights, 0.0, part.weights * level, part.weights)


def _nearest(objective: Objective, columns: Ints, part: Part) -> Rowwise:
    found = part.under(objective)
    return found._replace(x=part.x(columns), score=found.curvature * (found.eta - part.offset))


def _averages(part: Part) -> tuple[Average, Average, Highest[float]]:
    offset = part.offset + np.zeros(len(part))
    return Average.of(part.batch.y, part.weights), Average.of(offset), Highest(offset.max())


def _fitted(family: Family, objective: Objective, part: Part) -> tuple[Responses, Floats]:
    return part.responses, family.mean(part.under(objective).eta)


def _saturated(family: Family, part: Part) -> float:
    return family.saturated(part.responses)
