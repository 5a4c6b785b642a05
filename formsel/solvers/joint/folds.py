"""A joint model on some rows, judged on others: for `score="cv"`, and for the lasso."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, Self

import numpy as np

from formsel.chunks.passes import Chunks, Held
from formsel.families.joint import JointFamily
from formsel.search.losses import Basis, Evaluation, Losses, Standardised
from formsel.solvers.batch import Batch
from formsel.solvers.glm import GlmFit
from formsel.solvers.joint.parts import JointPart
from formsel.solvers.joint.problem import Joint
from formsel.solvers.losses import standardised
from formsel.solvers.parts import Objective, Part
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows are judged by what they add to the likelihood (Verweij and van Houwelingen 1993)."""

    parts: Sequence[tuple[int, JointPart]]
    """Each has the sign of its deviance."""

    @classmethod
    def of(cls, problem: Joint, batch: Batch, train: Mask, test: Mask) -> Self:
        signed = [(1, test)] if problem.family.is_row_sum else [(1, train | test), (-1, train)]
        return cls([(sign, problem.part_of(batch.take(rows))) for sign, rows in signed])

    def deviance(self, objective: Objective) -> float:
        total = sum(sign * part.local(objective).deviance for sign, part in self.parts)
        return total if np.isfinite(total) else np.inf


@dataclass(frozen=True, eq=False)
class JointFold:
    fit: GlmFit
    held_out: HeldOut

    @classmethod
    def of(cls, batch: Batch, family: JointFamily, train: Mask, test: Mask) -> Self:
        problem = Joint(TrainingSample.of_batch(batch.take(train)), family)
        return cls(GlmFit.empty(problem), HeldOut.of(problem, batch, train, test))

    def with_terms(self, terms: Mask) -> Self:
        return replace(self, fit=self.fit.with_terms(terms))

    def error(self) -> float:
        return self.held_out.deviance(self.fit.optimum.solution.point.objective)

    def errors(self, terms: Ints) -> Floats:
        return np.array([replace(self, fit=self.fit.toggle(x)).error() for x in terms.tolist()])


@dataclass(frozen=True, eq=False)
class JointLosses:
    problem: Joint
    basis: Basis
    fitted: Sequence[Chunks[Part]]
    weights: Floats
    judged: Sequence[HeldOut]
    held_out_weights: Floats
    rows: float

    is_quadratic = False

    @property
    def start(self) -> Floats:
        start = np.zeros((len(self.fitted), self.basis.shape[0]))
        start[:, start.shape[1] - self.problem.null_rank :] = self.problem.start
        return start

    @property
    def effort(self) -> float:
        width: int = self.basis.shape[0]
        return len(self.fitted) * (4e-4 + self.rows * (2e-7 + 4e-9 * width + 1e-10 * width**2))

    def at(self, beta: Floats) -> Evaluation:
        problem, first = self.problem, self.problem.null_rank
        columns = self._columns
        objectives = [
            partial(_likelihood, problem.family, columns, x[columns]) for x in beta @ self.basis
        ]
        loss, gradient = np.empty(len(beta)), np.empty((len(beta), len(columns)))
        for at, (parts, objective) in enumerate(zip(self.fitted, objectives, strict=True)):
            loss[at], gradient[at] = parts.gather(methodcaller("slope", objective))
        held_out = [x.deviance(each) for x, each in zip(self.judged, objectives, strict=False)]
        gradient = (self.basis @ np.roll(gradient, -first, axis=1).T).T / self.weights[:, None]
        loss = np.where(np.isfinite(loss), loss, np.inf) / (2 * self.weights)
        curvature = partial(self._curvature, objectives)
        return Evaluation(beta, loss, np.array(held_out or 0 * self.weights), gradient, curvature)

    @cached_property
    def _columns(self) -> Ints:
        return self.problem.with_intercept(np.arange(len(self.problem.scales)))

    def _curvature(self, objectives: list[Any], used: Ints) -> Floats:
        problem, rows = self.problem, self.basis[used]
        read = rows.indices[rows.indices < len(problem.scales)]
        slopes = problem.slopes_of(np.unique(read // problem.family.equations))
        rows = rows.toarray()[:, problem.with_intercept(slopes)]
        pairs = zip(self.fitted, objectives, strict=True)
        found = np.array([parts.gather(partial(_information, x, slopes)) for parts, x in pairs])
        return np.asarray(rows @ found @ rows.T / self.weights[:, None, None])


def _likelihood(family: JointFamily, columns: Ints, beta: Floats, part: Part) -> Any:
    return part.likelihood(family, columns, beta)


def _information(objective: Objective, slopes: Ints, part: Any) -> Floats:
    return np.asarray(part.local(objective).information(part.view_of(slopes)))


@dataclass(frozen=True, eq=False)
class JointRows:
    """Gives the lasso a joint family's losses, as `PenalisedRows` does for the other families."""

    problem: Joint

    @property
    def family(self) -> JointFamily:
        return self.problem.family

    @cached_property
    def standardised(self) -> Standardised:
        problem = self.problem
        found = standardised(
            replace(problem.training, least_squares=problem.least_squares), self.family
        )
        return found._replace(equations=self.family.equations)

    def loss(self, basis: Basis) -> Losses:
        problem = self.problem
        parts = problem.parts(np.arange(len(problem.scales)))
        weights = np.array([problem.weight])
        rows = problem.training.totals.repeats
        return JointLosses(problem, basis, [parts], weights, [], np.empty(0), rows)

    def fold_losses(
        self, basis: Basis, batch: Batch, numbers: Ints, splits: list[tuple[Mask, Mask]]
    ) -> Losses:
        problem, masks = self.problem, np.array(splits)[:, :, numbers]
        fitted = [problem.completed(Held([problem.part_of(batch.take(x))])) for x, _ in masks]
        judged = [HeldOut.of(problem, batch, train, test) for train, test in masks]
        weights, held = (masks @ batch.responses.weights).T
        rows = float((masks[:, 0] @ batch.repeats).min())
        return JointLosses(problem, basis, fitted, weights, judged, held, rows)

    def log_likelihood(self, deviance: Floats) -> Floats:
        return deviance / -2
