"""A finished report, in no particular format. Its fields are the templates' context keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from formsel.report.charts.kinds import Chart
from formsel.report.what_if import WhatIfSection


@dataclass(frozen=True)
class Grid:
    caption: str
    header: Sequence[str]
    rows: list[Sequence[str]]
    text_columns: Sequence[int]
    """The other columns hold numbers."""
    note: str = ""

    @property
    def is_narrow(self) -> bool:
        """Whether it can stand beside a chart."""
        return len(self.header) <= 4 and set(self.text_columns) <= {0}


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
    detail: str
    """It gives the figures that the title does not: the adjusted ones, or else the actual ones."""
    comparison: str
    asides: Sequence[str] = ()
    """Sentences for its card, which the first page has no room for."""
    basis: str = ""
    """It says which rows the actual figures are counted from."""
    leads_with_actual: bool = False

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.detail, *self.asides]))

    @property
    def title_as_sentence(self) -> str:
        """An author's title may end with its own punctuation."""
        return self.title if self.title.endswith((".", "?", "!")) else f"{self.title}."

    @property
    def sentence(self) -> str:
        return f"{self.title_as_sentence} {self.text}".rstrip()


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
class Remark:
    heading: str
    text: str


@dataclass(frozen=True)
class Card:
    label: str
    finding: Finding
    chart: Chart | None
    notes: list[Remark] = field(default_factory=list)
    grid: Grid | None = None
    """It sets the actual figures beside the adjusted ones."""
    eyebrow: str = ""


@dataclass(frozen=True)
class Summary:
    title: str
    lead: str
    figures: list[Figure]
    findings: list[Card]
    """The few that the first page shows, with small charts."""
    factors: list[FactorRow]
    """Every kept variable has one, and the largest share comes first."""
    key: Sequence[str]
    """The names of the small charts' two colours: that of the actual figures, and the other."""
    accuracy: str
    status: str
    verdict: str
    checks: list[Check]
    """The checks that change what a reader should do, in a reader's words."""
    more_cautions: int
    use_for: str
    not_for: str


@dataclass(frozen=True)
class Accuracy:
    sentence: str
    how: str
    worst: str
    chart: Chart
    grid: Grid
    timeline: Chart | None


@dataclass(frozen=True)
class LeftOut:
    heading: str
    sentences: list[tuple[str, str]]
    """Each comes with its column's label."""
    others: list[str]
    """In a very long list, these columns get no sentence."""
    is_brief: bool
    """Whether the sentences are cut down to notes, as they are when there are many."""


@dataclass(frozen=True)
class MethodSection:
    text: str
    chart: Chart | None
    grids: list[Grid]
    path: Chart | None = None
    """The path of a penalised search, which stands beside the text. `chart` is for the appendix."""


@dataclass(frozen=True)
class Section:
    """A part of a report that any writer can lay out without knowing what it is about."""

    name: str
    eyebrow: str
    title: str
    paragraphs: Sequence[str] = ()
    chart: Chart | None = None
    grids: list[Grid] = field(default_factory=list)
    notes: Sequence[Remark] = ()
    """They say how it was worked out, and so are the speaker's notes of a slide."""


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
    diagnostics: list[Chart]


@dataclass(frozen=True)
class Document:
    title: str
    footer: str
    notes: list[str]
    summary: Summary
    say: Callable[..., str]
    """Gives a heading or a caption from the catalogue, by its key."""
    order: Sequence[str] = ()
    """The names of the sections that follow the first page."""
    body: Body | None = None
    sections: list[Section] = field(default_factory=list)
    """The sections that the body has no field for."""
    what_if: WhatIfSection | None = None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
