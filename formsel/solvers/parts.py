"""One chunk of a generalised model's rows, and what a pass of its fit asks of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import blas

from formsel.chunks.summaries import Highest
from formsel.design.spec import unset_matrix
from formsel.families.base import Family, Loss, Responses
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property
from formsel.support.linalg import triangle

_NEGLIGIBLE = 1e-9


class Rowwise(NamedTuple):
    """An objective at one set of coefficients. The rows' weights are included."""

    x: Floats
    eta: Floats
    deviance: float
    score: Floats
    curvature: Floats


Objective = Callable[["Part"], Rowwise]


class Part:
    """Some rows as standardised regressors and, numbered after those, a column of ones."""

    def __init__(self, means: Floats, scales: Floats, wanted: Ints, batch: Batch) -> None:
        self.batch = batch
        # The ones lie first, as in a model, so that a model of the first columns is a view.
        self._x = unset_matrix(len(batch), 1 + len(wanted))
        self._x[:, 0] = 1
        standardise(batch.design.columns(wanted), means[wanted], scales[wanted], self._x[:, 1:])
        self._at = np.zeros(len(means) + 1, dtype=np.intp)
        self._at[wanted] = np.arange(1, 1 + len(wanted))
        self.offset = 0.0 if batch.offset is None else batch.offset
        self.weights = np.ones(len(batch)) if batch.weights is None else batch.weights
        # One fit asks for the same things several times in a row.
        self._columns: tuple[Ints, Floats] | None = None
        self._loss: tuple[Family, Loss] | None = None
        self._rowwise: tuple[Objective, Rowwise] | None = None

    def __len__(self) -> int:
        return len(self.batch)

    @cached_property
    def responses(self) -> Responses:
        return Responses(self.batch.y, self.weights, self.batch.trials_per_repeat)

    def copy_of(self, columns: Ints) -> Floats:
        return self._x[:, self._at[columns]]

    def view_of(self, columns: Ints) -> Floats:
        """Nothing may write to it, since it is a copy only if the columns lie apart."""
        at = self._at[columns].tolist()
        if at and at == list(range(at[0], at[0] + len(at))):
            return self._x[:, at[0] : at[-1] + 1]
        return self.copy_of(columns)

    def x(self, columns: Ints) -> Floats:
        if self._columns is None or self._columns[0] is not columns:
            self._columns = columns, self.view_of(columns)
        return self._columns[1]

    def under(self, objective: Objective) -> Rowwise:
        if self._rowwise is None or self._rowwise[0] is not objective:
            self._rowwise = objective, objective(self)
        return self._rowwise[1]

    def spans(self) -> Highest[Floats]:
        return Highest(largest(self._x)[self._at])

    def loss_of(self, family: Family) -> Loss:
        return family.loss(self.batch.y)

    def likelihood(self, family: Family, columns: Ints, beta: Floats) -> Rowwise:
        if self._loss is None or self._loss[0] != family:
            self._loss = family, self.loss_of(family)
        x, weights = self.x(columns), self.batch.weights
        eta = x @ beta + self.offset
        with np.errstate(all="ignore"):
            half, score, curvature = self._loss[1](eta)
            if weights is None:
                return Rowwise(x, eta, 2 * float(half.sum()), score, curvature)
            return Rowwise(x, eta, 2 * float(half @ weights), score * weights, curvature * weights)

    def pearson(self, family: Family, objective: Objective) -> float:
        mean = family.mean(self.under(objective).eta)
        variance = np.maximum(family.variance(mean), 1e-300)
        return float(self.weights @ ((self.batch.y - mean) ** 2 / variance))

    def sums(self, objective: Objective) -> tuple[float, Floats | None, Floats | None]:
        """The deviance and, if that is finite, half its downhill slope and half its curvature."""
        x, _, deviance, score, curvature = self.under(objective)
        with np.errstate(all="ignore"):
            return finite_sums(deviance, score @ x, gram_of(x, curvature))

    def stacked(self, objective: Objective) -> "Stacked":
        x, _, _, score, curvature = self.under(objective)
        root = np.sqrt(curvature)
        return Stacked(triangle(np.column_stack([x * root[:, None], score / root.clip(1e-150)])))

    def overlaps(self, objective: Objective, columns: Ints, blocks: list[slice]) -> "Overlaps":
        inside, _, _, score, curvature = self.under(objective)
        outside = self.view_of(columns)
        wide = {each.start: outside[:, each] for each in blocks if each.stop - each.start > 1}
        return Overlaps(
            (inside * curvature[:, None]).T @ outside,
            score @ outside,
            curvature @ np.square(outside, out=unset_matrix(*outside.shape)),
            {start: gram_of(each, curvature) for start, each in wide.items()},
        )

    def reach(self, objective: Objective, moves: "Moves") -> "Reach":
        x, eta, _, score, curvature = self.under(objective)
        shifts = moves.of_rows(x, self.copy_of(moves.columns))
        every = live = largest(shifts)
        if curvature.min() < _NEGLIGIBLE:
            least = _NEGLIGIBLE * min(1.0, float(curvature.max()))  # all may be in tiny units
            live = largest(shifts[(curvature >= least) | (np.abs(score) >= least)])
        return Reach(Highest(every), Highest(live), Highest(float(largest(eta))))


