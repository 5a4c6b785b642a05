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
_Action = Literal["dropped", "filled"]

MOST_DROPPED = 0.05
"""The share of rows that missing="auto" will give up in order to agree with R."""


@dataclass(frozen=True)
class MissingValues:
    column: str
    rows: int
    action: _Action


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
    if names := [name for stage in stages for name in stage]:
        found = rows.only(names).gather(partial(_count_gaps, stages, missing == "error"))
    else:
        found = (_StageGaps({}, 0),) * len(stages)
    of_response, of_weights, of_candidates = found
    kept = total - of_response.rows - of_weights.rows
    if missing == "auto":
        missing = "drop" if of_candidates.rows <= MOST_DROPPED * kept else "fill"
    rule: MissingRule = "fill" if missing == "fill" else "error" if missing == "error" else "drop"
    if rule != "fill":
        kept -= of_candidates.rows
    actions: tuple[_Action, ...] = ("dropped", "dropped", "filled" if rule == "fill" else "dropped")
    gaps = tuple(
        MissingValues(name, each.by_column[name], action)
        for stage, each, action in zip(stages, found, actions, strict=True)
        for name in stage
        if name in each.by_column
    )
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


class _StageGaps(NamedTuple):
    by_column: dict[str, int]
    rows: int
    """How many rows have any gap."""


def _count_gaps(
    stages: Sequence[Collection[str]], refuses: bool, table: Table
) -> tuple[_StageGaps, ...]:
    """Counts each stage's gaps, among the rows that are complete in the stages before it."""
    left = np.ones(len(table), dtype=bool)
    found = []
    for at, stage in enumerate(stages):
        gaps = {name: table[name].gaps() & left for name in stage if table[name].has_missing}
        counts = {name: count for name, each in gaps.items() if (count := int(each.sum()))}
        if refuses and at > 0 and counts:  # a row with no response is dropped even so
            refuse_missing(table.take(left), counts)
        lost = incomplete_rows(table, counts) & left
        found.append(_StageGaps(counts, int(lost.sum())))
        left &= ~lost
    return tuple(found)
