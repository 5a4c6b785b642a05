"""The rows that charts, medians and averages over real rows rest on. Of a long table, a draw."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from formsel.arrays import Floats
from formsel.models.population import Population
from formsel.models.sample import Sample
from formsel.procedure.coder import Coder
from formsel.procedure.model import Model
from formsel.procedure.rows import Chances, Draw, Rows
from formsel.tables.fingerprints import checksums
from formsel.tables.table import Table

SLICE_CELLS = 2**20
_RARE_ROWS, _FEWEST_RARE_ROWS, _MOST_ADDED = 200, 25, 50_000


@dataclass(frozen=True, eq=False)
class Excerpt:
    table: Table
    """Cleaned."""
    sample: Sample
    """Its frequencies also count the rows that each drawn one stands for."""
    chances: Floats
    linear: Floats
    actual: Floats
    """The response in its own units."""
    checksums: dict[str, int]
    """Of all the rows, where a pass has had to look at them."""

    @classmethod
    def of(cls, draw: Draw, coder: Coder, model: Model, sums: dict[str, int]) -> Self:
        raw, chances = draw.compacted()
        table, sample = coder.cleaning.apply(raw), draw.sample(coder)
        return cls(table, sample, chances, model.linear(table), model.scale.restore(sample.y), sums)


def with_rare_rows(
    rows: Rows, coder: Coder, population: Population, seed: int
) -> tuple[Draw, dict[str, int]]:
    """The usual draw and, by one more pass, enough of every rare level, flag and far-out value."""
    summary, count = population.least_squares.summary, len(rows)
    quota = min(max(_MOST_ADDED // len(summary.means), _FEWEST_RARE_ROWS), _RARE_ROWS)
    # A row's share of a column's sum of squares is 1 / c where c rows share a rare flag.
    scales = summary.scales / np.sqrt(quota * summary.weight / count)
    chances = partial(_rare_chances, rows.chances, coder, summary.means, scales, quota / count)
    slices = rows.chunks.split(lambda table: table.slices(SLICE_CELLS))
    return slices.gather(lambda table: (Draw.of(chances, seed, table), checksums(table)))


def _rare_chances(
    usual: Chances, coder: Coder, means: Floats, scales: Floats, per_level: float, table: Table
) -> Floats:
    sample, parts = coder(table), []
    for each in sample.slices(SLICE_CELLS):
        matrix = each.block().matrix
        matrix -= means
        matrix /= scales
        parts.append(np.square(matrix, out=matrix).max(axis=1))
    chances = np.maximum(np.concatenate(parts), usual(table))
    for key, coding in coder.encoding.codings.items():
        if coding.levels:  # the reference level has no column
            chances = np.maximum(
                chances, per_level / np.array(coding.shares)[sample.design.values[key]]
            )
    return np.asarray(chances)
