"""Summaries of random blocks of rows, of which any fold or resample is then a weighted sum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from formsel.arrays import Floats, Ints
from formsel.chunks.draws import uniform
from formsel.models.held_out import HeldOutFit
from formsel.models.linear import LeastSquares
from formsel.models.moments import Moments
from formsel.models.population import Totals
from formsel.models.sample import Sample
from formsel.models.summary import factorised
from formsel.procedure.study import Study
from formsel.tables.table import Table

FEWEST_ROWS = 20_000
"""With fewer, reruns on the rows themselves are quick enough."""
WIDEST = 1_000
"""With more columns, the summaries are so large that they are made only when they must be."""
_PER_FOLD = 5
_MOST_BLOCKS = 1_000
_CELLS = 2**23


class Numbering(NamedTuple):
    """Puts each row in a block."""

    of: Callable[[Table], Ints]
    blocks: int
    needs: tuple[str, ...] = ()


def at_random(seed: int, blocks: int, group: str | None) -> Numbering:
    """The rows of one group go to one block."""
    return Numbering(partial(_at_random, seed, blocks, group), blocks, (group,) if group else ())


def usual_numbering(study: Study, width: int) -> Numbering:
    """Block b belongs to fold b modulo the number of folds. A wide design gets fewer blocks."""
    folds = study.options.folds
    per_fold = min(max(_CELLS // (folds * (width + 1) ** 2), 2), _PER_FOLD)
    return at_random(study.options.seed, min(folds * per_fold, _MOST_BLOCKS), study.group)


def _at_random(seed: int, blocks: int, group: str | None, table: Table) -> Ints:
    if group is not None and (levels := table[group].levels):  # dealt out, as there may be few
        dealt = np.random.default_rng([seed, 1]).permutation(len(levels)) % blocks
        return np.take(dealt, table[group].values)
    keys = table.positions if group is None else table[group].values
    return (uniform(keys, seed, 1) * blocks).astype(np.intp)


class BlockSums(NamedTuple):
    moments: Moments
    repeats: Floats
    totals: Totals

    @classmethod
    def of(cls, code: Callable[[Table], Sample], numbering: Numbering, table: Table) -> "BlockSums":
        sample, numbers, blocks = code(table), numbering.of(table), numbering.blocks
        repeats = np.bincount(numbers, sample.frequencies, blocks).astype(float)
        return cls(sample.moments_by(numbers, blocks), repeats, Totals.of(sample))


@dataclass(frozen=True, eq=False)
class Blocks:
    numbering: Numbering
    sums: BlockSums
    whole: LeastSquares

    @property
    def used(self) -> Ints:
        return np.flatnonzero(self.sums.repeats)

    def problem(self, counts: Floats) -> LeastSquares:
        """With each block taken so many times."""
        found = factorised(self.sums.moments.total(counts), centre=bool(self.whole.null_rank))
        return replace(self.whole, summary=found.summary, rows=float(self.sums.repeats @ counts))

    def folds(self, counts: Floats, folds: int) -> list[HeldOutFit]:
        numbers, present = np.arange(len(counts)) % folds, counts * self.sums.repeats > 0
        return [
            HeldOutFit.of_summaries(
                self.problem(counts * (numbers != fold)),
                self.sums.moments.total(counts * (numbers == fold)),
            )
            for fold in np.unique(numbers[present])
            if (present & (numbers != fold)).any()
        ]
