"""The distinct values of a column and the levels of a factor, counted across chunks."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from formsel.chunks.draws import uniform
from formsel.data.column import Column
from formsel.data.kinds.cells import Cells
from formsel.errors import DataError
from formsel.support.arrays import Floats, Ints
from formsel.support.rounding import significant

MOST_LABELS = 50_000
"""The distinct values of one column that a pass will keep track of."""
_THINNING = 0.04
_KEPT_DRAWS = 2**14


def value_draws(values: list[object]) -> Floats:
    """Gives each value a draw from 0 to 1, which is the same for equal values in any process."""
    texts = np.fromiter(map(str, values), object, len(values))
    return pd.util.hash_array(texts, categorize=False) / 2.0**64


@dataclass(frozen=True, eq=False)
class ValueCounts:
    """Cells as they were read. If there are too many, a random share of the distinct ones."""

    counts: dict[object, int]
    is_factor: bool
    share: float = 1.0

    @classmethod
    def of(cls, cells: Cells) -> "ValueCounts":
        counts = np.bincount(cells.codes + 1, minlength=len(cells.distinct) + 1)[1:]
        values, share = list(cells.distinct), 1.0
        if len(values) > MOST_LABELS:  # thinned first, since a column of IDs would fill a huge dict
            draws = value_draws(values)
            while np.count_nonzero(draws < share) > MOST_LABELS:
                share *= _THINNING
            values, counts = list(compress(values, (draws < share).tolist())), counts[draws < share]
        return cls(dict(zip(values, counts.tolist(), strict=True)), cells.is_factor, share)

    def __add__(self, other: Self) -> "ValueCounts":
        share = min(self.share, other.share)
        counts = Counter(self._thinned(share).counts)
        counts.update(other._thinned(share).counts)
        is_factor = all(each.is_factor for each in (self, other) if each.counts)
        return ValueCounts(counts, is_factor, share)._bounded()

    def _bounded(self) -> "ValueCounts":
        is_over = len(self.counts) > MOST_LABELS
        return self._thinned(self.share * _THINNING)._bounded() if is_over else self

    def _thinned(self, share: float) -> "ValueCounts":
        if share == self.share:
            return self
        kept = compress(self.counts.items(), value_draws(list(self.counts)) < share)
        return replace(self, counts=dict(kept), share=share)


@dataclass(frozen=True, eq=False)
class Levels:
    """Chunks may differ in their levels where a formula makes them, as in `factor(zip)`."""

    labels: tuple[str, ...]
    counts: Ints

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(column.levels, column.counts())

    @property
    def used(self) -> dict[str, int]:
        return dict(compress(zip(self.labels, self.counts.tolist(), strict=True), self.counts))

    def __add__(self, other: Self) -> "Levels":
        if self.labels == other.labels:
            return Levels(self.labels, self.counts + other.counts)
        labels = list(dict.fromkeys(self.labels + other.labels))
        if len(labels) > MOST_LABELS:
            raise too_many_labels("A factor in the formula")
        # A first level that both share may be a chosen reference, so it stays first.
        lead = labels[:1] if self.labels[:1] == other.labels[:1] else []
        rest = labels[len(lead) :]
        try:
            ordered = (*lead, *sorted(rest, key=float))
        except ValueError:
            ordered = (*lead, *Column.of_labels(np.arange(0), rest).levels)
        totals = Counter(self.used) + Counter(other.used)
        return Levels(ordered, np.array([totals[label] for label in ordered]))


def too_many_labels(subject: str) -> DataError:
    return DataError(
        f"{subject} has over {MOST_LABELS:,} labels, the limit for a table that is read in "
        "chunks. Leave it out, or group its labels first."
    )


@dataclass(frozen=True, eq=False)
class Distinct:
    """Counts distinct numbers by their lowest draws (Bar-Yossef et al. 2002)."""

    draws: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(np.sort(uniform(np.unique(values), 0))[:_KEPT_DRAWS])

    def __add__(self, other: Self) -> "Distinct":
        return Distinct(np.union1d(self.draws, other.draws)[:_KEPT_DRAWS])

    @property
    def count(self) -> int:
        """The count is exact up to 16,384, and beyond that good to about 1%."""
        is_exact = len(self.draws) < _KEPT_DRAWS
        return len(self.draws) if is_exact else int(significant(_KEPT_DRAWS / self.draws[-1], 3))
