"""The means of groups of rows: their totals in the whole table, and their sampling errors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np

from formsel.data.dependence import unit_codes
from formsel.data.table import Table
from formsel.pipeline.run import Run
from formsel.pipeline.subsample import Subsample
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Ints, Mask

Sums = TypeVar("Sums")


class GroupTotals(NamedTuple):
    """Each has a figure for every group, and last for all the rows."""

    heads: Floats
    cases: Floats
    outcome: Floats
    offset: Floats
    """Of the exposures, if the model's terms multiply."""
    negatives: Floats


def group_totals(
    run: Run, names: Iterable[str], groups: Callable[[Table], Sequence[Mask]]
) -> GroupTotals:
    """Counts all the rows, by one pass if they are long. `groups` reads the named columns."""
    scale, multiplies, family = run.model.scale, run.model.is_proportional, run.model.family

    def totals(table: Table, batch: Batch) -> GroupTotals:
        actual, cases = scale.restore(batch.y), batch.cases
        offset = np.zeros(len(batch)) if batch.offset is None else batch.offset
        offset = np.exp(offset) if multiplies else offset
        figures = np.array([batch.heads, cases, cases * actual, cases * offset, actual < 0])
        members = [*groups(table), np.ones(len(batch), dtype=bool)]
        found = GroupTotals(*np.array([figures @ each for each in members]).T)
        for at, rows in enumerate(() if family.is_row_sum else members):
            if rows.any() and (own := family.observed(batch.responses.take(rows))):
                found.outcome[at] = own[0] * found.cases[at]
        return found

    return over_all_rows(run, names, totals)


def over_all_rows(run: Run, names: Iterable[str], totals: Callable[[Table, Batch], Sums]) -> Sums:
    """Adds up what is found in the named columns, once cleaned, and the outcome."""
    if not run.study.rows.is_long:
        return totals(run.drawn.table, run.drawn.batch)
    preprocessor, cycles = run.encoded.preprocessor, run.training.spec.cycle_parts
    dates = (cycles[name][1] if name in cycles else name for name in names)
    read = [*dates, *preprocessor.needs, *preprocessor.cleaning.needs]

    def of_chunk(raw: Table) -> Sums:
        table = preprocessor.spec.with_cycles(preprocessor.cleaning.apply(raw.only(read)))
        return totals(table, preprocessor(raw.only(preprocessor.needs)))

    return run.study.rows.chunks.only(read).gather(of_chunk)


@dataclass(frozen=True, eq=False)
class Sampling:
    """How some rows depend on each other, for the variance of any sum over them."""

    repeats: Floats
    """How many independent cases each row holds."""
    clusterings: tuple[Ints, ...]
    """Each row's unit, and its stretch of time, where errors are correlated within those."""

    @classmethod
    def of(cls, run: Run, rows: Subsample) -> Self:
        study, found = run.study, []
        if study.cluster is not None:
            found.append(unit_codes(rows.table[study.cluster]))
        if study.serial is not None:
            found.append(study.stretches_in(rows.table))
        return cls(rows.batch.independent * rows.chances, tuple(found))

    def take(self, rows: Mask) -> "Sampling":
        return Sampling(self.repeats[rows], tuple(each[rows] for each in self.clusterings))

    def units(self, rows: Mask) -> float:
        """Counts the independent units among these rows."""
        counts = (int(np.count_nonzero(np.bincount(each[rows]))) for each in self.clusterings)
        return float(min([float(self.repeats @ rows), *counts]))

    def plain_variance(self, terms: Floats) -> float:
        """Gives the variance of a sum of centred terms among independent rows (White 1980)."""
        return float(terms**2 @ (1 / self.repeats))

    def variance(self, terms: Floats) -> float:
        """Gives the larger of the plain and the cluster-robust variance (Liang and Zeger 1986)."""
        sums = (np.bincount(each, terms) for each in self.clusterings)
        return max([self.plain_variance(terms), *(float(each @ each) for each in sums)])
