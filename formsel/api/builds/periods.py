"""A build's period: where it goes in a config, and which other periods came before it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from formsel.chunks.summaries import Highest
from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.table import Names, Table
from formsel.design.calendar import CYCLES
from formsel.errors import DataError, OptionError, listing
from formsel.results.labels import date_label

SLOT = re.compile(r"(?<!\{)\{period\}(?!\})")
ADVICE = 'Give it with --period 2024-03, or with period = "2024-03" in the config.'
_PLAIN = re.compile(r"[^\W_]([\w .-]{0,48}[^\W_])?")
_MONTHS = [name.casefold() for name in CYCLES["month"].levels]
_PARTS = re.compile(r"[0-9]+|[^\W\d_]+")


def period_of(given: Any) -> str:
    """TOML reads 2024 as a number and 2024-03-31 as a date."""
    text = str(given).strip()
    is_text = isinstance(given, str | int | date) and not isinstance(given, bool)
    if not is_text or not text or not text.isprintable():
        raise OptionError(f'period={given!r} must be a line of text, such as "2024-03".')
    return text


def filled(text: str, period: str | None, key: str = "") -> str:
    """With a `key`, the text is a path or a condition, which the period must not redirect."""
    if period is None or not SLOT.search(text):
        return text
    if key and not _PLAIN.fullmatch(period):
        raise OptionError(
            f"the period '{period}' cannot go in {key}. Use up to 50 letters, digits, spaces, "
            "dots and hyphens, with a letter or digit at each end, as in 2024-03."
        )
    return SLOT.sub(lambda _: period, text)


def latest_month(source: Dataset, time: str | None) -> str:
    """Gives the month of the table's latest date, if all its columns of dates agree on that."""
    names = [Names(source.names).require(time, "time=")] if time else source.names
    source.infer_schema(names)
    dates = dict(_date_columns(source, names))
    found = source.rows(dates).gather(partial(_latest, list(dates))) if dates else None
    months = {name: date_label(float(each.value))[:7] for name, each in (found or {}).items()}
    if len(set(months.values())) == 1:
        return next(iter(months.values()))
    ends = listing(f"'{name}' in {month}" for name, month in months.items())
    why = f"its dates end in different months ({ends})" if months else "it has no dates"
    raise OptionError(f"{{period}} is used, and the table cannot tell it, since {why}. {ADVICE}")


def _date_columns(source: Dataset, names: list[str]) -> Iterator[tuple[str, Column]]:
    for name in names:
        with suppress(DataError):  # a column that no report uses must not fail the build
            if (column := source.column(name)).kind is Kind.DATE:
                yield name, column


def _latest(names: list[str], table: Table) -> dict[str, Highest[float]]:
    return {name: Highest(days.max()) for name in names if len(days := table[name].present())}


def is_earlier(first: str, second: str) -> bool:
    """Periods that are written in different ways have no order."""
    (form, numbers), (other_form, others) = _parts(first), _parts(second)
    return form == other_form and numbers < others


def latest_before(pattern: Path, period: str) -> str | None:
    """Gives the latest earlier period for which this path exists."""
    parts = pattern.parts
    at = next(at for at, part in enumerate(parts) if SLOT.search(part))
    head, *rest = map(re.escape, SLOT.split(parts[at]))
    name = re.compile(f"{head}(.+)" + r"(?:\1)".join(rest))
    found = []
    with suppress(OSError):
        for entry in Path(*parts[:at]).iterdir():
            if (match := name.fullmatch(entry.name)) and is_earlier(match[1], period):
                found.append(match[1])
    found = [each for each in found if Path(filled(str(pattern), each)).exists()]
    return max(sorted(found), key=lambda each: _parts(each)[1], default=None)


def _parts(period: str) -> tuple[list[str], list[int]]:
    """Gives the period's form, with # for each number or month, and the key by which it sorts.

    A year of four digits counts most, as in 'Q1 2024', '25 March 2024' or 'March 25 2024'.
    """
    form, numbers, months = [], [], []
    for part in _PARTS.findall(period.casefold()):
        month = next((at for at, x in enumerate(_MONTHS, 1) if part in (x, x[:3], x[:4])), None)
        if month or part.isdecimal():
            form.append("#")
            numbers.append(month or int(part))
        else:
            form.append(part)
        if month:
            months.append(month)
    if len(numbers) > 1 and numbers[-1] > 999 >= numbers[0]:
        return form, [numbers[-1], *months, *numbers[-2::-1]]
    return form, numbers
