"""`strata()`, which gives each group of rows a baseline hazard of its own.

Its value is what that baseline adds to a row's linear predictor, so it acts as an offset does.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.pseudonyms import coded_as
from formsel.design.values import Context, Value, column
from formsel.support.arrays import Ints


def strata(context: Context, x: Value, *more: Value) -> Column:
    """Gives each row the shift of its stratum.

    It learns from the first rows that it meets, which for a Cox model are all of them.
    """
    columns, memory = [column(each).as_categorical() for each in (x, *more)], context.memory
    if not memory:
        used = [[x.levels[at] for at in np.flatnonzero(x.counts())] for x in columns]
        memory.update(levels=[level for each in used for level in each], widths=[*map(len, used)])
        cells = np.unique(_cells(memory, columns))
        memory.update(cells=cells.tolist(), shifts=[0.0] * len(cells))
    return Column(Kind.NUMERIC, np.append(memory["shifts"], 0.0)[strata_codes(memory, columns)])


def strata_codes(memory: Mapping[str, Any], columns: Sequence[Column]) -> Ints:
    """Numbers each row's stratum, with -1 for one that the model has not seen."""
    cells, known = _cells(memory, columns), np.array(memory["cells"])
    at = np.searchsorted(known, cells).clip(max=len(known) - 1)
    return np.where(known[at] == cells, at, -1)


def _cells(memory: Mapping[str, Any], columns: Sequence[Column]) -> Ints:
    cells, start = np.zeros(len(columns[0]), dtype=np.int64), 0
    for each, width in zip(columns, memory["widths"], strict=True):
        codes = coded_as(each, memory["levels"][start : start + width]).values
        cells, start = cells * (width + 1) + codes + 1, start + width
    return cells
