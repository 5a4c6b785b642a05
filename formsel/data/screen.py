"""Decides which columns '.' should not bring in."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from formsel.chunks.draws import DRAWN_ROWS
from formsel.data.column import Column, Kind
from formsel.data.copies import correlations, is_copy
from formsel.data.dataset import Dataset
from formsel.data.identifiers import (
    is_free_text,
    is_numeric_identifier,
    is_unique_text,
    may_be_ranking,
)
from formsel.data.missing import MOST_DROPPED
from formsel.data.no_answers import may_have_codes
from formsel.data.profiles import ColumnProfile
from formsel.data.table import Table, spaced
from formsel.support.arrays import Ints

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


def screen(
    data: Dataset,
    columns: Mapping[str, Column],
    response: Mapping[str, Column],
    may_fill: bool,
) -> Screened:
    """Judges each of these columns in one pass.

    `response` holds the columns that it is computed from.
    """
    wide = {
        name: _of_labels(column, counts, len(data))
        for name, column in columns.items()
        if (counts := data.high_cardinality(name, column)) is not None
    }
    read = {name: each for name, each in columns.items() if name not in wide} | dict(response)
    look = partial(_look, list(response), min(DRAWN_ROWS / len(data), 1))
    profile, gappy = data.rows(read).gather(look)
    if profile is None:
        return Screened({}, set())
    table = profile.table
    judged = (name for name in table.columns if name not in response)
    verdicts = wide | {name: _verdict(name, table, profile, may_fill) for name in judged}
    verdicts |= dict.fromkeys(_rankings(verdicts, table, table[next(iter(response))]))
    held_out = {name: verdict for name in columns if (verdict := verdicts.get(name))}
    return Screened(held_out, read.keys() - gappy.keys())


def _rankings(verdicts: Mapping[str, Unusable | None], table: Table, response: Column) -> list[str]:
    """Names the counters that are rankings, and so are no identifiers.

    Rows are numbered once, and without regard to the response. Other counters are rankings.
    """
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
    z = abs(correlations(ranks[None], y[None]).item()) * len(y) ** 0.5
    return names if z > _CLEAR_Z else []


def _look(
    response: Sequence[str], share: float, table: Table
) -> tuple[ColumnProfile | None, dict[str, None]]:
    gappy = dict.fromkeys(
        name
        for name, column in table.columns.items()
        if column.has_missing or may_have_codes(column)
    )
    return ColumnProfile.of(table, response, share), gappy


def _of_labels(column: Column, counts: Ints, rows: int) -> Unusable | None:
    if is_free_text(column.levels, counts):
        return Unusable.FREE_TEXT
    return Unusable.IDENTIFIER if is_unique_text(counts, rows) else None


def _verdict(name: str, table: Table, profile: ColumnProfile, may_fill: bool) -> Unusable | None:
    column = table[name]
    present = column.present()
    if not len(present):
        return Unusable.EMPTY
    if present.min() == present.max():
        # A tick or a blank is a real flag once the blanks are filled.
        is_tick = may_fill and len(column) - len(present) > MOST_DROPPED * len(column)
        return None if is_tick else Unusable.CONSTANT
    if column.kind is Kind.CATEGORICAL and (
        verdict := _of_labels(column, profile.counts[name], profile.rows)
    ):
        return verdict
    numbers = profile.whole_numbers.get(name)
    if numbers and is_numeric_identifier(name, np.concatenate(numbers)):
        return Unusable.IDENTIFIER
    # In `after - before`, a copy of either part alone is only an alias of that part.
    if len(profile.response) == 1:
        target, rows = table[profile.response[0]], spaced(np.arange(len(table)), _CLOSER_LOOK)
        is_likely = len(rows) == len(table) or is_copy(column.take(rows), target.take(rows))
        if is_likely and is_copy(column, target):
            return Unusable.RESPONSE
    return None
