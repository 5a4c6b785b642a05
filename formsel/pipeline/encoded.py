"""A study's rows, coded and summarised, ready for any search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from formsel.chunks.passes import Deferred, prefetch
from formsel.chunks.summaries import Extent
from formsel.data.column import Kind
from formsel.data.splitter import Numbering
from formsel.data.table import Table
from formsel.pipeline.blocks import (
    FEWEST_ROWS,
    WIDEST,
    Blocks,
    BlockSums,
    usual_numbering,
)
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.study import Study
from formsel.pipeline.subsample import SLICE_CELLS
from formsel.solvers.batch import Batch
from formsel.solvers.estimates import Estimates
from formsel.solvers.fitted import Fitted
from formsel.solvers.fitting import calibrated
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class EncodedData:
    study: Study
    preprocessor: Preprocessor
    training: TrainingSample
    extents: dict[str, Extent] | None
    """The ranges of the numeric columns, where they came with the pass."""
    block_sums: BlockSums | None

    @classmethod
    def of(cls, study: Study, preprocessor: Preprocessor | None = None) -> "EncodedData":
        """Where passes are costly, the one that summarises also gathers all that reruns need."""
        preprocessor, rows = preprocessor or Preprocessor.learn(study), study.rows
        family = calibrated(study.outcome.family, lambda: rows.drawing.get().batch(preprocessor))
        if family is not study.outcome.family:  # so that every rerun shares its parameters
            study = replace(study, outcome=replace(study.outcome, family=family))
        chunks = rows.chunks.only(
            [*study.variables, *preprocessor.needs, *filter(None, [study.group])]
        )
        batches = preprocessor.batches(chunks)
        if rows.chunks.is_held:
            return cls(
                study, preprocessor, TrainingSample.of(batches, preprocessor.spec), None, None
            )
        width = len(preprocessor.spec.regressors)
        numbering = usual_numbering(study, width)
        is_first_run = rows.drawing.found is None  # later ones only serve its report
        is_worthwhile = is_first_run and len(rows) >= FEWEST_ROWS and width <= WIDEST
        is_worthwhile &= not preprocessor.spec.absorbed
        has_blocks = is_worthwhile and study.outcome.family.is_least_squares
        if not has_blocks:
            numbering = Numbering(lambda table: np.zeros(len(table), dtype=np.intp), 1)
        sums = Deferred(chunks, partial(BlockSums.of, preprocessor, numbering))
        extents = Deferred(chunks, partial(extents_of, study.variables))
        prefetch(rows.drawing, sums, extents)
        found = sums.get()
        moments = found.moments.total(np.ones(numbering.blocks))
        training = TrainingSample.of(batches, preprocessor.spec, found.totals, moments)
        return cls(study, preprocessor, training, extents.get(), found if has_blocks else None)

    def blocks(self, fitted: Fitted, columns: Ints, numbering: Numbering | None = None) -> Blocks:
        """Gives the block sums of the least-squares problem that this fit's estimates solve."""
        sums = None if numbering else self.block_sums
        numbering = numbering or usual_numbering(self.study, len(self.preprocessor.spec.regressors))
        if sums is None:
            read = [*self.study.variables, *self.preprocessor.needs, *numbering.needs]
            slices = self.study.rows.chunks.only(read).split(lambda t: t.slices(4 * SLICE_CELLS))
            preprocessor = self.preprocessor
            working = partial(working_batch, fitted, columns)
            sums = slices.gather(
                partial(BlockSums.of, lambda t: working(preprocessor(t)), numbering)
            )
        is_scaled = fitted.family.estimates_dispersion
        return Blocks(
            numbering, sums, replace(self.training.least_squares, estimates_dispersion=is_scaled)
        )


def linear_of(estimates: Estimates, columns: Ints, batch: Batch) -> Floats:
    linear = estimates.linear(batch.design.matrix(columns))
    return linear if batch.offset is None else linear + batch.offset


def working_batch(fitted: Fitted, columns: Ints, batch: Batch) -> Batch:
    return batch.working(fitted.family, linear_of(fitted.estimates, columns, batch))


def extents_of(names: Sequence[str], table: Table) -> dict[str, Extent]:
    found = {}
    for name in (name for name in names if table[name].kind is Kind.NUMERIC):
        column = table[name]
        if not column.has_missing:
            found[name] = Extent(column.lowest, column.highest)
        elif len(present := column.present()):
            found[name] = Extent.of(present)
    return found
