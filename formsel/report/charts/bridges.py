"""A chart that goes from one figure to another by steps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from formsel.report.charts.kinds import ADJUSTED, BarChart, Bars, Scale


class Leg(NamedTuple):
    label: str
    size: float
    text: str
    is_total: bool = False
    """Whether it starts from zero, rather than from where the last one ended."""


def bridge_chart(caption: str, legs: Sequence[Leg], scale: Scale) -> BarChart:
    starts, ends = [], [0.0]
    for leg in legs:
        starts.append(0.0 if leg.is_total else ends[-1])
        ends.append(starts[-1] + leg.size)
    bars = Bars("", ADJUSTED, np.array(ends[1:]), [x.text for x in legs], starts=np.array(starts))
    totals = [at for at, leg in enumerate(legs) if leg.is_total]
    scale = replace(scale, values=np.array(ends))
    return BarChart(caption, scale, [leg.label for leg in legs], [bars], totals)
