"""Finds the rows that are exact copies of others, beyond what chance would give."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from formsel.chunks.draws import uniform
from formsel.data.table import Table
from formsel.support.arrays import Floats

_FEWEST_PATTERNS = 30
_LEAST_COPIES = 0.02
_GAP = -np.pi  # stands for a missing value, since tables do not hold it


def row_keys(table: Table, names: Sequence[str]) -> Floats:
    """Gives a number that two rows share if these columns are all equal."""
    keys: Floats = np.zeros(len(table))
    for name in names:
        values = np.nan_to_num(table[name].values + 0.0, nan=_GAP)
        keys = uniform(keys + uniform(values, 9), 9)
    return np.asarray(np.floor(keys * 2.0**48))


def copies(table: Table, predictors: Sequence[str], y: Floats) -> tuple[int, bool]:
    """Counts the rows that repeat an earlier one, and tells whether they are many.

    Rows of a few coarse columns match by chance. But then their responses often differ.
    """
    if not predictors or any(_is_all_distinct(table[name].values) for name in predictors[:5]):
        return 0, False
    keys = row_keys(table, predictors)
    # A complex number holds a pair, so `same` counts the rows that agree in the response too.
    alike, same, outcomes = (_tally(each) for each in (keys, keys + 1j * y, y))
    differing = 1 - float(outcomes @ (outcomes - 1)) / (len(y) * (len(y) - 1))
    # Of the rows whose predictors repeat, how many should and do have a response of their own.
    repeated = float(alike[alike > 1].sum())
    expected = float(alike @ (differing ** (alike - 1) * (alike > 1)))
    matched = float(same[same > 1].sum())
    is_nearly_all = expected >= 10 and repeated - matched < expected / 10
    is_unlikely = matched > 20 * (repeated - expected)
    if not (is_nearly_all or is_unlikely) or len(alike) < min(_FEWEST_PATTERNS, len(y) / 4):
        return 0, False
    count = len(y) - len(same)
    return count, count >= _LEAST_COPIES * len(y) and len(same) >= len(y) / 25


def _is_all_distinct(values: Floats) -> bool:
    return len(pd.unique(values)) == len(values)


def _tally(keys: NDArray[Any]) -> Floats:
    return np.unique(keys, return_counts=True)[1].astype(float)
