"""What the rows themselves show, with no model behind it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from formsel.results.variables import FEWEST_QUOTED
from formsel.support.arrays import Floats, Mask


class Band(NamedTuple):
    """Some values of a variable. An end that takes in all the rest is infinite."""

    low: float
    high: float
    is_closed: bool = True
    """Whether it holds its upper end."""

    @property
    def is_single(self) -> bool:
        return self.low == self.high

    def holds(self, values: Floats) -> Mask:
        return (values >= self.low) & (
            values <= self.high if self.is_closed else values < self.high
        )


@dataclass(frozen=True)
class Group:
    """The rows in one band."""

    band: Band
    cases: float
    centre: float
    """The variable's own mean."""
    mean: float
    """The outcome's mean, in its own units."""
    error: float
    """The standard error of that mean, if the rows are independent."""

    @property
    def is_quotable(self) -> bool:
        return self.cases >= FEWEST_QUOTED

    def differs_from(self, other: "Group", errors: float = 2.0) -> bool:
        return abs(self.mean - other.mean) > errors * math.hypot(self.error, other.error)


class Misfit(NamedTuple):
    """The values of a variable at which the rows stray furthest from the model."""

    variable: str
    gain: float
    """The share of the remaining variation that its groups would explain."""
    band: Band
    actual: float
    predicted: float
    is_large: bool = False
    """Whether it would explain much beside what the variable explains in the model."""


class Timeline(NamedTuple):
    """The outcome's actual and expected means in each period, with dates as days since 1970."""

    name: str
    is_date: bool
    period: str
    times: Floats
    actual: Floats
    expected: Floats
