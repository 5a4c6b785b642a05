"""Maps data to drawing coordinates, with round ticks."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from formsel.results.labels import round_step
from formsel.support.arrays import Floats

_CHARACTER_WIDTH = 6.3  # a generous mean for the charts' 11-unit text


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: ArrayLike, start: float, end: float, padding: float = 0.04) -> Self:
        finite = np.asarray(values, dtype=float)
        finite = finite[np.isfinite(finite)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
        margin = padding * (high - low) if high > low else abs(high) / 10 or 1.0
        return cls(low - margin, high + margin, start, end)

    def __call__(self, values: ArrayLike) -> Floats:
        """Values beyond the axis stop at its ends."""
        share = np.clip((np.nan_to_num(values) - self.low) / (self.high - self.low), 0, 1)
        return np.asarray(self.start + share * (self.end - self.start)).round(1)

    def at(self, value: float) -> float:
        return float(self(value))

    def ticks(self, label: Callable[[float], str], count: int = 5, least: float = 0) -> list[Tick]:
        """Fewer than `count` where the labels of a horizontal axis would touch."""
        step = max(round_step((self.high - self.low) / count), least)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        values = [float(f"{multiple * step:.14g}") for multiple in multiples]
        ticks = [Tick(self.at(value), label(value)) for value in values]
        room = (self.end - self.start) * step / (self.high - self.low)
        crowded = any(0 < room < text_width(tick.label) + 8 for tick in ticks)
        return self.ticks(label, count - 1, least) if crowded and count > 1 else ticks


def points(xs: Floats, ys: Floats) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in zip(xs, ys, strict=True))


def text_width(text: str) -> float:
    return _CHARACTER_WIDTH * sum(
        1.8 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )


def shortened(text: str, width: float) -> str:
    """Cut in the middle, since long labels often differ only at their ends."""
    if text_width(text) <= width:
        return text
    half = max(int(len(text) * width / text_width(text) / 2) - 1, 1)
    return f"{text[:half]}…{text[-half:]}"


def spread_out(positions: Sequence[float], gap: float) -> list[float]:
    """Moves labels up until none overlap."""
    placed, floor = list(positions), math.inf
    for index in np.argsort(positions)[::-1]:
        floor = placed[index] = min(positions[index], floor - gap)
    return placed
