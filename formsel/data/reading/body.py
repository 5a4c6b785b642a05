"""What a text file and a sheet share below the header: empty rows, footnotes and row names."""

import re
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from formsel.data.column import Kind
from formsel.data.held import HeldDataset, name_in
from formsel.data.kinds.spelling import is_missing_word, quoted
from formsel.data.kinds.values import is_value
from formsel.data.reading.header import Header
from formsel.data.reading.header_option import given_rows
from formsel.data.reading.totals import cells_of, find_totals, texts_in
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions
from formsel.results.catalogue import Note
from formsel.support.arrays import Ints, Mask

_MOST_FOOTNOTES = 20
_FOOTNOTE = re.compile(r"(sources?|notes?|quelle)\s*:|\*|# |```|©|\(\d+ rows", re.IGNORECASE)
_PANDAS_INDEX = "Unnamed: 0"


class Portion(NamedTuple):
    """Which part of a file some rows are."""

    names: list[str] | None
    """The file's columns, if its head has settled them already."""
    is_last: bool
    is_whole: bool


WHOLE = Portion(None, is_last=True, is_whole=True)


def source_of(
    frame: pd.DataFrame,
    numbers: Ints,
    header: Header,
    options: ReadOptions,
    decimal_mark: str | None = None,
    portion: Portion = WHOLE,
) -> tuple[HeldDataset, Ints]:
    """Gives the table proper, and the numbers in the file of the rows that it kept."""
    given = [*header.names, *[""] * (frame.shape[1] - len(header.names))]
    names = [name or _made_unique(f"column {i}", given) for i, name in enumerate(given, 1)]
    frame.columns = pd.Index(names, dtype=object)
    unnamed = [name for name, text in zip(names, given, strict=True) if not text]
    settled = portion.names
    if settled:
        unused = [name for name in names if name not in settled]
    else:
        unused = [name for name in unnamed if _blanks(frame[name]).all()]
    if unused:
        frame = frame.drop(columns=unused)
    source = HeldDataset(frame, str, notes=header.notes, options=options, decimal_mark=decimal_mark)

    def leave_out(rows: Any, notes: list[str]) -> None:
        nonlocal source, numbers
        kept = np.ones(len(source), dtype=bool)
        kept[rows] = False
        frame = source.frame if kept.all() else source.frame[kept].reset_index(drop=True)
        numbers = numbers[kept]
        row_name = partial(name_in, numbers)
        source = replace(source, frame=frame, row_name=row_name, notes=(*source.notes, *notes))

    skipped = given_rows(options.header)
    leave_out(empty_rows(frame) | (skipped is not None and skipped.among(numbers)), [])
    if portion.is_last:
        leave_out(*_footnotes(source, numbers))
    leave_out(*find_totals(source, portion.is_whole, portion.is_last))
    first, *others = source.names
    if others and not settled and first in (*unnamed, _PANDAS_INDEX) and _names_rows(source, first):
        note = Note("row_labels")
        source = replace(source, frame=source.frame[others], notes=(*source.notes, note))
    return source, numbers


def empty_rows(frame: pd.DataFrame) -> Mask:
    empty = np.ones(len(frame), dtype=bool)
    for _, series in frame.items():
        if not empty.any():
            break
        empty[empty] = _blanks(series if empty.all() else series[empty])
    return empty


def _blanks(series: "pd.Series[Any]") -> Mask:
    blank = series.isna()
    if spaces := [text for text in texts_in(series) if not text.strip(" \t\xa0\0")]:
        blank |= series.isin(spaces)
    return blank.to_numpy(bool)


def _made_unique(name: str, taken: list[str]) -> str:
    return _made_unique(f"{name}_", taken) if name in taken else name


def _footnotes(source: HeldDataset, numbers: Ints) -> tuple[list[int], list[str]]:
    """Finds the last rows that hold only a note.

    A lone label could be a row with gaps, so it needs a further sign.
    """
    frame, start = source.frame, len(source)
    if frame.shape[1] < 2:
        return [], []
    note = ""
    for row in range(len(frame) - 1, max(0, len(frame) - 1 - _MOST_FOOTNOTES), -1):
        cells = (str(cell).strip() if pd.notna(cell) else "" for cell in cells_of(frame, row))
        text = next(cells)
        if any(cells) or is_missing_word(text) or is_value(text):
            break
        above = [str(cell).strip() for cell in frame.iloc[max(0, row - 10) : row, 0].dropna()]
        is_under_values = 2 * sum(map(is_value, above)) > len(above)
        is_set_apart = numbers[row] > numbers[row - 1] + 1 and text not in above
        if is_under_values or is_set_apart or _FOOTNOTE.match(text):
            start = row
            note = Note("footnotes", text=quoted(text), number=numbers[row])
    return list(range(start, len(frame))), [note] if note else []


def _names_rows(source: HeldDataset, name: str) -> bool:
    """Tells whether a column holds distinct labels or whole numbers.

    Dates and measurements are data even without a name.
    """
    try:
        column = source.column(name)
    except DataError:
        return bool(source.frame[name].is_unique)
    if column.has_missing or column.kind is Kind.DATE or not pd.Index(column.values).is_unique:
        return False
    return bool((column.values == np.floor(column.values)).all())
