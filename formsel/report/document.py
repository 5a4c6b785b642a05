"""A finished report, in no particular format. Its fields are the templates' context keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from formsel.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Scale:
    """An axis in the units of the data. A writer chooses its ticks and its length."""

    values: Floats
    """It must span all of these."""
    label: Callable[[float], str]
    title: str = ""
    kind: Literal["number", "whole", "date"] = "number"


@dataclass(frozen=True, eq=False)
class Series:
    x: Floats
    y: Floats
    band: tuple[Floats, Floats] | None = None
    label: str = ""
    style: int = 0
    """The main line has 0, and each other number has its own dashes."""


@dataclass(frozen=True, eq=False)
class LineChart:
    caption: str
    x: Scale
    y: Scale
    series: Sequence[Series]
    dots: tuple[Floats, Floats] | None = None
    has_zero_line: bool = False


@dataclass(frozen=True)
class Rung:
    label: str
    estimate: float
    low: float
    high: float
    count: str
    style: Literal["clear", "unclear", "yardstick"]


@dataclass(frozen=True, eq=False)
class LadderChart:
    """An estimate and its interval for each level of a variable."""

    caption: str
    x: Scale
    rungs: Sequence[Rung]
    count_title: str


Chart = LineChart | LadderChart


@dataclass(frozen=True)
class Grid:
    caption: str
    header: Sequence[str]
    rows: list[Sequence[str]]
    text_columns: Sequence[int]
    """The other columns hold numbers."""
    note: str = ""


@dataclass(frozen=True)
class Check:
    check: str
    status: str
    message: str
    action: str


@dataclass(frozen=True)
class Finding:
    form: str
    title: str
    sentence: str
    comparison: str


@dataclass(frozen=True)
class Figure:
    number: str
    caption: str


@dataclass(frozen=True)
class FactorRow:
    name: str
    label: str
    comparison: str
    gap: str
    range: str
    share: float
    """It is a share of all the variation, explained or not."""
    share_text: str
    sentence: str


@dataclass(frozen=True)
class Summary:
    title: str
    lead: str
    figures: list[Figure]
    factors: list[FactorRow]
    """The largest share comes first."""
    factors_heading: str
    factors_note: str
    factors_footnote: str
    gap_heading: str
    status: str
    verdict: str
    checks: list[Check]
    more_cautions: int
    use_for: str
    not_for: str


@dataclass(frozen=True)
class Remark:
    heading: str
    text: str


@dataclass(frozen=True)
class Card:
    label: str
    finding: Finding
    chart: Chart | None
    notes: list[Remark]


@dataclass(frozen=True)
class Accuracy:
    sentence: str
    how: str
    worst: str
    chart: Chart
    grid: Grid


@dataclass(frozen=True)
class LeftOut:
    heading: str
    sentences: list[tuple[str, str]]
    """Each comes with the term as the table names it."""
    others: list[str]
    """In a very long list, these terms get no sentence."""


@dataclass(frozen=True)
class MethodSection:
    text: str
    chart: Chart | None
    grids: list[Grid]


@dataclass(frozen=True)
class Body:
    """The pages after the first."""

    accuracy: Accuracy | None
    cards: list[Card]
    other_factors: list[FactorRow]
    minor_factors: list[str]
    left_out: list[LeftOut]
    checks: list[Check]
    data_notes: list[str]
    method: MethodSection
    facts: list[tuple[str, str]]
    coefficients: Grid
    diagnostics: list[LineChart]


@dataclass(frozen=True)
class Document:
    title: str
    footer: str
    notes: list[str]
    summary: Summary
    say: Callable[..., str]
    """Gives a heading or a caption from the catalogue, by its key."""
    body: Body | None = None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
