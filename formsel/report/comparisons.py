"""The figures of one comparison, in words: its two ends, actual and adjusted, and its gap."""

import math
from dataclasses import dataclass
from typing import Any

from formsel.report import places
from formsel.report.numbers import magnitude, place_for_range
from formsel.report.vocabulary import Vocabulary
from formsel.results.actuals import Group
from formsel.results.effects import Contrast, Difference, Unit
from formsel.results.variables import Variable
from formsel.support.caching import cached_property

Slots = dict[str, Any]
_MANIFOLD = 200  # from this percentage on, a multiple is easier to grasp


def place_of(difference: Difference, words: Vocabulary) -> int:
    means = difference.before, difference.after
    return words.place_of(difference.estimate, difference.low, difference.high, means)


def gap_slots(difference: Difference, words: Vocabulary) -> Slots:
    """Rounds a gap and its range alike."""
    estimate, low, high = difference.estimate, difference.low, difference.high
    if words.unit is Unit.PERCENT and estimate >= _MANIFOLD and low > 0:
        ratios = [1 + each / 100 for each in (estimate, low, high)]
        place = place_for_range(ratios[0], ratios[1], ratios[2], magnitude(ratios[0]) - 1)
        times, least, most = (words.numbers.fixed(each, place) for each in ratios)
        return {
            "size": words.say("phrases.factor", times=times),
            "change": words.say("phrases.times", times=times),
            "than": words.say("phrases.as"),
            "span": words.say("phrases.span", low=least, high=most),
        }
    place = place_of(difference, words)
    is_none = round(abs(estimate) * words.gap_times, -place) == 0
    return {
        "than": words.say("phrases.as" if is_none else "phrases.than"),
        "size": words.size(estimate, place),
        "change": words.say("phrases.same") if is_none else words.change(estimate, place),
        "span": words.span(low, high, place),
    }


def signed_gap(difference: Difference, words: Vocabulary) -> tuple[str, str]:
    """Gives a gap and its range as a table shows them."""
    figures = difference.estimate, difference.low, difference.high
    estimate, low, high = (words.signed(each, place_of(difference, words)) for each in figures)
    return estimate, words.say("phrases.span", low=low, high=high)


@dataclass(frozen=True, eq=False)
class Stop:
    """One end of a comparison."""

    value: float
    adjusted: float
    group: Group | None


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every figure is worded here once, so that a title, its text and its chart cannot disagree."""

    variable: Variable
    contrast: Contrast
    words: Vocabulary
    beyond: Stop | None = None
    """A third value, on the far side of a curve's turn."""
    rounded_as: "Comparison | None" = None

    @cached_property
    def stops(self) -> list[Stop]:
        """The start, the end, and any third value."""
        contrast = self.contrast
        groups = self.contrast.quotable or (None, None)
        ends = [
            Stop(contrast.start, contrast.difference.before, groups[0]),
            Stop(contrast.end, contrast.difference.after, groups[1]),
        ]
        return [*ends, self.beyond] if self.beyond else ends

    @property
    def has_actual(self) -> bool:
        return all(stop.group for stop in self.stops)

    def mean(self, at: int, is_actual: bool) -> float:
        stop = self.stops[at]
        return stop.group.mean if is_actual and stop.group else stop.adjusted

    @cached_property
    def rounding(self) -> int:
        """The power of ten to which every mean of this comparison is rounded."""
        if self.rounded_as is not None:
            return self.rounded_as.rounding
        adjusted, actual = ([self.mean(at, each) for at in (0, 1)] for each in (False, True))
        place = self.words.place_of_means(adjusted)
        # The actual figures need not be told apart, but neither may be rounded away.
        alone = (self.words.place_of_means([each]) + self.words.slack for each in actual)
        return max(min(place, *alone), place - 1)

    def like(self, mean: float) -> str:
        """Writes another value of the outcome, rounded as these are."""
        return self.words.mean(mean, self.rounding) if math.isfinite(mean) else ""

    def text(self, at: int, is_actual: bool) -> str:
        return self.like(self.mean(at, is_actual))

    def place(self, at: int, is_actual: bool, is_first: bool = True, is_terse: bool = False) -> str:
        """Says which rows a stop is for. A terse phrase gives a band's centre with no 'about'."""
        stop, other = self.stops[at], self.stops[1 if at == 0 else 0]
        if is_actual and stop.group:
            return places.of_group(
                self.variable, stop.group, stop.value, other.value, self.words, is_first, is_terse
            )
        return places.at(self.variable, stop.value, self.words, is_first)

    def slots(self, is_actual: bool, order: tuple[int, ...]) -> Slots:
        """Gives the figures of some stops as `first`, `second` and `third`, and their places."""
        found: Slots = {}
        for name, at in zip(("first", "second", "third"), order, strict=False):
            found[name] = self.text(at, is_actual)
            found[f"at_{name}"] = self.place(at, is_actual, name == "first", bool(order[2:]))
        return found

    def bare_ends(self, is_actual: bool, is_terse: bool = False) -> Slots:
        """Gives the two values, if they and the outcome are all numbers with nothing to mark them.

        '60 at 34' would not say which is which.
        """
        variable, words = self.variable, self.words
        is_marked = words.unit is Unit.POINTS or variable.levels or words.calendar_of(variable)
        if is_marked or any(words.style(name).unit for name in (variable.name, words.response)):
            return {}
        ends = [words.value(variable, stop.value) for stop in self.stops[:2]]
        found: Slots = {}
        for at, name in enumerate(("start", "end")):
            forms = {words.say(f"places.{x}", value=ends[at]): x for x in ("number", "about")}
            if (form := forms.get(self.place(at, is_actual, is_terse=is_terse))) is None:
                return {}
            found[name] = words.say(f"places.bare_{form}", value=ends[at])
        return found

    def rows(self, at: int) -> str:
        """Names the rows that a stop's actual figure is counted from, or else its value."""
        stop = self.stops[at]
        if stop.group is None or stop.group.band.is_single:
            return self.words.value(self.variable, stop.value)
        return self.words.band(self.variable, stop.group.band)
