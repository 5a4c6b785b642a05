"""The rows that charts, medians and averages over real rows rest on. Of a long table, a draw."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from formsel.data.fingerprints import checksums
from formsel.data.table import Table
from formsel.pipeline.model import Model
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.rows import Chances, Draw, Rows
from formsel.solvers.batch import Batch
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats

SLICE_CELLS = 2**20
_RARE_ROWS, _FEWEST_RARE_ROWS, _MOST_ADDED = 200, 25, 50_000


@dataclass(frozen=True, eq=False)
class Subsample:
    table: Table
    """The rows, with their missing values filled."""
    batch: Batch
    """Its frequencies also count the rows that each drawn one stands for."""
    chances: Floats
    linear: Floats
    actual: Floats
    """The response in its own units."""
    checksums: dict[str, int]
    """The checksums of all the rows, where a pass has had to look at them."""

    @classmethod
    def of(cls, draw: Draw, preprocessor: Preprocessor, model: Model, sums: dict[str, int]) -> Self:
        (raw,), (chances,) = draw = draw.joined()
        table = preprocessor.spec.with_cycles(preprocessor.cleaning.apply(raw))
        batch = draw.batch(preprocessor)
        linear = model.linear(table)
        return cls(table, batch, chances, linear, model.actual(batch, linear), sums)


def with_rare_rows(
    rows: Rows, preprocessor: Preprocessor, training: TrainingSample, seed: int
) -> tuple[Draw, dict[str, int]]:
    """Adds to the usual draw, by one more pass, enough of every rare level, flag and far value."""
    summary, count = training.least_squares.summary, len(rows)
    quota = min(max(_MOST_ADDED // len(summary.means), _FEWEST_RARE_ROWS), _RARE_ROWS)
    # A row's share of a column's sum of squares is 1 / c where c rows share a rare flag.
    scales = summary.scales / np.sqrt(quota * summary.weight / count)
    chances = partial(
        _rare_chances, rows.chances, preprocessor, summary.means, scales, quota / count
    )
    slices = rows.chunks.split(lambda table: table.slices(SLICE_CELLS))
    return slices.gather(lambda table: (Draw.of(chances, seed, table), checksums(table)))


def _rare_chances(
    usual: Chances,
    preprocessor: Preprocessor,
    means: Floats,
    scales: Floats,
    per_level: float,
    table: Table,
) -> Floats:
    batch, parts = preprocessor(table), []
    for each in batch.slices(SLICE_CELLS):
        matrix = each.block().matrix
        matrix -= means
        matrix /= scales
        parts.append(np.square(matrix, out=matrix).max(axis=1))
    chances = np.maximum(np.concatenate(parts), usual(table))
    for key, factor_coding in preprocessor.spec.factor_levels.items():
        if factor_coding.levels and not factor_coding.effects:  # the reference level has no column
            chances = np.maximum(
                chances, per_level / np.array(factor_coding.shares)[batch.design.array(key)]
            )
    return np.asarray(chances)
