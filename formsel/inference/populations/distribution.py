"""How a variable's values are spread over the rows, told by groups so that no row shows."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.identifiers import are_years
from formsel.data.pseudonyms import is_private
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL
from formsel.results.variables import Shape, Variable
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Ints
from formsel.support.rounding import significant

MOST_GROUPS = 32
_FEWEST_IN_GROUP = 5
_FIGURES = 8
_WITHIN_GROUP = np.array([-0.75, -0.25, 0.25, 0.75])


@dataclass(frozen=True)
class Distribution:
    """All its shares add up to one. A number's gaps are its only level."""

    levels: dict[str, float]
    shares: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)
    deviations: list[float] = field(default_factory=list)
    is_date: bool = False
    is_whole: bool = False
    holds_years: bool = False

    @classmethod
    def of_levels(cls, column: Column, batch: Batch, fewest: int, most: int) -> Self:
        """Names at most so many levels, each of at least so many cases, and pools the others."""
        labels = [MISSING_LEVEL, *column.levels]
        cases, heads = (
            np.bincount(column.values + 1, each, len(labels)) for each in (batch.cases, batch.heads)
        )
        large = np.sort(np.argsort(-cases, kind="stable")[:most]).tolist()
        named = [x for x in large if heads[x] >= fewest and not is_private(labels[x], heads[x])]
        shares = {labels[at]: float(cases[at] / cases.sum()) for at in named}
        if rest := float(np.delete(cases, named).sum() / cases.sum()):
            shares[POOLED_LEVEL] = shares.get(POOLED_LEVEL, 0) + rest
        return cls({label: significant(share, _FIGURES) for label, share in shares.items()})

    @classmethod
    def of_numbers(cls, column: Column, batch: Batch, most: int) -> Self:
        is_known = np.isfinite(column.values)
        if column.filled is not None:
            is_known &= ~column.filled
        shares = batch.cases / batch.cases.sum()
        levels = (
            {}
            if is_known.all()
            else {MISSING_LEVEL: significant(shares[~is_known].sum(), _FIGURES)}
        )
        if batch.heads[is_known].sum() < _FEWEST_IN_GROUP:
            return cls({POOLED_LEVEL: 1.0})
        values, codes = np.unique(column.values[is_known], return_inverse=True)
        groups = _groups(np.bincount(codes, batch.heads[is_known]).astype(float), most)
        weights = np.bincount(codes, shares[is_known])
        sizes = np.bincount(groups, weights)
        lowest = values[np.searchsorted(groups, np.arange(len(sizes)))]
        means = lowest + np.bincount(groups, weights * (values - lowest[groups])) / sizes
        variances = np.bincount(groups, weights * (values - means[groups]) ** 2) / sizes
        digits = 6 - math.floor(math.log10(np.ptp(values) or 1))
        return cls(
            levels,
            [significant(each, _FIGURES) for each in sizes],
            [round(mean, digits) for mean in means.tolist()],
            [significant(each, 2) for each in np.sqrt(variances)],
            column.kind is Kind.DATE,
            bool((values == np.floor(values)).all()),
            bool(are_years(values)),
        )

    @property
    def mean(self) -> float:
        return float(np.average(self.means, weights=self.shares))

    @property
    def span(self) -> tuple[float, float]:
        """It reaches about as far as the outermost groups do."""
        return self.means[0] - 2 * self.deviations[0], self.means[-1] + 2 * self.deviations[-1]

    def points(self) -> tuple[Floats, Floats]:
        """Gives values and their shares. A group is spread evenly, as a step may cut through it."""
        means = np.array(self.means)
        apart = np.diff(means, prepend=-np.inf, append=np.inf)
        reach = np.min([math.sqrt(3) * np.array(self.deviations), apart[:-1], apart[1:]], axis=0)
        values = means[:, None] + reach[:, None] * _WITHIN_GROUP
        return values.ravel(), np.repeat(self.shares, len(_WITHIN_GROUP)) / len(_WITHIN_GROUP)

    def described(self, name: str, shape: Shape) -> Variable:
        """Gives a number as a report needs to know it."""
        low, high = self.span
        flags = self.is_date, self.is_whole, self.holds_years
        bulk, is_flag = (self.means[0], self.means[-1]), self.is_whole and (low, high) == (0, 1)
        return Variable(name, shape, (), *flags, high - low, bulk, is_flag)


def slice_means(weights: Floats, values: Floats, shares: Floats) -> Floats:
    """Cuts a sequence of weighted values into slices of these relative sizes, and averages each."""
    reached, totals, cuts = (
        np.append(0, np.cumsum(x)) for x in (weights, weights * values, shares)
    )
    cuts *= reached[-1] / cuts[-1]
    return np.asarray(np.diff(np.interp(cuts, reached, totals)) / np.diff(cuts))


def _groups(heads: Floats, most: int) -> Ints:
    """Numbers the runs of sorted values that make groups of about equal size."""
    reached = np.cumsum(heads)
    size = max(_FEWEST_IN_GROUP, reached[-1] / most if len(heads) > MOST_GROUPS else 0)
    starts, done = np.zeros(len(heads), dtype=np.intp), 0.0
    while (last := int(np.searchsorted(reached, done + size * (1 - 1e-9)))) < len(heads) - 1:
        if reached[-1] - (done := reached[last]) < _FEWEST_IN_GROUP:
            break
        starts[last + 1] = 1
    return np.cumsum(starts)
