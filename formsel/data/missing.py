"""Gaps and rare levels: which rows go, what is filled in, and what is pooled."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.chunks.quantiles import quantiles
from formsel.data.column import Column, Kind
from formsel.data.imputation import Imputation
from formsel.data.pseudonyms import recognised
from formsel.data.table import Table
from formsel.data.value_counts import Levels
from formsel.errors import DataError, counted
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL
from formsel.support.arrays import Floats, Mask

MissingRule = Literal["drop", "fill", "error"]

MOST_DROPPED = 0.05
"""The share of rows that missing="auto" will give up in order to agree with R."""


@dataclass(frozen=True)
class MissingValues:
    column: str
    rows: int
    action: Literal["dropped", "filled"]


def incomplete_rows(table: Table, names: Collection[str]) -> Mask:
    lost = np.zeros(len(table), dtype=bool)
    for name in names:
        if table[name].has_missing:
            lost |= table[name].gaps()
    return lost


def refuse_missing(table: Table, names: Collection[str]) -> None:
    for name in names:
        if table[name].has_missing:
            raise DataError(
                f"'{name}' has no value in {table.name_rows(table[name].gaps())}. "
                'Complete the table, or use missing="fill" or missing="drop".'
            )


class FixedRows(NamedTuple):
    rows: Chunks[Table]
    kept: int
    rule: MissingRule
    gaps: tuple[MissingValues, ...]


def fix_rows(
    rows: Chunks[Table], total: int, stages: Sequence[Collection[str]], missing: str
) -> FixedRows:
    """Settles the rows once, so that every model in a search has the same ones.

    The stages are the columns that may have gaps: of the response; of weights and offsets, for
    which a median would be an invention; and of the candidates.
    """
    names = [name for stage in stages for name in stage]
    nothing: dict[int, tuple[dict[str, int], int]] = dict.fromkeys(range(3), ({}, 0))
    count = partial(_count_gaps, stages, missing == "error")
    found = rows.only(names).gather(count) if names else nothing
    usable = total - found[0][1] - found[1][1]
    if missing == "auto":
        missing = "drop" if found[2][1] <= MOST_DROPPED * usable else "fill"
    rule: MissingRule = "fill" if missing == "fill" else "error" if missing == "error" else "drop"
    gaps = tuple(
        MissingValues(
            name, found[at][0][name], "filled" if at == 2 and rule == "fill" else "dropped"
        )
        for at, stage in enumerate(stages)
        for name in stage
        if name in found[at][0]
    )
    kept = usable - found[2][1] * (rule != "fill")
    if not kept:
        worst = max(gaps, key=lambda gap: gap.rows)
        fix = "" if worst.column in (*stages[0], *stages[1]) else ' or use missing="fill"'
        raise DataError(
            f"No row is complete: '{worst.column}' has no value in {counted(worst.rows, 'row')}. "
            f"Choose other columns{fix}."
        )
    if needed := [gap.column for gap in gaps if gap.action == "dropped"]:
        rows = rows.map(partial(complete_cases, names=needed), needed)
    return FixedRows(rows, kept, rule, gaps)


def complete_cases(table: Table, names: Collection[str]) -> Table:
    lost = incomplete_rows(table, names)
    return table.take(~lost) if lost.any() else table


def _count_gaps(
    stages: Sequence[Collection[str]], refuses: bool, table: Table
) -> dict[int, tuple[dict[str, int], int]]:
    """At each stage, among the rows still left: the gaps by column, and the rows with any."""
    left, found = np.ones(len(table), dtype=bool), {}
    for at, stage in enumerate(stages):
        gaps = {name: table[name].gaps() & left for name in stage if table[name].has_missing}
        counts = {name: count for name, each in gaps.items() if (count := int(each.sum()))}
        if refuses and at and counts:
            refuse_missing(table.take(left), counts)
        lost = np.any([np.zeros_like(left), *gaps.values()], axis=0)
        found[at], left = (counts, int(lost.sum())), left & ~lost
    return found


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
        """For those of the columns in `filled` that do have gaps in these rows."""
        pools = [n for n, kind in kinds.items() if min_level > 1 and kind is Kind.CATEGORICAL]
        works = {name: partial(_presence, name) for name in (*filled, *pools)}
        found = rows.only(works).gather_each(works) if works else {}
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
            sizes = Counter(found[name].levels.used) + Counter({MISSING_LEVEL: found[name].gaps})
            if rare := tuple(level for level, count in sizes.items() if count < min_level):
                pooled[name] = rare
        return cls(fills, pooled)

    def completed(self, table: Table, names: Collection[str]) -> "Cleaning":
        """With fills for the columns that had no gaps too, since new rows may have some."""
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
                gaps, values = table[name].gaps(), changed[name].values
                values[gaps] = imputation.values(
                    table.only(table.columns.keys() & self.needs).take(gaps)
                )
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
