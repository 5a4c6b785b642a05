"""Gives a study the units and the time order that its rows turn out to have."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.dependence import (
    ROW_ORDER,
    Dependence,
    repeated_units,
    serial_correlation,
    time_order,
)
from formsel.data.duplicates import copies, row_keys
from formsel.data.table import Table
from formsel.formula.syntax import names_in
from formsel.pipeline.study import TIME, UNIT, Study
from formsel.results.messages import Message
from formsel.support.arrays import Floats


def with_dependence(
    study: Study, table: Table, y: Floats, residuals: Floats | None, known: Collection[str] = ()
) -> Study:
    """`table` holds some of the rows, not yet filled. A perfect fit has no `residuals` to go by.

    `cluster=`, `group=` and `time=` settle their own kind, and the others are still looked for.
    """
    roles, names = study.roles, [*study.variables, *study.witnesses]
    found = Dependence()
    if study.options.dependence and residuals is not None:
        residuals = residuals - residuals.mean()
        residuals = residuals / max(float(residuals.std()), 1e-300)
        count, is_many = copies(table, study.variables, y)
        is_free = not roles.keys() & {"cluster", "group"}
        units = repeated_units(table, names, residuals, known) if is_free else None
        name, size = units or (None, 0)
        found = Dependence(
            name, size, copies=count, groups_copies=is_many and is_free and not units
        )
        order: tuple[str, float] | None = None
        if "time" not in roles:
            order = time_order(table, names, residuals, is_free and not units and not count)
        elif (serial := serial_correlation(table[roles["time"]].values, residuals)) is not None:
            order = roles["time"], serial
        if order is not None:
            found = replace(found, time=order[0], serial_correlation=order[1])
    compared = [*study.variables, *names_in(study.response)] if found.groups_copies else []
    needs = [*compared, *filter(None, [found.units, found.time])]
    if not needs:
        return replace(study, dependence=found)
    start = (
        float(np.nanmin(table[found.time].values))
        if found.time and found.time in table.columns
        else 0.0
    )
    rows = study.rows.mapped(
        partial(_marked, found, compared, start), [x for x in needs if x != ROW_ORDER]
    )
    return replace(study, dependence=found, rows=rows)


def _marked(found: Dependence, compared: Sequence[str], start: float, table: Table) -> Table:
    columns = {}
    if found.units is not None:  # a row that lacks its unit is one of its own
        own = table[found.units]
        columns[UNIT] = np.where(own.gaps(), -0.5 - table.positions, own.values)
    elif compared:
        columns[UNIT] = row_keys(table, compared)
    if found.time == ROW_ORDER:
        columns[TIME] = table.positions * 1.0
    elif found.time is not None:  # a row that lacks its time is never held out
        columns[TIME] = np.nan_to_num(table[found.time].values, nan=start)
    return table.with_columns({name: Column(Kind.NUMERIC, each) for name, each in columns.items()})


def remarks(found: Dependence | None, name: Callable[[str], Any]) -> Iterator[Message]:
    """Says what was found. `name` gives the slot for a column."""
    if found is None:
        return
    if found.units is not None:
        yield Message("dependence.units", name=name(found.units), count=f"{found.unit_count:,}")
    if found.time == ROW_ORDER:
        yield Message("dependence.row_order")
    elif found.time is not None:
        is_grouped = found.units is not None or found.groups_copies
        yield Message(
            "dependence.time_too" if is_grouped else "dependence.time", name=name(found.time)
        )
    if found.copies:
        key = "many_copies" if found.groups_copies else "copies"
        yield Message(f"dependence.{key}", count=f"{found.copies:,}")
