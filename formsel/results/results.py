"""All that a report is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from formsel.results.accuracy import Binned, Fifths
from formsel.results.actuals import Timeline
from formsel.results.aspects import Aspect, Standing, SurvivalCurves
from formsel.results.effects import Effect, Profile, Surface, Unit
from formsel.results.focus import Bridge
from formsel.results.messages import Message
from formsel.results.omissions import Omission
from formsel.results.segments import Gains, Segment
from formsel.results.variables import Variable
from formsel.results.verdicts import Status, Verdict
from formsel.support.arrays import Floats

MOST_CARDS = 8


@dataclass(frozen=True)
class Naming:
    """The facts by which the outcome and the columns are named."""

    response: str
    unit: Unit
    event: str | None
    stored_labels: Mapping[str, str]
    percentages: Sequence[str]
    """The columns whose text, such as 5%, was read as a share."""
    cycles: Mapping[str, tuple[str, str]]
    """For each name such as `month(sold)`, its function and its column."""
    names: Sequence[str]
    """The columns that may be named."""
    aspect: Aspect | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Overview(Naming):
    """The facts of the table and the model that take no further work to know."""

    file_name: str | None
    scale: Literal["plain", "logged", "transformed", "deviance"]
    """The scale on which `r2` and the shares are measured."""
    r2: float
    rows_read: int
    rows_used: int
    cases: float
    columns_reviewed: int
    has_fills: bool
    has_offset: bool
    is_selected: bool


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """The path of a penalised search, for the terms that are ever on it."""

    penalties: Floats
    sizes: Floats
    """A row per penalty: each term's standardised coefficient, or the length of several."""
    subjects: Sequence[tuple[str, ...]]
    labels: Sequence[str]
    """A term has one only if its columns' names would not tell it from another."""
    tuning: pd.DataFrame


@dataclass(frozen=True, eq=False)
class SearchPath:
    """How the method reached the model."""

    description: Sequence[Message]
    score: str
    start: float | None
    """The score before the first step, if it is known."""
    steps: pd.DataFrame
    kept: Sequence[str]
    top: pd.DataFrame
    by_size: pd.DataFrame
    ties: pd.DataFrame
    tie_score: str
    shrinkage: Shrinkage | None = None


@dataclass(frozen=True, eq=False)
class Details:
    """What a full report holds beyond its first page."""

    timeline: Timeline | None
    resamples: int
    omissions: Sequence[Omission]
    out_of_fold: tuple[Fifths, Binned] | None
    data_notes: Sequence[Message | str]
    path: SearchPath
    facts: Mapping[str, Any]
    """The appendix's entries, by the key of each one's name."""
    coefficients: pd.DataFrame
    residuals: Binned
    normal_quantiles: tuple[Floats, Floats] | None


@dataclass(frozen=True, eq=False)
class Results:
    overview: Overview
    effects: Sequence[Effect]
    """Any focus comes first, and then the largest share."""
    verdicts: Mapping[str, Verdict]
    """The worst comes first."""
    accuracy: Mapping[str, Any]
    """It is empty if the rows are too few to validate."""
    mean: float
    """The outcome's mean, in its own units."""
    period: tuple[Variable, float, float] | None
    """The column that dates the rows, with its first and last values."""
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    """Each numeric variable among the first `MOST_CARDS` effects has one."""
    surfaces: Mapping[str, Surface] = field(default_factory=dict)
    """Each of the first `MOST_CARDS` effects that has a moderator has one."""
    bridge: Bridge | None = None
    segments: Sequence[Segment] = ()
    gains: Gains | None = None
    class_shares: Mapping[str, float] = field(default_factory=dict)
    curves: Sequence[SurvivalCurves] = ()
    standings: Sequence[Standing] = ()
    details: Details | None = None

    @property
    def is_stopped(self) -> bool:
        """Whether a check says that the model must not be used."""
        return any(each.status is Status.STOP for each in self.verdicts.values())
