"""A beam search for subgroups, which weighs a gap by the root of their size (Klösgen 1996)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from formsel.data.table import Table
from formsel.inference.segments.comparison import Outcomes
from formsel.inference.segments.conditions import Bins, Rule, meets, price
from formsel.results.segments import Condition
from formsel.results.variables import FEWEST_QUOTED
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property
from formsel.support.rounding import significant

_MOST_CONDITIONS, _BEAM, _BRANCHES, _MOST_LEADERS = 3, 8, 3, 7
_LEAST_SHARE, _MOST_OVERLAP = 0.005, 0.5
_MOST_SHARE, _MOST_SHARE_OF_LEVELS = 0.4, 0.55  # either level of an even split may stand out
_CLEAR_Z = 2.5
_EARNED_Z = {2: 2.5, 3: 3.0}  # which each of so many conditions must reach
# A further condition must raise the quality by this factor, or by the second if the rows that it
# excludes stand out too.
_PRICE, _PRICE_OF_EXCLUDING = 1.1, 1.5


class Lead(NamedTuple):
    rule: Rule
    sign: int
    """It is 1 for a high group, and -1 for a low one."""
    quality: float
    """It is net of the price of the rule's length."""


def without(rule: Rule, condition: Condition) -> Rule:
    return tuple(each for each in rule if each != condition)


def quality(total: Floats | float, share: Floats | float) -> Floats:
    """Takes a group's share of the weight, and its weighted sum of centred outcomes."""
    return np.asarray(total / np.sqrt(np.maximum(share * (1 - share), 1e-12)))


