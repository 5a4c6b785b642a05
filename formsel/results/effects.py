"""What each kept variable does to the average prediction."""

import math
from dataclasses import dataclass
from enum import StrEnum

from formsel.results.actuals import Group, Misfit
from formsel.results.variables import FEWEST_QUOTED, Variable
from formsel.support.arrays import Floats


class Unit(StrEnum):
    RESPONSE = "response"
    PERCENT = "percent"
    POINTS = "percentage points"

    def between(self, before: float, after: float) -> float:
        """Gives the gap from one mean of the outcome to another."""
        if self is Unit.PERCENT:
            return 100 * (after / before - 1) if before else math.nan
        return (after - before) * (100 if self is Unit.POINTS else 1)

    def applied(self, before: float, gap: float) -> float:
        """Gives the mean that lies this gap away from another."""
        if self is Unit.PERCENT:
            return before * (1 + gap / 100)
        return min(max(before + gap / 100, 0.0), 1.0) if self is Unit.POINTS else before + gap


@dataclass(frozen=True)
class Difference:
    """One average prediction against another, in the unit of the effects."""

    estimate: float
    low: float
    high: float
    before: float
    after: float
    is_partial: bool = False
    """It leaves out many rows, which would need a combination that never occurs."""
    is_joint: bool = False
    """No row can take both values, so the variables that are tied to this one change with it."""

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Contrast:
    start: float
    end: float
    difference: Difference
    actual: tuple[Group, Group] | None = None
    """The rows at or near each end."""

    @property
    def quotable(self) -> tuple[Group, Group] | None:
        """The rows at each end, if both groups are large enough to quote."""
        return self.actual if self.actual and all(x.is_quotable for x in self.actual) else None

    def raw(self, unit: Unit) -> float:
        """Gives the gap that a pivot table would show."""
        return unit.between(*(x.mean for x in self.actual)) if self.actual else math.nan

    @property
    def raw_ratio(self) -> float:
        """The actual gap over the adjusted one. It is NaN unless both can be quoted."""
        adjusted = self.difference.after - self.difference.before
        if (groups := self.quotable) is None or not adjusted:
            return math.nan
        return (groups[1].mean - groups[0].mean) / adjusted

    @property
    def reverses(self) -> bool:
        """Whether the actual gap and the adjusted one are both clear, and run opposite ways."""
        groups = self.quotable
        is_clear = groups is not None and groups[0].differs_from(groups[1])
        return is_clear and self.difference.is_clear and self.raw_ratio < 0


@dataclass(frozen=True)
class Level:
    value: float
    label: str
    cases: float
    difference: Difference
    """It is measured from the reference level."""
    is_private: bool
    """Whether its label may be one person's, and so must not be shown."""
    actual: float = math.nan

    @property
    def is_quotable(self) -> bool:
        return self.cases >= FEWEST_QUOTED


@dataclass(frozen=True, eq=False)
class Effect:
    variable: Variable
    main: Contrast | None
    """None if the variable cannot be varied alone, as `a` cannot in log(a - b)."""
    partners: tuple[str, ...] = ()
    """The variables that share a term with it."""
    levels: tuple[Level, ...] = ()
    """The highest comes first."""
    unlisted: int = 0
    """How many more levels it has, which are rare or lie between the highest and the lowest."""
    cut: float | None = None
    """The lowest value above the jump that the main comparison spans."""
    legs: tuple[Contrast, ...] = ()
    """A curve's two stretches."""
    moderator: Variable | None = None
    moderated: tuple[tuple[float, Contrast], ...] = ()
    """The main comparison at the two values of the moderator that show how it varies."""
    when_missing: tuple[float, Difference] | None = None
    """How many cases had no value, and their gap against those at the median."""
    tied: tuple[str, ...] = ()
    """The other variables with which some of its values never occur."""
    together: tuple[str, ...] = ()
    """Its near-copies, kept or dropped, which move with it and for which its figures stand."""
    is_estimable: bool = True
    share: float = 0.0
    """Its Shapley share of the explained deviance."""
    stability: float | None = None
    """The share of resamples whose model used it."""
    is_forced: bool = False
    is_sparse: bool = False
    """Whether the comparison rests on too few rows to be quoted."""
    groups: tuple[Group, ...] = ()
    """A number's rows, in bands from its lowest values to its highest."""
    confounder: Variable | None = None
    """The kept variable or exposure that most sets the actual gap apart from the adjusted one."""
    misfit: Misfit | None = None
    event: str | None = None
    """Of several classes, the one that these figures are about."""
    by_class: tuple[tuple[str, Contrast], ...] = ()
    """The main comparison, for each of the larger classes."""

    @property
    def reverses(self) -> bool:
        return self.main is not None and self.main.reverses and self.misfit is None

    @property
    def has_private_end(self) -> bool:
        """Whether the main comparison is of a level whose label must not be shown."""
        ends = (self.main.start, self.main.end) if self.main else ()
        return any(level.is_private and level.value in ends for level in self.levels)

    def level(self, value: float) -> Level:
        return next(level for level in self.levels if level.value == value)


def sure_gap(first: Difference, second: Difference) -> float:
    """Gives how far apart two comparisons are, less about 1.5 standard errors of that."""
    # A 95% range is 3.92 standard errors wide, and 1.5 / 3.92 is 0.38.
    widths = first.high - first.low, second.high - second.low
    return abs(first.estimate - second.estimate) - 0.38 * math.hypot(*widths)


@dataclass(frozen=True, eq=False)
class Profile:
    """The average prediction along a number, in the outcome's own units."""

    points: Floats
    means: Floats
    lows: Floats
    highs: Floats
    """With `lows`, the range of each gap from the start of the main comparison."""


@dataclass(frozen=True, eq=False)
class Surface:
    """The average prediction at values of two variables. It is NaN where no rows are like that."""

    along: Variable
    points: Floats
    by: Variable
    values: Floats
    means: Floats
    """It has a row for each of `values`, and a column for each of `points`."""
