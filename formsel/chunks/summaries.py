"""What a pass brings back from each chunk. Summaries of separate rows add up."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from formsel.support.arrays import Floats

Value = TypeVar("Value")


def merged(first: Any, second: Any) -> Any:
    """Adds two summaries.

    Tuples merge by position and dicts by key. None is nothing, and all else is added.
    """
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, tuple):
        parts = map(merged, first, second)
        return type(first)(*parts) if hasattr(first, "_fields") else tuple(parts)
    if isinstance(first, dict):
        return first | {key: merged(first.get(key), value) for key, value in second.items()}
    return first + second


def merged_all(summaries: Iterable[Any]) -> Any:
    """Merges any number of summaries in their order, and gives None if there are none."""
    return reduce(merged, summaries, None)


@dataclass(frozen=True)
class Highest(Generic[Value]):
    value: Value

    def __add__(self, other: Self) -> "Highest[Any]":
        return Highest(np.maximum(self.value, other.value))  # type: ignore[call-overload]


@dataclass(frozen=True)
class First(Generic[Value]):
    value: Value

    def __add__(self, other: Self) -> Self:
        return self


@dataclass(frozen=True)
class Extent:
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(float(values.min()), float(values.max()))

    def __add__(self, other: Self) -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high))


class Average(NamedTuple):
    total: float
    weight: float

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Self:
        if weights is None:
            return cls(float(values.sum()), len(values))
        return cls(float(values @ weights), float(weights.sum()))

    @property
    def value(self) -> float:
        return self.total / self.weight
