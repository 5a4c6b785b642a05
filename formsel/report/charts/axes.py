"""Maps data to drawing coordinates, with round ticks."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from formsel.report.charts.kinds import Scale
from formsel.report.charts.text import text_width
from formsel.results.labels import date_parts, round_step
from formsel.support.arrays import Floats
from formsel.support.rounding import significant

_FEWEST_DAYS = {"Y": 1100, "M": 100, "D": 3}


class Tick(NamedTuple):
    value: float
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

    def step(self, count: int, least: float) -> float:
        return max(round_step((self.high - self.low) / count), least)

    def ticks(self, scale: Scale, count: int = 5, size: float = 0) -> list[Tick]:
        """Gives fewer than `count` where labels of this size, side by side, would touch."""
        if scale.kind == "date":
            ticks = self._dates(count)
        else:
            step = self.step(count, 0 if scale.kind == "number" else 1)
            step = math.ceil(len(scale.values) / count) if scale.kind == "levels" else step
            multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
            values = [significant(multiple * step, 14) for multiple in multiples]
            values = [x for x in values if scale.kind != "levels" or 0 <= x < len(scale.values)]
            values = [
                x for x in values if x >= 0 or not len(scale.values) or scale.values.min() < 0
            ]
            ticks = [Tick(value, scale.label(value)) for value in values]
        room = min(np.diff([self.at(tick.value) for tick in ticks]), default=math.inf)
        is_crowded = any(room < text_width(tick.label, size) + size / 2 for tick in ticks)
        return self.ticks(scale, count - 1, size) if size and is_crowded and count > 1 else ticks

    @property
    def date_unit(self) -> str:
        """The unit, as numpy names it, that suits the ticks of this span of days."""
        return next(
            (unit for unit, days in _FEWEST_DAYS.items() if self.high - self.low > days), "h"
        )

    def _dates(self, count: int) -> list[Tick]:
        unit = self.date_unit
        first, last = (
            np.datetime64(round(x * 24), "h").astype(f"M8[{unit}]") for x in (self.low, self.high)
        )
        marks = np.arange(first + 1, last + 1)
        values = marks[:: max(math.ceil(len(marks) / count), 1)].astype("M8[h]").astype(int) / 24
        return [Tick(value, _date_text(value, unit)) for value in values.tolist()]


def _date_text(days: float, unit: str) -> str:
    day, month, year, time = date_parts(days)
    texts = {"Y": year, "M": f"{month} {year}", "D": f"{day} {month}"}
    return texts.get(unit, f"{day} {month} {time or '00:00'}")
