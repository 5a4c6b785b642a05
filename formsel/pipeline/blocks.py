"""Summaries of random blocks of rows, of which any fold or resample is then a weighted sum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from formsel.data.splitter import Numbering, Splitter
from formsel.data.table import Table
from formsel.pipeline.study import Study
from formsel.solvers.batch import Batch
from formsel.solvers.held_out import HeldOutFit
from formsel.solvers.linear import LeastSquares
from formsel.solvers.moments import Moments
from formsel.solvers.sufficient import factorised
from formsel.solvers.training import Totals
from formsel.support.arrays import Floats, Ints

FEWEST_ROWS = 20_000
"""With fewer, reruns on the rows themselves are quick enough."""
WIDEST = 1_000
"""With more columns, the summaries are so large that they are made only when they must be."""
_PER_FOLD = 5
_MOST_BLOCKS = 1_000
_CELLS = 2**23


def usual_numbering(study: Study, width: int) -> Numbering:
    """Each fold gets several blocks. A wide design gets fewer blocks."""
    folds = study.splitter.count
    per_fold = min(max(_CELLS // (folds * (width + 1) ** 2), 2), _PER_FOLD)
    return study.splitter.at_random(min(folds * per_fold, _MOST_BLOCKS))


class BlockSums(NamedTuple):
    moments: Moments
    repeats: Floats
    totals: Totals

    @classmethod
    def of(cls, code: Callable[[Table], Batch], numbering: Numbering, table: Table) -> "BlockSums":
        batch, numbers, blocks = code(table), numbering.of(table), numbering.blocks
        repeats = np.bincount(numbers, batch.frequencies, blocks).astype(float)
        return cls(batch.moments_by(numbers, blocks), repeats, Totals.of(batch))


@dataclass(frozen=True, eq=False)
class Blocks:
    numbering: Numbering
    sums: BlockSums
    whole: LeastSquares

    @property
    def used(self) -> Ints:
        return np.flatnonzero(self.sums.repeats)

    def problem(self, counts: Floats) -> LeastSquares:
        """Gives the least-squares problem in which each block is taken so many times."""
        found = factorised(self.sums.moments.total(counts), centre=bool(self.whole.null_rank))
        return replace(self.whole, summary=found.summary, rows=float(self.sums.repeats @ counts))

    def folds(self, counts: Floats, splitter: Splitter) -> list[HeldOutFit]:
        splits = splitter.of_blocks(np.flatnonzero(counts * self.sums.repeats), len(counts)).splits
        return [
            HeldOutFit.of_summaries(
                self.problem(counts * train), self.sums.moments.total(counts * test)
            )
            for train, test in splits
            if len(splits) > 1
        ]
