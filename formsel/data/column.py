"""A typed column: the only form in which data travels past this package."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from formsel.results.labels import date_label, label_of
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

BOOLEAN_LEVELS = ("False", "True")


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    BOOLEAN = "boolean"
    DATE = "date"

    @property
    def has_levels(self) -> bool:
        return self in ("categorical", "boolean")


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers are float64 and dates are days since 1970, with NaN for a gap.

    The other kinds hold positions in `levels`, with -1 for a gap. `values` may be a view of the
    user's frame, so nothing writes to it.
    """

    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()
    filled: Mask | None = None
    """The rows whose gap was replaced by a number."""
    is_factor: bool = False
    """Whether the table or the formula declared the levels, so that their order has a meaning."""
    zone: str = ""
    """The time zone in which dates were given, by whose clock their hours and days are told."""

    @classmethod
    def of_flags(cls, flags: Mask) -> Self:
        return cls(Kind.BOOLEAN, flags.astype(np.int32), BOOLEAN_LEVELS)

    @classmethod
    def of_labels(cls, codes: Ints, labels: Sequence[str]) -> "Column":
        """Makes a categorical column with its levels sorted and equal labels merged."""
        levels = sorted(set(labels), key=lambda label: (label.casefold(), label.swapcase()))
        return cls(Kind.CATEGORICAL, codes, tuple(labels)).with_levels(levels)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def lowest(self) -> float:
        """The lowest value is NaN if any value is."""
        return float(self.values.min()) if len(self.values) else 0.0

    @cached_property
    def highest(self) -> float:
        return float(self.values.max()) if len(self.values) else 0.0

    @property
    def has_missing(self) -> bool:
        return self.lowest < 0 if self.kind.has_levels else math.isnan(self.lowest)

    def gaps(self) -> Mask:
        gaps: Mask = self.values < 0 if self.kind.has_levels else np.isnan(self.values)
        return gaps

    def present(self) -> NDArray[Any]:
        """Gives the values that are not gaps."""
        return self.values[~self.gaps()] if self.has_missing else self.values

    def counts(self, repeats: Ints | None = None) -> Ints:
        """Counts the rows at each level. With `repeats`, each value stands for so many rows."""
        return np.bincount(self.values + 1, repeats, len(self.levels) + 1)[1:].astype(np.intp)

    def numbers(self) -> Floats:
        """Gives the values as floats. A level gives its position, so a flag gives 0 or 1."""
        if self.kind.has_levels:
            return np.where(self.values < 0, np.nan, self.values)
        return self.values

    def labels(self) -> NDArray[np.object_]:
        """Gives each row's level, with None for a gap."""
        labels: NDArray[np.object_] = np.array([*self.levels, None], dtype=object)[self.values]
        return labels

    def take(self, rows: Ints | Mask | slice) -> Self:
        filled = None if self.filled is None else self.filled[rows]
        return type(self)(
            self.kind, self.values[rows], self.levels, filled, self.is_factor, self.zone
        )

    def holding(self, values: NDArray[Any], lowest: float, highest: float) -> Self:
        """Gives a column of the same type with other rows, whose ends are already known."""
        column = type(self)(self.kind, values, self.levels, None, self.is_factor, self.zone)
        # They fill the cache. As fields, `replace` would carry them over to other values.
        vars(column).update(lowest=lowest, highest=highest)
        return column

    def with_levels(self, levels: Sequence[str]) -> Self:
        """Codes the same rows by other levels. A label that is not among them becomes a gap."""
        position = {level: index for index, level in enumerate(levels)}
        recode = np.array([*(position.get(level, -1) for level in self.levels), -1], np.int32)
        return replace(self, values=recode[self.values], levels=tuple(levels))

    def respelt(self, spellings: Mapping[str, str]) -> Self:
        """Renames some levels, and merges those that then coincide."""
        renamed = tuple(spellings.get(level, level) for level in self.levels)
        return replace(self, levels=renamed).with_levels(list(dict.fromkeys(renamed)))

    def as_categorical(self) -> "Column":
        """Gives one level per distinct value, in the values' own order."""
        if self.kind.has_levels:
            return self
        gaps = self.gaps()
        distinct = np.unique(self.values[~gaps])
        codes = np.where(gaps, -1, np.searchsorted(distinct, self.values))
        labels = tuple(map(date_label if self.kind is Kind.DATE else label_of, distinct.tolist()))
        return Column(Kind.CATEGORICAL, codes, labels).with_levels(list(dict.fromkeys(labels)))
