"""The forms in which a variable can enter a model, as plain data."""

from dataclasses import dataclass
from typing import TypeAlias

Key: TypeAlias = tuple[int, ...]
"""The position of one candidate, or the positions of the two that make a pair."""


@dataclass(frozen=True)
class Plain:
    """The candidate's own columns: a line, a flag, or a term as it was typed."""


@dataclass(frozen=True)
class Line:
    """A line in a number or in its log, which is flat outside its bounds."""

    low: float
    high: float | None = None
    is_logged: bool = False


@dataclass(frozen=True)
class Step:
    cuts: tuple[float, ...]
    """The lowest value on the upper side of each jump."""
    has_slope: bool = False


@dataclass(frozen=True)
class Curve:
    knots: tuple[float, ...]
    smooth: float
    """The prior correlation of the rises over neighbouring segments."""
    flat: tuple[int, ...] = ()
    """The segments over which it does not rise or fall."""


@dataclass(frozen=True)
class Levels:
    most: int | None = None
    """If set, only so many of the commonest levels are told apart."""


@dataclass(frozen=True)
class Pair:
    first: "Shape"
    second: "Shape"


Shape: TypeAlias = Plain | Line | Step | Curve | Levels | Pair
Unshrunk: TypeAlias = Plain | Line | Step
"""The shapes that have no penalty in the final fit."""


@dataclass(frozen=True)
class Choice:
    shape: Shape
    penalty: float
    """The dispersion over the prior variance of a coefficient."""