@dataclass(frozen=True, eq=False)
class RuleSearch:
    table: Table
    outcomes: Outcomes
    columns: Mapping[str, Bins]
    _members: dict[Condition, Mask] = field(default_factory=dict)

    def leaders(self) -> list[Lead]:
        """Gives the best rules that each stand out among the rows which no earlier one holds."""
        pool = [each for sign in (1, -1) for each in self._grown(sign)]
        is_yes_no, found = self.outcomes.is_yes_no, list[Lead]()
        covered = np.zeros(len(self.table), dtype=bool)
        for lead in sorted(pool, key=lambda x: (is_yes_no and x.sign < 0, -x.quality)):
            if (
                len(found) < _MOST_LEADERS
                and self.is_new(lead, found)
                and self._adds(lead, covered)
            ):
                found.append(lead)
                covered |= self.rows(lead.rule)
        return found

    def shorter(self, lead: Lead) -> list[Lead]:
        """Gives the rules with one condition fewer that stand out too, the best first."""
        rules = (without(lead.rule, each) for each in lead.rule if lead.rule[1:])
        leads = (self._lead(rule, lead.sign) for rule in rules)
        nothing = np.zeros(len(self.table), dtype=bool)
        return sorted((x for x in leads if self._adds(x, nothing)), key=lambda x: -x.quality)

    def is_new(self, lead: Lead, earlier: Sequence[Lead]) -> bool:
        """A rule repeats one that reads the same columns, or that holds many of the same rows."""
        own, names = self.rows(lead.rule), {each.variable.name for each in lead.rule}
        for other in (each for each in earlier if each.sign == lead.sign):
            rows = self.rows(other.rule)
            shared, sizes = self._shares @ (own & rows), (self._shares @ own, self._shares @ rows)
            is_alike = names == {each.variable.name for each in other.rule}
            if is_alike or shared > _MOST_OVERLAP * min(sizes):
                return False
        return True

    def rows(self, rule: Rule) -> Mask:
        for each in rule:
            if each not in self._members:
                self._members[each] = meets((each,), self.table)
        every = np.ones(len(self.table), dtype=bool)
        return reduce(np.logical_and, (self._members[each] for each in rule), every)

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.outcomes.weights / self.outcomes.weights.sum())

    @cached_property
    def _scores(self) -> Floats:
        return self._shares * (self.outcomes.y - self.outcomes.centre) / self.outcomes.spread

    @cached_property
    def _figures(self) -> Floats:
        return np.array([self._shares, self._scores, self.outcomes.sampling.repeats])

    def _quality(self, rule: Rule, sign: int) -> float:
        share, total = (self._figures[:2] @ self.rows(rule).astype(float)).tolist()
        return float(quality(sign * total, share))

    def _lead(self, rule: Rule, sign: int) -> Lead:
        cost = _PRICE ** (len(rule) - 1) * math.prod(map(price, rule))
        # Rounded, so that the earlier of two equal rules wins.
        return Lead(rule, sign, significant(self._quality(rule, sign) / cost, 7))

    def _adds(self, lead: Lead, covered: Mask) -> bool:
        rows, outcomes = self.rows(lead.rule), self.outcomes
        fresh, others = rows & ~covered, ~rows & ~covered
        return bool(
            self._shares @ rows <= _MOST_SHARE_OF_LEVELS
            and lead.sign * outcomes.z(fresh, others) > _CLEAR_Z
            and outcomes.stands_out(fresh, others)
        )

    def _grown(self, sign: int) -> Iterator[Lead]:
        """A rule that has not earned its conditions may still lead to one that has."""
        beam, seen = [Lead((), sign, 0.0)], set[frozenset[Condition]]()
        for _ in range(_MOST_CONDITIONS):
            grown = []
            for lead in (each for parent in beam for each in self._extended(parent)):
                if frozenset(lead.rule) not in seen:
                    seen.add(frozenset(lead.rule))
                    grown.append(lead)
            grown.sort(key=lambda each: -each.quality)
            yield from filter(self._earns_conditions, grown)
            beam = grown[:_BEAM]

    def _extended(self, parent: Lead) -> list[Lead]:
        """Gives the best further condition on each of the most telling columns."""
        rule, sign = parent.rule, parent.sign
        used = {each.variable.name for each in rule}
        offers = self._best([x for name, x in self.columns.items() if name not in used], rule, sign)
        leads = [self._lead((*rule, each), sign) for each in offers]
        leads = sorted((x for x in leads if x.quality > parent.quality), key=lambda x: -x.quality)
        return list(map(self._refined, leads[:_BRANCHES])) if rule else leads

    def _refined(self, lead: Lead) -> Lead:
        """The earlier conditions were chosen without the last, so each is chosen again."""
        for at, old in enumerate(lead.rule[:-1]):
            column, others = self.columns[old.variable.name], without(lead.rule, old)
            for new in self._best([column], others, lead.sign):
                other = self._lead((*lead.rule[:at], new, *lead.rule[at + 1 :]), lead.sign)
                lead = max(lead, other, key=lambda each: each.quality)
        return lead

    def _best(self, columns: Sequence[Bins], rule: Rule, sign: int) -> Iterator[Condition]:
        """Gives the best further condition on each column that has one."""
        rows = np.flatnonzero(self.rows(rule))
        figures = self._figures.take(rows, axis=1) * [[1], [sign], [1]]
        for column in columns:
            codes = column.codes[rows]
            sums = np.array([np.bincount(codes, each, column.count) for each in figures], float)
            (share, total, size), prices, keys = column.offers(sums)
            most = _MOST_SHARE if column.is_named is None else _MOST_SHARE_OF_LEVELS
            allowed = (size >= FEWEST_QUOTED) & (share >= _LEAST_SHARE) & (share <= most)
            qualities = (quality(total, share) * allowed / prices).round(9)
            if qualities[best := int(qualities.argmax())] > 0:
                yield column.condition(keys[best])

    def _earns_conditions(self, lead: Lead) -> bool:
        rule, sign, rows = lead.rule, lead.sign, self.rows(lead.rule)
        own, z = self._quality(rule, sign), self.outcomes.z
        for shorter in (without(rule, each) for each in rule if rule[1:]):
            wider, gain = self.rows(shorter), own / max(self._quality(shorter, sign), 1e-300)
            excluded = wider & ~rows
            if gain < _PRICE or sign * z(rows, excluded) < _EARNED_Z[len(rule)]:
                return False
            if gain < _PRICE_OF_EXCLUDING and sign * z(excluded, ~wider) > _CLEAR_Z:
                return False
        return True
