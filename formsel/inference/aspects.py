"""The figures that only a time to an event, a rating or a choice has. All are counted from rows."""

import math
from collections.abc import Sequence

import numpy as np

from formsel.families.joint import Classes
from formsel.families.risk_sets import without_strata
from formsel.inference.contrasts.actuals import rows_in
from formsel.inference.contrasts.reference_grid import Observed
from formsel.inference.group_means import over_all_rows
from formsel.pipeline.run import Run
from formsel.results.actuals import Group
from formsel.results.aspects import Standing, SurvivalCurves
from formsel.results.effects import Effect
from formsel.results.labels import MISSING_LEVEL
from formsel.results.ordering import scale_order
from formsel.results.variables import FEWEST_QUOTED, Variable
from formsel.support.rounding import significant

_POINTS, _MOST_CURVES = 60, 3
_LONGEST_SCALE = 11


def class_shares(run: Run) -> dict[str, float]:
    if not isinstance(family := run.model.family, Classes):
        return {}
    totals = over_all_rows(run, (), lambda _, batch: family.totals(batch.responses))
    return dict(zip(family.classes, (totals / totals.sum()).tolist(), strict=True))


def survival_curves(run: Run, effects: Sequence[Effect]) -> list[SurvivalCurves]:
    """Gives that of all the rows, and then those of the groups that the leading findings quote."""
    if run.model.family.is_row_sum:
        return []
    found = [_curves(run, None, ())]
    for effect in effects:
        main = effect.main
        if main and main.quotable and main.difference.is_clear and not effect.has_private_end:
            found.append(_curves(run, effect.variable, main.quotable))
    return [each for each in found if each is not None][: _MOST_CURVES + 1]


def _curves(
    run: Run, variable: Variable | None, groups: tuple[Group, ...]
) -> SurvivalCurves | None:
    """They are read at even times, and end where few rows are left, so as to show no one row."""
    table, responses = run.subsample.table, run.subsample.batch.responses
    cells = [((variable.name, each.band),) for each in groups] if variable else [()]
    members = [responses.take(rows_in(cell, table)) for cell in cells]
    details = [each.detail for each in members if each.detail is not None]
    if min(map(len, details)) < FEWEST_QUOTED:
        return None
    horizon = run.model.family.parameters["horizon"]
    last = max(min(np.sort(each[:, 1])[-FEWEST_QUOTED] for each in details), horizon)
    unit = 10.0 ** (math.floor(math.log10(last or 1)) - 1)
    last = max(significant(last // unit * unit, 2), horizon)  # since a sentence quotes it
    first = max(min(each[:, 0].min() for each in details), 0)
    times = np.union1d(np.linspace(first, last, _POINTS), [horizon])
    shares = [
        np.append(1, sets.survival())[np.searchsorted(sets.times, times, "right")]
        for sets in map(without_strata, members)
    ]
    return SurvivalCurves(variable, groups, times, np.array(shares))


def standings(effects: Sequence[Effect], variables: dict[str, Observed]) -> list[Standing]:
    """Gives those of the kept variables that are ratings themselves."""
    found = []
    for effect in effects:
        if (main := effect.main) is None:
            continue
        observed = variables[effect.variable.name]
        (values, cases), levels = observed.tally, observed.column.levels
        scores, ends = values, [main.start, main.end]
        if levels:
            used = [at for at in values.astype(int).tolist() if levels[at] != MISSING_LEVEL]
            if not used[2:] or (order := scale_order([levels[at] for at in used])) is None:
                continue
            places = np.full(len(levels), np.nan)
            places[np.array(used)[order]] = np.arange(1, len(used) + 1)
            scores, ends = places[values.astype(int)], places[np.array(ends, dtype=int)].tolist()
        elif not (2 < len(values) <= _LONGEST_SCALE and np.isin(values, range(11)).all()):
            continue
        known = np.isfinite(scores)
        if np.isfinite(ends).all():
            score = np.average(scores[known], weights=cases[known])
            rises = (ends[1] - ends[0]) * main.difference.estimate > 0
            limits = float(scores[known].min()), float(scores[known].max())
            found.append(Standing(effect.variable, effect.share, float(score), *limits, rises))
    return found
