"""The shape of each entry of a model, as a plain table."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from formsel.data.column import Kind
from formsel.design.shapes import is_sparse
from formsel.design.terms import is_pair, is_shape
from formsel.formula.syntax import Name
from formsel.pipeline.model import Model
from formsel.results.labels import date_label
from formsel.support.arrays import Floats

_CLIFF = 0.7  # of a curve's whole movement, between two neighbouring whole numbers
_RIPPLE = 0.03  # of a curve's range


def shapes(model: Model, df: Floats | None = None) -> pd.DataFrame:
    """`df` are the terms' effective degrees of freedom, if not their numbers of columns.

    A date may have a trend and several cycles. Its shape is that of the first of them.
    """
    spec = model.spec
    df = np.bincount(spec.owners, minlength=len(spec.terms)).astype(float) if df is None else df
    rows: dict[str, dict[str, Any]] = {}
    for at, term in enumerate(spec.terms):
        shape, turns = _shape(model, at)
        if model.kinds[term.variables[0]] is Kind.DATE:
            turns = [date_label(each) for each in turns]
        first = {"variable": term.entry, "shape": shape, "df": 0.0, "turns": turns, "terms": []}
        row = rows.setdefault(term.entry, first)
        row["df"] += float(df[at])
        row["terms"].append(term.label)
    table = pd.DataFrame(rows.values(), columns=["variable", "shape", "df", "turns", "terms"])
    return table.assign(df=table["df"].astype(float).round(2))


def _shape(model: Model, at: int) -> tuple[str, list[Any]]:
    spec = model.spec
    factor, *others = spec.terms[at].factors
    if others or is_pair(factor.node):
        return "pair", []
    coding = spec.factor_levels[factor.key]
    learnt = spec.evaluator.memory.get(factor.key, {})
    if coding.levels or is_sparse(learnt):
        return "levels", []
    if "is_logged" in learnt:
        return "curve" if learnt["is_logged"] else "line", []
    if "cuts" in learnt:
        return "step", list(learnt["cuts"])
    if "segments" in learnt:
        rises, segments = np.zeros(len(learnt["knots"]) - 1), learnt["segments"]
        for regressor, slope in zip(spec.regressors, model.estimates.slopes, strict=True):
            if regressor.term == at and regressor.parts:
                rises[segments[regressor.parts[0][1]]] = slope
        return _of_ramps(np.array(learnt["knots"]), rises)
    return "line" if isinstance(factor.node, Name) else "curve", []


def _of_ramps(knots: Floats, rises: Floats) -> tuple[str, list[Any]]:
    steepest = int(np.abs(rises).argmax())
    is_whole_step = (knots % 1 == 0).all() and knots[steepest + 1] - knots[steepest] == 1
    if is_whole_step and abs(rises[steepest]) >= _CLIFF * np.abs(rises).sum():
        return "step", [float(knots[steepest + 1])]
    return "curve", _turns(knots, np.append(0, np.cumsum(rises)))


def _turns(knots: Floats, heights: Floats) -> list[float]:
    """Gives the peaks and troughs. That of a plateau is its middle knot."""
    least = _RIPPLE * float(np.ptp(heights))
    places = sorted([*_peaks(heights, least), *_peaks(-heights, least)])
    return [float(knots[at]) for at in places]


def _peaks(heights: Floats, least: float) -> Iterator[int]:
    """Gives the peaks of at least this prominence. scipy.signal is too slow to import for it."""
    starts = np.flatnonzero(np.diff(heights, prepend=np.nan))  # of the runs of equal heights
    for first, after in pairwise(starts[1:].tolist()):
        top = heights[first]
        sides = heights[first - 1 :: -1], heights[after:]
        falls = [top - side[np.maximum.accumulate(side) <= top].min(initial=top) for side in sides]
        if min(falls) >= least:
            yield (first + after - 1) // 2


def outgrown(model: Model) -> list[str]:
    """Gives the variables whose fitted values lie for the most part beyond their curves' knots."""
    found = []
    for key, factor in model.spec.factors.items():
        knots = model.spec.evaluator.memory.get(key, {}).get("knots")
        if knots and is_shape(factor.node) and factor.label in model.extents:
            low, high = model.extents[factor.label]
            if min(high, knots[-1]) - max(low, knots[0]) < (high - low) / 4:
                found.append(factor.label)
    return found
