"""The fit of a model whose coefficients have penalties, with its sparse factors absorbed.

The covariance is the posterior's, whose intervals cover well along a curve (Nychka 1988).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from formsel.chunks.passes import Chunks, Held, Task
from formsel.chunks.summaries import Average
from formsel.design.spec import ModelSpec, unset_matrix
from formsel.families.base import Family, Responses
from formsel.search.fit import LEAST_DEVIANCE
from formsel.solvers.batch import Batch
from formsel.solvers.estimates import Estimates
from formsel.solvers.fitted import Fitted, LevelEffects
from formsel.solvers.irls import Point, irls
from formsel.solvers.likelihood import SharedLikelihood
from formsel.solvers.parts import standardise
from formsel.solvers.separation import FINITE_PRECISION, natural_units, runs_away
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property
from formsel.support.levels import Indicators, LevelSums, LevelSystem

_SLICE_CELLS, _HELD_CELLS = 2**20, 2**24
_MOST_SHAPE_ROUNDS = 30
_GUARD = 0.01  # rows' worth of information, which keeps a separating column's estimate finite


@dataclass(frozen=True, eq=False)
class _Part:
    batch: Batch
    x: Floats
    """The standardised dense columns, after any column of ones."""
    levels: Indicators

    def __len__(self) -> int:
        return len(self.batch)

    def linear(self, beta: Floats) -> Floats:
        width, offset = self.x.shape[1], self.batch.offset
        linear = self.x @ beta[:width] + self.levels.matrix @ beta[width:]
        return np.asarray(linear if offset is None else linear + offset)

    def fitted(self, family: Family, beta: Floats) -> tuple[Responses, Floats]:
        return self.batch.responses, family.mean(self.linear(beta))


class _Sums(NamedTuple):
    deviance: float
    pearson: float
    products: LevelSums


def _sums(family: Family, beta: Floats, is_expected: bool, part: _Part) -> _Sums:
    linear, weights = part.linear(beta), part.batch.prior * part.batch.repeats
    with np.errstate(all="ignore"):  # a step too long is about to be halved
        loss, score, curvature = family.loss(part.batch.y)(linear)
        curvature = family.information(linear) if is_expected else curvature
        pull = weights * score
        products = LevelSums.of(part.x, part.levels, weights * curvature, pull)
        return _Sums(2 * float(weights @ loss), float(pull @ (score / curvature)), products)


@dataclass(frozen=True, eq=False)
class _Curvature:
    """The penalised information, with the levels eliminated from the dense columns' equations."""

    sums: _Sums
    penalty: Floats
    level_penalties: Floats
    counts: list[int]

    @cached_property
    def levels(self) -> LevelSystem | None:
        among = self.sums.products.among
        return None if among is None else LevelSystem(among, self.counts, self.level_penalties)

    @cached_property
    def loadings(self) -> Floats:
        """How far each level's effect falls as each dense coefficient rises."""
        between = self.sums.products.between
        return between if self.levels is None else self.levels.solve(between)

    @cached_property
    def root(self) -> Floats:
        """The dense coefficients' covariance is the dispersion times `root @ root.T`."""
        products = self.sums.products
        schur = products.gram + self.penalty - products.between.T @ self.loadings
        schur.flat[:: len(schur) + 1] *= 1 + 1e-13
        return np.asarray(linalg.inv(linalg.cholesky(schur))) if len(schur) else schur

    def step(self, gradient: Floats) -> Floats:
        own, of_levels = np.split(gradient, [len(self.penalty)])
        dense = self.root @ ((own - of_levels @ self.loadings) @ self.root)
        if self.levels is None:
            return np.asarray(dense)
        return np.append(dense, self.levels.solve(of_levels) - self.loadings @ dense)


