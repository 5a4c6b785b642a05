"""The table of functions that a formula may call. Nothing else can be called.

Each takes a `Context`, then R's arguments under R's names, with '_' for '.'.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from formsel.chunks.passes import Chunks
from formsel.data.column import Column, Kind
from formsel.data.pseudonyms import coded_as
from formsel.design import bases, categories, shapes, statistics
from formsel.design.calendar import CYCLES
from formsel.design.operators import MAX_SEQUENCE, labels
from formsel.design.strata import strata
from formsel.design.values import (
    Basis,
    Context,
    LazyBasis,
    Misuse,
    Value,
    column,
    column_numbers,
    is_text,
    items,
    number_list,
    numbers,
    numeric,
    whole_number,
)
from formsel.results.labels import label_of
from formsel.support.arrays import Floats

Function = Callable[..., Value]


def _identity(context: Context, x: Value) -> Value:
    return x


def _elementwise(operation: Callable[[Floats], Floats]) -> Function:
    return lambda context, x: numeric(operation(numbers(x)))


def _parallel(operation: Callable[[Floats, Floats], Floats]) -> Function:
    return lambda context, x, y, *more: numeric(reduce(operation, map(numbers, (x, y, *more))))


def _learnt(statistic: Callable[[Chunks[Floats]], float]) -> Function:
    def function(context: Context, x: Value) -> float:
        if not context.memory:
            context.memory["value"] = statistic(context.all_numbers())
        return float(context.memory["value"])

    return function


def _log(context: Context, x: Value, base: Value = np.e) -> Value:
    """As in R, bases 10 and 2 are exact at their powers."""
    exact = {10.0: np.log10, 2.0: np.log2}.get(base) if isinstance(base, float) else None
    return numeric(exact(numbers(x)) if exact else np.log(numbers(x)) / np.log(numbers(base)))


def _round(context: Context, x: Value, digits: Value = 0.0) -> Value:
    """As in R 4, the nearer of the two candidates wins, and on an exact tie the even one."""
    places, signed = whole_number(digits, "digits", -15, 15), numbers(x)
    size, power = np.abs(signed), 10.0**places
    below = np.floor(size * power)
    down, up = below / power, np.ceil(size * power) / power
    is_up = (up - size < size - down) | ((up - size == size - down) & (below % 2 == 1))
    has_no_such_digit = places + (np.floor(np.log2(size)) + 0.5) * np.log10(2) > 15
    rounded = np.where(has_no_such_digit, size, np.where(is_up, up, down))
    return numeric(np.copysign(rounded, signed) if places else np.rint(signed))


def _scale(context: Context, x: Value, center: Value = True, scale: Value = True) -> Value:
    values = column_numbers(x, context)
    if not context.memory:
        if not isinstance(center, float | bool) or not isinstance(scale, float | bool):
            raise Misuse("center and scale are each TRUE, FALSE or a number.")
        every = context.all_numbers()
        shift = statistics.mean(every) if center is True else float(center)
        spread = statistics.spread(every, shift) if scale is True else float(scale)
        context.memory.update(centre=shift, scale=spread or 1.0)
    return numeric((values - context.memory["centre"]) / context.memory["scale"])


def _ifelse(context: Context, test: Value, yes: Value, no: Value) -> Value:
    truth = np.broadcast_to(numbers(test), len(context.table))
    context.refuse(np.isnan(truth), "its test is neither true nor false there.")
    chosen = truth != 0
    if is_text(yes) or is_text(no):
        return _column_of(np.where(chosen, labels(yes), labels(no)))
    return numeric(np.where(chosen, numbers(yes), numbers(no)))


def _as_numeric(context: Context, x: Value) -> Value:
    """As in R, a factor gives its levels' positions from 1, and text the numbers it spells."""
    source = column(x)
    if source.kind is not Kind.CATEGORICAL:
        return numeric(source.numbers())
    if not context.memory:
        context.memory["levels"] = list(context.all_levels().labels) if source.is_factor else None
    if (levels := context.memory["levels"]) is not None:
        return numeric(coded_as(source, levels).numbers() + 1)
    parsed = pd.to_numeric(pd.Series(source.levels, dtype=object), errors="coerce")
    return numeric(parsed.to_numpy(float)[source.values])


