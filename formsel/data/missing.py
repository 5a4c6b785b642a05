"""Settles which rows with missing values are dropped, and which are kept to be filled."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.data.table import Table
from formsel.errors import DataError, counted
from formsel.support.arrays import Mask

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
