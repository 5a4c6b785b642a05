"""The rows on which `auto()` searches. The chosen model is then fitted to all of them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from formsel.chunks.draws import uniform
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.families.base import Family
from formsel.methods.auto.method import is_rerun
from formsel.methods.auto.responses import Target
from formsel.pipeline.study import UNIT, Study
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats

_CELLS, _FEWEST_ROWS, _MOST_ROWS = 2_000_000, 20_000, 40_000
_CONTROLS, _FEWEST_CONTROLS = 100, 2_000


@dataclass(frozen=True, eq=False)
class SearchSample:
    table: Table
    chances: Floats
    copies: float = 1.0
    """How often a row occurs on average, where the search takes each only once."""

    @classmethod
    def of(cls, study: Study) -> Self:
        sample = cls._thinned(study)
        if not (study.dependence and study.dependence.groups_copies):
            return sample
        first = np.sort(np.unique(sample.table[UNIT].values, return_index=True)[1])
        return cls(sample.table.take(first), sample.chances[first], len(sample.table) / len(first))

    @classmethod
    def _thinned(cls, study: Study) -> Self:
        """Thins a long table, and keeps as many rows of a rare class as it can."""
        (table,), (chances,) = study.rows.drawing.get()
        most = np.clip(_CELLS // max(len(study.variables), 1), _FEWEST_ROWS, _MOST_ROWS)
        enough = _enough_of_a_class(study)
        if len(study.rows) <= min(most, enough):
            return cls(table, chances)
        wanted = np.full(len(table), most / len(study.rows))
        if study.outcome.class_sizes is not None:
            is_event = study.outcome.values(table, Evaluator(study.options.functions))[0] != 0
            sizes = np.bincount(is_event, 1 / chances)
            own = sizes[1 * is_event]
            wanted = np.minimum(np.maximum(wanted, most / 4 / own), enough / own)
        wanted = np.minimum(wanted, chances)
        is_kept = uniform(table.positions, study.options.seed, 8) < wanted / chances
        return cls(table.take(is_kept), wanted[is_kept])

    def target(self, batch: Batch, family: Family) -> Target:
        offset = 0.0 if batch.offset is None else batch.offset
        repeats = batch.repeats * worth(batch, self.chances)
        has_intercept = batch.design.spec.intercept
        return Target(
            family,
            batch.y,
            batch.prior * repeats,
            repeats,
            offset,
            has_intercept,
            batch.sampling is not None,
        )


def _enough_of_a_class(study: Study) -> float:
    """Further controls add under 1% to the information of each case (Ury 1975)."""
    sizes = study.outcome.class_sizes
    is_plain = study.group is None and study.serial is None
    if sizes is None or not is_plain or not is_rerun(study.method):
        return math.inf
    return max(_CONTROLS * min(sizes), _FEWEST_CONTROLS)


def worth(batch: Batch, chances: Floats) -> Floats:
    """Counts rows in inverse proportion to their chances, and in all as what they are worth.

    That worth is the first-order correction of Rao and Scott (1984).
    """
    if np.ptp(chances) == 0:
        return np.ones(len(batch))
    shares, weights = 1 / chances, batch.prior * batch.repeats
    noise = weights * (batch.y - np.average(batch.y, weights=weights * shares)) ** 2
    return np.asarray(shares * (noise @ shares) / (noise @ shares**2))
