"""The functions in which `auto()` writes its models: lines, steps, curves, levels and pairs.

A `penalty` adds that multiple of the coefficients' sum of squares to the deviance. As in mgcv
(Wood 2017), a smooth and a random effect are both a basis with a penalty.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.pseudonyms import coded_as
from formsel.design.bases import MAX_KNOTS
from formsel.design.operators import as_date_beside
from formsel.design.values import (
    Context,
    LazyBasis,
    Misuse,
    Value,
    column,
    column_numbers,
    items,
    number_list,
    switch,
    whole_number,
)
from formsel.results.labels import POOLED_LEVEL, date_label, label_of
from formsel.support.arrays import Floats, Ints
from formsel.support.levels import MOST_DENSE_LEVELS
from formsel.support.ramps import ramps, rise_root, row_products

MOST_TOLD_APART = 200


def line(
    context: Context, x: Value, low: Value, high: Value = math.inf, log: Value = False
) -> LazyBasis:
    """Gives a line in x, or in its log, between two bounds. It is flat outside them."""
    is_logged = switch(log, "log")
    if not (isinstance(low, float) and isinstance(high, float) and low < high):
        raise Misuse("low and high are numbers, and low is the smaller.")
    if is_logged and low <= 0:
        raise Misuse("A log needs low above 0.")
    context.memory.update(is_logged=is_logged)
    build = partial(_bounded, low, high, is_logged)
    return LazyBasis(build, (column_numbers(x, context),), ("log" if is_logged else "",))


def _bounded(low: float, high: float, is_logged: bool, x: Floats) -> Floats:
    within = x.clip(low, high)[:, None]
    return np.log(within) if is_logged else within


def step(context: Context, x: Value, at: Value, slope: Value = False) -> LazyBasis:
    """Jumps at each of these values. With `slope`, it is a line between the jumps too."""
    cuts, has_slope = _points(at, x, "at"), switch(slope, "slope")
    context.memory.update(cuts=cuts)
    names = [f"from {_written(cut, x)}" for cut in cuts]
    if has_slope:
        names.append("slope")
    return LazyBasis(partial(_jumps, cuts, has_slope), (column_numbers(x, context),), tuple(names))


def _jumps(cuts: Sequence[float], has_slope: bool, x: Floats) -> Floats:
    jumps = [x >= cut for cut in cuts]
    return np.array([*jumps, x] if has_slope else jumps, dtype=float).T


def curve(
    context: Context,
    x: Value,
    knots: Value,
    smooth: Value = 0.0,
    flat: Value = (),
    penalty: Value = 0.0,
) -> LazyBasis:
    """Gives a curve that is straight between the knots.

    It is flat outside them, and over the segments in `flat`.
    """
    points = _points(knots, x, "knots")
    level = {whole_number(each, "flat", 1, len(points) - 1) - 1 for each in items(flat, "flat")}
    if not (segments := [at for at in range(len(points) - 1) if at not in level]):
        raise Misuse("A curve needs two or more knots, and a segment that is not flat.")
    if not isinstance(smooth, float) or not 0 <= smooth < 1:
        raise Misuse("smooth is a correlation, from 0 up to but not including 1.")
    context.memory.update(knots=points, segments=segments, smooth=smooth, penalty=_weight(penalty))
    names = [f"{_written(low, x)} to {_written(high, x)}" for low, high in pairwise(points)]
    return LazyBasis(
        partial(_rises, points, segments),
        (column_numbers(x, context),),
        tuple(names[at] for at in segments),
        rise_root(tuple(points), tuple(segments), smooth),
    )


def _rises(knots: Sequence[float], segments: list[int], x: Floats) -> Floats:
    return ramps(x, knots)[:, segments]


def shrunk(
    context: Context, x: Value, penalty: Value = 1.0, levels: Value | None = None
) -> Column | LazyBasis:
    """Draws each level towards the average, and a rare one most.

    Many levels become one column of their effects, which the solver fills in. With `levels`, only
    so many of the commonest are told apart instead.
    """
    source, memory = column(x).as_categorical(), context.memory
    if not memory:
        if not _weight(penalty):
            raise Misuse("penalty must be above 0. For levels that are not shrunk, use factor().")
        memory["penalty"] = _weight(penalty)
        used = context.all_levels().used
        if levels is not None:
            most = whole_number(levels, "levels", 1, MOST_TOLD_APART)
            memory["levels"] = sorted(used, key=lambda level: -used[level])[:most]
        elif len(used) > MOST_DENSE_LEVELS:
            total = sum(used.values())
            shares = [count / total for count in used.values()]
            memory.update(levels=list(used), shares=shares, effects=[0.0] * len(used), variances=[])
    if levels is not None:
        known = [each for each in memory["levels"] if each != POOLED_LEVEL]
        codes = coded_as(source, known).values
        codes = np.where(codes < 0, len(known), codes)
        return Column(Kind.CATEGORICAL, codes, (*known, POOLED_LEVEL))
    if not is_sparse(memory):
        return replace(source, kind=Kind.CATEGORICAL)
    is_coded = source.levels == tuple(memory["levels"])
    codes = (source if is_coded else coded_as(source, memory["levels"])).values
    return LazyBasis(partial(_looked_up, np.append(memory["effects"], 0.0)), (codes,), ("",))


def is_sparse(memory: Mapping[str, Any]) -> bool:
    return "effects" in memory


def _looked_up(effects: Floats, codes: Ints) -> Floats:
    return effects[codes, None]


def pair(context: Context, x: Value, y: Value, levels: Value = 8.0, penalty: Value = 0.0) -> Value:
    """Multiplies two centred bases, so that it holds only what the two main effects cannot.

    A factor brings its commonest `levels`. The centres come from the first rows that it meets.
    """
    memory, sides = context.memory, (x, y)
    if is_new := not memory:
        most = whole_number(levels, "levels", 1, MOST_DENSE_LEVELS)
        first, second = (_commonest(each, most) for each in sides)
        memory.update(levels=first + second, split=len(first), penalty=_weight(penalty))
    known = memory["levels"][: memory["split"]], memory["levels"][memory["split"] :]
    bases = [_side(each, own, context) for each, own in zip(sides, known, strict=True)]
    if is_new:
        matrices = [each.matrix for each in bases]
        memory["centres"] = [each.mean(axis=0).tolist() for each in matrices]
        memory["scales"] = [float(m.std()) or 1.0 if m.shape[1] == 1 else 1.0 for m in matrices]
    centred = [
        partial(_centred, basis.build, np.array(centres), scale, basis.root)
        for basis, centres, scale in zip(bases, memory["centres"], memory["scales"], strict=True)
    ]
    width = math.prod(len(each.names) for each in bases)
    names = tuple(str(at + 1) for at in range(width)) if width > 1 else ("",)
    return LazyBasis(partial(_product, *centred), tuple(each.arrays[0] for each in bases), names)


def _commonest(value: Value, most: int) -> list[str]:
    if not isinstance(value, Column) or value.kind is not Kind.CATEGORICAL:
        return []
    counts = value.counts()
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return [value.levels[at] for at in (used[1:] if len(used) == 2 else used[:most])]


def _side(value: Value, levels: list[str], context: Context) -> LazyBasis:
    if isinstance(value, LazyBasis) and value.arrays[0].dtype.kind == "f" and not value.arrays[1:]:
        return value
    if not isinstance(value, Column):
        raise Misuse("Each side of a pair is a column, a line(), a step() or a curve().")
    if not levels:
        return LazyBasis(partial(_jumps, (), True), (column_numbers(value, context),), ("",))
    codes = coded_as(value, levels).values
    return LazyBasis(partial(_dummies, len(levels)), (codes,), tuple(levels))


def _dummies(count: int, codes: Ints) -> Floats:
    return np.asarray((np.arange(count)[:, None] == codes).T, dtype=float)


def _centred(build: Any, centres: Floats, scale: float, root: Floats | None, x: Any) -> Floats:
    matrix = (build(x) - centres) / scale
    return np.asarray(matrix if root is None else (root.T @ matrix.T).T)


def _product(
    first: Callable[[Any], Floats], second: Callable[[Any], Floats], x: Any, y: Any
) -> Floats:
    return row_products(first(x), second(y))


def penalty_root(memory: Mapping[str, Any], width: int) -> Floats:
    """Gives the matrix R for which a call's penalty is the squared length of R times its slopes."""
    root: Floats = np.eye(width)
    if "segments" in memory:
        root = np.linalg.inv(
            rise_root(tuple(memory["knots"]), tuple(memory["segments"]), memory["smooth"])
        )
    return np.asarray(math.sqrt(memory["penalty"]) * root)


def _points(given: Value, x: Value, name: str) -> list[float]:
    dated = tuple(as_date_beside(each, x) for each in items(given, name))
    points = number_list(dated, name)  # type: ignore[arg-type]
    is_ascending = all(low < high for low, high in pairwise(points))
    if not (0 < len(points) <= MAX_KNOTS and is_ascending and np.isfinite(points).all()):
        raise Misuse(f"{name} takes up to {MAX_KNOTS} finite numbers, in ascending order.")
    return points


def _written(value: float, x: Value) -> str:
    return date_label(value) if column(x).kind is Kind.DATE else label_of(value)


def _weight(penalty: Value) -> float:
    if not isinstance(penalty, float) or not 0 <= penalty < math.inf:
        raise Misuse("penalty must be a number from 0 up.")
    return penalty
