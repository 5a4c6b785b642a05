"""What a report shows of a time to an event, of a rating, and of a choice."""

from dataclasses import dataclass
from typing import NamedTuple

from formsel.results.actuals import Group
from formsel.results.variables import Variable
from formsel.support.arrays import Floats


class Aspect(NamedTuple):
    """The side of a survival time, a rating or a choice that every figure is about."""

    kind: str
    """It is 'survival' for the share still there, 'top' for the top answers, or 'class'."""
    column: str
    """The response, or the column that tells whether a spell has ended."""
    classes: tuple[str, ...] = ()
    time: str = ""
    horizon: float = 0.0
    unit: str = ""


@dataclass(frozen=True, eq=False)
class SurvivalCurves:
    """The actual share still there over time, in all the rows or in two groups of them."""

    variable: Variable | None
    groups: tuple[Group, ...]
    times: Floats
    shares: Floats
    """It has a row for each group."""


class Standing(NamedTuple):
    """How a kept variable matters to a rating, and how it is itself rated now."""

    variable: Variable
    share: float
    score: float
    lowest: float
    highest: float
    rises: bool
    """Whether the outcome is better where it is higher."""
