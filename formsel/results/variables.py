"""A column, as far as a report needs to know it in order to write its values."""

from dataclasses import dataclass
from enum import StrEnum

from formsel.results.labels import date_label

FEWEST_QUOTED = 10
"""Rows that a level needs before prose may quote it."""


class Shape(StrEnum):
    LEVELS = "levels"
    STRAIGHT = "straight"
    LOGGED = "logged"
    CURVE = "curve"
    STEP = "step"


@dataclass(frozen=True)
class Variable:
    name: str
    shape: Shape
    levels: tuple[str, ...]
    is_date: bool
    is_whole: bool
    holds_years: bool
    spread: float
    """The distance from its lowest value to its highest."""
    bulk: tuple[float, float]
    """Its 5th and 95th percentiles."""
    is_flag: bool = False
    """Whether its values are yes and no, or 1 and 0."""
    order: tuple[int, ...] = ()
    """The positions of its levels in their natural or declared order, if they have one."""
    is_scale: bool = False
    """Whether its labels themselves run from less to more, which a declared order need not."""

    @property
    def is_ordered(self) -> bool:
        return not self.is_flag and (not self.levels or bool(self.order))

    @property
    def is_graded(self) -> bool:
        """Whether an outcome can be said to rise with it."""
        return self.is_ordered and (self.is_scale or not self.levels)

    def rank(self, value: float) -> float:
        """Gives a key that sorts values in their natural order."""
        return self.order.index(int(value)) if self.order else value

    def as_given(self, value: float) -> str | float:
        """Gives a value as `predict` takes it: a label, an ISO date or a number."""
        if self.levels:
            return self.levels[int(value)]
        return date_label(value) if self.is_date else value
