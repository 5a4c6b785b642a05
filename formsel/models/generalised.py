"""A generalised linear model's rows and likelihood, shared by all the fits of one search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import special

from formsel.arrays import Floats, Ints
from formsel.caching import cached_property
from formsel.chunks.passes import Chunks, Task
from formsel.chunks.summaries import Average, Highest
from formsel.errors import FitError
from formsel.models.families import LINKS, Family
from formsel.models.irls import Hopeless, Point, Solution, irls, newton_step, point_of
from formsel.models.linear import LeastSquares
from formsel.models.parts import Objective, Part, Rowwise
from formsel.models.population import Population
from formsel.models.sample import Sample
from formsel.models.theta import Counts, best_theta

Result = TypeVar("Result")

_PART_CELLS = 2**21
_NO_COLUMNS = np.arange(0)
_MAX_THETA_ROUNDS = 100
_PERFECT = 1e-7
_LOG_LARGE_SHAPE = 6.0  # from here, the terms that the series leaves out are under 1e-16


@dataclass(frozen=True, eq=False)
class Optimum:
    columns: Ints
    """Regressors, or one past the last for the intercept."""
    solution: Solution
    family: Family
    deviance: float
    """A negative binomial's is measured from Poisson's saturated model, which does not move with
    theta, so that differences between models are likelihood ratios."""


@dataclass(frozen=True, eq=False)
class Generalised:
    population: Population
    family: Family

    @property
    def rows(self) -> float:
        return self.population.totals.repeats

    @property
    def null_rank(self) -> int:
        return self.population.least_squares.null_rank

    @property
    def estimates_dispersion(self) -> bool:
        return self.family.estimates_dispersion

    @property
    def extra_parameters(self) -> int:
        return int(self.family.name not in ("binomial", "poisson"))

    @cached_property
    def scales(self) -> Floats:
        summary = self.population.least_squares.summary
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
        if self.population.samples.is_held:
            return None
        return self.parts(np.arange(len(self.scales))).gather(Part.spans).value

    def with_intercept(self, regressors: Ints) -> Ints:
        return np.append(len(self.scales), regressors) if self.null_rank else regressors

    def parts(self, *columns: Ints) -> Chunks[Part]:
        """With at least these columns."""
        if self.population.samples.is_held:
            return self._held
        return self._parts_with(np.setdiff1d(np.concatenate(columns), len(self.scales)))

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
        hopeless: Hopeless | None = None,
        tolerance: float = 1e-11,
    ) -> Task[Optimum]:
        """A warm `start` that leads nowhere is replaced by a cold one."""
        family = family or self.family
        beta = (yield from self.cold_start(columns)) if start is None else start
        try:
            for _ in range(_MAX_THETA_ROUNDS):
                solution = yield from irls(
                    partial(_point_at, family, columns),
                    beta,
                    None if self.spans is None else self.spans[columns],
                    bounded_steps=family.link != "inverse",
                    tolerance=tolerance,
                    unit=self._unit,
                    hopeless=hopeless,
                )
                if family.name != "negative_binomial":
                    deviance = solution.point.deviance if solution.floor is None else solution.floor
                    # Perfect fits tie: what is left of their deviance is only where each stopped.
                    least = 1e-300 if family.estimates_dispersion else _PERFECT
                    return Optimum(columns, solution, family, max(deviance, least))
                counted = partial(_counted, family, solution.point.objective)
                theta = yield from best_theta(counted, family.theta)
                if family.theta and abs(math.log(theta / family.theta)) < 100 * tolerance**0.5:
                    shift = (yield partial(_saturated, family)) - self._saturated
                    return Optimum(columns, solution, family, solution.point.deviance + shift)
                beta, family = solution.beta, replace(family, theta=theta)
            raise FitError(
                'The negative binomial\'s theta does not settle. Try family="quasipoisson".'
            )
        except FitError:
            if start is None:
                raise
        return (yield from self.fitting(columns, tolerance=tolerance))

    def cold_start(self, columns: Ints) -> Task[Floats]:
        if self.null_rank:
            return np.append(self._level, np.zeros(len(columns) - 1))
        return (yield from newton_step((yield from point_of(partial(_flat, self._level, columns)))))

    def minus_two_log(self, deviance: Floats) -> Floats:
        if self.family.name == "gamma":  # as R's, with the dispersion at deviance / weight
            total = self.population.least_squares.summary.weight
            each = _gamma_normaliser(np.log(total) - np.log(deviance)) - 0.5
            return np.asarray(self._saturated - 2 * total * each)
        if self.family.name == "quasipoisson":
            return (deviance + self._saturated) / self._full_dispersion
        return deviance + self._saturated

    def pearson(self, family: Family, columns: Ints, point: Point) -> float:
        objective = point.objective
        return self.parts(columns).gather(lambda part: part.pearson(family, objective))

    def working(self, family: Family, columns: Ints, point: Point, wanted: Ints) -> LeastSquares:
        """The least-squares problem of one scoring step. Unwanted regressors are left out."""
        whole = self.population.encoding
        encoding = replace(whole, regressors=tuple(whole.regressors[index] for index in wanted))
        objective = point.objective

        def working(part: Part) -> Sample:
            sample = part.sample.working(family, part.under(objective).eta)
            return replace(sample, design=replace(sample.design, encoding=encoding))

        samples = self.parts(columns, wanted).map(working)
        problem = Population.of(samples, encoding, self.population.totals).least_squares
        return replace(problem, estimates_dispersion=self.estimates_dispersion)

    @cached_property
    def _held(self) -> Chunks[Part]:
        return self._parts_with(np.arange(len(self.scales)))

    def _parts_with(self, regressors: Ints) -> Chunks[Part]:
        samples = self.population.reading(regressors)
        # A part that is built afresh for each pass should stay in cache.
        cells = _PART_CELLS // (1 if samples.is_held else 4)
        samples = samples.split(lambda each: each.slices(cells))
        means = self.population.least_squares.summary.means[:-1]
        return samples.map(partial(Part, means, self.scales, regressors))

    @cached_property
    def _saturated(self) -> float:
        return self.parts(_NO_COLUMNS).gather(partial(_saturated, self.family))

    @cached_property
    def _full_dispersion(self) -> float:
        """One value for every model, so that their quasi-likelihood scores can be compared."""
        span = self.population.least_squares.empty()
        full = span.with_terms(~span.terms)
        usable = full.rank < self.rows
        optimum = (
            self.optimum(self.with_intercept(np.flatnonzero(full.basis))) if usable else self.null
        )
        pearson = self.pearson(self.family, optimum.columns, optimum.solution.point)
        return max(pearson / (self.rows - len(optimum.columns)), 1e-12 * self._unit)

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
    def _level(self) -> float:
        """About the intercept of the model with no terms."""
        link, parts = self.family.link, self.parts(_NO_COLUMNS)
        y, offset, highest = self._averages
        mean = np.array(
            [np.clip(y.value, 1e-10, 1 - 1e-10) if self.family.is_binomial else y.value]
        )
        level, top = float(LINKS[link].linear(mean)[0]), highest.value
        if link != "log":
            return level - offset.value
        exposure = parts.gather(
            lambda part: float(np.sum(part.weights * np.exp(part.offset - top)))
        )
        return level - top - math.log(exposure / y.weight)


def _gamma_normaliser(log_shape: Floats) -> Floats:
    """Gives k log k - k - log Gamma(k), by Stirling's series where those terms would cancel."""
    small = np.exp(np.minimum(log_shape, _LOG_LARGE_SHAPE))
    direct = small * (np.log(small) - 1) - special.gammaln(small)
    inverse = np.exp(-np.maximum(log_shape, _LOG_LARGE_SHAPE))
    series = (log_shape - math.log(2 * math.pi)) / 2 - inverse / 12 + inverse**3 / 360
    return np.asarray(np.where(log_shape < _LOG_LARGE_SHAPE, direct, series))


