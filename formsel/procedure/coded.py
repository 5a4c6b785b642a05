"""A study's rows, coded and summarised, ready for any search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from formsel.arrays import Floats, Ints
from formsel.chunks.passes import Deferred, prefetch
from formsel.chunks.summaries import Extent
from formsel.models.estimates import Estimates
from formsel.models.fitting import Fitted, calibrated
from formsel.models.population import Population
from formsel.models.sample import Sample
from formsel.procedure.blocks import (
    FEWEST_ROWS,
    WIDEST,
    Blocks,
    BlockSums,
    Numbering,
    usual_numbering,
)
from formsel.procedure.coder import Coder
from formsel.procedure.excerpt import SLICE_CELLS
from formsel.procedure.study import Study
from formsel.tables.column import Kind
from formsel.tables.table import Table


@dataclass(frozen=True, eq=False)
class Coded:
    study: Study
    coder: Coder
    population: Population
    extents: dict[str, Extent] | None
    """Of the numeric columns, where they came with the pass."""
    block_sums: BlockSums | None

    @classmethod
    def of(cls, study: Study) -> "Coded":
        """Where passes are costly, the one that summarises also gathers all that reruns need."""
        coder, rows = Coder.learn(study), study.rows
        family = calibrated(study.outcome.family, lambda: rows.drawing.get().sample(coder))
        if family is not study.outcome.family:  # so that every rerun shares its parameters
            study = replace(study, outcome=replace(study.outcome, family=family))
        chunks = rows.chunks.only([*study.variables, *coder.needs, *filter(None, [study.group])])
        samples = coder.samples(chunks)
        if rows.chunks.is_held:
            return cls(study, coder, Population.of(samples, coder.encoding), None, None)
        width = len(coder.encoding.regressors)
        numbering = usual_numbering(study, width)
        is_first_run = rows.drawing.found is None  # later ones only serve its report
        is_worthwhile = is_first_run and len(rows) >= FEWEST_ROWS and width <= WIDEST
        has_blocks = is_worthwhile and study.outcome.family.is_least_squares
        if not has_blocks:
            numbering = Numbering(lambda table: np.zeros(len(table), dtype=np.intp), 1)
        sums = Deferred(chunks, partial(BlockSums.of, coder, numbering))
        extents = Deferred(chunks, partial(extents_of, study.variables))
        prefetch(rows.drawing, sums, extents)
        found = sums.get()
        moments = found.moments.total(np.ones(numbering.blocks))
        population = Population.of(samples, coder.encoding, found.totals, moments)
        return cls(study, coder, population, extents.get(), found if has_blocks else None)

    def blocks(self, fitted: Fitted, columns: Ints, numbering: Numbering | None = None) -> Blocks:
        """Of the least-squares problem that this fit's estimates solve."""
        sums = None if numbering else self.block_sums
        numbering = numbering or usual_numbering(self.study, len(self.coder.encoding.regressors))
        if sums is None:
            read = [*self.study.variables, *self.coder.needs, *numbering.needs]
            slices = self.study.rows.chunks.only(read).split(lambda t: t.slices(4 * SLICE_CELLS))
            coder, working = self.coder, partial(working_sample, fitted, columns)
            sums = slices.gather(partial(BlockSums.of, lambda t: working(coder(t)), numbering))
        is_scaled = fitted.family.estimates_dispersion
        return Blocks(
            numbering, sums, replace(self.population.least_squares, estimates_dispersion=is_scaled)
        )


def linear_of(estimates: Estimates, columns: Ints, sample: Sample) -> Floats:
    linear = estimates.linear(sample.design.matrix(columns))
    return linear if sample.offset is None else linear + sample.offset


def working_sample(fitted: Fitted, columns: Ints, sample: Sample) -> Sample:
    return sample.working(fitted.family, linear_of(fitted.estimates, columns, sample))


def extents_of(names: Sequence[str], table: Table) -> dict[str, Extent]:
    found = {}
    for name in (name for name in names if table[name].kind is Kind.NUMERIC):
        column = table[name]
        if not column.has_gaps:
            found[name] = Extent(column.lowest, column.highest)
        elif len(present := column.present()):
            found[name] = Extent.of(present)
    return found
