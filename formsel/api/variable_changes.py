"""How one variable differs between two models: its own values, and its gap on one comparison."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from formsel.api.saved import SavedModel
from formsel.data.column import Kind
from formsel.inference.influence import NORMAL_95
from formsel.inference.populations.decomposition import average_at
from formsel.inference.populations.distribution import Distribution
from formsel.results.changes import Gaps, Makeup
from formsel.results.effects import Unit
from formsel.results.labels import POOLED_LEVEL, label_of, round_step
from formsel.results.variables import FEWEST_QUOTED, Shape, Variable
from formsel.support.rounding import significant


class _Quoted(NamedTuple):
    """The comparison that a model's own report makes. A date is in days."""

    ends: tuple[Any, Any]
    estimate: float
    error: float
    unit: str


def makeup(name: str, old: SavedModel, new: SavedModel) -> Makeup | None:
    before, after = _distribution(name, old), _distribution(name, new)
    if before is None or after is None or bool(before.means) != bool(after.means):
        return None
    if after.means:
        return Makeup(_number(name, old, new), None, before.mean, after.mean)
    shares = {
        label: (before.levels.get(label, 0.0), after.levels.get(label, 0.0))
        for label in {**after.levels, **before.levels}
    }
    rows = old.metrics["rows"], new.metrics["rows"]
    named = [x for x in shares if x != POOLED_LEVEL and np.dot(shares[x], rows) >= FEWEST_QUOTED]
    if not named:
        return None
    # Two levels move alike, and the later one is True or yes.
    label = max(named, key=lambda x: (round(abs(shares[x][1] - shares[x][0]), 6), x))
    return Makeup(_factor(name, [label]), 0, *shares[label])


def gaps(name: str, old: SavedModel, new: SavedModel, unit: Unit) -> Gaps | None:
    """Takes the new report's comparison, unless only another can be made in both models."""
    sides = (old, new)
    offered = [each.ends for saved in (new, old) if (each := _quoted(name, saved))]
    offered += _overlap(name, old, new)
    if not offered:
        return None
    found = {ends: [_gap(name, saved, ends, unit) for saved in sides] for ends in offered}
    start, end = ends = min(found, key=lambda each: found[each].count(None))
    if isinstance(start, str):
        return Gaps(_factor(name, [start, end]), 0, 1, *found[ends])
    return Gaps(_number(name, old, new), start, end, *found[ends])


def gap_z(found: Gaps | None, old: SavedModel, new: SavedModel) -> float:
    """Tests two gaps roughly, by the models' own ranges, where their terms cannot be compared."""
    if found is None or found.old is None or found.new is None:
        return 0.0
    errors = []
    for saved, gap in ((old, found.old), (new, found.new)):
        if (own := _quoted(found.variable.name, saved)) is None or not own.estimate:
            return 0.0
        # The relative error carries over to another unit, and grows over a shorter stretch.
        stretch = 1.0
        if not found.variable.levels and not isinstance(own.ends[0], str):
            stretch = max(abs(np.diff(own.ends)[0] / (found.end - found.start)), 1.0)
        errors.append(own.error * stretch * abs(gap / own.estimate))
    return (found.new - found.old) / max(math.hypot(*errors), 1e-300)


def _quoted(name: str, saved: SavedModel) -> _Quoted | None:
    rows = saved.effects[saved.effects["variable"] == name].to_dict("records")
    if not rows or pd.isna(rows[0]["start"]) or pd.isna(rows[0]["end"]):
        return None
    row = rows[0]
    start, end = row["start"], row["end"]
    if saved.model.kinds.get(name) is Kind.DATE:
        start, end = (np.datetime64(each, "s").astype(int).item() / 86_400 for each in (start, end))
    elif (spread := _distribution(name, saved)) and not spread.means and not isinstance(start, str):
        start, end = map(label_of, (start, end))
    error = (row["high"] - row["low"]) / (2 * NORMAL_95)
    return _Quoted((start, end), row["estimate"], error, row["unit"])


def _overlap(name: str, old: SavedModel, new: SavedModel) -> list[tuple[Any, Any]]:
    """Gives two values that both tables have, if there are any."""
    before, after = _distribution(name, old), _distribution(name, new)
    if before is None or after is None:
        return []
    if not before.means or not after.means:
        shared = [x for x in after.levels if x in before.levels and x != POOLED_LEVEL]
        shared.sort(key=lambda label: -min(before.levels[label], after.levels[label]))
        return [(shared[0], shared[1])] if shared[1:] else []
    low, high = max(before.means[0], after.means[0]), min(before.means[-1], after.means[-1])
    if low >= high:
        return []
    step = max(round_step((high - low) / 10), 1 if after.is_whole or after.is_date else 0)
    low, high = (significant(x * step) for x in (math.ceil(low / step), high // step))
    return [(low, high)] if low < high else []


def _gap(name: str, saved: SavedModel, ends: tuple[Any, Any], unit: Unit) -> float | None:
    own = _quoted(name, saved)
    spread = _distribution(name, saved)
    if own is not None and own.ends == ends and own.unit == unit:
        return own.estimate
    if saved.population is None or spread is None:
        return None
    if spread.means and not isinstance(ends[0], str):
        low, high = spread.span
        if min(ends) < low or max(ends) > high:
            return None
    before, after = (average_at(saved.population, name, value) for value in ends)
    if before is None or after is None:
        return None
    return None if unit is Unit.PERCENT and before <= 0 else unit.between(before, after)


def _distribution(name: str, saved: SavedModel) -> Distribution | None:
    return saved.population.distributions.get(name) if saved.population else None


def _factor(name: str, levels: list[str]) -> Variable:
    return Variable(
        name,
        Shape.LEVELS,
        tuple(levels),
        is_date=False,
        is_whole=True,
        holds_years=False,
        spread=1,
        bulk=(0, 1),
    )


def _number(name: str, old: SavedModel, new: SavedModel) -> Variable:
    for saved in (new, old):
        if saved.population and name in saved.population.relations:
            spread = _distribution(name, saved)
            shape = saved.population.relations[name].shape
            if spread is not None and spread.means:
                return spread.described(name, Shape(shape))
    low, high = {**old.model.extents, **new.model.extents}.get(name, (0.0, 0.0))
    is_date = {**old.model.kinds, **new.model.kinds}.get(name) is Kind.DATE
    return Variable(
        name,
        Shape.CURVE,
        (),
        is_date,
        is_whole=False,
        holds_years=False,
        spread=high - low,
        bulk=(low, high),
    )
