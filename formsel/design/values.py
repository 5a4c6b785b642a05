"""What an expression evaluates to, and the conversions that functions ask for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from formsel.chunks.passes import Chunks
from formsel.data.column import Column, Kind
from formsel.data.table import Table
from formsel.data.value_counts import Levels
from formsel.errors import DataError
from formsel.results.labels import label_of
from formsel.support.arrays import Floats, Ints, Mask

Scalar: TypeAlias = float | str | bool


@dataclass(frozen=True, eq=False)
class Basis:
    """Several numeric columns that move together, such as a spline."""

    matrix: Floats


@dataclass(frozen=True, eq=False)
class LazyBasis:
    """A basis that is built only for the rows at hand, since it is far wider than its inputs."""

    build: Callable[..., Floats]
    arrays: tuple[NDArray[Any], ...]
    """The arguments of `build`, each with a value for every row."""
    names: tuple[str, ...]
    """One for each column."""
    root: Floats | None = None
    """A root of the coefficients' prior covariance, if they are not independent."""

    def __getitem__(self, rows: Ints | Mask | slice) -> "LazyBasis":
        return replace(self, arrays=tuple(each[rows] for each in self.arrays))

    @property
    def matrix(self) -> Floats:
        return self.build(*self.arrays)


Value: TypeAlias = Scalar | tuple[Scalar, ...] | Column | Basis | LazyBasis


@dataclass(frozen=True)
class Context:
    """What one call in a formula may use beside its arguments."""

    table: Table
    text: str
    memory: dict[str, Any]
    """JSON values that the call learns once, and reuses on any other rows."""
    everywhere: Callable[[Callable[["Value", "Context"], Any]], Chunks[Any]]
    """What a function makes of the call's first argument, in all the rows to learn from."""

    def all_numbers(self) -> Chunks[Floats]:
        return self.everywhere(column_numbers)

    def all_levels(self) -> Levels:
        columns = self.everywhere(lambda value, context: column(value).as_categorical())
        return columns.gather(Levels.of)

    def refuse(self, rows: Mask, problem: str) -> None:
        if rows.any():
            raise DataError(f"{self.text} cannot take {self.table.name_rows(rows)}: {problem}")


class Misuse(Exception):
    """A function got the wrong kind of argument. The evaluator adds the place."""


def numeric(values: Any) -> Value:
    return Column(Kind.NUMERIC, values) if np.ndim(values) else float(values)


def boolean(flags: Any) -> Value:
    return Column.of_flags(flags) if np.ndim(flags) else bool(flags)


def is_text(value: Value) -> bool:
    return isinstance(value, str) or (isinstance(value, Column) and value.kind is Kind.CATEGORICAL)


def numbers(value: Value) -> Floats:
    """Gives a column's numbers, or one number as an array without dimensions."""
    if is_text(value):
        raise Misuse("This needs numbers, but is given text or categories.")
    if isinstance(value, Column):
        return value.numbers()
    if isinstance(value, tuple | Basis | LazyBasis):
        raise Misuse("This needs a single column or number, but is given several.")
    return np.asarray(value, dtype=float)


def column(value: Value) -> Column:
    if not isinstance(value, Column):
        raise Misuse("The first argument must be a single column.")
    return value


def column_numbers(value: Value, context: Context) -> Floats:
    """Gives a column's numbers, all finite, since one bad row would spoil what is learnt."""
    values = numbers(column(value))
    context.refuse(~np.isfinite(values), "its argument is not a finite number there.")
    return values


def items(value: Value, name: str) -> tuple[Scalar, ...]:
    if isinstance(value, Column | Basis | LazyBasis):
        raise Misuse(f"{name} takes fixed values such as c(1, 2), not a column.")
    return value if isinstance(value, tuple) else (value,)


def number_list(value: Value, name: str) -> list[float]:
    listed = items(value, name)
    if not all(isinstance(item, float) and item == item for item in listed):
        raise Misuse(f"{name} takes numbers.")
    return [float(item) for item in listed]


def label_list(value: Value, name: str) -> list[str]:
    return [label_of(item) for item in items(value, name)]


def whole_number(value: Value, name: str, lowest: int, highest: int) -> int:
    if not isinstance(value, float) or not value.is_integer() or not lowest <= value <= highest:
        raise Misuse(f"{name} must be a whole number from {lowest} to {highest:,}.")
    return int(value)


def switch(value: Value, name: str) -> bool:
    if not isinstance(value, bool):
        raise Misuse(f"{name} must be TRUE or FALSE.")
    return value
