"""What each kept variable does to the average prediction."""

from dataclasses import dataclass
from enum import StrEnum

from formsel.results.variables import FEWEST_QUOTED, Variable
from formsel.support.arrays import Floats


class Unit(StrEnum):
    RESPONSE = "response"
    PERCENT = "percent"
    POINTS = "percentage points"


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


@dataclass(frozen=True)
class Level:
    value: float
    label: str
    cases: float
    difference: Difference
    """It is measured from the reference level."""
    is_private: bool
    """Whether its label may be one person's, and so must not be shown."""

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
    moderated: tuple[tuple[float, Difference], ...] = ()
    """The main comparison at a few values of the moderator."""
    is_paired: bool = False
    """Whether a centred `pair()` joins it to the moderator, so that its average stands alone."""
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
    reverses: bool = False
    """Whether its link with the response runs the other way when it is taken alone."""

    def level(self, value: float) -> Level:
        return next(level for level in self.levels if level.value == value)


@dataclass(frozen=True, eq=False)
class Profile:
    """Everything is against the prediction at `base`, in the unit of the effects."""

    base: float
    points: Floats
    curves: tuple[tuple[float | None, list[Difference]], ...]
    """One curve, or one for each value of the moderator."""
    group_centres: Floats
    group_actuals: Floats
    """The curve, plus how far the rows in each group lie from their own predictions."""
    raw: Floats | None = None
    """The curve of the variable taken alone."""
