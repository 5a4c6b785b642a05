"""The numbers that explain each kept variable."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, compress

import numpy as np

from formsel.data.pseudonyms import is_private
from formsel.design.terms import is_pair
from formsel.errors import DataError, OptionError, suggestion
from formsel.inference.contrasts.curves import compare, of_curve, of_ramps, of_step
from formsel.inference.contrasts.reference_grid import (
    FEW_VALUES,
    Observed,
    across,
    grid,
    two_values,
)
from formsel.inference.contrasts.standardisation import MarginalStandardiser, NotEstimable
from formsel.options.style import ColumnStyle
from formsel.results.effects import Contrast, Difference, Effect, Level
from formsel.results.labels import POOLED_LEVEL, label_of
from formsel.results.variables import FEWEST_QUOTED, Shape
from formsel.support.arrays import Floats, Mask

_MOST_MODERATORS = 6
_MOST_YARDSTICKS = 3
_LEVELS_AT_EACH_END = 25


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
    shared = dict.fromkeys(name for term in terms for name in term.subjects)
    shared = dict.fromkeys(map(standardiser.run.near_copies.leader, shared))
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
        if variable.shape is Shape.STEP:
            return of_step(standardiser, variable)
        if variable.knots:
            return of_ramps(standardiser, variable)
        if variable.shape is Shape.CURVE:
            return of_curve(standardiser, variable)
        ends = two_values(variable, style.step, variable.name in standardiser.discrepancies)
        return Effect(variable.described, compare(standardiser, variable, *ends))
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
    median = float(variable.quantiles([0.5])[0])
    with suppress(NotEstimable):
        return count, standardiser.differences(
            variable.name, median, np.array([np.nan]), jointly=True
        )[0]
    return None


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
    unlisted = len(values)
    if (listed := _leading_levels(standardiser, variable, bases)) is not None:
        values, labels, cases = values[listed], list(compress(labels, listed)), cases[listed]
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
    main = Contrast(base, pick.value, pick.difference)
    return Effect(variable.described, main, levels=ranked, unlisted=unlisted - len(ranked))


def _leading_levels(
    standardiser: MarginalStandardiser, variable: Observed, bases: Floats
) -> Mask | None:
    """Marks a sparse factor's yardsticks, and its highest and lowest levels that can be quoted."""
    values, cases = variable.tally
    if (found := standardiser.sparse_levels(variable.name, values)) is None:
        return None
    effects, _ = found
    able = np.flatnonzero(cases >= min(FEWEST_QUOTED, np.sort(cases)[-2:][0]))
    order, listed = able[np.argsort(effects[able], kind="stable")], np.isin(values, bases)
    listed[order[:_LEVELS_AT_EACH_END]] = listed[order[-_LEVELS_AT_EACH_END:]] = True
    return listed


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


def _moderated(standardiser: MarginalStandardiser, effect: Effect, moderator: Observed) -> Effect:
    assert effect.main is not None
    start, end = effect.main.start, np.array([effect.main.end])
    moderated = []
    terms = standardiser.run.model.spec.terms
    shared = (
        term for term in terms if {effect.variable.name, moderator.name} <= set(term.subjects)
    )
    is_paired = any(is_pair(term.factors[0].node) for term in shared)
    for value in (_telling_values if is_paired else _typical_values)(moderator).tolist():
        with suppress(NotEstimable):
            differences = standardiser.differences(
                effect.variable.name, start, end, {moderator.name: value}
            )
            moderated.append((value, differences[0]))
    if len(moderated) < 2:
        return effect
    if is_paired:
        ends, surest = (moderated[0], moderated[-1]), max(combinations(moderated, 2), key=_sure_gap)
        is_ordered = moderator.shape is not Shape.LEVELS
        moderated = list(ends if is_ordered and _sure_gap(ends) > _sure_gap(surest) / 2 else surest)
        if _sure_gap(moderated) <= 0 and effect.main.difference.is_clear:
            return effect  # the pair's finding lies elsewhere than in this comparison
    return replace(
        effect, moderator=moderator.described, moderated=tuple(moderated), is_paired=is_paired
    )


def _sure_gap(two: Sequence[tuple[float, Difference]]) -> float:
    """Gives how far apart two comparisons are, less about a standard error of that."""
    (_, first), (_, second) = two
    widths = first.high - first.low, second.high - second.low
    return abs(first.estimate - second.estimate) - math.hypot(*widths) / 4


def _telling_values(variable: Observed) -> Floats:
    """Spans the variable, since the finding of a flexible pair may lie anywhere along it."""
    if variable.shape is Shape.STEP:
        return np.unique([across(variable, cut) for cut in variable.knots])
    if variable.shape is Shape.LEVELS:
        values, cases = variable.tally
        common = np.argsort(-cases, kind="stable")[:24]
        return values[np.sort(common[cases[common] >= max(FEWEST_QUOTED, cases.sum() / 50)])]
    points = variable.quantiles([0.1, 0.3, 0.5, 0.7, 0.9])
    if not np.ptp(points):
        return _typical_values(variable)
    return np.unique([variable.rounded(each, float(np.ptp(points))) for each in points])


def _typical_values(variable: Observed) -> Floats:
    if variable.shape is Shape.LEVELS:
        values, cases = variable.tally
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
