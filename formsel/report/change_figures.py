"""The figures of a change, rounded alike wherever its report gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from formsel.report.charts.bridges import Leg, bridge_chart
from formsel.report.charts.kinds import Chart
from formsel.report.charts.scales import outcome_scale
from formsel.report.numbers import magnitude, place_for, place_for_rates
from formsel.report.vocabulary import Vocabulary
from formsel.results.changes import ChangeResults, Gaps, Makeup
from formsel.results.effects import Unit
from formsel.results.messages import Columns, Value
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class ChangeFigures:
    changes: ChangeResults
    words: Vocabulary

    @cached_property
    def level_words(self) -> Vocabulary:
        """The level is in the outcome's own units, even where its effects are in percent."""
        is_percent = self.words.unit is Unit.PERCENT
        return replace(self.words, unit=Unit.RESPONSE) if is_percent else self.words

    @cached_property
    def place(self) -> int:
        found, words = self.changes, self.level_words
        change, low, high = (
            words.unit.between(0, x) for x in (found.change, found.low, found.high)
        )
        place = words.place_of(change, low, high, (found.old.mean, found.new.mean))
        return place if self._adds_up(place) else place - 1

    @property
    def _times(self) -> float:
        """It turns the outcome's own numbers into those that are shown."""
        words = self.level_words
        return 100 if words.unit is Unit.POINTS else words.style(words.response).times

    def _adds_up(self, place: int) -> bool:
        """A reader who takes 26% from 36% expects 10 points, and parts that make 10."""
        found = self.changes
        values = found.old.mean, found.new.mean, found.change, found.mix, found.rate
        old, new, change, mix, rate = (round(self._times * x / 10.0**place) for x in values)
        return new - old == change == mix + rate

    @cached_property
    def place_of_parts(self) -> int:
        """Each factor's part is smaller than the change, and may need one more digit."""
        largest = max(abs(x) for each in self.changes.variables for x in (each.mix, each.rate))
        is_small = magnitude(self._times * largest) <= self.place
        return self.place - 1 if is_small else self.place

    def signed(self, change: float, has_unit: bool = False, place: int | None = None) -> str:
        words = self.level_words
        text = words.signed(words.unit.between(0, change), self.place if place is None else place)
        return words.say("phrases.points", count=text) if has_unit and words.is_in_points else text

    @cached_property
    def periods(self) -> list[str]:
        labels = self.changes.old.label, self.changes.new.label
        if all(labels) and labels[0] != labels[1]:
            return list(map(str, labels))
        return [self.words.say("changes.old"), self.words.say("changes.new")]

    def bridge(self, parts: Sequence[tuple[str, float]], caption: str, place: int) -> Chart:
        words = self.words
        total = (self.words.say("changes.total"), self.changes.change)
        legs = [Leg(label, size, self.signed(size, place=place)) for label, size in [*parts, total]]
        legs[-1] = legs[-1]._replace(is_total=True)
        return bridge_chart(
            words.sentence(caption), legs, outcome_scale([0], self.level_words, place)
        )

    @staticmethod
    def digits(means: Sequence[float]) -> int:
        """Gives the significant figures, from two to four, that tell these means apart."""
        return min(max(magnitude(max(map(abs, means))) - place_for(means) + 1, 2), 4)

    def makeup(self, makeup: Makeup) -> tuple[str, str, str]:
        """Gives what is measured, and its value then and now."""
        words = self.words
        variable = makeup.variable
        values = [makeup.old, makeup.new]
        name = Columns([variable.name])
        if makeup.level is not None or variable.is_flag:
            place = place_for_rates([100 * each for each in values])
            old, new = (f"{words.numbers.fixed(100 * each, place)}%" for each in values)
            if makeup.level is None:
                return words.say("changes.share_with", name=name), old, new
            value = Value(variable, makeup.level)
            return words.say("changes.share", value=value, name=name), old, new
        figures = self.digits(values)
        old, new = (
            words.value(variable, round(x))
            if variable.is_date or variable.holds_years
            else words.amount(variable.name, x, figures)
            for x in values
        )
        return words.say("changes.average", name=name), old, new

    def gaps(self, gaps: Gaps) -> tuple[int, list[str]]:
        """Gives the power of ten to which the old gap and the new are rounded, and their texts."""
        known = [each for each in (gaps.old, gaps.new) if each is not None] or [0.0]
        place = self.words.place_of(max(known, key=abs), 0, 0)
        texts = ["–" if x is None else self.words.signed(x, place) for x in (gaps.old, gaps.new)]
        return place, texts