def _as_integer(context: Context, x: Value) -> Value:
    return numeric(np.trunc(numbers(_as_numeric(context, x))))


def _as_character(context: Context, x: Value) -> Value:
    source = column(x).as_categorical()
    return Column.of_labels(source.values, source.levels)


def _combine(context: Context, *values: Value) -> Value:
    return tuple(item for value in values for item in items(value, "c()"))


def _sequence(context: Context, start: Value, to: Value, by: Value = 1.0) -> Value:
    given = number_list(_combine(context, start, to, by), "seq()")
    if len(given) != 3 or not given[2] or not 0 <= (given[1] - given[0]) / given[2] <= MAX_SEQUENCE:
        raise Misuse(f"seq(start, to, by) must reach its end within {MAX_SEQUENCE:,} steps.")
    first, last, step = given
    return tuple(first + step * index for index in range(int((last - first) / step + 1e-10) + 1))


def _cbind(context: Context, first: Value, *rest: Value) -> Basis:
    return Basis(np.column_stack([numbers(column(value)) for value in (first, *rest)]))


def _column_of(values: Any) -> Column:
    codes, distinct = pd.factorize(values)
    return Column.of_labels(codes, [label_of(value) for value in distinct])


def from_script(function: Callable[..., Any]) -> Function:
    """Adapts a function that a script passes. It gets arrays of its own and returns one."""

    def plain(value: Value) -> Any:
        if isinstance(value, Column):
            return value.labels() if is_text(value) else value.numbers().copy()
        return value.matrix.copy() if isinstance(value, Basis | LazyBasis) else value

    def call(context: Context, /, *arguments: Value, **keywords: Value) -> Value:
        try:
            named = {name: plain(value) for name, value in keywords.items()}
            result = np.asarray(function(*map(plain, arguments), **named))
        except Exception as error:
            raise Misuse(f"Your function raised {type(error).__name__}: {error}") from error
        is_numeric = result.dtype.kind in "biuf"
        if result.shape[:1] != (len(context.table),) or result.ndim > (2 if is_numeric else 1):
            raise Misuse("Your function must return one value, or one row of numbers, per row.")
        if result.ndim == 2:
            return Basis(result.astype(float))
        if result.dtype == bool:
            return Column.of_flags(result)
        return numeric(result.astype(float)) if is_numeric else _column_of(result)

    return call


FUNCTIONS: Mapping[str, Function] = {
    "I": _identity,
    "offset": _identity,
    "strata": strata,
    "log": _log,
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log2", "log10", "log1p", "sqrt", "exp", "abs", "sin", "cos", "floor")
    },
    "ceiling": _elementwise(np.ceil),
    "round": _round,
    "pmin": _parallel(np.minimum),
    "pmax": _parallel(np.maximum),
    "mean": _learnt(statistics.mean),
    "median": _learnt(lambda every: statistics.quantiles(every, [0.5])[0]),
    "min": _learnt(lambda every: statistics.extent(every).low),
    "max": _learnt(lambda every: statistics.extent(every).high),
    "sd": _learnt(lambda every: statistics.spread(every, statistics.mean(every))),
    "scale": _scale,
    "ifelse": _ifelse,
    "as.numeric": _as_numeric,
    "as.integer": _as_integer,
    "as.character": _as_character,
    **dict.fromkeys(categories.FACTOR_MAKERS, categories.factor),
    "relevel": categories.relevel,
    "cut": categories.cut,
    "poly": bases.poly,
    "bs": bases.bs,
    "ns": bases.ns,
    "line": shapes.line,
    "step": shapes.step,
    "curve": shapes.curve,
    "shrunk": shapes.shrunk,
    "pair": shapes.pair,
    **{name: cycle.in_formula for name, cycle in CYCLES.items()},
    "c": _combine,
    "seq": _sequence,
    "cbind": _cbind,
}