@dataclass(frozen=True, eq=False)
class _Problem:
    training: TrainingSample
    dense: Ints
    sparse: dict[str, tuple[int, float]]
    """For each sparse factor's key, its number of levels and its penalty."""
    family: Family
    separating: tuple[int, ...] = ()
    """The regressors that predict some rows perfectly."""

    @property
    def first(self) -> int:
        return int(self.training.spec.intercept)

    @cached_property
    def centres(self) -> Floats:
        return self.training.least_squares.summary.means[self.dense]

    @cached_property
    def scales(self) -> Floats:
        summary = self.training.least_squares.summary
        return np.append(
            np.ones(self.first), summary.scales[self.dense] / math.sqrt(summary.weight)
        )

    @cached_property
    def level_penalties(self) -> Floats:
        return np.concatenate([[], *(np.full(*each) for each in self.sparse.values())])

    @cached_property
    def level(self) -> float:
        """A rough intercept for the model with no terms."""
        if self.family.is_least_squares:
            return float(self.training.least_squares.summary.means[-1])
        y, offset = self.training.reading(np.arange(0)).gather(_averages)
        return float(self.family.link_function.linear(np.array(y.value))) - offset.value

    @cached_property
    def penalty(self) -> Floats:
        """A flag for gaps is shrunk as if by one more row, since a few rows may be all it has."""
        spec, first = self.training.spec, self.first
        root = spec.penalty_root[:, self.dense] / self.scales[first:]
        one_row = self.training.least_squares.summary.weight / self.training.totals.cases
        one_row *= float(self.family.information(np.array([self.level]))[0])
        guard = 1e-9 if self.family.is_least_squares else _GUARD
        flags = np.array([spec.regressors[at].flag is not None for at in self.dense], dtype=bool)
        own = np.where(flags, self.scales[first:] ** -2, guard * ~root.any(axis=0))
        own = np.where(
            np.isin(self.dense, self.separating), FINITE_PRECISION / self._units**2, one_row * own
        )
        return np.pad(root.T @ root + np.diag(own), (first, 0))

    @cached_property
    def _units(self) -> Floats:
        return natural_units(self.scales[self.first :], self.centres)

    def runaways(self, beta: Floats, curvature: _Curvature) -> tuple[int, ...]:
        """Gives the unpenalised regressors that only the guard holds back."""
        if "separation" not in self.family.checks:
            return ()
        first, root = self.first, curvature.root
        held = np.einsum("ij,ij->i", self.penalty @ root, root)[first:]
        sizes = beta[first : len(root)] / self._units
        is_free = ~self.training.spec.penalty_root[:, self.dense].any(axis=0)
        return tuple(self.dense[is_free & runs_away(held, sizes)].tolist())

    def parts(self, batches: Chunks[Batch], rows: int) -> tuple[Chunks[Any], Callable[..., _Part]]:
        """Gives chunks, and what makes a part of one. A small table's parts are made only once."""
        cells = max(_SLICE_CELLS, 8 * len(self.level_penalties) * len(self.dense))
        cells *= len(self.training.spec.regressors) // (len(self.dense) + 1) + 1
        slices = batches.split(lambda batch: batch.slices(cells))
        counts = {key: count for key, (count, _) in self.sparse.items()}
        make = partial(_part, self.dense, self.centres, self.scales, counts)
        if batches.is_held and rows * len(self.dense) <= _HELD_CELLS:
            return slices.map(make), lambda part: part
        return slices, make

    def fitting(
        self, make: Callable[..., _Part], family: Family, beta: Floats, holds_shape: bool
    ) -> Task[tuple[Floats, Family, _Curvature]]:
        last: list[_Curvature] = []

        def point_at(beta: Floats, is_expected: bool = False) -> Task[Point]:
            now, width = family, len(self.penalty)
            sums = yield lambda chunk: _sums(now, beta, is_expected, make(chunk))
            pull = np.append(self.penalty @ beta[:width], self.level_penalties * beta[width:])
            deviance, gradient = sums.deviance + float(beta @ pull), sums.products.right - pull
            gram = sums.products.gram
            counts = [count for count, _ in self.sparse.values()]
            last[:] = [_Curvature(sums, self.penalty, self.level_penalties, counts)]
            if not np.isfinite(deviance + gram.trace()):
                deviance = np.inf
            return Point(None, deviance, gradient, gram, partial(last[0].step, gradient))

        for _ in range(_MOST_SHAPE_ROUNDS):
            spans = np.zeros(len(beta))  # the penalties keep every estimate finite
            beta = (yield from irls(point_at, beta, spans, tolerance=1e-14, unit=self._unit)).beta
            if holds_shape or not family.has_shape:
                break
            fitted = partial(_fitted, make, family, beta)
            family, before = (yield from family.with_best_shape(fitted)), family
            if before.distance_to(family) < 1e-5:
                break
        if not family.observes_expected_information:
            yield from point_at(beta, is_expected=True)
        return beta, family, last[0]

    @property
    def _unit(self) -> float:
        """A deviance that counts as small, whatever the unit of the response."""
        problem = self.training.least_squares
        return 1e-6 * problem.null_deviance if self.family.is_least_squares else 1e-6

    def solved(
        self, pilot: Batch | None, holds_shape: bool = False
    ) -> tuple[Floats, Family, _Curvature]:
        family = self.family
        beta: Floats = np.zeros(len(self.penalty) + len(self.level_penalties))
        beta[: self.first] = self.level
        if pilot is not None and not family.is_least_squares:
            chunks, make = self.parts(Held([pilot]), len(pilot))
            beta, family, _ = chunks.run(self.fitting(make, family, beta, holds_shape))
        spec = self.training.spec
        read = np.append(self.dense, [spec.sparse_columns[key] for key in self.sparse]).astype(int)
        chunks, make = self.parts(self.training.reading(read), self.training.totals.rows)
        return chunks.run(self.fitting(make, family, beta, holds_shape))


