"""A shortcut for large, regular CSV files: Polars parses them in half the time that Arrow takes.

Anything irregular gives None, and the general reader then reads the file or explains the fault.
"""

from contextlib import suppress

import pyarrow as pa

from formsel.tables.reading.dialect import Dialect

SMALLEST = 2**24
"""Below this size, importing Polars costs more than it saves."""

_HEAD_BYTES = 2**20
_EXACT_DIGITS = 15


def parse(content: bytes, dialect: Dialect) -> pa.Table | None:
    if len(content) < SMALLEST or dialect.decimal_mark != ".":
        return None
    head = content[:_HEAD_BYTES].rpartition(b"\n")[0]
    if not head or head.count(b"\r") not in (0, head.count(b"\n") + 1):
        return None
    import polars as pl

    words, columns = dialect.gap_words - {""}, dialect.header.distinct_cells(dialect.width)
    # Polars pads a short row without saying so. A gap in the last column is the only trace.
    if len(words) > 1 or columns[-1] & {"", *words}:
        return None
    numeric = [
        str(i)
        for i, cells in enumerate(columns)
        if i not in dialect.text_columns and _are_floats(cells - {"", *words})
    ]
    schema = dict.fromkeys(map(str, range(dialect.width)), pl.String())
    try:
        frame = pl.read_csv(
            content,
            has_header=False,
            separator=dialect.separator,
            skip_lines=content.count(b"\n", 0, dialect.offset),
            schema={**schema, **dict.fromkeys(numeric, pl.Float64())},
            null_values={name: word for word in words for name in numeric} or None,
        )
    except pl.exceptions.PolarsError:
        return None
    table = frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    if table.columns[-1].null_count:
        return None
    for position, column in enumerate(table.columns):
        if position not in dialect.text_columns and str(position) not in numeric:
            with suppress(pa.ArrowInvalid):
                table = table.set_column(position, str(position), column.cast(pa.timestamp("us")))
    return table


def _are_floats(cells: set[str]) -> bool:
    """Long codes are not, since as floats they would run together."""
    try:
        list(map(float, cells))
    except ValueError:
        return False
    return bool(cells) and not any(cell.isdigit() and len(cell) > _EXACT_DIGITS for cell in cells)
