"""What a block must gain to enter, and which moves `keep`, `max_terms` and hierarchy allow."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from formsel.methods.auto.shapes import Key

# Set by simulation; docs/benchmarks.md gives the false entries on other seeds.
_BASE, _GROWTH, _LOWEST = 0.2, 0.85, 1.0
_FIRST, _FALL = 0.7, 2.5
_FEW, _NARROW = 3, 40
_PAIR_BASE = 1.0
# The least that an entry must explain: of what is left, and of the whole.
_OF_REST, _PAIR_OF_REST, _PAIR_OF_WHOLE = 0.0005, 0.002, 0.0005
_LEAST = 1e-6  # of the whole, for any entry
_BESIDE_TWIN = 0.02
_DOZEN, _OF_WHOLE = 12, 0.0001  # for each entry past a dozen


class Bar(NamedTuple):
    """Two log Bayes factors that a block must reach."""

    chance: float
    """This one is for robust evidence, and guards against luck."""
    useful: float
    """This one keeps out what is real but trifling, as nearly all is among many rows."""


NO_BAR = Bar(-1e300, -1e300)


@dataclass(frozen=True)
class Bars:
    candidates: int
    forced: frozenset[Key] = frozenset()
    most_terms: float = math.inf
    most_pairs: float = math.inf
    offered: frozenset[Key] = frozenset()
    """The pairs that the formula names."""
    typed_margins: Mapping[Key, tuple[Key, ...]] = field(default_factory=dict)
    """The margins of the candidates that are interactions themselves."""

    units: Key | None = None
    """The factor that is always in the search, so that nothing else stands in for its levels."""
    hides_units: bool = False
    """Whether that factor is no term of the model."""

    def margins(self, key: Key) -> tuple[Key, ...]:
        return ((key[0],), (key[1],)) if len(key) > 1 else self.typed_margins.get(key, ())

    def missing_margins(self, key: Key, inside: Collection[Key]) -> list[Key]:
        return [margin for margin in self.margins(key) if margin not in inside]

    def holds(self, key: Key, inside: Collection[Key]) -> bool:
        """Tells whether a block must be in the model, whatever its evidence."""
        wholes = (each for each in inside if len(each) > 1 or self.typed_margins.get(each))
        return (
            key in self.forced or key == self.units or any(key in self.margins(x) for x in wholes)
        )

    def has_room(self, key: Key, inside: Collection[Key]) -> bool:
        if key in self.forced or key == self.units:
            return True
        taken = {*inside, *self.forced} - ({self.units} if self.hides_units else set())
        if len(key) > 1 and sum(len(each) > 1 for each in taken) >= self.most_pairs:
            return False
        return len({*taken, key, *self.margins(key)}) <= self.most_terms

    def may_add_pairs(self, inside: Collection[Key]) -> bool:
        pairs = sum(len(key) > 1 for key in inside)
        is_owed = not self.forced.issubset(inside)
        return is_owed or (
            pairs < self.most_pairs and len(inside) - self.hides_units < self.most_terms
        )

    def of(
        self, key: Key, inside: Collection[Key], rest: float, whole: float, has_twin: bool
    ) -> Bar:
        """Gives the bar as a log Bayes factor.

        `rest` and `whole` are the scaled deviance of the present model and of the empty one.
        """
        size = len({*inside, key, *self.margins(key)})
        of_rest = _BESIDE_TWIN if has_twin else _PAIR_OF_REST if key[1:] else _OF_REST
        of_whole = _LEAST + _OF_WHOLE * max(size - _DOZEN, 0) + _PAIR_OF_WHOLE * len(key[1:])
        kept = _mains(inside) - (len(key) == 1 and key in inside)
        chance = self._against_chance(key, kept, len(self.missing_margins(key, inside)))
        return Bar(chance, max(of_rest * rest, of_whole * whole) / 2)

    @staticmethod
    def least_for_pairs(rest: float) -> float:
        """Gives the log Bayes factor below which no pair is useful."""
        return _PAIR_OF_REST * rest / 2

    def likeliest_pairs(
        self, strengths: Mapping[Key, float], inside: set[Key], count: int
    ) -> list[Key]:
        """Takes rough log Bayes factors. They understate a pair of related variables."""
        hopes, kept = {}, _mains(inside)
        for key, strength in strengths.items():
            missing = len(self.missing_margins(key, inside))
            hope = strength - self._against_chance(key, kept, missing)
            is_expected = key in self.offered or not missing
            if key not in inside and (is_expected or hope > -2):
                hopes[key] = hope
        owed = [key for key in sorted(self.forced) if len(key) > 1 and key not in inside]
        return list(dict.fromkeys([*owed, *sorted(hopes, key=lambda key: -hopes[key])[:count]]))

    def _against_chance(self, key: Key, kept: int, missing: int) -> float:
        """Rises with the number of rivals, and falls as more prove real (Scott and Berger 2010).

        `kept` counts the other main effects inside, and `missing` its margins that are not.
        """
        if len(key) == 1:
            # Among many rivals it falls slowly, or each false entry would let in the next.
            fall = 1 + (_FALL - 1) * min(_NARROW / self.candidates, 1)
            rivals = max(self.candidates - kept, 1) / max(kept - _FEW + 1, 1) ** fall
            return max((_BASE if kept else _FIRST) + _GROWTH * math.log(rivals), _LOWEST) + missing
        rivals = (kept * (kept - 1) / 2, kept * self.candidates, self.candidates**2 / 2)[missing]
        if key in self.offered:
            rivals = min(rivals, len(self.offered))
        return _PAIR_BASE + 1 + math.log(max(rivals, 1)) + missing


def _mains(keys: Collection[Key]) -> int:
    return list(map(len, keys)).count(1)
