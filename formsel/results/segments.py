"""The groups of rows that stand out, and what is reached by going down the model's ranking."""

from dataclasses import dataclass

from formsel.results.variables import Variable


@dataclass(frozen=True)
class Condition:
    """It has levels, or one or two bounds. With neither, it says that the value is missing."""

    variable: Variable
    levels: tuple[float, ...] = ()
    at_least: float | None = None
    under: float | None = None

    @property
    def is_missing(self) -> bool:
        return not self.levels and self.at_least is None and self.under is None


@dataclass(frozen=True)
class Segment:
    """The rows that meet all of its conditions. Segments may overlap."""

    conditions: tuple[Condition, ...]
    is_high: bool
    rows: float
    share: float
    actual: float
    """The mean outcome, which is a rate if the outcome is yes or no."""
    expected: float
    """The mean of all the rows, allowing for any offset."""
    outcome_share: float | None
    """Its share of the outcome's total. An outcome that can be negative has none."""
    unseen_rows: float
    """How many of its rows played no part in finding the rule."""
    unseen_actual: float


@dataclass(frozen=True)
class Gain:
    """What the rows with the highest predictions hold."""

    rows: float
    share: float
    reached: float
    """Their events, or their total outcome."""
    reached_share: float | None
    """An outcome that can be negative has none."""
    rate: float


@dataclass(frozen=True)
class Gains:
    at_round_numbers: tuple[Gain, ...]
    """The last is all the rows."""
    curve: tuple[Gain, ...]
    """The gains at up to 100 even steps, for a chart."""
