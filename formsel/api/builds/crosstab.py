"""Every segment's gaps on the same comparisons, which are those of the whole table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from formsel.api.selection import Selection
from formsel.data.pseudonyms import is_private
from formsel.errors import DataError
from formsel.inference.contrasts.reference_grid import Observed, two_values, variable_of
from formsel.inference.contrasts.standardisation import unit_of
from formsel.inference.evidence import Evidence
from formsel.inference.populations.level import outcome_mean
from formsel.options.style import ColumnStyle
from formsel.pipeline.aspects import side_options
from formsel.results.effects import Difference, Unit
from formsel.results.labels import POOLED_LEVEL, label_of
from formsel.results.variables import FEWEST_QUOTED, Shape, Variable

_MOST_LEVELS_TRIED = 8


@dataclass(frozen=True)
class CommonComparison:
    variable: Variable
    start: float
    end: float
    gaps: list[Difference | None]
    """There is one for each segment, in the unit of the whole table's effects."""


@dataclass(frozen=True)
class Crosstab:
    means: list[float | None]
    comparisons: list[CommonComparison]
    """The variable that explains most, over all the segments, comes first."""


def crosstab(whole: Selection, fits: Sequence[Selection | None]) -> Crosstab:
    """A segment that could not be fitted is None. One about another class or horizon is blank."""
    overall = whole._evidence
    side = side_options(whole.model)
    parts = [fit._evidence if fit and side_options(fit.model) == side else None for fit in fits]
    shares: dict[str, float] = {}
    for effect in (effect for part in parts if part for effect in part.effects):
        shares[effect.variable.name] = shares.get(effect.variable.name, 0) + effect.share
    comparisons = []
    for name in sorted(shares, key=lambda name: -round(shares[name], 12)):
        if (observed := _observed(overall, parts, name)) is None:
            continue
        own = _quoted(overall, name)
        tried = [
            CommonComparison(
                observed.described,
                *ends,
                [_gap(part, overall, observed.described, ends) for part in parts],
            )
            for ends in dict.fromkeys([*own, *_other_ends(overall, observed)])
        ]
        if tried:
            comparisons.append(max(tried, key=partial(_merit, own)))
    return Crosstab([_mean(part, overall) for part in parts], comparisons)


def _observed(overall: Evidence, parts: Sequence[Evidence | None], name: str) -> Observed | None:
    """Gives the variable in the whole table, whose own model may have dropped it."""
    sample = overall.run.subsample
    for each in filter(None, (overall, *parts)):
        spec = each.run.model.spec
        if name in spec.subjects:
            table = sample.table if name in sample.table.columns else spec.with_cycles(sample.table)
            if name in table.columns:
                return variable_of(name, table[name], sample.batch, list(spec.factors.values()))
    return None


def _quoted(overall: Evidence, name: str) -> list[tuple[float, float]]:
    """Gives the comparison that the whole table's own report would make, if there is one."""
    own = next((x for x in overall.effects if x.variable.name == name), None)
    if own is None or own.main is None or own.has_private_end:
        return []
    return [(own.main.start, own.main.end)]


def _other_ends(overall: Evidence, observed: Observed) -> Iterator[tuple[float, float]]:
    style = overall.styles.get(observed.name, ColumnStyle())
    if observed.shape is not Shape.LEVELS:
        yield two_values(replace(observed, shape=Shape.STRAIGHT), style.step)
        return
    values, labels, cases = observed.levels()
    able = [
        at
        for at in np.argsort(-cases, kind="stable").tolist()
        if cases[at] >= FEWEST_QUOTED and labels[at] != POOLED_LEVEL
        if not is_private(labels[at], cases[at])
    ]
    # The start is the author's reference, or else the first of two levels, or else the commonest.
    able = sorted(able) if len(values) == 2 else able
    able.sort(key=lambda at: labels[at] != label_of(style.reference))
    for at in able[1:_MOST_LEVELS_TRIED]:
        yield float(values[able[0]]), float(values[at])


def _merit(quoted: list[tuple[float, float]], comparison: CommonComparison) -> tuple[int, ...]:
    """The fewest blanks win, then the whole table's own comparison, and then the clearest."""
    gaps = [gap for gap in comparison.gaps if gap is not None]
    is_quoted = (comparison.start, comparison.end) in quoted
    return len(gaps), is_quoted, sum(gap.is_clear for gap in gaps)


def _gap(
    part: Evidence | None, overall: Evidence, variable: Variable, ends: tuple[float, float]
) -> Difference | None:
    if part is None or (own := part.variables.get(variable.name)) is None:
        return None
    start, end = (_value_in(own, variable, value) for value in ends)
    if start is None or end is None:
        return None
    with suppress(DataError):  # the segment's rows cannot identify it
        (gap,) = part.standardiser.differences(variable.name, start, np.array([end]))
        if part.run.model.event != overall.run.model.event:
            gap = replace(gap, estimate=-gap.estimate, low=-gap.high, high=-gap.low)
        return _in_unit(gap, unit_of(part.run.model), unit_of(overall.run.model))
    return None


def _value_in(own: Observed, variable: Variable, value: float) -> float | None:
    """Gives a value of the whole table as a segment codes it, if the segment has it."""
    if own.shape is Shape.LEVELS:
        values, labels, cases = own.levels()
        if (label := label_of(variable.as_given(value))) in labels:
            at = labels.index(label)
            return float(values[at]) if cases[at] >= FEWEST_QUOTED else None
        return None
    is_within = not variable.levels and own.observed.min() <= value <= own.observed.max()
    return value if is_within else None


def _in_unit(gap: Difference, own: Unit, wanted: Unit) -> Difference | None:
    """`auto()` may have given a segment another family than the whole table."""
    if own is wanted:
        return gap
    if Unit.PERCENT in (own, wanted) and gap.before <= 0:
        return None
    sizes = {Unit.RESPONSE: 1.0, Unit.POINTS: 0.01, Unit.PERCENT: gap.before / 100}
    ratio = sizes[own] / sizes[wanted]
    return replace(gap, estimate=gap.estimate * ratio, low=gap.low * ratio, high=gap.high * ratio)


def _mean(part: Evidence | None, overall: Evidence) -> float | None:
    if part is None or part.run.training.totals.heads < FEWEST_QUOTED:
        return None
    mean = outcome_mean(part.run).value
    return mean if part.run.model.event == overall.run.model.event else 1 - mean
