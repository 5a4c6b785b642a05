"""The numbers that explain each kept variable."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from formsel import progress
from formsel.data.pseudonyms import is_private
from formsel.errors import DataError, OptionError, suggestion
from formsel.inference.contrasts.curves import compare, of_curve, of_ramps, of_step, sure_size
from formsel.inference.contrasts.moderators import moderated
from formsel.inference.contrasts.reference_grid import (
    FEW_VALUES,
    Observed,
    two_values,
)
from formsel.inference.contrasts.standardisation import MarginalStandardiser, NotEstimable
from formsel.options.style import ColumnStyle
from formsel.results.effects import Contrast, Difference, Effect, Level
from formsel.results.labels import POOLED_LEVEL, label_of, truth_of
from formsel.results.variables import FEWEST_QUOTED, Shape
from formsel.support.arrays import Floats, Mask
from formsel.support.levels import MOST_DENSE_LEVELS

_MOST_YARDSTICKS = 3
_LEVELS_AT_EACH_END = 25
_FEWEST_EVEN, _ABOUT_AS_COMMON = 4, 0.75
_PLAIN = 2.0  # widths of a range


def effects(
    standardiser: MarginalStandardiser,
    variables: dict[str, Observed],
    styles: Mapping[str, ColumnStyle],
    names: Iterable[str],
) -> list[Effect]:
    return [
        _effect(standardiser, variables[name], variables, styles.get(name, ColumnStyle()))
        for name in names
    ]


def _effect(
    standardiser: MarginalStandardiser,
    variable: Observed,
    variables: dict[str, Observed],
    style: ColumnStyle,
) -> Effect:
    progress.tick()
    terms = [
        standardiser.run.model.spec.terms[index] for index in standardiser.terms_with(variable.name)
    ]
    shared = dict.fromkeys(name for term in terms for name in term.subjects)
    shared = dict.fromkeys(map(standardiser.run.near_copies.leader, shared))
    partners = tuple(name for name in shared if name != variable.name)
    tied = tuple(standardiser.tied_to(variable.name))
    try:
        effect = _main_effect(standardiser, variable, style)
        effect = moderated(standardiser, effect, variable, [variables[name] for name in partners])
        return replace(
            effect,
            partners=partners,
            when_missing=_when_missing(standardiser, variable),
            tied=tied,
            is_sparse=_is_sparse(effect, variable),
        )
    except NotEstimable:
        return Effect(variable.described, None, partners, tied=tied, is_estimable=False)
    except DataError:
        return Effect(variable.described, None, partners)


def _is_sparse(effect: Effect, variable: Observed) -> bool:
    assert effect.main is not None
    if effect.levels:
        return not all(effect.level(at).is_quotable for at in (effect.main.start, effect.main.end))
    return variable.is_sparse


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
    is_off = np.array([truth_of(label) is False for label in labels]) & (cases >= FEWEST_QUOTED)
    commonest = np.argsort(-cases, kind="stable")[:_MOST_YARDSTICKS]
    bases = values[is_off] if variable.described.is_flag and is_off.any() else values[commonest]
    if len(values) == 2 and not variable.column.levels:
        bases = values[:1]
    if reference is None and (trough := _trough(standardiser, variable)) is not None:
        bases = np.append(trough, bases)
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
    if clear:
        pick = max(clear, key=lambda level: sure_size(level.difference))
    else:
        pick = max(quoted or others, key=lambda level: abs(level.difference.estimate))
    ranked = tuple(sorted(levels, key=lambda level: -level.difference.estimate))
    main = Contrast(base, pick.value, pick.difference)
    return Effect(variable.described, main, levels=ranked, unlisted=unlisted - len(ranked))


def _trough(standardiser: MarginalStandardiser, variable: Observed) -> float | None:
    """Gives the lowest of ordered levels that are all about as common, such as a day's hours."""
    values, cases = variable.tally
    values = values[cases >= _ABOUT_AS_COMMON * cases.max()]
    is_even = _FEWEST_EVEN <= len(values) <= MOST_DENSE_LEVELS and 2 * len(values) > len(cases)
    if not is_even or not variable.described.is_graded:
        return None
    found = standardiser.differences(variable.name, values[0], values, jointly=True)
    lowest = min(range(len(values)), key=lambda at: found[at].estimate)
    # A level that is lowest by luck would make every gap from it look larger.
    widest = max(each.high - each.low for each in found)
    is_plain = np.ptp([each.estimate for each in found]) > _PLAIN * widest
    return float(values[lowest]) if is_plain else None


def _leading_levels(
    standardiser: MarginalStandardiser, variable: Observed, bases: Floats
) -> Mask | None:
    """Marks a sparse factor's yardsticks, and its highest and lowest levels that can be quoted."""
    values, cases = variable.tally
    if (effects := standardiser.sparse_effects(variable.name, values)) is None:
        return None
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
        plain = sum(not difference.is_joint for difference in differences)
        if plain > 1:  # one of them is the base against itself
            return base, differences
        tried.append((base, differences))
    return tried[0]
