"""The numbers that explain each kept variable."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from formsel.data.pseudonyms import is_private
from formsel.errors import DataError, OptionError, suggestion
from formsel.inference.contrasts.reference_grid import FEW_VALUES, Observed, grid, two_values
from formsel.inference.contrasts.standardisation import MarginalStandardiser, NotEstimable
from formsel.options.style import ColumnStyle
from formsel.results.effects import Contrast, Difference, Effect, Level
from formsel.results.labels import POOLED_LEVEL, label_of
from formsel.results.variables import FEWEST_QUOTED, Shape
from formsel.support.arrays import Floats

_MOST_MODERATORS = 6
_MOST_YARDSTICKS = 3


def effects(
    standardiser: MarginalStandardiser,
    variables: dict[str, Observed],
    styles: Mapping[str, ColumnStyle],
) -> list[Effect]:
    return [
        _effect(standardiser, each, variables, styles.get(name, ColumnStyle()))
        for name, each in variables.items()
    ]


def _effect(
    standardiser: MarginalStandardiser,
    variable: Observed,
    variables: dict[str, Observed],
    style: ColumnStyle,
) -> Effect:
    terms = [
        standardiser.run.model.spec.terms[index] for index in standardiser.terms_with(variable.name)
    ]
    shared = dict.fromkeys(name for term in terms for name in term.variables)
    partners = tuple(name for name in shared if name != variable.name)
    tied = tuple(
        name for name in standardiser.run.model.tied_to(variable.name) if name != variable.name
    )
    try:
        effect = _main_effect(standardiser, variable, style)
        options = [
            _moderated(standardiser, effect, variables[name])
            for name in partners[:_MOST_MODERATORS]
        ]
        effect = max(options, key=_moderation, default=effect)
        when_missing = _when_missing(standardiser, variable)
        return replace(effect, partners=partners, when_missing=when_missing, tied=tied)
    except NotEstimable:
        return Effect(variable.described, None, partners, tied=tied, is_estimable=False)
    except DataError:
        return Effect(variable.described, None, partners)


def _main_effect(
    standardiser: MarginalStandardiser, variable: Observed, style: ColumnStyle
) -> Effect:
    if variable.shape is Shape.LEVELS:
        return _of_levels(standardiser, variable, style.reference)
    try:
        if variable.shape is Shape.CURVE:
            return _of_curve(standardiser, variable)
        return Effect(
            variable.described, compare(standardiser, variable, *two_values(variable, style.step))
        )
    except NotEstimable:
        if len(np.unique(variable.observed)) > FEW_VALUES:
            raise
    # The values that do occur can still be compared, if only jointly.
    return _of_levels(standardiser, replace(variable, shape=Shape.LEVELS), style.reference)


def _when_missing(
    standardiser: MarginalStandardiser, variable: Observed
) -> tuple[float, Difference] | None:
    filled, count = variable.column.filled, variable.filled_cases
    if filled is None or variable.column.levels or count < FEWEST_QUOTED:
        return None
    median = float(variable.column.values[filled][0])
    with suppress(NotEstimable):
        return count, standardiser.differences(
            variable.name, median, np.array([np.nan]), jointly=True
        )[0]
    return None


def compare(
    standardiser: MarginalStandardiser, variable: Observed, start: float, end: float
) -> Contrast:
    return Contrast(start, end, standardiser.differences(variable.name, start, np.array([end]))[0])


def _of_levels(standardiser: MarginalStandardiser, variable: Observed, reference: object) -> Effect:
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
    base, differences = _yardstick(standardiser, variable, bases.tolist(), values)
    levels = list(
        map(
            Level,
            values.tolist(),
            labels,
            cases.tolist(),
            differences,
            map(is_private, labels, cases),
        )
    )
    others = [level for level in levels if level.value != base] or levels
    quoted = [level for level in others if level.is_quotable]
    quoted = [level for level in quoted if level.label != POOLED_LEVEL] or quoted
    clear = [level for level in quoted if level.difference.is_clear]
    clear = [level for level in clear if not level.difference.is_joint] or clear
    # The gap that is surely largest, which a small group's luck cannot claim.
    pick = max(
        clear or quoted or others,
        key=lambda level: (
            abs(level.difference.estimate)
            - (level.difference.high - level.difference.low) / 2 * bool(clear)
        ),
    )
    ranked = tuple(sorted(levels, key=lambda level: -level.difference.estimate))
    return Effect(variable.described, Contrast(base, pick.value, pick.difference), levels=ranked)


def _yardstick(
    standardiser: MarginalStandardiser, variable: Observed, bases: list[float], values: Floats
) -> tuple[float, list[Difference]]:
    """Takes the first of these levels from which another differs by a gap of its own."""
    tried = []
    for base in bases:
        differences = standardiser.differences(variable.name, base, values, jointly=True)
        if (
            sum(not difference.is_joint for difference in differences) > 1
        ):  # one is the base against itself
            return base, differences
        tried.append((base, differences))
    return tried[0]


def _reads_as_no(label: str) -> bool:
    return label.casefold() in ("no", "n", "false", "0")


def _of_curve(standardiser: MarginalStandardiser, variable: Observed) -> Effect:
    low, middle, high = variable.quantiles([0.05, 0.5, 0.95]).tolist()
    if low == high:
        low, high = variable.quantiles([0, 1]).tolist()
    points = np.linspace(low, high, 21)
    heights = np.array(
        [difference.after for difference in standardiser.differences(variable.name, low, points)]
    )
    # Split where the curve is furthest from its chord, or at its turn if it has one.
    bend = np.abs(heights - np.linspace(heights[0], heights[-1], len(points)))
    turns = [int(at) for at in (heights.argmax(), heights.argmin()) if 2 <= at < len(points) - 2]
    if bend.max() > 1e-6 * np.ptp(heights):
        middle = float(points[max(turns or range(2, len(points) - 2), key=lambda at: bend[at])])
    low, middle, high = (variable.rounded(each, (high - low) / 2) for each in (low, middle, high))
    if not low < middle < high:
        return Effect(variable.described, compare(standardiser, variable, low, high))
    legs = (
        compare(standardiser, variable, low, middle),
        compare(standardiser, variable, middle, high),
    )
    main = max(legs, key=lambda leg: (leg.difference.is_clear, abs(leg.difference.estimate)))
    return Effect(variable.described, main, legs=legs)


def _moderated(standardiser: MarginalStandardiser, effect: Effect, moderator: Observed) -> Effect:
    assert effect.main is not None
    start, end = effect.main.start, np.array([effect.main.end])
    moderated = []
    for value in _typical_values(moderator).tolist():
        with suppress(NotEstimable):
            differences = standardiser.differences(
                effect.variable.name, start, end, {moderator.name: value}
            )
            moderated.append((value, differences[0]))
    if len(moderated) < 2:
        return effect
    return replace(effect, moderator=moderator.described, moderated=tuple(moderated))


def _typical_values(variable: Observed) -> Floats:
    if variable.shape is Shape.LEVELS:
        values, _, cases = variable.levels()
        common = np.argsort(-cases, kind="stable")[:3]
        return values[np.sort(common[cases[common] >= FEWEST_QUOTED])]
    low, high = variable.quantiles([0.25, 0.75])
    if low == high:
        low, high = grid(variable, 2)
    return np.unique([variable.rounded(value, high - low) for value in (low, high)])


def _moderation(effect: Effect) -> float:
    return (
        float(np.ptp([difference.estimate for _, difference in effect.moderated]))
        if effect.moderated
        else -1
    )
