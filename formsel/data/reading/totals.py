"""Finding rows of totals. A label is never enough: the numbers must add up."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from formsel.data.column import Kind
from formsel.data.held import HeldDataset
from formsel.data.kinds.dtypes import may_hold_text
from formsel.data.kinds.numerals import numeral
from formsel.data.kinds.spelling import quoted, tidy
from formsel.errors import DataError, listing
from formsel.results.catalogue import Note
from formsel.support.arrays import Floats

_TOTAL = re.compile(
    r"\b((sub|grand)?tota(l|ls|le|al|ux)|sum|summe|suma|somme|gesamt\w*|insgesamt|ergebnis|razem"
    r"|overall|итого|всего)\b|合计|合計|总计|^all$",
    re.IGNORECASE,
)
_AVERAGE = re.compile(r"(average|mean|avg|mittelwert|moyenne|media):?", re.IGNORECASE)
_LAST_ROWS = 4
_MOST_LABELS = 10_000
"""A column with more distinct texts is searched in its last rows only."""
_MOST_SUBTOTALS = 1_000
_FEWEST_UNLABELLED = 6

_Numbers = Callable[[str], Floats | None]
"""Gives a column's numbers by its name, or None if it holds anything else."""


def find_totals(source: HeldDataset, is_whole: bool, is_last: bool) -> tuple[list[int], list[str]]:
    """Gives the positions of the rows that sum up others, and what to tell the user.

    One block of a long file cannot add up the rest, so there a total need only tower over it.
    """
    if len(source) < 3:
        return [], []
    labels = _labelled_rows(source)
    numbers = cache(partial(_numbers_in, source, set(labels.values())))
    found = []
    if labels:
        found = _labelled_totals(source, labels, numbers, is_whole, is_last)
    elif is_last and _ends_in_sums(source, numbers, is_whole):
        found = [len(source) - 1]
    return found, _notes(source, found, labels if is_last else {})


def _numbers_in(source: HeldDataset, labels: set[str], name: str) -> Floats | None:
    """Types a column without the labels, since 'Total' may stand in a column of numbers."""
    series = source.frame[name]
    if labels and may_hold_text(series.dtype):
        series = series.mask(series.isin(list(labels)))
    alone = HeldDataset(
        series.to_frame(), str, options=source.options, decimal_mark=source.decimal_mark
    )
    try:
        column = alone.column(name)
    except DataError:
        return None
    return column.values if column.kind is Kind.NUMERIC else None


def _labelled_totals(
    source: HeldDataset, labels: dict[int, str], numbers: _Numbers, is_whole: bool, is_last: bool
) -> list[int]:
    """Finds the labelled rows whose numbers bear their label out."""
    is_data = np.ones(len(source), dtype=bool)
    is_data[list(labels)] = False
    found: list[int] = []
    previous = -1
    for row in sorted(labels):
        columns = [x for x in map(numbers, source.names) if x is not None and abs(x[row]) > 0]
        is_at_end = not is_data[row:].any()
        if _AVERAGE.fullmatch(tidy(labels[row])):
            agrees = bool(columns) and all(_is_mean(x[row], x[is_data]) for x in columns)
            agrees |= is_last and not is_whole
        else:
            parts = (slice(previous + 1, row), is_data)
            votes = max(sum(_is_sum(x[row], x[part]) for x in columns) for part in parts)
            if not is_whole:
                votes = max(votes, sum(_towers(x[row], x[is_data]) for x in columns))
            needed = 1 if is_at_end else max(1, len(columns) / 2)
            # The subtotal of a group of one repeats it.
            is_copy = row - previous == 2 and all(x[row] == x[row - 1] for x in columns)
            agrees = votes >= needed or (is_copy and len(labels) > 1 and len(columns) > 0)
        if agrees:
            found.append(row)
        previous = row
    return found


def _ends_in_sums(source: HeldDataset, numbers: _Numbers, is_whole: bool) -> bool:
    """Tells whether the last row has two or more numbers, and each is the sum of its column."""
    last = len(source) - 1
    if last < _FEWEST_UNLABELLED:
        return False
    cells = zip(source.names, cells_of(source.frame, last), strict=True)
    names = [name for name, cell in cells if numeral(tidy(str(cell)))]
    # Text is slow to type, and the first column that does not add up settles it.
    names.sort(key=lambda name: may_hold_text(source.frame[name].dtype))
    adds_up = partial(_is_sum, strictly=True) if is_whole else _towers
    sums = (x is not None and adds_up(x[last], x[:last]) for x in map(numbers, names))
    return len(names) > 1 and all(sums)


def cells_of(frame: pd.DataFrame, row: int) -> Iterator[Any]:
    """Gives a row's cells, each in its own type.

    pandas would make floats of long whole numbers, or fail to.
    """
    return (series.iloc[row] for _, series in frame.items())


def texts_in(series: "pd.Series[Any]") -> list[str]:
    """Lists a column's distinct texts."""
    if not may_hold_text(series.dtype):
        return []
    return [cell for cell in series.array.unique().tolist() if isinstance(cell, str)]


def _labelled_rows(source: HeldDataset) -> dict[int, str]:
    labels: dict[int, str] = {}
    for name in source.frame.columns[list(map(may_hold_text, source.frame.dtypes))]:
        series = source.frame[name]
        texts = texts_in(series)
        if len(texts) > _MOST_LABELS:
            texts = texts_in(series.tail(_LAST_ROWS))
        words = list(filter(_TOTAL.search, texts))
        # 'Average' further up is a grade.
        for text in (text for text in texts if _AVERAGE.fullmatch(tidy(text))):
            (first, *others) = np.flatnonzero(series.isin([text]))
            if not others and first >= len(series) - _LAST_ROWS:
                words.append(text)
        rows = np.flatnonzero(series.isin(words)).tolist() if words else []
        if len(rows) <= min(_MOST_SUBTOTALS, len(series) // 2 + 1):
            labels |= {row: series.iloc[row] for row in rows}
    return labels


def _is_sum(total: float, parts: Floats, strictly: bool = False) -> bool:
    parts = parts[np.isfinite(parts) & (parts != 0)]
    if len(parts) < (3 if strictly else 2):
        return False
    # Rounding the parts for display moves their sum a little.
    slack = 1e-6 if strictly else 1e-3
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(abs(parts.sum() - total) <= slack * abs(total) < np.inf)


def _towers(total: float, others: Floats) -> bool:
    return bool(abs(total) > 2 * np.nanmax(np.abs(others), initial=0))


def _is_mean(mean: float, parts: Floats) -> bool:
    parts = parts[np.isfinite(parts)]
    decimals = len(f"{mean:.9f}".rstrip("0").partition(".")[2])
    return len(parts) > 2 and bool(abs(parts.mean() - mean) <= 0.51 * 10.0**-decimals)


def _notes(source: HeldDataset, found: list[int], labels: dict[int, str]) -> list[str]:
    notes, last = list[str](), len(source) - 1
    rows = listing(map(source.row_name, found))
    if len(found) == 1:
        notes.append(Note("total", number=rows))
    elif found:
        notes.append(Note("totals", numbers=rows))
    if last in labels and last not in found and list(labels.values()).count(labels[last]) == 1:
        notes.append(Note("not_a_total", number=source.row_name(last), text=quoted(labels[last])))
    return notes
