"""Why a term or a column is not in the model."""

from dataclasses import dataclass
from enum import StrEnum

from formsel.results.variables import Variable


class Reason(StrEnum):
    REDUNDANT = "redundant"
    SMALL = "small"
    TOO_LITTLE_DATA = "too little data"
    MARGIN_LEFT_OUT = "margin left out"
    NO_ROOM = "no room"
    PENALISED = "penalised"
    ALIASED = "aliased"
    HELD_OUT = "held out"
    EXCLUDED = "excluded"


@dataclass(frozen=True, eq=False)
class Omission:
    label: str
    variables: tuple[str, ...]
    reason: Reason
    related: tuple[tuple[str, ...], ...] = ()
    """The variables of each term that accounts for this one."""
    detail: str = ""
    """Which rule of the screen held it out, or which option it serves."""
    cases: float = 0.0
    """How many differ from its usual value."""
    is_form: bool = False
    """Another term uses the same columns, so their names alone would not tell which this is."""
    has_link: bool = False
    """Beside the kept terms, its p-value is under 0.05."""
    variable: Variable | None = None
    values: tuple[float, float] | None = None
    limits: tuple[float, float] | None = None
    """What the gap between those values could be, in the unit of the effects."""
