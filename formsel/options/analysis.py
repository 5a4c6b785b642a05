"""The options of reading, selecting and predicting."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from formsel import families
from formsel.errors import OptionError
from formsel.options.specs import Settings, option
from formsel.options.style import ReportOptions


@dataclass(frozen=True, eq=False)
class ReadOptions(Settings):
    sheet: Any = option(None, "The workbook's sheet, by name or number from 1.", free_form=True)
    header: Any = option(
        None,
        "The row with the column names, then any rows to skip: 3, or 1-3, or 1,4,90-95.",
        free_form=True,
    )
    encoding: str | None = option(None, "A text file's encoding, such as cp1250.")
    separator: str | None = option(None, "What separates a text file's fields.")
    decimal: str | None = option(None, "The decimal mark.", choices=(".", ","))
    date_order: str | None = option(
        None, "How to read a date such as 01/02/2024.", choices=("dmy", "mdy", "ymd")
    )
    scheduler: str | None = option(
        None, "A Dask scheduler's address. Its workers then read the files and do the passes."
    )


@dataclass(frozen=True, eq=False)
class PredictOptions(ReadOptions):
    interval: str | None = option(
        None,
        "Add a range for the mean, or for a single outcome.",
        choices=("confidence", "prediction"),
    )
    level: float = option(0.95, "The interval's coverage.", float, highest=1)
    scale: str = option(
        "response",
        "The response's own units, or the model's scale.",
        choices=("response", "linear"),
    )
    unseen: str = option(
        "error", "What a level that the model has not seen gets.", choices=("error", "average")
    )
    time: float | None = option(
        None,
        "The time at which a Cox model gives survival, if not its horizon.",
        float,
        takes_lowest=True,
    )
    event: Any = option(
        None, "Give only this class's chance, or that of this rating or above.", free_form=True
    )


@dataclass(frozen=True, eq=False)
class ListOptions(PredictOptions):
    include: Sequence[str] = option(
        (), "Copy a column, such as an ID, beside the predictions.", list
    )
    reasons: int = option(0, "Add so many of the values that push each prediction up most.", int)
    value: str | None = option(
        None, "Rank by value at risk: the prediction times this column, such as yearly spend."
    )


def _functions(given: Any) -> Mapping[str, Callable[..., Any]]:
    if not isinstance(given, Mapping) or not all(map(callable, given.values())):
        raise OptionError('functions= maps names to functions, as in {"cube": cube}.')
    return given


@dataclass(frozen=True, eq=False)
class SelectOptions(ReadOptions):
    family: str = option(
        "auto",
        "The kind of outcome. auto is cox for Surv(), binomial for two values, ordinal for a "
        "rating and multinomial for other labels. For numbers, the default method picks one that "
        "suits counts, costs or shares, and any other method takes gaussian.",
        choices=("auto", *families.NAMES),
    )
    link: str | None = option(
        None,
        "The link, if not the family's first.",
        choices=("identity", "logit", "probit", "cloglog", "log", "inverse", "loglog"),
    )
    test: str | None = option(
        None,
        "The test behind p-value levels, if the directive names none.",
        choices=("lr", "score", "wald"),
    )
    power: float | None = option(None, "The Tweedie variance power.", float, lowest=1, highest=2)
    ceiling: float | None = option(
        None,
        "The highest prediction of an amount, a count or a share, such as 100.",
        float,
        lowest=0,
    )
    floor: float | None = option(
        None, "The lowest prediction of a gaussian model.", float, lowest=-math.inf
    )
    horizon: float | None = option(
        None, "The time at which a Cox model gives the share still there.", float, lowest=0
    )
    event: Any = option(
        None,
        "Which value is the event, the lowest of a rating's top answers, or the class to report.",
        free_form=True,
    )
    weights: Any = option(
        None,
        "A column of precision weights, as in R, or of case weights for classes and events. "
        "Zero drops the row.",
        free_form=True,
    )
    sampling_weights: Any = option(
        None, "A column of survey weights, of which only the ratios matter.", free_form=True
    )
    frequencies: Any = option(
        None, "A column that says how many cases each row stands for.", free_form=True
    )
    where: str = option("", "Use only the rows that meet this condition, such as year >= 2020.")
    focus: str | None = option(None, "The column in question, whose gap the report is then about.")
    missing: str = option(
        "auto",
        "What to do with gaps. auto drops rows if that loses at most 5%, and otherwise fills.",
        choices=("auto", "drop", "fill", "error"),
    )
    screen: bool = option(
        True,
        "Hold identifiers, constants and copies of the response out of '.', and read codes for "
        "no answer, such as 999, as gaps.",
        bool,
    )
    categorical: Sequence[str] = option((), "A column of codes to treat as categories.", list)
    min_level: int = option(1, "Pool the levels that have fewer rows than this.", int, lowest=1)
    cluster: str | None = option(
        None, "A column of repeated customers or stores. Ranges, folds and resamples allow for it."
    )
    group: str | None = option(None, "A column whose groups are held out and resampled whole.")
    time: str | None = option(None, "A date or number: validate on later rows, fitted on earlier.")
    dependence: bool = option(
        True, "Look for repeated units, copied rows and time order, and allow for them.", bool
    )
    validate_on: Any = option(
        None, "A later table, on which accuracy is measured in place of folds.", free_form=True
    )
    folds: int | None = option(
        None, "Folds in cross-validation. By default 10, or 5 if auto() is slow.", int, lowest=2
    )
    resamples: int | None = option(
        None,
        "Resamples for stability. By default 100, or down to 10 if each is slow.",
        int,
        lowest=1,
    )
    seed: int = option(0, "Fixes every random draw.", int)
    functions: Mapping[str, Callable[..., Any]] = field(
        default_factory=dict, metadata={"read": _functions}
    )
    """Further functions that the formula may call, by name. For scripts only."""


@dataclass(frozen=True, eq=False)
class Options(ReportOptions, SelectOptions):
    """All that `select` takes. Those of the report are its defaults, and word the tables too."""
