"""A numeric column's distinct values, and the round numbers at which a curve may bend."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from formsel.support.arrays import Floats, Ints
from formsel.support.rounding import significant


@dataclass(frozen=True, eq=False)
class Distribution:
    values: Floats
    """They are distinct and ascending."""
    counts: Floats
    codes: Ints
    """Each row's position among the values."""

    @classmethod
    def of(cls, values: Floats, counts: Floats) -> Self:
        """A row that counts for nothing, such as a filled gap, joins the value below its own."""
        if counts.all() or not counts.any():
            distinct, codes = np.unique(values, return_inverse=True)
        else:
            distinct = np.unique(values[counts > 0])
            codes = (np.searchsorted(distinct, values, "right") - 1).clip(0)
        return cls(distinct, np.bincount(codes, counts).astype(float), codes)

    def knots(self, segments: int, has_tails: bool = False) -> tuple[float, ...]:
        """Gives quantiles, in which no value counts for more than one segment's share.

        A mass point thus leaves the other knots to the rest of the range. `has_tails` splits the
        outer segments, in which a skewed column has most of its range.
        """
        values, counts = self.values, self.counts
        if len(values) <= 1.5 * segments + 1:
            return self._rounded(np.arange(len(values)))
        capped = counts
        for _ in range(8):
            capped = np.minimum(counts, capped.sum() / segments)
        shares = np.arange(1, segments) / segments
        if has_tails:
            shares = np.append(shares, [0.25 / segments, 1 - 0.25 / segments])
        inner = np.searchsorted(np.cumsum(capped), shares * capped.sum())
        masses = np.flatnonzero(counts > 2 * counts.sum() / min(segments, 16))
        beside = np.concatenate([masses - 1, masses, masses + 1]).clip(0, len(values) - 1)
        return self._rounded(np.unique([0, *inner, *beside, len(values) - 1]))

    def bulk(self, tail: float) -> tuple[float, float]:
        """Gives round numbers near the quantiles that leave this share of the rows on each side."""
        reached = np.cumsum(self.counts) / self.counts.sum()
        at = np.searchsorted(reached, [tail + 1e-12, 1 - tail - 1e-12])
        low, high = self.values[at].tolist()
        below, above = (min(abs(each), high - low) / 20 for each in (low, high))
        return roundest(low, low - below, low), roundest(high, high, high + above)

    def _rounded(self, at: Ints) -> tuple[float, ...]:
        """A value that many rows share stays as it is. Any other would give a row away."""
        exact, is_shared = self.values[at], self.counts[at] >= max(0.02 * self.counts.sum(), 3)
        gaps = np.diff(exact)
        rooms = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)) / 4
        rooms[is_shared] *= 1e-3
        knots = map(roundest, exact.tolist(), (exact - rooms).tolist(), (exact + rooms).tolist())
        return tuple(dict.fromkeys(knots))


def round_numbers(near: float, width: float) -> Iterator[float]:
    """Gives the multiples of ever smaller round units that lie on either side of a number."""
    power = math.ceil(math.log10(width))
    units = (digit * 10.0**at for at in range(power, power - 8, -1) for digit in (5, 1))
    return (
        significant(multiple * unit)
        for unit in units
        for multiple in sorted(
            {math.floor(near / unit), math.ceil(near / unit)}, key=lambda m: abs(m * unit - near)
        )
    )


def roundest(near: float, low: float, high: float) -> float:
    """Gives the number with the fewest digits between the bounds."""
    if not high > low:
        return near
    digits = -math.ceil(math.log10(high - low))
    found = (round(near, places) + 0.0 for places in range(digits, digits + 3))
    return next((each for each in found if low <= each <= high), near)
