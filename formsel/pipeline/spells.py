"""Reads `Surv(time, event)` and `Surv(start, stop, event)`, and chooses the horizon."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from formsel.chunks.passes import Chunks, Held
from formsel.data.column import Column, Kind
from formsel.data.table import Table, joined
from formsel.design.evaluation import Evaluator
from formsel.errors import DataError, OptionError
from formsel.families.base import Responses
from formsel.families.risk_sets import without_strata
from formsel.formula.syntax import Call, Chain, Name, Node, label_in, names_in
from formsel.results.labels import label_of
from formsel.results.periods import ROUND_PERIODS, unit_in
from formsel.support.arrays import Floats, Mask
from formsel.support.rounding import significant

MOST_CELLS = 100_000_000
_ARGUMENTS = ("time", "time2", "event")
_USAGE = "Write Surv(time, event), or Surv(start, stop, event) for rows that enter late."


def is_survival(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "Surv"


@dataclass(frozen=True)
class Spell:
    """The parts of a `Surv()`. With no status, every row ends in the event."""

    start: Node | None
    stop: Node
    status: Node | None

    @classmethod
    def of(cls, call: Node) -> Self:
        assert isinstance(call, Call)
        given = list(zip(call.keywords, call.arguments, strict=True))
        named = {key: node for key, node in given if key is not None}
        free = [key for key in _ARGUMENTS if key not in named]
        named |= dict(zip(free, (node for key, node in given if key is None), strict=False))
        has_extras = len(named) != len(given) or not named.keys() <= set(_ARGUMENTS)
        if has_extras or "time" not in named:
            raise call.place.error(_USAGE)
        if len(named) == 3:
            return cls(named["time"], named["time2"], named["event"])
        return cls(None, named["time"], named.get("event") or named.get("time2"))

    @property
    def nodes(self) -> list[Node]:
        return [each for each in (self.start, self.stop, self.status) if each is not None]

    def times(self, table: Table, evaluator: Evaluator) -> tuple[Floats, Floats]:
        """A row that does not enter late starts at minus infinity."""
        stop = _times(self.stop, table, evaluator)
        if self.start is None:
            _refuse(table, stop < 0, f"The time {label_in(self.stop)} is negative")
            return np.full(len(stop), -np.inf), stop
        start = _times(self.start, table, evaluator)
        _refuse(table, stop <= start, f"{label_in(self.stop)} is not after {label_in(self.start)}")
        return start, stop

    def unit(self, table: Table, given: str) -> str:
        """Gives the unit of time, if the author or the column's name says, or dates show it."""
        if isinstance(self.stop, Name):
            return unit_in(given) or unit_in(self.stop.name)
        is_difference = isinstance(self.stop, Chain) and self.stop.operators == ("-",)
        are_dates = all(table[name].kind is Kind.DATE for name in names_in(self.stop))
        return "day" if is_difference and are_dates else ""


def _times(node: Node, table: Table, evaluator: Evaluator) -> Floats:
    value = evaluator.column(node, table)
    if not isinstance(value, Column) or value.kind is not Kind.NUMERIC:
        raise node.place.error(
            "A time must be a number, such as the days since signing up. From two dates, write "
            "Surv(end - start, event)."
        )
    return value.numbers()


def _refuse(table: Table, rows: Mask, problem: str) -> None:
    if rows.any():
        raise DataError(f"{problem} in {table.name_rows(rows)}. Correct or remove those rows.")


def require_room(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise DataError(
            "A Cox model compares each row with all the others, so it cannot be fitted in chunks. "
            f"These {rows:,} rows and {columns:,} columns are over its limit of {MOST_CELLS:,} "
            "cells. Give it a sample of the rows, or name fewer columns."
        )


def in_one_piece(chunks: Chunks[Table]) -> Chunks[Table]:
    if isinstance(chunks, Held) and len(chunks.chunks) < 2:
        return chunks
    return Held([joined(chunks.gather(lambda table: [table.detached()]))])


def horizon_of(detail: Floats, unit: str, given: float | None) -> float:
    """Takes a round time, by which some rows have had the event and many are still followed."""
    _, stop, is_event, _ = detail.T
    first, last = float(stop[is_event > 0].min()), float(stop.max())
    if given is not None:
        if not first <= given <= last:
            raise OptionError(
                f"horizon={label_of(given)} is outside what the rows show. Choose a time from "
                f"{label_of(first)}, the first event, to {label_of(last)}, the longest follow-up."
            )
        return given
    ones = np.ones(len(stop))
    sets = without_strata(Responses(ones, ones, ones, detail))
    half_gone = sets.times[sets.survival() <= 0.5].min(initial=np.inf)
    wanted = max(
        min(float(np.median(stop)), half_gone), float(np.quantile(stop[is_event > 0], 0.3))
    )
    if wanted <= 0:
        return first
    power = 10.0 ** math.floor(math.log10(wanted))
    plain = [significant(power * each, 2) for each in (0.5, 1, 2, 3, 5, 10)]
    for options in (ROUND_PERIODS.get(unit, ()), plain, [significant(wanted, 2)]):
        able = [x for x in options if first <= x < last and 0.55 < x / wanted < 1.45]
        if able := [x for x in able if np.mean(stop >= x) >= 0.2]:
            return float(min(able, key=lambda x: abs(math.log(x / wanted))))
    return min(wanted, float(stop[stop < last].max(initial=first)))
