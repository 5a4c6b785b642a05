"""The combinations of two variables that plainly never occur, such as Sunday and a working day."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from formsel.data.column import Column
from formsel.data.table import Table
from formsel.inference.contrasts.reference_grid import FEW_VALUES, Observed
from formsel.results.variables import Shape
from formsel.support.arrays import Floats, Ints, Mask

_MOST_CLASSES = 60
_MASS = 0.1  # the share of rows at a number's lowest value that makes it a class of its own
_EXPECTED_ROWS = 10  # an empty cell that chance would have given this many is empty by nature
_EXPECTED_SHARE = 0.05  # with less in all such cells, averaging over them changes little
_MOST_VARIABLES = 40


@dataclass(frozen=True, eq=False)
class Support:
    starts: Mapping[str, Floats]
    """The lowest value of each of a variable's classes."""
    never: Mapping[tuple[str, str], Mask]
    """For two variables, the pairs of classes that are empty. The last class holds the gaps."""

    @classmethod
    def of(cls, variables: Mapping[str, Observed]) -> Self:
        found = ((name, _class_starts(each)) for name, each in variables.items())
        starts = dict([each for each in found if len(each[1]) > 1][:_MOST_VARIABLES])
        codes = {name: _classes(variables[name].column, each) for name, each in starts.items()}
        never = {}
        for first, second in combinations(starts, 2):
            shape = len(starts[first]) + 1, len(starts[second]) + 1
            cells = np.bincount(codes[first] * shape[1] + codes[second], minlength=np.prod(shape))
            counts = cells.reshape(shape)[:-1, :-1]
            expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
            is_empty = (counts == 0) & (expected >= _EXPECTED_ROWS)
            if expected[is_empty].sum() > _EXPECTED_SHARE * counts.sum():
                never[first, second] = np.pad(is_empty, (0, 1))
        return cls(starts, never)

    def tied_to(self, name: str) -> list[str]:
        return [other for pair in self.never if name in pair for other in pair if other != name]

    def occurs(self, table: Table) -> Mask:
        found = np.ones(len(table), dtype=bool)
        for pair, is_empty in self.never.items():
            found &= ~is_empty[tuple(_classes(table[name], self.starts[name]) for name in pair)]
        return found


def _class_starts(variable: Observed) -> Floats:
    values, cases = variable.tally
    if len(values) <= (_MOST_CLASSES if variable.shape is Shape.LEVELS else FEW_VALUES):
        return values.astype(float)
    has_mass = variable.shape is not Shape.LEVELS and cases[0] > _MASS * cases.sum()
    return values[:2] if has_mass else values[:0]


def _classes(column: Column, starts: Floats) -> Ints:
    codes = np.searchsorted(starts[1:], column.values, side="right")
    is_gap = column.gaps() if column.filled is None else column.filled
    return np.where(is_gap, len(starts), codes)
