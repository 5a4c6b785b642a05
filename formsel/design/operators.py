"""Arithmetic, comparison and logic inside a call or on the left of '~'."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from formsel.data.column import Column, Kind
from formsel.design.values import (
    Context,
    Misuse,
    Scalar,
    Value,
    boolean,
    is_text,
    items,
    numbers,
    numeric,
    whole_number,
)
from formsel.errors import suggestion
from formsel.results.labels import label_of

MAX_SEQUENCE = 1_000

_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
COMPARISONS = {
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}


def unary(context: Context, symbol: str, operand: Value) -> Value:
    return binary(context, "==" if symbol == "!" else symbol, 0.0, operand)


def binary(context: Context, symbol: str, left: Value, right: Value) -> Value:
    if symbol in _ARITHMETIC:
        return numeric(_ARITHMETIC[symbol](numbers(left), numbers(right)))
    if symbol == ":":
        first = whole_number(left, "The start of a range", -(10**9), 10**9)
        last = whole_number(right, "The end of a range", first, first + MAX_SEQUENCE)
        return tuple(map(float, range(first, last + 1)))
    if symbol == "%in%":
        matches = (numbers(binary(context, "==", left, item)) for item in items(right, "%in%"))
        return boolean(reduce(np.logical_or, matches, np.zeros(len(context.table), dtype=bool)))
    left, right = as_date_beside(left, right), as_date_beside(right, left)
    if symbol in ("==", "!=") and (is_text(left) or is_text(right)):
        _check_level(context, left, right)
        _check_level(context, right, left)
        return boolean(COMPARISONS[symbol](labels(left), labels(right)))
    a, b = numbers(left), numbers(right)
    undefined = np.broadcast_to(np.isnan(a) | np.isnan(b), len(context.table))
    context.refuse(undefined, "what it compares is not a number there.")
    return boolean(COMPARISONS[symbol](a, b))


def labels(value: Value) -> NDArray[np.object_]:
    if isinstance(value, Column):
        return value.as_categorical().labels()
    if not isinstance(value, Scalar):
        raise Misuse("This needs a single column or value, but is given several.")
    return np.array(label_of(value), dtype=object)


def as_date_beside(value: Value, other: Value) -> Value:
    if not (isinstance(value, str) and isinstance(other, Column) and other.kind is Kind.DATE):
        return value
    try:
        return float((np.datetime64(value) - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    except ValueError:
        raise Misuse(f'Write the date as "2024-12-31", not "{value}".') from None


def _check_level(context: Context, column: Value, value: Value) -> None:
    """Refuses a comparison with a level that the first rows do not have.

    A misspelt level would match no row, in silence. New rows may well lack a true one.
    """
    if isinstance(column, Column) and isinstance(value, Scalar):
        label, known = label_of(value), context.memory.setdefault("levels", [])
        if label not in known:
            levels = column.as_categorical().levels
            if label not in levels:
                raise Misuse(f"No row holds '{label}'. {suggestion(label, levels, 'values')}")
            known.append(label)
