"""Reading the body of a CSV or TSV file, once its dialect is known."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from formsel.data.held import HeldDataset
from formsel.data.kinds.codes import EXACT_INTEGERS
from formsel.data.kinds.spelling import quoted
from formsel.data.reading.body import WHOLE, Portion, empty_rows, source_of
from formsel.data.reading.dialect import Dialect, lines_of, records
from formsel.data.reading.frames import frame_of
from formsel.data.reading.header_option import GivenRows, given_rows
from formsel.errors import DataError, counted
from formsel.options.analysis import ReadOptions
from formsel.results.catalogue import Note

_BLOCK = 2**22
_NO_MARK = "\x01"
"""As the decimal mark, it leaves 1.234 as text, to be settled when the column is typed."""


def read_body(
    content: bytes, dialect: Dialect, options: ReadOptions, portion: Portion = WHOLE
) -> HeldDataset:
    table = _regular_body(content, dialect)
    short: list[int] = []
    if table is None:
        content, short = _regularised(content, dialect, given_rows(options.header))
        dialect = replace(dialect, offset=0, quotes_text=False)
        table = _parse(content, dialect, ())
    if too_long := _long_whole_numbers(table, dialect):
        as_text = replace(dialect, text_columns=too_long)
        texts = _parse(content, as_text, ())
        for at in too_long:
            table = table.set_column(at, str(at), texts.column(at))
    numbers = np.arange(table.num_rows) + dialect.first_line
    source, kept = source_of(
        frame_of(table), numbers, dialect.header, options, dialect.decimal_mark, portion
    )
    if short and len(padded := np.intersect1d(short, kept)):
        note = Note("short_rows", count=counted(len(padded), "row"), number=str(padded[0]))
        return replace(source, notes=(*source.notes, note))
    return source


def _long_whole_numbers(table: pa.Table, dialect: Dialect) -> tuple[int, ...]:
    """Finds the columns of digits that Arrow had to round to floats, as codes must not be."""
    heads = dialect.header.distinct_cells(dialect.width)
    return tuple(
        at
        for at, (column, cells) in enumerate(zip(table.columns, heads, strict=True))
        if pa.types.is_floating(column.type)
        and all(cell.lstrip("-").isdecimal() for cell in cells - {"", *dialect.gap_words})
        and (pc.max(pc.abs(column)).as_py() or 0) >= EXACT_INTEGERS
    )


def _has_line_breaks(table: pa.Table) -> bool:
    texts = (column for column in table.columns if column.type in (pa.string(), pa.large_string()))
    buffers = (chunk.buffers()[-1] for column in texts for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in map(bytes, filter(None, buffers)))


def _regular_body(content: bytes, dialect: Dialect) -> pa.Table | None:
    """Parses the body if each line is one row of the full width, and otherwise gives None.

    Only then does a row's position in Arrow's table tell its line.
    """
    if not dialect.is_regular:
        return None
    try:
        table = _parse(content, dialect, dialect.gap_words)
        if dialect.gap_words - {""} and empty_rows(frame_of(table)).any():
            table = _parse(content, dialect, ())  # A row of NA is a row, unlike an empty one.
    except pa.ArrowInvalid:
        return None
    return None if _has_line_breaks(table) else table


def _parse(content: bytes, dialect: Dialect, gap_words: Collection[str]) -> pa.Table:
    from pyarrow import csv as arrow_csv

    names = [str(column) for column in range(dialect.width)]
    body = pa.py_buffer(content).slice(dialect.offset)
    return arrow_csv.read_csv(
        pa.BufferReader(body if body.size else b"\n"),
        arrow_csv.ReadOptions(column_names=names, block_size=max(_BLOCK, 4096 * dialect.width)),
        arrow_csv.ParseOptions(
            delimiter=dialect.separator,
            newlines_in_values=content.find(b'"', dialect.offset) >= 0,
            ignore_empty_lines=False,
        ),
        arrow_csv.ConvertOptions(
            column_types={names[column]: pa.string() for column in dialect.text_columns},
            null_values=["", *(["NA"] if dialect.quotes_text else gap_words)],
            strings_can_be_null=dialect.quotes_text,
            quoted_strings_can_be_null=not dialect.quotes_text,
            true_values=[],
            false_values=[],
            decimal_point=dialect.decimal_mark or _NO_MARK,
        ),
    )


def _regularised(
    content: bytes, dialect: Dialect, skipped: GivenRows | None
) -> tuple[bytes, list[int]]:
    """Rewrites the body with each row on one line and of the full width.

    It also gives the numbers of the rows that were short.
    """
    named, width = len(dialect.header.names), dialect.width
    expected = max(column for column, name in enumerate(dialect.header.names, 1) if name)
    text, short, line = io.StringIO(), [], dialect.first_line
    writer = csv.writer(text, delimiter=dialect.separator, lineterminator="\n")
    body, separator = content[dialect.offset :], re.escape(dialect.separator.encode())
    if dialect.quotes_text:  # splitting the fields loses their quotes
        bare = rb'("[^"]*")|(?<![^%b\n])NA(?![^%b\r\n])' % (separator, separator)
        body = re.sub(bare, lambda match: match[1] or b'""', body)
    lines = lines_of(body)
    if skipped is not None:
        lines = ("\n" if skipped.lists(n) else each for n, each in enumerate(lines, line))
    for number, cells in records(lines, dialect.separator, line, strict=True):
        if extra := [cell for cell in cells[named:] if cell.strip()]:
            raise DataError(
                f"Row {number} has {len(cells)} fields but the header has {named}: "
                f"{quoted(extra[0])} belongs to no column. Put quotes around a value that holds "
                "the separator, add the missing name, or set separator=."
            )
        if len(cells) < expected:
            short.append(number)
        text.write("\n" * (number - line))
        cells = [cell.replace("\r\n", " ").replace("\n", " ").replace("\r", " ") for cell in cells]
        writer.writerow((cells + [""] * width)[:width])
        line = number + 1
    return text.getvalue().encode(), short
