"""All that a report of the change between two models is written from."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from formsel.results.results import Naming
from formsel.results.variables import Variable


class Change(StrEnum):
    ENTERED = "entered"
    LEFT = "left"
    MOVED = "moved"
    HELD = "held"


@dataclass(frozen=True)
class Period:
    """One of the two tables."""

    label: str | None
    """It is the period that a build was given, if there was one."""
    mean: float
    """It is the outcome's actual mean in its own units, and a rate is a proportion."""
    rows: int
    verdict: str


@dataclass(frozen=True)
class Makeup:
    """How a variable's own values changed: its mean, or the share of the level that moved most."""

    variable: Variable
    level: float | None
    """It is a value of `variable`. If it is None, the figures are means."""
    old: float
    new: float


@dataclass(frozen=True)
class Gaps:
    """One comparison in both models, in the unit of the effects."""

    variable: Variable
    start: float
    end: float
    old: float | None
    """It is None if that model lacks the variable or these values."""
    new: float | None


@dataclass(frozen=True)
class VariableChange:
    name: str
    change: Change
    is_clear: bool
    """Whether it entered, left or moved by more than chance."""
    mix: float
    rate: float
    makeup: Makeup | None
    gaps: Gaps | None


@dataclass(frozen=True)
class ChangeResults:
    """Mix, rate and the range are in the units of the means, and mix and rate make the change."""

    naming: Naming
    old: Period
    new: Period
    low: float
    high: float
    p_value: float
    mix: float
    rate: float
    common_rate: float
    """It is the part of the rate that belongs to no variable."""
    variables: Sequence[VariableChange]
    """The one with the largest parts comes first."""
    is_rough: bool
    """Whether a file lacks the summaries of its rows, so that the split rests on means alone."""

    @property
    def change(self) -> float:
        return self.new.mean - self.old.mean

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0
