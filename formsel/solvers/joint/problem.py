"""A joint model's rows and likelihood, which the fits of a generalised model then search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller

import numpy as np
from scipy import linalg

from formsel.chunks.passes import Chunks, Held, Task
from formsel.errors import FitError
from formsel.families.base import Family
from formsel.families.joint import JointFamily
from formsel.families.risk_sets import IS_EVENT, STRATUM
from formsel.solvers.batch import Batch
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.irls import Point
from formsel.solvers.joint.parts import JointPart
from formsel.solvers.linear import LeastSquares
from formsel.solvers.moments import Moments
from formsel.solvers.parts import Objective, Part
from formsel.solvers.sufficient import factorised
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property
from formsel.support.linalg import triangle

_PART_CELLS = 2**19
_STAND_IN = 0.25  # of an average row


@dataclass(frozen=True, eq=False)
class Joint(Generalised):
    family: JointFamily

    @cached_property
    def least_squares(self) -> LeastSquares:
        """Each regressor stands once for each equation."""
        plain = regressors_of(self.training, self.family)
        count = self.family.equations
        summary, x = plain.summary, plain.x
        factor = np.pad(np.kron(x, np.eye(count)), ((0, 1), (0, 1)))
        factor[-1, -1] = 1
        means, scales = (
            np.append(np.repeat(each[:-1], count), each[-1])
            for each in (summary.means, summary.scales)
        )
        summary = replace(summary, means=means, scales=scales, factor=np.asfortranarray(factor))
        owners = np.repeat(plain.owners, count)
        return replace(
            plain, summary=summary, owners=owners, rows=self.rows, null_rank=self.family.constants
        )

    @cached_property
    def rows(self) -> float:
        """A partial likelihood learns from the events alone, so they are what R's BIC counts."""
        if self.family.is_row_sum:
            return self.training.totals.repeats
        events: float = self.training.batches.first(_events)
        if not events:
            raise FitError("No event occurs in these rows, so there is nothing to fit.")
        return events

    @cached_property
    def saturated(self) -> float:
        return 0.0

    def slopes_of(self, regressors: Ints) -> Ints:
        count = self.family.equations
        return (count * regressors[:, None] + np.arange(count)).ravel()

    def with_intercept(self, regressors: Ints) -> Ints:
        return np.append(len(self.scales) + np.arange(self.null_rank), regressors)

    def parts(self, *columns: Ints) -> Chunks[Part]:
        slopes = np.concatenate([np.arange(0), *columns])
        return super().parts(slopes[slopes < len(self.scales)])

    def cold_start(self, columns: Ints) -> Task[Floats]:
        return np.append(self.start, np.zeros(len(columns) - self.null_rank))
        yield  # this makes it a task, though it needs no pass

    def nearest(self, optimum: Optimum, columns: Ints) -> Task[Floats]:
        """Thresholds that suit a strong model are too far apart for a weak one."""
        return (yield from self.cold_start(columns))

    @cached_property
    def start(self) -> Floats:
        return self.family.start(np.where(self._totals > 0, self._totals, self._stand_in))

    def working(self, family: Family, columns: Ints, point: Point, wanted: Ints) -> LeastSquares:
        return self.quadratic(point.objective, columns, wanted)

    def quadratic(self, objective: Objective, columns: Ints, wanted: Ints) -> LeastSquares:
        """Gives the least-squares form of one Newton step, with the constants profiled out."""
        parts, first = self.parts(columns, wanted), self.null_rank
        target, whole = parts.gather(methodcaller("normal_equations", objective, wanted))
        through = whole[first:, :first] @ np.linalg.pinv(whole[:first, :first], hermitian=True)
        information = whole[first:, first:] - through @ whole[:first, first:]
        products = target[first:] - through @ target[:first]
        explained = products @ linalg.lstsq(information, products, 1e-12)[0] if len(wanted) else 0
        gram = np.block([[information, products[:, None]], [products, explained + self.rows]])
        units, plain = np.append(self.scales[wanted], 1), self.least_squares
        gram *= np.outer(*[np.append(plain.varies[wanted], True)] * 2)
        origin = np.append(plain.summary.means[wanted], 0)
        moments = Moments(origin, np.array(self.weight), 0 * origin, gram * np.outer(units, units))
        root = np.kron(self.training.spec.penalty_root, np.eye(self.family.equations))[:, wanted]
        summary = factorised(moments, centre=True).summary
        summary = summary.penalised(root * self.family.penalty_scale**0.5)
        return replace(
            plain, summary=summary, owners=plain.owners[wanted], estimates_dispersion=False
        )

    def part_of(self, batch: Batch) -> JointPart:
        """Standardises any rows as this problem's own are."""
        return self._maker(np.arange(len(self.training.spec.regressors)))(batch)

    def completed(self, parts: Chunks[Part]) -> Chunks[Part]:
        """A fold may lack a rare class. Part of an average row then keeps its constant finite."""
        if not isinstance(parts, Held):
            return parts
        totals = parts.gather(lambda part: self.family.totals(part.batch.responses))
        if not len(absent := np.flatnonzero(totals == 0)):
            return parts
        batch = parts.chunks[0].batch.take(0 * absent)
        weights = 0 * absent + self._stand_in
        rows = Batch(batch.design, batch.y, frequencies=weights, detail=1.0 * absent[:, None])
        return Held([*parts.chunks, self.part_of(rows).at_centre()])

    def _parts_with(self, regressors: Ints) -> Chunks[Part]:
        regressors = np.unique(regressors // self.family.equations)
        batches = self.training.reading(regressors)
        if self.family.is_row_sum:
            # Each part gives a whole information matrix, and so should not be the smaller.
            cells = max(_PART_CELLS, (len(regressors) * self.family.equations) ** 2)
            batches = batches.split(lambda each: each.slices(cells))
        return self.completed(batches.map(self._maker(regressors)))

    def _maker(self, regressors: Ints) -> Callable[[Batch], JointPart]:
        means, family = self.training.least_squares.summary.means[:-1], self.family
        return partial(JointPart, family, means, self.scales[:: family.equations], regressors)

    @cached_property
    def _totals(self) -> Floats:
        family = self.family
        return self.training.reading(np.arange(0)).gather(lambda x: family.totals(x.responses))

    @property
    def _stand_in(self) -> float:
        return _STAND_IN * self.weight / self.training.totals.rows


def problem_of(training: TrainingSample, family: Family) -> Generalised:
    if isinstance(family, JointFamily):
        return Joint(training, family)
    return Generalised(training, family)


def regressors_of(training: TrainingSample, family: Family) -> LeastSquares:
    """Gives the problem that tells which regressors are aliased, with strata or with others."""
    plain = training.least_squares
    if family.is_row_sum or (root := training.batches.first(partial(_within, training))) is None:
        return plain
    factor = np.asfortranarray(np.pad(root, ((0, 1), (0, 1))))
    factor[-1, -1] = 1
    return replace(plain, summary=replace(plain.summary, factor=factor, is_clear_cut=False))


def _events(batch: Batch) -> float:
    assert batch.detail is not None
    return float(batch.independent @ batch.detail[:, IS_EVENT])


def _within(training: TrainingSample, batch: Batch) -> Floats | None:
    """Gives the root of the regressors, less each stratum's own means."""
    assert batch.detail is not None
    plain = training.least_squares
    strata = batch.detail[:, STRATUM].astype(np.intp)
    if not strata.any() or not len(plain.owners):
        return None
    x = batch.design.matrix() - plain.summary.means[:-1]
    sizes = np.bincount(strata).clip(1)
    for column in x.T:
        column -= (np.bincount(strata, column) / sizes)[strata]
    x *= np.sqrt(batch.responses.weights)[:, None]
    root = np.vstack([x, training.spec.penalty_root]) / plain.summary.scales[:-1]
    return np.asarray(
        triangle(root) * (np.linalg.norm(root, axis=0) > plain.summary.tolerance[:-1])
    )
