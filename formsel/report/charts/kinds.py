"""The kinds of chart. They are in the units of the data, so that each writer can draw its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from formsel.support.arrays import Floats

ADJUSTED, ACTUAL = 0, 1
"""The colours of the model's figures and of the rows' own. Higher numbers are for further lines."""


@dataclass(frozen=True, eq=False)
class Scale:
    """An axis. A writer chooses its ticks and its length."""

    values: Floats
    """It must span all of these."""
    label: Callable[[float], str]
    title: str = ""
    kind: Literal["number", "whole", "date", "levels"] = "number"
    """Levels stand at 0, 1, 2 and so on."""
    times: float = 1
    """What a spreadsheet must multiply the values by, to show them in `pattern`."""
    pattern: str = "General"
    decimals: int = 12
    """How far it must then round them, for a label to read as the text does."""


@dataclass(frozen=True, eq=False)
class Series:
    x: Floats
    y: Floats
    label: str = ""
    colour: int = ADJUSTED
    style: Literal["line", "dots", "joined", "dashed"] = "line"
    band: tuple[Floats, Floats] | None = None


class Mark(NamedTuple):
    """A figure that the text quotes."""

    x: float
    y: float
    text: str
    colour: int


@dataclass(frozen=True, eq=False)
class LineChart:
    caption: str
    x: Scale
    y: Scale
    series: Sequence[Series]
    marks: Sequence[Mark] = ()
    has_zero_line: bool = False
    labels_lines: bool = False
    """Whether each line has its label at its end, in place of a key."""
    note: str = ""
    """It explains any band."""
    band_label: str = ""
    """It names the band in a key, for a writer that leaves out the note."""


@dataclass(frozen=True, eq=False)
class Bars:
    label: str
    colour: int
    values: Floats
    texts: Sequence[str]
    ranges: tuple[Floats, Floats] | None = None
    starts: Floats | None = None
    """Where each bar starts, if not at zero."""


@dataclass(frozen=True, eq=False)
class BarChart:
    caption: str
    scale: Scale
    categories: Sequence[str]
    series: Sequence[Bars]
    quoted: Sequence[int] = ()
    """The categories that the text is about."""
    note: str = ""
    """It explains any ranges, which not every writer draws."""

    @property
    def starts_at_zero(self) -> bool:
        """Values far from zero are drawn as dots: whole bars look alike, and cut ones mislead."""
        if len(self.categories) * len(self.series) <= 2:  # two dots would span the chart
            return True
        low, high = self.scale.values.min(), self.scale.values.max()
        return bool(low * high <= 0 or high - low > 0.12 * max(abs(low), abs(high)))


@dataclass(frozen=True, eq=False)
class GridChart:
    caption: str
    scale: Scale
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats
    texts: Sequence[Sequence[str]]
    quoted: Sequence[tuple[int, int]] = ()
    note: str = ""


Chart = LineChart | BarChart | GridChart


def description_of(chart: Chart, title: str) -> str:
    """Gives the alternative text of a chart that stands under this title."""
    return f"{chart.caption} {title}".strip()
