"""What a variable's title says that the outcome does: rises, jumps, peaks, differs."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from formsel.report import places
from formsel.report.comparisons import Comparison, Slots, Stop
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Contrast, Effect
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL

_ALIKE = 2.0  # actual figures lead if their gap is within this factor of the adjusted one
_FLAT = 0.25  # of the main gap


class Course(NamedTuple):
    form: str
    """The key of its title in the catalogue."""
    comparison: Comparison
    is_actual: bool
    """Whether the title gives the actual figures, as it does if they tell the same story."""
    order: tuple[int, ...]
    """The stops, as the title gives them."""
    slots: Slots


def course_of(effect: Effect, words: Vocabulary) -> Course:
    main = effect.main
    assert main is not None
    comparison = Comparison(effect.variable, main, words)
    if effect.levels:
        return _of_levels(effect, comparison, words)
    way = "rises" if main.difference.estimate > 0 else "falls"
    if effect.cut is not None:
        return _of_step(effect, comparison, words)
    for leg in effect.legs:
        if (leg.start, leg.end) == (main.start, main.end) or not _adjoins(leg, main):
            continue
        is_before = leg.end == main.start
        ratio = _rise(leg) / (_rise(main) or 1)
        if leg.difference.is_clear and ratio < -_FLAT:
            return _of_turn(comparison, leg, is_before, words)
        is_actual = _agrees(main)
        # The figures that the title gives must show the bend too.
        seen = _actual_rise(leg) / _actual_rise(main) if is_actual else ratio
        if ratio < _FLAT and seen < _FLAT:
            is_level = min(ratio, seen) > -_FLAT / 2
            form = "early" if is_level else "until"
            if is_before:
                form = "late"
            turn = words.value(effect.variable, main.start)
            return Course(f"{way}_{form}", comparison, is_actual, (0, 1), {"turn": turn})
    return Course(way, comparison, _agrees(main), (0, 1), {})


def _adjoins(leg: Contrast, main: Contrast) -> bool:
    return leg.end == main.start or leg.start == main.end


def _rise(contrast: Contrast) -> float:
    return contrast.difference.after - contrast.difference.before


def _actual_rise(contrast: Contrast) -> float:
    return contrast.raw_ratio * _rise(contrast)


def _agrees(contrast: Contrast) -> bool:
    return 1 / _ALIKE <= contrast.raw_ratio <= _ALIKE


def _of_turn(comparison: Comparison, leg: Contrast, is_before: bool, words: Vocabulary) -> Course:
    main = comparison.contrast
    far_end = 0 if is_before else 1
    height = (
        main.difference.before - _rise(leg) if is_before else main.difference.after + _rise(leg)
    )
    group = leg.quotable[far_end] if leg.quotable else None
    beyond = Stop(leg.start if is_before else leg.end, height, group)
    is_actual = _agrees(main) and leg.raw_ratio > 1 / _ALIKE**2
    form = "peaks" if _rise(leg if is_before else main) > 0 else "dips"
    order = (2, 0, 1) if is_before else (0, 1, 2)
    return Course(form, Comparison(comparison.variable, main, words, beyond), is_actual, order, {})


def _of_step(effect: Effect, comparison: Comparison, words: Vocabulary) -> Course:
    main, variable = comparison.contrast, effect.variable
    assert effect.cut is not None
    way = "jumps" if main.difference.estimate > 0 else "drops"
    is_actual = _agrees(main)
    groups = main.quotable if is_actual else None
    if groups and (things := places.counted(variable, words)) and groups[0].band.is_single:
        earlier = [each for each in effect.groups if each.centre < main.start and each.is_quotable]
        means = [each.mean for each in earlier]
        is_steady = np.allclose(means, groups[0].mean, 0, _FLAT / 2 * abs(_actual_rise(main)))
        if earlier and is_steady and main.start != 1:
            slots = {"start": words.value(variable, main.start), "things": things}
            return Course("steady", comparison, True, (0, 1), slots)
    name = words.label(variable.name)
    slots = {"cut": words.value(variable, effect.cut), "reach": words.verb("reaches", name)}
    says_cut = main.end == effect.cut or bool(
        groups
        and not groups[0].band.is_closed
        and groups[1].band.low == effect.cut
        and not groups[1].band.is_closed
    )
    return Course(way if says_cut else f"{way}_at", comparison, is_actual, (0, 1), slots)


def _of_levels(effect: Effect, comparison: Comparison, words: Vocabulary) -> Course:
    main = comparison.contrast
    variable = effect.variable
    is_actual = _agrees(comparison.contrast)
    ends = [places.truth(variable, each, words) for each in (main.start, main.end)]
    if None not in ends:
        return Course("flag", comparison, is_actual, (1, 0), {})
    real = (
        x for x in effect.levels if x.is_quotable and x.label not in (MISSING_LEVEL, POOLED_LEVEL)
    )
    levels = sorted(real, key=lambda level: variable.rank(level.value))
    is_listed = {main.start, main.end} <= {level.value for level in levels}
    if variable.is_graded and levels[2:] and is_listed and not words.calendar_of(variable):
        heights = [x.actual if is_actual else x.difference.estimate for x in levels]
        steps = np.array([after - before for before, after in pairwise(heights)])
        slack = 0.05 * np.ptp(heights)
        order = (0, 1) if variable.rank(main.start) < variable.rank(main.end) else (1, 0)
        rises = comparison.mean(order[1], is_actual) > comparison.mean(order[0], is_actual)
        if ((steps if rises else -steps) > -slack).all():
            return Course("rises" if rises else "falls", comparison, is_actual, order, {})
    return Course("differs", comparison, is_actual, (1, 0), {})