def _point_at(family: Family, columns: Ints, beta: Floats) -> Task[Point]:
    return point_of(lambda part: part.likelihood(family, columns, beta))


def _flat(level: float, columns: Ints, part: Part) -> Rowwise:
    """Its Newton step from zero fits a constant by least squares."""
    return Rowwise(part.x(columns), part.weights, 0.0, part.weights * level, part.weights)


def _averages(part: Part) -> tuple[Average, Average, Highest[float]]:
    offset = part.offset + np.zeros(len(part))
    return Average.of(part.sample.y, part.weights), Average.of(offset), Highest(offset.max())


def _counted(family: Family, objective: Objective, part: Part) -> tuple[Counts, Floats]:
    return part.counts, family.mean(part.under(objective).eta)


def _saturated(family: Family, part: Part) -> float:
    """-2 log likelihood where every mean equals its response, as far as the rows alone fix it."""
    sample, y = part.sample, part.sample.y
    if family.is_count:
        return part.counts.saturated(family.theta)
    if not family.is_binomial:
        return 2 * float(part.weights @ np.log(y))
    if ((y == 0) | (y == 1)).all():
        return 0.0
    trials = sample.prior if sample.trials is None else sample.trials
    events = trials * y
    choose = -special.betaln(events + 1, trials - events + 1) - np.log1p(trials)
    entropy = special.entr(y) + special.entr(1 - y)
    return float(-2 * part.weights @ np.where(entropy > 0, choose / trials - entropy, 0))
