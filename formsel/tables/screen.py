"""Decides which columns '.' should not bring in."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from formsel.arrays import Ints
from formsel.chunks.draws import DRAWN_ROWS
from formsel.tables.census import Census
from formsel.tables.column import Column, Kind
from formsel.tables.copies import correlations, is_copy
from formsel.tables.gaps import MOST_DROPPED, may_have_gaps
from formsel.tables.identifiers import (
    is_free_text,
    is_numeric_identifier,
    is_unique_text,
    may_be_ranking,
)
from formsel.tables.stream import Data
from formsel.tables.table import Table, spaced

_CLOSER_LOOK = 3_000
_CLEAR_Z = 3.0


class Unusable(StrEnum):
    EMPTY = "empty"
    CONSTANT = "constant"
    IDENTIFIER = "identifier"
    FREE_TEXT = "free text"
    RESPONSE = "response in another form"


class Screened(NamedTuple):
    held_out: dict[str, Unusable]
    complete: set[str]
    """The columns that have no gap, nor any code that may stand for one."""
    presumed: set[str]
    """Those of them of which only the first chunk was read."""


def screen(
    data: Data,
    columns: Mapping[str, Column],
    response: Mapping[str, Column],
    may_fill: bool,
    may_presume: bool,
) -> Screened:
    """`response` holds the columns that it is computed from."""
    crowded = {
        name: _of_labels(column, counts, len(data))
        for name, column in columns.items()
        if (counts := data.crowded(name, column)) is not None
    }
    read = {name: each for name, each in columns.items() if name not in crowded} | dict(response)
    rows, presumed = data.rows(read), set()
    look = partial(_look, list(response), min(DRAWN_ROWS / len(data), 1))
    census, gappy = None, dict[str, None]()
    if may_presume and not rows.is_held:
        census, gappy = rows.first(look)
    if census is not None:
        presumed = read.keys() - (census.table.columns.keys() - response.keys()) - gappy.keys()
    if unsettled := read.keys() - presumed:
        presumed -= response.keys()
        census, gappy = rows.only([*unsettled, *response]).gather(look)
    if census is None:
        return Screened({}, set(), set())
    table = census.table
    judged = (name for name in table.columns if name not in response)
    verdicts = crowded | {name: _verdict(name, table, census, may_fill) for name in judged}
    verdicts |= dict.fromkeys(_rankings(verdicts, table, table[next(iter(response))]))
    held_out = {name: verdict for name in columns if (verdict := verdicts.get(name))}
    return Screened(held_out, read.keys() - gappy.keys(), presumed)


def _rankings(verdicts: Mapping[str, Unusable | None], table: Table, response: Column) -> list[str]:
    """Rows are numbered once, and without regard to the response. Other counters are rankings."""
    names = [
        name
        for name, column in table.columns.items()
        if verdicts.get(name) is Unusable.IDENTIFIER
        and column.kind is Kind.NUMERIC
        and may_be_ranking(name, column.values)
    ]
    if len(names) != 1:
        return names
    ranks, y = np.nan_to_num(table[names[0]].values), response.numbers()
    return (
        names if abs(correlations(ranks[None], y[None]).item()) * len(y) ** 0.5 > _CLEAR_Z else []
    )


def _look(
    response: Sequence[str], share: float, table: Table
) -> tuple[Census | None, dict[str, None]]:
    gappy = dict.fromkeys(name for name, column in table.columns.items() if may_have_gaps(column))
    return Census.of(table, response, share), gappy


def _of_labels(column: Column, counts: Ints, rows: int) -> Unusable | None:
    if is_free_text(column.levels, counts):
        return Unusable.FREE_TEXT
    return Unusable.IDENTIFIER if is_unique_text(counts, rows) else None


def _verdict(name: str, table: Table, census: Census, may_fill: bool) -> Unusable | None:
    column = table[name]
    present = column.present()
    if not len(present):
        return Unusable.EMPTY
    if present.min() == present.max():
        # A tick or a blank is a real flag once the blanks are filled.
        is_tick = may_fill and len(column) - len(present) > MOST_DROPPED * len(column)
        return None if is_tick else Unusable.CONSTANT
    if column.kind is Kind.CATEGORICAL and (
        verdict := _of_labels(column, census.counts[name], census.rows)
    ):
        return verdict
    numbers = census.whole_numbers.get(name)
    if numbers and is_numeric_identifier(name, np.concatenate(numbers)):
        return Unusable.IDENTIFIER
    # In `after - before`, a copy of either part alone is only an alias of that part.
    if len(census.response) == 1:
        target, rows = table[census.response[0]], spaced(np.arange(len(table)), _CLOSER_LOOK)
        is_likely = len(rows) == len(table) or is_copy(column.take(rows), target.take(rows))
        if is_likely and is_copy(column, target):
            return Unusable.RESPONSE
    return None
