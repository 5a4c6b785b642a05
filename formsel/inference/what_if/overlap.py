"""Which values and combinations the fitted rows hardly had.

Only whether a group of positions holds a few rows leaves this file, so no row can be read from it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from formsel.data.pseudonyms import FEWEST_NAMED
from formsel.inference.contrasts.reference_grid import FEW_VALUES
from formsel.inference.what_if.axes import Axis
from formsel.results.variables import FEWEST_QUOTED
from formsel.support.arrays import Floats, Ints, Mask

_NEARBY = 0.05  # of a slider's length
_MOST_GROUPS = 20
_STRAYS = 0.01  # of the rows that unrelated variables would put there
_BY_CHANCE = 0.01  # that a setting is marked though all the variables are unrelated


@dataclass(frozen=True, eq=False)
class Groups:
    """An axis's positions, in groups of neighbours that hold about as many rows each."""

    counts: Floats
    """The rows at each position."""
    is_rare: Mask
    starts: Ints
    of_positions: Ints
    of_rows: Ints
    is_near: Mask
    """For two groups, whether a row in one vouches for the other too."""
    has_levels: bool

    @classmethod
    def of(cls, axis: Axis, heads: Floats) -> Self:
        count, rows = len(axis.values), axis.counted_rows
        counts = np.bincount(rows + 1, heads, axis.size + 1)[1 : axis.size + 1].astype(float)
        nearby, starts, ordered = counts.copy(), np.arange(axis.size), 0
        if axis.step is not None and (count > FEW_VALUES or not axis.variable.is_whole):
            own = counts[:count]
            reach = round(count * max(_NEARBY, (FEWEST_NAMED + 1) / max(own.sum(), 1)))
            nearby[:count] = np.convolve(own, np.ones(2 * reach + 1))[reach : reach + count]
            groups = np.clip(own.sum() // FEWEST_QUOTED, 1, _MOST_GROUPS)
            ranks = (np.cumsum(own) - own / 2) / max(own.sum(), 1)
            starts = np.unique((groups * ranks).clip(max=groups - 1) // 1, return_index=True)[1]
            starts, ordered = np.append(starts, np.arange(count, axis.size)), len(starts)
        of_positions = np.searchsorted(starts, np.arange(axis.size), "right") - 1
        at = np.arange(len(starts))
        is_near = np.abs(at[:, None] - at) <= (np.maximum(at[:, None], at) < ordered)
        of_rows = np.append(of_positions, [-1, -1])[rows]
        is_rare = nearby < FEWEST_NAMED - 1e-6
        return cls(counts, is_rare, starts, of_positions, of_rows, is_near, axis.step is None)


def rare_combinations(first: Groups, second: Groups, heads: Floats, pairs: int) -> Mask:
    """Finds the pairs of groups with hardly a row in them, or around them.

    Any two numbers leave most cells of a small table empty, so these must be emptier than chance,
    by Bonferroni's rule over all the `pairs` of variables.
    """
    shape = len(first.starts), len(second.starts)
    known = (first.of_rows >= 0) & (second.of_rows >= 0)
    cells = first.of_rows[known] * shape[1] + second.of_rows[known]
    counts = np.bincount(cells, heads[known], shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    if first.has_levels and second.has_levels:
        return np.asarray((counts < FEWEST_NAMED) & ~first.is_rare[:, None] & ~second.is_rare)
    around = [first.is_near @ each @ second.is_near for each in (counts, expected)]
    found = np.zeros(shape, dtype=bool)
    for rows, usual in ((counts, expected), around):
        is_few = rows < np.maximum(FEWEST_NAMED, _STRAYS * usual)
        found |= is_few & (special.pdtr(np.floor(rows), usual) < _BY_CHANCE / pairs)
    return found
