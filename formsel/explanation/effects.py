"""The numbers that explain each kept variable."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from formsel.arrays import Floats
from formsel.errors import DataError, OptionError, suggestion
from formsel.explanation.probe import Gap, NotEstimable, Probe
from formsel.explanation.settings import (
    FEW_VALUES,
    FEWEST_QUOTED,
    Shape,
    Variable,
    grid,
    two_values,
)
from formsel.explanation.variables import kept_variables
from formsel.options import ColumnStyle
from formsel.tables.column import label_of
from formsel.tables.gaps import POOLED_LEVEL
from formsel.tables.pseudonyms import is_private

_MOST_MODERATORS = 6
_MOST_YARDSTICKS = 3


@dataclass(frozen=True)
class Comparison:
    start: float
    end: float
    gap: Gap


@dataclass(frozen=True)
class Level:
    value: float
    label: str
    cases: float
    gap: Gap
    """Against the yardstick."""

    @property
    def is_quotable(self) -> bool:
        return self.cases >= FEWEST_QUOTED

    @property
    def is_private(self) -> bool:
        return is_private(self.label, self.cases)


@dataclass(frozen=True, eq=False)
class Effect:
    variable: Variable
    main: Comparison | None
    """None if the variable cannot be varied alone, as `a` cannot in log(a - b)."""
    partners: tuple[str, ...] = ()
    """The variables that share a term with it."""
    levels: tuple[Level, ...] = ()
    """Highest first."""
    legs: tuple[Comparison, ...] = ()
    """A curve's two stretches."""
    moderator: Variable | None = None
    moderated: tuple[tuple[float, Gap], ...] = ()
    """The main comparison at a few values of the moderator."""
    when_missing: tuple[float, Gap] | None = None
    """How many cases had no value, and their gap against those at the median."""
    tied: tuple[str, ...] = ()
    """The other variables with which some of its values never occur."""
    is_estimable: bool = True

    def level(self, value: float) -> Level:
        return next(level for level in self.levels if level.value == value)


def effects(probe: Probe, styles: Mapping[str, ColumnStyle]) -> list[Effect]:
    variables = kept_variables(probe.run)
    return [
        _effect(probe, each, variables, styles.get(name, ColumnStyle()))
        for name, each in variables.items()
    ]


def _effect(
    probe: Probe, variable: Variable, variables: dict[str, Variable], style: ColumnStyle
) -> Effect:
    terms = [probe.run.model.encoding.terms[index] for index in probe.terms_with(variable.name)]
    shared = dict.fromkeys(name for term in terms for name in term.variables)
    partners = tuple(name for name in shared if name != variable.name)
    tied = tuple(name for name in probe.run.model.tied_to(variable.name) if name != variable.name)
    try:
        effect = _main_effect(probe, variable, style)
        options = [
            _moderated(probe, effect, variables[name]) for name in partners[:_MOST_MODERATORS]
        ]
        effect = max(options, key=_moderation, default=effect)
        when_missing = _when_missing(probe, variable)
        return replace(effect, partners=partners, when_missing=when_missing, tied=tied)
    except NotEstimable:
        return Effect(variable, None, partners, tied=tied, is_estimable=False)
    except DataError:
        return Effect(variable, None, partners)


def _main_effect(probe: Probe, variable: Variable, style: ColumnStyle) -> Effect:
    if variable.shape is Shape.LEVELS:
        return _of_levels(probe, variable, style.reference)
    try:
        if variable.shape is Shape.CURVE:
            return _of_curve(probe, variable)
        return Effect(variable, compare(probe, variable, *two_values(variable, style.step)))
    except NotEstimable:
        if len(np.unique(variable.observed)) > FEW_VALUES:
            raise
    # The values that do occur can still be compared, if only jointly.
    return _of_levels(probe, replace(variable, shape=Shape.LEVELS), style.reference)


def _when_missing(probe: Probe, variable: Variable) -> tuple[float, Gap] | None:
    filled, count = variable.column.filled, variable.filled_cases
    if filled is None or variable.column.levels or count < FEWEST_QUOTED:
        return None
    median = float(variable.column.values[filled][0])
    with suppress(NotEstimable):
        return count, probe.gaps(variable.name, median, np.array([np.nan]), jointly=True)[0]
    return None


def compare(probe: Probe, variable: Variable, start: float, end: float) -> Comparison:
    return Comparison(start, end, probe.gaps(variable.name, start, np.array([end]))[0])