def _part(
    dense: Ints, centres: Floats, scales: Floats, counts: dict[str, int], batch: Batch
) -> _Part:
    first = len(scales) - len(dense)
    x = unset_matrix(len(batch), len(scales))
    x[:, :first] = 1
    standardise(batch.design.columns(dense), centres, scales[first:], x[:, first:])
    codes = [batch.design.codes(key) for key in counts]
    return _Part(batch, x, Indicators(codes, list(counts.values()), len(batch)))


def _averages(batch: Batch) -> tuple[Average, Average]:
    offset = np.zeros(len(batch)) if batch.offset is None else batch.offset
    return Average.of(batch.y, batch.weights), Average.of(offset, batch.weights)


def _fitted(
    make: Callable[..., _Part], family: Family, beta: Floats, chunk: Any
) -> tuple[Responses, Floats]:
    return make(chunk).fitted(family, beta)


@dataclass(frozen=True, eq=False)
class _Likelihood(SharedLikelihood):
    """That of a single model, which is its own full model."""

    null_deviance: float
    full_dispersion: float

    @cached_property
    def saturated(self) -> float:
        family = self.family
        return self.training.reading(np.arange(0)).gather(
            lambda batch: family.saturated(batch.responses)
        )

    def minus_two_log(self, deviance: Floats) -> Floats:
        return self.family.minus_two_log(deviance, self)


def penalised_fit(
    training: TrainingSample, columns: Ints, family: Family, pilot: Batch | None = None
) -> Fitted:
    """Fits these regressors. A `pilot` sample of long rows gives a start that spares passes.

    A sparse factor's column holds its levels' effects, so its own coefficient is 1. The levels
    of an absorbed factor get the weak penalty.
    """
    spec = training.spec
    at = {key: column for key, column in spec.sparse_columns.items() if column in columns}
    sparse = {key: _levels_and_penalty(spec, key) for key in at}
    is_dense = ~np.isin(columns, list(at.values()))
    problem = _Problem(training, columns[is_dense], sparse, family)
    beta, family, curvature = problem.solved(pilot)
    if runaways := problem.runaways(beta, curvature):
        problem = replace(problem, separating=runaways)
        beta, family, curvature = problem.solved(pilot)
    width, root = len(problem.penalty), curvature.root
    own = np.flatnonzero(np.append(np.ones(problem.first, bool), is_dense))
    values, df = np.ones((2, problem.first + len(columns)))
    values[own] = beta[:width] / problem.scales
    df[own] -= np.einsum("ij,ij->i", problem.penalty @ root, root)
    whole = np.zeros((len(values), len(values)))
    whole[np.ix_(own, own)] = root / problem.scales[:, None]
    centres = np.zeros(len(columns))
    centres[is_dense] = problem.centres
    levels, start = {}, 0
    for key, (count, penalty) in sparse.items():
        assert curvature.levels is not None
        rows = slice(start, start + count)
        position = problem.first + columns.tolist().index(at[key])
        effects, precisions = beta[width:][rows], curvature.levels.diagonal[rows]
        moved = curvature.loadings[rows] @ root
        df[position] = count - penalty * float(np.sum(1 / precisions) + np.sum(moved**2))
        whole[position, position] = max(float(precisions @ effects**2), 1e-300) ** -0.5
        loadings = np.zeros((count, len(values)))
        loadings[:, own] = curvature.loadings[rows] * problem.scales
        loadings[:, position] = effects
        levels[key] = LevelEffects(effects, 1 / precisions, loadings, curvature.levels, start)
        start += count
    deviance = max(curvature.sums.deviance, 0.0)
    dispersion = 1.0
    test_df = np.inf
    likelihood: Any = training.least_squares
    if family.estimates_dispersion:
        test_df = max(training.totals.repeats - float(df.sum()), 1.0)
        dispersion = max(curvature.sums.pearson / test_df, 1e-300)
    if not family.is_least_squares:
        null = _Problem(training, columns[:0], {}, family)
        null_deviance = null.solved(pilot, holds_shape=True)[2].sums.deviance
        likelihood = _Likelihood(training, family, null_deviance, dispersion)
    estimates = Estimates(centres, values, whole * math.sqrt(dispersion), dispersion, test_df)
    scored = max(deviance, LEAST_DEVIANCE)
    separating = tuple(np.unique(spec.owners[list(runaways)]).tolist())
    return Fitted(
        estimates,
        family,
        deviance,
        likelihood.null_deviance,
        scored,
        likelihood,
        df,
        separating,
        levels,
    )


def _levels_and_penalty(spec: ModelSpec, key: str) -> tuple[int, float]:
    if learnt := spec.penalised.get(key):
        return len(learnt["levels"]), learnt["penalty"]
    return len(spec.factor_levels[key].levels), FINITE_PRECISION