def standardise(columns: Iterable[Any], means: Floats, scales: Floats, out: Floats) -> None:
    for column, values, mean, scale in zip(out.T, columns, means, scales, strict=True):
        np.subtract(values, mean, out=column)
        column *= 1 / scale


def gram_of(x: Floats, weights: Floats) -> Floats:
    weighted = np.multiply(x, np.sqrt(weights)[:, None], out=unset_matrix(*x.shape))
    return np.asarray(weighted.T @ weighted)


def finite_sums(
    deviance: float, gradient: Floats, gram: Floats
) -> tuple[float, Floats | None, Floats | None]:
    is_finite = np.isfinite(deviance + gradient.sum() + gram.trace())
    return (deviance, gradient, gram) if is_finite else (np.inf, None, None)


def expected(family: Family, columns: Ints, beta: Floats) -> Objective:
    """The likelihood, with the expected information in place of the observed."""

    def objective(part: Part) -> Rowwise:
        found = part.likelihood(family, columns, beta)
        with np.errstate(all="ignore"):  # a step too long is about to be halved
            return found._replace(curvature=part.weights * family.information(found.eta))

    return objective


@dataclass(frozen=True, eq=False)
class Stacked:
    """A Newton step's least-squares problem as a triangle, its target last."""

    factor: Floats

    def __add__(self, other: Self) -> "Stacked":
        return Stacked(triangle(np.vstack([self.factor, other.factor])))


class Overlaps(NamedTuple):
    """How columns outside the model stand to its own columns and its residuals."""

    with_inside: Floats
    slopes: Floats
    squares: Floats
    grams: dict[int, Floats]
    """For each term of several columns, by its first."""


class Moves(NamedTuple):
    """Several changes to a model's coefficients, each of which may also bring in a term."""

    inside: Floats
    """The changes to the model's own coefficients, with a column for each move."""
    columns: Ints = np.arange(0)
    steps: Floats = np.empty(0)
    starts: Ints = np.arange(0)
    """Where each one's term begins among `columns` and `steps`."""

    def of_rows(self, inside: Floats, outside: Floats) -> Floats:
        """Gives how far each move shifts these rows' linear predictors. It overwrites `outside`."""
        if not len(self.columns):
            return (self.inside.T @ inside.T).T
        outside *= self.steps
        if len(self.starts) < len(self.columns):
            outside = np.add.reduceat(outside, self.starts, axis=1)
        if not len(self.inside):
            return outside
        return np.asarray(blas.dgemm(1.0, inside, self.inside, 1.0, outside, overwrite_c=True))

    def bound(self, columns: Ints, spans: Floats) -> Floats:
        """The furthest that each could shift a row, given only each column's largest value."""
        sizes = self._replace(inside=np.abs(self.inside), steps=np.abs(self.steps))
        return sizes.of_rows(spans[None, columns], spans[None, self.columns]).ravel()


class Reach(NamedTuple):
    every: Highest[Floats]
    live: Highest[Floats]
    """The furthest shift among the rows that are not already fitted perfectly."""
    furthest: Highest[float]
    """The largest linear predictor before the move."""


def largest(values: Floats) -> Floats:
    return np.asarray(np.maximum(values.max(axis=0, initial=0), -values.min(axis=0, initial=0)))
