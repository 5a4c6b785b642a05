"""The gap of the column in question, from its raw size to its adjusted one."""

from dataclasses import dataclass

from formsel.results.actuals import Band
from formsel.results.effects import Unit
from formsel.results.variables import Variable


@dataclass(frozen=True)
class Side:
    """One of the two values that are compared."""

    value: float
    band: Band
    """The values of the rows that stand for it."""
    rows: float
    actual: float
    """The mean outcome of those rows."""
    adjusted: float
    """The mean prediction for all the rows, if they had this value."""


@dataclass(frozen=True)
class Step:
    """A figure in the unit of the effects, with its 95% range."""

    estimate: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Part:
    """What one factor accounts for."""

    variable: Variable
    step: Step
    together: tuple[str, ...] = ()
    """Its kept near-copies, for which it stands too."""


@dataclass(frozen=True)
class Bridge:
    """The raw gap, less the parts and any remainder, is exactly the adjusted gap."""

    variable: Variable
    unit: Unit
    start: Side
    end: Side
    """Each gap is this side against the other."""
    raw: Step
    parts: tuple[Part, ...]
    """The largest comes first."""
    remainder: Step | None
    """What neither the factors nor the focus account for, as the model fits the two groups."""
    adjusted: Step
    is_partial: bool = False
    """The adjusted gap leaves out many rows, which would need a combination that never occurs."""
    tied: tuple[str, ...] = ()
    """The columns that always change with the focus, so that the adjusted gap includes theirs."""
