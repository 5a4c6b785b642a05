"""Counts the outcome in the rows that each comparison is about. No model is behind these."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from formsel.data.table import Table
from formsel.design.response import ResponseScale
from formsel.inference.contrasts.bands import band_at, bands_along
from formsel.inference.contrasts.moderators import near
from formsel.inference.contrasts.reference_grid import Observed
from formsel.inference.group_means import over_all_rows
from formsel.pipeline.run import Run
from formsel.results.actuals import Band, Group
from formsel.results.effects import Contrast, Effect
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Mask

Cell = tuple[tuple[str, Band], ...]
"""The rows that lie in a band of each of some variables. A group is named for the first."""

_ALL = Band(-np.inf, np.inf)
_FEWEST_SHOWN = 5  # with fewer, a chart would come close to showing single rows


def with_actuals(
    run: Run, effects: Sequence[Effect], variables: Mapping[str, Observed]
) -> list[Effect]:
    cells = [cell for effect in effects for cell in _cells(effect, variables)]
    groups = counted(run, cells) if cells else {}
    return [_filled(effect, variables, groups) for effect in effects]


def counted(run: Run, cells: Sequence[Cell]) -> dict[Cell, Group]:
    """Counts all the rows, with the report's weights. It leaves out the cells that have none."""
    cells = list(dict.fromkeys(cells))
    origin = float(np.median(run.drawn.actual))  # so that squares keep their digits
    names = {name: None for cell in cells for name, _ in cell}
    sums = over_all_rows(run, names, partial(_sums, cells, run.model.scale, origin))
    observed = {} if run.model.family.is_row_sum else _observed(run, names, cells)
    groups = {}
    for cell, (heads, weight, x, y, squares) in zip(cells, sums.tolist(), strict=True):
        if weight > 0:
            mean = origin + y / weight
            variance = max(squares / weight - (y / weight) ** 2, 0.0)
            if run.model.family.predicts_probability:
                mean = round(mean, 14)
                variance = max(mean * (1 - mean), 1 / max(heads, 4))
            error = (variance / max(heads - 1, 1)) ** 0.5
            if own := observed.get(cell):
                mean, error = own[0], max(own[1] ** 0.5, 1 / heads)
            groups[cell] = Group(cell[0][1] if cell else _ALL, heads, x / weight, mean, error)
    return groups


def _observed(
    run: Run, names: Iterable[str], cells: Sequence[Cell]
) -> dict[Cell, tuple[float, float] | None]:
    """Such a family's rows come in one chunk."""

    def of_cells(table: Table, batch: Batch) -> dict[Cell, tuple[float, float] | None]:
        found, responses = {cell: rows_in(cell, table) for cell in cells}, batch.responses
        return {
            x: run.model.family.observed(responses.take(rows))
            for x, rows in found.items()
            if rows.any()
        }

    return over_all_rows(run, names, of_cells)


def rows_in(cell: Cell, table: Table) -> Mask:
    """A number that was filled in lies in no band."""
    rows = np.ones(len(table), dtype=bool)
    for name, band in cell:
        column = table[name]
        rows &= band.holds(column.values)
        if column.filled is not None:
            rows &= ~column.filled
    return rows


def _sums(
    cells: Sequence[Cell], scale: ResponseScale, origin: float, table: Table, batch: Batch
) -> Floats:
    actual = scale.restore(batch.y) - origin
    sums, cases, heads = np.zeros((len(cells), 5)), batch.cases, batch.heads
    for own, cell in zip(sums, cells, strict=True):
        rows = np.flatnonzero(rows_in(cell, table))
        weights, y = cases[rows], actual[rows]
        x = weights @ table[cell[0][0]].values[rows] if cell else 0.0
        own[:] = heads[rows].sum(), weights.sum(), x, weights @ y, weights @ y**2
    return sums


def _ends(contrast: Contrast, variable: Observed, within: Cell = ()) -> list[Cell]:
    ends = (contrast.start, contrast.end), (contrast.end, contrast.start)
    return [((variable.name, band_at(variable, *each)), *within) for each in ends]


def _stops(effect: Effect, variable: Observed) -> dict[float, Cell]:
    """Gives each value that the sentence may quote one band, clear of its nearest neighbour."""
    contrasts = [effect.main, *effect.legs] if effect.main else []
    values = {at for each in contrasts for at in (each.start, each.end)}
    return {
        value: ((variable.name, band_at(variable, value, other)),)
        for value in values
        for other in [min(values - {value}, key=lambda x: abs(x - value), default=value)]
    }


def _slices(effect: Effect, variables: Mapping[str, Observed]) -> list[list[Cell]]:
    if effect.moderator is None:
        return []
    variable, moderator = variables[effect.variable.name], variables[effect.moderator.name]
    return [
        _ends(contrast, variable, ((moderator.name, near(moderator, value)),))
        for value, contrast in effect.moderated
    ]


def _along(effect: Effect, variable: Observed) -> list[Cell]:
    if effect.levels or effect.main is None:
        return [((variable.name, Band(each.value, each.value)),) for each in effect.levels]
    return [((variable.name, band),) for band in bands_along(variable)]


def _cells(effect: Effect, variables: Mapping[str, Observed]) -> Iterator[Cell]:
    variable = variables[effect.variable.name]
    yield from (*_stops(effect, variable).values(), *_along(effect, variable))
    yield from (cell for two in _slices(effect, variables) for cell in two)


def _filled(
    effect: Effect, variables: Mapping[str, Observed], groups: Mapping[Cell, Group]
) -> Effect:
    if effect.main is None:
        return effect
    variable = variables[effect.variable.name]
    stops = _stops(effect, variable)

    def with_groups(contrast: Contrast, cells: Sequence[Cell] = ()) -> Contrast:
        start, end = map(groups.get, cells or (stops[contrast.start], stops[contrast.end]))
        return replace(contrast, actual=(start, end) if start and end else None)

    along = [groups.get(cell) for cell in _along(effect, variable)]
    shown = [each if each and each.cases >= _FEWEST_SHOWN else None for each in along]
    return replace(
        effect,
        main=with_groups(effect.main),
        legs=tuple(map(with_groups, effect.legs)),
        moderated=tuple(
            (value, with_groups(contrast, cells))
            for (value, contrast), cells in zip(
                effect.moderated, _slices(effect, variables), strict=True
            )
        ),
        levels=tuple(
            replace(level, actual=group.mean if group else np.nan)
            for level, group in zip(effect.levels, shown, strict=False)
        ),
        groups=() if effect.levels else tuple(filter(None, shown)),
    )
