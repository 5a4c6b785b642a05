"""The period that the rows cover, and the actual outcome against the expected one over it."""

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.dependence import Dependence
from formsel.data.identifiers import are_years
from formsel.data.table import Table
from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.out_of_fold import OutOfFold
from formsel.pipeline.run import Run
from formsel.results.actuals import Timeline
from formsel.results.labels import words
from formsel.results.variables import Variable
from formsel.support.arrays import Floats

_MOST_PERIODS, _FEWEST_PERIODS, _FEWEST_ROWS = 60, 4, 3
_PERIODS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.44, "quarter": 91.3, "year": 365.25}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def clock_of(run: Run) -> str | None:
    """Gives the column that dates the rows. Of several, it is that which starts last."""
    study, table = run.study, run.study.rows.drawn
    named = study.roles.get("time") or (study.dependence or Dependence()).time
    names = [name for name in study.source.names if name in table.columns]
    clocks = [name for name in names if _is_clock(name, table[name], name == named)]
    dates = [name for name in clocks if table[name].kind is Kind.DATE]
    if named in clocks:
        return named
    return max(dates or clocks, key=lambda name: table[name].present().min(), default=None)


def _is_clock(name: str, column: Column, is_named: bool) -> bool:
    if column.kind.has_levels or column.gaps().mean() > 0.05:
        return False
    is_year = is_named or not {"year", "yr"}.isdisjoint(words(name.casefold()))
    return column.kind is Kind.DATE or (is_year and are_years(column.present()))


def period(run: Run) -> tuple[Variable, float, float] | None:
    if (name := clock_of(run)) is None:
        return None

    def ends(table: Table) -> list[float]:
        values = table[name].present()
        return [float(values.min()), float(values.max())] if len(values) else []

    column, found = run.study.rows.drawn[name], run.study.rows.chunks.only([name]).gather(ends)
    column = Column(column.kind, np.nan_to_num(column.values, nan=min(found)))
    return variable_of(name, column, run.drawn.batch, ()).described, min(found), max(found)


def timeline(run: Run, held: OutOfFold | None) -> Timeline | None:
    """The expected values are those of rows that the model had not seen."""
    if held is None or held.censored or held.scheme == "later" or (name := clock_of(run)) is None:
        return None
    column = run.study.rows.drawn[name]
    times, is_date = column.values[held.rows], column.kind is Kind.DATE
    known = ~np.isnan(times)
    most = min(_MOST_PERIODS, known.sum() / (2 * _FEWEST_ROWS))
    unit, starts = _periods(times[known], most) if is_date else ("year", times[known])
    starts, codes = np.unique(starts, return_inverse=True)
    is_shown, weights = np.bincount(codes) >= _FEWEST_ROWS, held.weights[known]
    if is_shown.sum() < _FEWEST_PERIODS:
        return None
    actual, expected = (
        np.bincount(codes, weights * each[known])[is_shown] / np.bincount(codes, weights)[is_shown]
        for each in (held.actual, held.predicted)
    )
    return Timeline(name, is_date, unit, starts[is_shown], actual, expected)


def _periods(days: Floats, most: float) -> tuple[str, Floats]:
    """Gives the shortest period of which there are not too many, and the start of each row's."""
    spacing = float(np.median(np.diff(np.unique(days)))) if np.ptp(days) else 0.0
    fitting = (
        name
        for name, size in _PERIODS.items()
        if np.ptp(days) / size <= most and size > spacing / 2
    )
    unit = next(fitting, "year")
    if unit not in _MONTHS_IN:
        size = _PERIODS[unit]
        return unit, np.floor((days + 3) / size + 1e-6) * size - 3  # weeks start on Monday
    months = np.floor(days).astype("M8[D]").astype("M8[M]").astype(np.int64)
    firsts = (months - months % _MONTHS_IN[unit]).astype("M8[M]").astype("M8[D]")
    return unit, firsts.astype(np.int64).astype(float)
