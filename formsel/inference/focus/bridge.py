"""The raw gap of the focus, what each factor accounts for, and the adjusted gap."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from formsel.errors import OptionError
from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.contrasts.standardisation import NotEstimable
from formsel.inference.evidence import Evidence
from formsel.inference.focus.steps import Span, TwoGroups, within
from formsel.inference.group_means import group_totals
from formsel.pipeline.run import Run
from formsel.results.effects import Contrast, Effect
from formsel.results.focus import Bridge, Part, Side, Step
from formsel.results.variables import FEWEST_QUOTED, Shape, Variable
from formsel.support.arrays import weighted_quantile

_NEAR = 0.25  # of the distance between the two values


def bridge(evidence: Evidence, effects: Sequence[Effect]) -> Bridge | None:
    """Gives None without a focus. The comparison and the adjusted gap are those of its effect.

    It raises `NotEstimable` if the model cannot vary the focus.
    """
    run = evidence.run
    if (focus := run.study.focus) is None:
        return None
    effect = next((each for each in effects if each.variable.name == focus), None)
    if effect is None or (main := effect.main) is None:
        raise NotEstimable(
            f"focus: the model cannot vary '{focus}' while it holds the other columns fixed. Give "
            "it a plain term, and leave out any column that determines it."
        )
    if any(each.is_private and each.value in (main.start, main.end) for each in effect.levels):
        raise OptionError(
            f"focus: a compared level of '{focus}' has so few rows that it may be one person. "
            "Choose a commoner reference in columns=."
        )
    spans = _spans(run, effect, main)
    totals = group_totals(run, [focus], partial(within, focus, spans))
    means, found = totals.outcome[:2] / totals.cases[:2], main.difference
    start, end = map(
        Side,
        (main.start, main.end),
        spans,
        totals.heads.tolist(),
        means.tolist(),
        (found.before, found.after),
    )
    tied = effect.tied if found.is_joint else ()
    groups = TwoGroups(evidence, focus, start, end, found.estimate)
    parts, remainder = groups.steps(tied)
    added = (term for term in run.study.terms if term.label in (run.study.confounders or ()))
    confounders = {name for term in added for name in term.variables}
    known = {each.variable.name: each.variable for each in effects}
    described = [
        Part(
            known.get(name) or _described(run, name),
            step,
            tuple(run.near_copies.followers.get(name, ())),
            name in confounders,
        )
        for name, step in parts.items()
    ]
    return Bridge(
        effect.variable,
        groups.unit,
        start,
        end,
        groups.raw,
        tuple(sorted(described, key=lambda part: -abs(part.step.estimate))),
        remainder,
        Step(found.estimate, found.low, found.high),
        found.is_partial,
        tied,
    )


def _described(run: Run, name: str) -> Variable:
    return variable_of(name, run.subsample.table[name], run.subsample.batch, ()).described


def _spans(run: Run, effect: Effect, main: Contrast) -> list[Span]:
    """A number's rows lie around its value, and none counts for both sides."""
    ends = main.start, main.end
    if effect.variable.shape is Shape.LEVELS:
        return [(value, value) for value in ends]
    values, heads = run.subsample.table[effect.variable.name].values, run.subsample.batch.heads
    middle, spans = sum(ends) / 2, []
    for value in ends:
        is_lower = value < middle
        own = values < middle if is_lower else values >= middle
        enough = FEWEST_QUOTED / heads[own].sum()
        nearest = float(weighted_quantile(np.abs(values[own] - value), heads[own], enough))
        reach = max(_NEAR * abs(main.end - main.start), nearest * (1 + 1e-9))
        low, high = value - reach, value + reach
        below = math.nextafter(middle, -math.inf)
        spans.append((low, min(high, below)) if is_lower else (max(low, middle), high))
    return spans
