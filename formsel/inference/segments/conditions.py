"""The conditions that a rule may set on a column, and the rows that meet them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from formsel.data.table import Table
from formsel.design.spec import ModelSpec
from formsel.formula.syntax import Call, Name, spell, walk
from formsel.inference.contrasts.reference_grid import Observed
from formsel.results.labels import POOLED_LEVEL
from formsel.results.segments import Condition
from formsel.results.variables import FEWEST_QUOTED, Shape, Variable
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.rounding import significant

Rule = tuple[Condition, ...]

_SHARES = np.array([0.005, 0.015, 0.03, *np.linspace(0.05, 0.95, 16), 0.97, 0.985, 0.995])
_BESIDE_KNOT = 0.005  # the share of rows by which rounding may move a knot
_MOST_LEVELS = 3
# What a wordier condition must gain over a plain one.
_PRICE_OF_BOUND, _PRICE_OF_LEVEL = 1.15, 1.05


def meets(rule: Rule, table: Table) -> Mask:
    """A value that was filled in meets only the condition that it is missing."""
    inside = np.ones(len(table), dtype=bool)
    for each in rule:
        column = table[each.variable.name]
        filled = np.zeros(len(table), dtype=bool) if column.filled is None else column.filled
        inside &= filled if each.is_missing else ~filled
        if each.levels:
            inside &= np.isin(column.values, each.levels)
        if each.at_least is not None:
            inside &= column.values >= each.at_least
        if each.under is not None:
            inside &= column.values < each.under
    return inside


def price(condition: Condition) -> float:
    if condition.at_least is not None and condition.under is not None:
        return _PRICE_OF_BOUND
    return _PRICE_OF_LEVEL ** max(len(condition.levels) - 1, 0)


def knots_of(spec: ModelSpec) -> dict[str, list[float]]:
    """Gives where each column's steps jump and its curves bend, within pairs too."""
    found: dict[str, list[float]] = {}
    for node in (each for factor in spec.factors.values() for each in walk(factor.node)):
        match node:
            case Call(function="step" | "curve", arguments=(Name(name=name), *_)):
                learnt = spec.evaluator.memory.get(spell(node), {})
                found.setdefault(name, []).extend(learnt.get("cuts") or learnt.get("knots", ()))
    return found


@dataclass(frozen=True, eq=False)
class Bins:
    """A column's rows by level, or between round values. The last bin holds its gaps."""

    variable: Variable
    codes: Ints
    points: Floats
    """The levels, or else the values at which a new bin starts."""
    is_named: Mask | None = None
    """For levels, those that a rule may name."""

    @classmethod
    def of(cls, observed: Observed, knots: Sequence[float]) -> Self:
        variable, column = observed.described, observed.column
        if observed.shape is Shape.LEVELS:
            points, labels, sizes = observed.levels()
            is_named = (sizes >= FEWEST_QUOTED) & (np.array(labels) != POOLED_LEVEL)
            codes, gap = np.searchsorted(points, column.values), len(points)
        else:
            points, is_named = np.unique(list(_cuts(observed, knots))), None
            codes, gap = np.searchsorted(points, column.values, "right"), len(points) + 1
        if column.filled is not None:
            codes[column.filled] = gap
        return cls(variable, codes, points, is_named)

    @property
    def count(self) -> int:
        return len(self.points) + (2 if self.is_named is None else 1)

    def offers(self, sums: Floats) -> tuple[Floats, Floats, Ints]:
        """Gives each condition's sums, its price and its key, from the bins' sums.

        The first two rows of `sums` are the weights and the weighted scores.
        """
        if self.is_named is None:
            (prices, keys), reached = self._bands, np.zeros_like(sums)
            reached[:, 1:] = sums[:, :-1].cumsum(axis=1)
            totals = reached[:, keys[:, 1]] - reached[:, keys[:, 0]]
        else:
            named = np.flatnonzero(self.is_named & (sums[0, :-1] > 0))
            best = named[np.argsort(-sums[1, named] / np.sqrt(sums[0, named]), kind="stable")]
            sizes = np.arange(1, min(len(best), _MOST_LEVELS) + 1)
            totals = sums[:, best[: len(sizes)]].cumsum(axis=1)
            prices, keys = _PRICE_OF_LEVEL ** (sizes - 1), np.full((len(sizes), _MOST_LEVELS), -1)
            for key, size in zip(keys, sizes, strict=True):
                key[:size] = np.sort(best[:size])
        missing = np.full(_MOST_LEVELS, -1)
        return np.hstack([totals, sums[:, -1:]]), np.append(prices, 1), np.vstack([keys, missing])

    @cached_property
    def _bands(self) -> tuple[Floats, Ints]:
        """The price and the key of every run of neighbouring bins."""
        low, high = np.triu_indices(self.count, 1)
        open_ends = (low == 0).astype(int) + (high == self.count - 1)
        prices = np.array([_PRICE_OF_BOUND, 1, np.inf])[open_ends]
        return prices, np.column_stack([low, high, np.full(len(low), -1)])

    def condition(self, key: Ints) -> Condition:
        if self.is_named is not None or key[0] < 0:
            return Condition(self.variable, tuple(self.points[key[key >= 0]].tolist()))
        bounds = [None, *self.points.tolist(), None]
        return Condition(self.variable, (), bounds[key[0]], bounds[key[1]])


def _cuts(observed: Observed, knots: Sequence[float]) -> Iterator[float]:
    """Takes the roundest value between each two neighbouring quantiles, and beside each knot."""
    values, sizes = observed.tally
    edges = values if len(values) <= len(_SHARES) else np.unique(observed.quantiles(_SHARES))
    spans = list(pairwise(edges.tolist()))
    if len(values) > 1:  # a mass at either end, such as the zeros, is a group of its own
        spans += [
            values[at].tolist() for at in ([0, 1], [-2, -1]) if sizes[at].max() > sizes.sum() / 20
        ]
    for knot in (each for each in knots if values[0] < each <= values[-1]):
        at = int(np.searchsorted(values, knot))
        share = sizes[:at].sum() / sizes.sum()
        low, high = observed.quantiles([share - _BESIDE_KNOT, share + _BESIDE_KNOT]).tolist()
        spans.append((min(low, float(values[at - 1])), max(high, float(values[at]))))
    for low, high in spans:
        yield (_first_date if observed.described.is_date else _roundest)(low, high)


def _roundest(low: float, high: float) -> float:
    """Gives the number with the fewest digits that is above `low`, and at most `high`."""
    top = math.ceil(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(top, top - 15, -1):
        for unit in (10.0**power, 10.0**power / 2):
            near = significant(math.floor(high / unit + 1e-9) * unit)
            if low < near <= high:
                return near
    return high


def _first_date(low: float, high: float) -> float:
    """Gives the roundest date above `low` and at most `high`. A year's start beats a month's."""
    moment = np.datetime64(math.floor(high * 86_400), "s")
    for unit in "YMDh":
        days = moment.astype(f"datetime64[{unit}]").astype("datetime64[s]").astype(int) / 86_400
        if low < days:
            return float(days)
    return high