def _of_levels(probe: Probe, variable: Variable, reference: object) -> Effect:
    values, labels, cases = variable.levels()
    # A flag or a 0/1 column reads as "with against without", whichever is the more common.
    is_switch = len(values) == 2 and (not variable.column.levels or _reads_as_no(labels[0]))
    commonest = np.argsort(-cases, kind="stable")[:_MOST_YARDSTICKS]
    bases = values[:1] if is_switch else values[commonest]
    if reference is not None:
        if label_of(reference) not in labels:
            hint = suggestion(label_of(reference), labels, "levels")
            raise OptionError(f"columns: {reference!r} is not a level of '{variable.name}'. {hint}")
        bases = values[[labels.index(label_of(reference))]]
    base, gaps = _yardstick(probe, variable, bases.tolist(), values)
    levels = list(map(Level, values.tolist(), labels, cases.tolist(), gaps))
    others = [level for level in levels if level.value != base] or levels
    quoted = [level for level in others if level.is_quotable]
    quoted = [level for level in quoted if level.label != POOLED_LEVEL] or quoted
    clear = [level for level in quoted if level.gap.is_clear]
    clear = [level for level in clear if not level.gap.is_joint] or clear
    # The gap that is surely largest, which a small group's luck cannot claim.
    pick = max(
        clear or quoted or others,
        key=lambda level: (
            abs(level.gap.estimate) - (level.gap.high - level.gap.low) / 2 * bool(clear)
        ),
    )
    ranked = tuple(sorted(levels, key=lambda level: -level.gap.estimate))
    return Effect(variable, Comparison(base, pick.value, pick.gap), levels=ranked)


def _yardstick(
    probe: Probe, variable: Variable, bases: list[float], values: Floats
) -> tuple[float, list[Gap]]:
    """Takes the first of these levels from which another differs by a gap of its own."""
    tried = []
    for base in bases:
        gaps = probe.gaps(variable.name, base, values, jointly=True)
        if sum(not gap.is_joint for gap in gaps) > 1:  # one is the base against itself
            return base, gaps
        tried.append((base, gaps))
    return tried[0]


def _reads_as_no(label: str) -> bool:
    return label.casefold() in ("no", "n", "false", "0")


def _of_curve(probe: Probe, variable: Variable) -> Effect:
    low, middle, high = variable.quantiles([0.05, 0.5, 0.95]).tolist()
    if low == high:
        low, high = variable.quantiles([0, 1]).tolist()
    points = np.linspace(low, high, 21)
    heights = np.array([gap.after for gap in probe.gaps(variable.name, low, points)])
    # Split where the curve is furthest from its chord, or at its turn if it has one.
    bend = np.abs(heights - np.linspace(heights[0], heights[-1], len(points)))
    turns = [int(at) for at in (heights.argmax(), heights.argmin()) if 2 <= at < len(points) - 2]
    if bend.max() > 1e-6 * np.ptp(heights):
        middle = float(points[max(turns or range(2, len(points) - 2), key=lambda at: bend[at])])
    low, middle, high = (variable.rounded(each, (high - low) / 2) for each in (low, middle, high))
    if not low < middle < high:
        return Effect(variable, compare(probe, variable, low, high))
    legs = compare(probe, variable, low, middle), compare(probe, variable, middle, high)
    main = max(legs, key=lambda leg: (leg.gap.is_clear, abs(leg.gap.estimate)))
    return Effect(variable, main, legs=legs)


def _moderated(probe: Probe, effect: Effect, moderator: Variable) -> Effect:
    assert effect.main is not None
    start, end = effect.main.start, np.array([effect.main.end])
    moderated = []
    for value in _typical_values(moderator).tolist():
        with suppress(NotEstimable):
            gaps = probe.gaps(effect.variable.name, start, end, {moderator.name: value})
            moderated.append((value, gaps[0]))
    if len(moderated) < 2:
        return effect
    return replace(effect, moderator=moderator, moderated=tuple(moderated))


def _typical_values(variable: Variable) -> Floats:
    if variable.shape is Shape.LEVELS:
        values, _, cases = variable.levels()
        common = np.argsort(-cases, kind="stable")[:3]
        return values[np.sort(common[cases[common] >= FEWEST_QUOTED])]
    low, high = variable.quantiles([0.25, 0.75])
    if low == high:
        low, high = grid(variable, 2)
    return np.unique([variable.rounded(value, high - low) for value in (low, high)])


def _moderation(effect: Effect) -> float:
    return float(np.ptp([gap.estimate for _, gap in effect.moderated])) if effect.moderated else -1
