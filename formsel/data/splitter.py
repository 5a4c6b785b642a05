"""The one splitter, which deals rows into folds and blocks by group, stratum and time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from formsel.chunks.draws import uniform
from formsel.data.table import Table
from formsel.support.arrays import Floats, Ints, Mask

FOLDS = 10

Split = tuple[Mask, Mask]
"""The blocks to fit on, and the blocks to predict."""


class Numbering(NamedTuple):
    """Puts each row of any chunk in a block."""

    of: Callable[[Table], Ints]
    blocks: int
    needs: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits of some rows, each of which belongs to one block."""

    scheme: str
    numbers: Ints
    """Each row's block."""
    splits: list[Split]

    def rows(self, blocks: Mask) -> Mask:
        return np.asarray(blocks[self.numbers])


@dataclass(frozen=True)
class Splitter:
    count: int
    seed: int
    is_stratified: bool = False
    group: str | None = None
    """The column whose rows are held out together."""
    time: str | None = None

    def of_rows(self, y: Floats, groups: Ints | None) -> Folds:
        """Deals out rows so that groups stay whole and each fold gets its share of the events."""
        rng = np.random.default_rng([self.seed, 1])
        units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(units)
        order = rng.permutation(len(sizes))
        if self.is_stratified:
            order = order[np.argsort((np.bincount(units, y) / sizes)[order], kind="stable")]
        numbers = np.empty(len(order), dtype=np.intp)
        numbers[order] = np.arange(len(order)) % self.count
        scheme = "stratified" if self.is_stratified else "random"
        return self._dealt(scheme, numbers[units], int(numbers.max()) + 1)

    def of_blocks(self, numbers: Ints, blocks: int) -> Folds:
        """Block b belongs to fold b modulo the number of folds."""
        return self._dealt("random", numbers, blocks)

    def of_periods(self, table: Table) -> tuple[Folds, Numbering]:
        """Each slice of the later half is predicted from all that came before it."""
        assert self.time is not None
        times = table[self.time].numbers()
        starts = np.linspace(0.5, 1, self.count + 1)[:-1]
        edges = np.unique(np.quantile(times, starts, method="higher"))
        edges = edges[edges > times.min()] if edges[-1] > times.min() else np.unique(times)[1:2]
        periods = np.arange(len(edges) + 1)
        numbering = Numbering(partial(_period, self.time, edges), len(periods), (self.time,))
        splits = [(periods < period, periods == period) for period in periods[1:]]
        return Folds("time", numbering.of(table), splits), numbering

    def by_time(self, table: Table, most: int) -> Numbering:
        """Cuts time into stretches that hold about as many of these rows each."""
        assert self.time is not None
        shares = np.arange(1, most) / most
        edges = np.unique(np.quantile(table[self.time].numbers(), shares, method="higher"))
        return Numbering(partial(_period, self.time, edges), len(edges) + 1, (self.time,))

    def at_random(self, blocks: int) -> Numbering:
        """Puts rows in blocks at random, however the table is cut into chunks."""
        needs = (self.group,) if self.group else ()
        return Numbering(partial(_at_random, self.seed, blocks, self.group), blocks, needs)

    def _dealt(self, scheme: str, numbers: Ints, blocks: int) -> Folds:
        folds = np.arange(blocks) % self.count
        splits = [(folds != fold, folds == fold) for fold in np.unique(folds[numbers])]
        return Folds("group" if self.group else scheme, numbers, splits)


def _period(name: str, edges: Floats, table: Table) -> Ints:
    return np.searchsorted(edges, table[name].numbers(), "right")


def _at_random(seed: int, blocks: int, group: str | None, table: Table) -> Ints:
    if group is not None and (levels := table[group].levels):  # dealt out, as there may be few
        dealt = np.random.default_rng([seed, 1]).permutation(len(levels)) % blocks
        return np.take(dealt, table[group].values)
    keys = table.positions if group is None else table[group].values
    return (uniform(keys, seed, 1) * blocks).astype(np.intp)
