"""Learns what fills each column's gaps and which rare levels are pooled, and applies both."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.chunks.quantiles import quantiles
from formsel.data.column import Column, Kind
from formsel.data.imputation import Imputation
from formsel.data.pseudonyms import recognised
from formsel.data.table import Table
from formsel.data.value_counts import Levels
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL
from formsel.support.arrays import Floats


@dataclass(frozen=True)
class Cleaning:
    """What was learnt from one set of rows, to be applied unchanged to any other."""

    fills: Mapping[str, float | str]
    """A median, or the level that a gap joins."""
    pooled: Mapping[str, tuple[str, ...]]
    """The levels that are too rare to stand alone."""
    imputations: Mapping[str, Imputation] = field(default_factory=dict)
    """For the numbers that other columns predict. These take the place of their medians."""

    @property
    def needs(self) -> list[str]:
        """The columns from which gaps are filled."""
        return [name for each in self.imputations.values() for name, _ in each.donors]

    @classmethod
    def learn(
        cls, rows: Chunks[Table], kinds: Mapping[str, Kind], filled: Collection[str], min_level: int
    ) -> Self:
        """Learns the rare levels, and fills for those of the `filled` columns that have gaps."""
        pools = [n for n, kind in kinds.items() if min_level > 1 and kind is Kind.CATEGORICAL]
        works = {name: partial(_presence, name) for name in (*filled, *pools)}
        found: dict[str, _Presence] = rows.only(works).gather_each(works) if works else {}
        gappy = [name for name in filled if found[name].gaps]
        numeric = [name for name in gappy if not kinds[name].has_levels and found[name].finite]
        wanted = [(partial(_finite, name), found[name].finite) for name in numeric]
        medians = dict(zip(numeric, quantiles(rows.only(numeric), wanted, [0.5]), strict=True))
        fills: dict[str, float | str] = {}
        for name in gappy:
            if kinds[name] is Kind.CATEGORICAL:
                fills[name] = MISSING_LEVEL
            elif levels := found[name].levels:
                fills[name] = levels.labels[int(levels.counts.argmax())]
            else:
                fills[name] = medians.get(name, [0.0])[0]
        pooled = {}
        for name in pools:
            _, gaps, levels = found[name]
            assert levels is not None
            sizes = Counter(levels.used) + Counter({MISSING_LEVEL: gaps})
            if rare := tuple(level for level, count in sizes.items() if count < min_level):
                pooled[name] = rare
        return cls(fills, pooled)

    def completed(self, table: Table, names: Collection[str]) -> "Cleaning":
        """Adds fills for the columns that had no gaps, since new rows may have some."""
        fills = {
            name: self.fills[name] if name in self.fills else _usual(table[name]) for name in names
        }
        return replace(self, fills=fills)

    def only(self, names: Collection[str]) -> "Cleaning":
        return Cleaning(
            {name: value for name, value in self.fills.items() if name in names},
            {name: levels for name, levels in self.pooled.items() if name in names},
            {name: each for name, each in self.imputations.items() if name in names},
        )

    def apply(self, table: Table) -> Table:
        changed = {
            name: _pooled(_filled(table[name], self.fills.get(name)), self.pooled.get(name, ()))
            for name in {**self.fills, **self.pooled}
            if name in table.columns
        }
        for name, imputation in self.imputations.items():
            if name in changed and table[name].has_missing:
                gaps = table[name].gaps()
                donors = table.only(x for x, _ in imputation.donors if x in table.columns)
                changed[name].values[gaps] = imputation.values(donors.take(gaps))
        return table.with_columns(changed)


class _Presence(NamedTuple):
    finite: int
    gaps: int
    levels: Levels | None


def _presence(name: str, table: Table) -> _Presence:
    column = table[name]
    gaps, finite = int(column.gaps().sum()), int(np.isfinite(column.values).sum())
    return _Presence(finite, gaps, Levels.of(column) if column.kind.has_levels else None)


def _finite(name: str, table: Table) -> Floats:
    return np.extract(np.isfinite(table[name].values), table[name].values)


def _usual(column: Column) -> float | str:
    if column.kind.has_levels:
        return column.levels[int(column.counts().argmax())]
    return float(np.median(column.values))


def _filled(column: Column, value: float | str | None) -> Column:
    if isinstance(value, str):  # whether or not these rows need it, so that all chunks agree
        if value not in column.levels:
            column = replace(column, levels=(*column.levels, value))
        value = column.levels.index(value)
    if value is None or not column.has_missing:
        return column
    gaps = column.gaps()
    # A category's gap is a level of its own, so it needs no flag.
    flag = None if column.kind is Kind.CATEGORICAL else gaps
    return replace(column, values=np.where(gaps, value, column.values), filled=flag)


def _pooled(column: Column, rare: tuple[str, ...]) -> Column:
    if not rare:
        return column
    gone = set(rare)
    column = recognised(column, gone)
    renamed = tuple(POOLED_LEVEL if level in gone else level for level in column.levels)
    common = [level for level in renamed if level != POOLED_LEVEL]
    return replace(column, levels=renamed).with_levels([*common, POOLED_LEVEL])
