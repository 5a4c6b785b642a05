"""A model as tables of numbers, from which a page can predict without knowing any formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from formsel.results.variables import Variable
from formsel.support.arrays import Floats, Ints, Mask

MOST_CONTROLS = 40
MOST_LEVELS = 100


class Donor(NamedTuple):
    """A number from which a gap is filled."""

    control: int
    values: Floats | None
    """It has one for each position, unless it is the slider's own value."""


@dataclass(frozen=True)
class Fill:
    """The regression that fills a gap, for each set of donors that have gaps too."""

    donors: Sequence[Donor]
    optional: Sequence[int]
    """The controls whose gaps, read as binary digits from the lowest, choose the row of weights."""
    weights: Floats
    """Each row holds a constant, and then a slope for each donor."""
    is_logged: bool


@dataclass(frozen=True)
class Control:
    """A column, or a cycle of a date, with the positions that it can take.

    "Not recorded" is the position after the last value.
    """

    variable: Variable
    values: Floats
    step: float | None
    """A list of levels has none."""
    start: int
    may_be_missing: bool
    hides_gaps: bool
    """Whether the model fills gaps here in a way that the tables cannot follow."""
    omitted_levels: int
    listed: int
    """How many positions have entries of their own in a table. The nodes' entries follow them."""
    pieces: Sequence[Floats]
    """For the other positions, the nodes of each polynomial that interpolates the tables."""
    fill: Fill | None
    date: int | None
    """For a cycle, the control of its date."""
    by_date: Ints | None
    """For a cycle, its position at each of the date's."""
    is_rare: Mask
    group_starts: Ints
    """The first position of each group in which rows were counted."""


class Tabulated(NamedTuple):
    """A number for each combination of some controls' entries, and NaN where it is undefined."""

    controls: tuple[int, ...]
    values: Floats


class Relation(NamedTuple):
    """A sum that must be zero for a prediction to be estimable."""

    at_start: float
    weights: Floats
    tolerance: float
    slope: float
    """What each unit of the sum adds to the linear predictor, where a gap excuses it."""


@dataclass(frozen=True)
class Predictor:
    """The linear predictor and its error, in the features' distances from their starting values."""

    tables: Sequence[Tabulated]
    features: Sequence[tuple[int, ...]]
    """Each is the product of these tables."""
    at_start: float
    slopes: Floats
    root: Floats
    """The length of its product with a 1 and the distances is the standard error. It is upper
    triangular."""
    variance_at_start: float
    variances: Floats
    """What a unit of each distance adds to the squared error, through shrunk levels."""
    critical: float
    relations: Sequence[Relation]
    tied: Sequence[int]
    """The controls in which a gap excuses a broken relation."""
    steps: Sequence[tuple[str, float]]
    """They lead from the linear predictor to the response's own units."""
    rivals: Floats
    """Each other class's log odds against the shown one: at the start, and then its slopes.

    They then give the linear predictor, and `root` has a block of columns for each.
    """


class RareCombinations(NamedTuple):
    first: int
    second: int
    is_rare: Mask
    """It has a row for each of the first control's groups, and a column for each of the other's."""


@dataclass(frozen=True)
class WhatIf:
    controls: Sequence[Control]
    held: Sequence[tuple[Variable, float]]
    """The variables that have no control, each with its value."""
    predictor: Predictor
    combinations: Sequence[RareCombinations]
    prediction: tuple[float, float, float]
    """The prediction at the starting settings, and the ends of its 95% range."""
    beats_baseline: bool
    rivals: Sequence[tuple[str, float]] = ()
    """For a choice, the other classes and their chances at the starting settings."""
