"""The rows of one search, as the methods that hold some out or put a penalty on them need them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from formsel.chunks.passes import Held
from formsel.data.splitter import Folds, Split
from formsel.errors import FitError
from formsel.families.joint import JointFamily
from formsel.pipeline.blocks import Blocks
from formsel.pipeline.study import Study
from formsel.search.fit import Fold
from formsel.search.losses import Basis, Losses, Standardised
from formsel.solvers.absorbed.folds import AbsorbedFold
from formsel.solvers.batch import Batch
from formsel.solvers.held_out import HeldOutFit
from formsel.solvers.joint.folds import JointFold, JointRows
from formsel.solvers.joint.problem import Joint
from formsel.solvers.linear import LeastSquares
from formsel.solvers.losses import QuadraticLosses, moments_of
from formsel.solvers.penalised_rows import PenalisedRows
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class WholeSample:
    """A sample whose loss is exact. Its subclasses hold rows out in their own ways."""

    study: Study
    training: TrainingSample

    @cached_property
    def rows(self) -> PenalisedRows | JointRows:
        family, training = self.study.outcome.family, self._held()
        if isinstance(family, JointFamily):
            return JointRows(Joint(training, family))
        return PenalisedRows(training, family)

    def _held(self) -> TrainingSample:
        return self.training

    @property
    def standardised(self) -> Standardised:
        return self.rows.standardised

    def loss(self, basis: Basis) -> Losses:
        return self.rows.loss(basis)


@dataclass(frozen=True, eq=False)
class RowSample(WholeSample):
    make_batch: Callable[[], Batch]
    taken: Mask | slice
    """Which of the study's drawn rows these are."""

    def _held(self) -> TrainingSample:
        """A short table is held even if it was streamed, since a path takes many passes."""
        if self.training.batches.is_held or self.study.rows.is_long:
            return self.training
        return replace(self.training, batches=Held([self._batch]))

    def folds(self) -> Sequence[Fold]:
        folds, family = self._dealt(), self.study.outcome.family
        if len(folds.splits) < 2:
            raise FitError('score="cv" needs two or more rows or groups. Use another score.')
        splits = ([folds.rows(side) for side in each] for each in folds.splits)
        if isinstance(family, JointFamily):
            return [JointFold.of(self._batch, family, *each) for each in splits]
        if self.training.spec.absorbed:
            return [AbsorbedFold.of(self._batch, family, *each) for each in splits]
        return [HeldOutFit.of(self._batch, family, *each) for each in splits]

    def fold_losses(self, basis: Basis) -> Losses:
        splitter = self.study.splitter
        if splitter.time is None:
            folds = self._dealt()
            numbers = folds.numbers
        else:
            folds, _ = splitter.of_periods(self.study.rows.drawn)
            numbers = folds.numbers[self.taken]
        is_used = np.bincount(numbers, None, max((len(x) for x, _ in folds.splits), default=0)) > 0
        return self.rows.fold_losses(basis, self._batch, numbers, _usable(folds.splits, is_used))

    @cached_property
    def _batch(self) -> Batch:
        return self.make_batch()

    def _dealt(self) -> Folds:
        groups = self.study.groups
        return self.study.splitter.of_rows(
            self._batch.y, None if groups is None else groups[self.taken]
        )


@dataclass(frozen=True, eq=False)
class LongSample(WholeSample):
    """A sample whose folds are sums of blocks, which a generalised model takes at its full fit."""

    make_blocks: Callable[..., Blocks]
    """It takes a numbering, if that is not the usual one."""

    def folds(self) -> list[HeldOutFit]:
        blocks = self.make_blocks()
        return blocks.folds(np.ones(blocks.numbering.blocks), self.study.splitter)

    def fold_losses(self, basis: Basis) -> Losses:
        splitter = self.study.splitter
        if splitter.time is None:
            blocks = self.make_blocks()
            folds = splitter.of_blocks(blocks.used, blocks.numbering.blocks)
        else:
            folds, numbering = splitter.of_periods(self.study.rows.drawn)
            blocks = self.make_blocks(numbering)
        splits = _usable(folds.splits, blocks.sums.repeats > 0)
        return _of_blocks(self.standardised, basis, blocks, np.ones(len(splits[0][0])), splits)


@dataclass(frozen=True, eq=False)
class SummarySample:
    """A least-squares problem with no rows, which stands in for a rerun of a large table."""

    study: Study
    problem: LeastSquares
    origin: Callable[[], Standardised]
    """Gives the columns of the table itself, by which every rerun is standardised."""

    @property
    def standardised(self) -> Standardised:
        return self.origin()

    def folds(self) -> list[HeldOutFit]:
        return []

    def loss(self, basis: Basis) -> QuadraticLosses:
        moments, rows = moments_of(self.problem), self.problem.rows
        return QuadraticLosses.of(self.standardised, basis, [(moments, None)], rows, self._per_case)

    def fold_losses(self, basis: Basis) -> Losses:
        rng = np.random.default_rng([self.study.options.seed, 1])
        return self.loss(basis).thinned(self.study.splitter.count, rng)

    @property
    def _per_case(self) -> float:
        return self.problem.summary.weight / self.standardised.weight


@dataclass(frozen=True, eq=False)
class BlockSample(SummarySample):
    """Each block is taken as many times as `counts` says."""

    blocks: Blocks
    counts: Floats

    def folds(self) -> list[HeldOutFit]:
        return self.blocks.folds(self.counts, self.study.splitter)

    def fold_losses(self, basis: Basis) -> Losses:
        used = np.flatnonzero(self.counts * self.blocks.sums.repeats)
        splits = self.study.splitter.of_blocks(used, len(self.counts)).splits
        if len(splits) < 2:
            return super().fold_losses(basis)
        return _of_blocks(self.standardised, basis, self.blocks, self.counts, splits)

    @property
    def _per_case(self) -> float:
        return float(self.blocks.sums.moments.weight.sum()) / self.standardised.weight


def _usable(splits: list[Split], is_used: Mask) -> list[Split]:
    found = [split for split in splits if all((side & is_used).any() for side in split)]
    if not found:
        raise FitError(
            "lasso() needs two or more rows, groups or times to cross-validate its penalty. "
            "Give one, as in lasso(penalty=0.05)."
        )
    return found


def _of_blocks(
    columns: Standardised, basis: Basis, blocks: Blocks, counts: Floats, splits: list[Split]
) -> Losses:
    moments, repeats, _ = blocks.sums
    sums = [(moments.total(counts * train), moments.total(counts * test)) for train, test in splits]
    rows = min(float(repeats @ (counts * train)) for train, _ in splits)
    return QuadraticLosses.of(
        columns, basis, sums, rows, float(moments.weight.sum()) / columns.weight
    )
