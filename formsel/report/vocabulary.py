"""How columns, values and numbers are written for a reader."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from formsel.errors import listing
from formsel.options.style import ColumnStyle, ReportOptions
from formsel.report import english
from formsel.report.english import capitalised
from formsel.report.numbers import (
    NumberFormat,
    magnitude,
    place_for,
    place_for_range,
    place_for_rates,
)
from formsel.results import catalogue
from formsel.results.actuals import Band
from formsel.results.aspects import Aspect
from formsel.results.effects import Unit
from formsel.results.labels import (
    MISSING_LEVEL,
    MONTHS,
    POOLED_LEVEL,
    WEEKDAYS,
    date_label,
    label_of,
    truth_of,
    words,
)
from formsel.results.messages import (
    Cases,
    Columns,
    Joined,
    Message,
    Number,
    Response,
    Value,
    Within,
)
from formsel.results.ordering import month_of, weekday_of
from formsel.results.periods import in_largest_unit
from formsel.results.results import Naming
from formsel.results.variables import Shape, Variable
from formsel.support.caching import cached_property

_MADE_UP_LEVELS = {MISSING_LEVEL: "phrases.missing", POOLED_LEVEL: "phrases.pooled"}
_DEATHS = {"death", "dead", "died", "deceased", "mortality"}
_PLAIN_TIME = re.compile(r"time|stop|^(end|exit|t\d?)$|\W", re.IGNORECASE)
_PLAIN = ColumnStyle()
_SPACE = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True)
class Vocabulary:
    response: str
    unit: Unit
    event: str | None = None
    row: str = "case"
    rows: str = "cases"
    columns: Mapping[str, ColumnStyle] = field(default_factory=dict)
    numbers: NumberFormat = field(default_factory=NumberFormat)
    sentences: catalogue.Catalogue = field(default_factory=catalogue.standard)
    event_phrase: str = ""
    aspect: Aspect | None = None

    @classmethod
    def of(cls, facts: Naming, styles: Mapping[str, ColumnStyle], options: ReportOptions) -> Self:
        """`styles` are the author's, under the table's own names."""
        columns = _styles(facts, styles)
        nouns = options.row, options.rows or english.plural(options.row)
        sentences = catalogue.with_overrides(options.templates, options.sentences)
        numbers, phrase = NumberFormat(options.locale), options.event_phrase
        found = cls(
            facts.response,
            facts.unit,
            facts.event,
            *nouns,
            columns,
            numbers,
            sentences,
            phrase,
            facts.aspect,
        )
        is_one_date = len({date for _, date in facts.cycles.values()}) == 1
        for name, (cycle, date) in facts.cycles.items():
            label = found.say(f"phrases.cycles.{cycle}")
            if not is_one_date:
                label = found.say("phrases.cycles.of", cycle=label, date=found.label(date))
            style = columns.get(name, _PLAIN)
            columns[name] = replace(style, label=style.label or label)
        return found

    def say(self, key: str, /, **slots: Any) -> str:
        """Gives the catalogue's text for a key, with each slot written as its type asks."""

        def slot(name: str) -> str:
            if name in slots:
                return self.written(slots[name])
            if name in catalogue.COMMON_SLOTS:
                return str(getattr(self, name))
            return self.verb(name, self.outcome)

        return catalogue.filled(self.sentences[key], slot)

    def sentence(self, key: str, /, **slots: Any) -> str:
        return capitalised(self.say(key, **slots))

    def verb(self, name: str, subject: str) -> str:
        return self.sentences[f"verbs.{name}"].split("|")[-english.is_plural(subject)]

    def written(self, slot: Any) -> str:
        match slot:
            case Message():
                return self.say(slot.key, **slot.slots)
            case catalogue.Note():
                return self.say(f"reading.{slot.key}", **slot.slots)
            case Columns(names, most):
                return self.labels(names, most)
            case Number(value, figures):
                return self.number(value, figures) if math.isfinite(value) else "–"
            case Cases(value):
                return self.count(value)
            case Response(value, figures, beside):
                if beside or self.unit is Unit.POINTS:
                    return self.means(value, *beside)[0]
                return self.amount(self.response, value, figures)
            case Value(variable, value):
                return self.value(variable, value)
            case Within(variable, band):
                return self.band(variable, band)
            case Joined(parts, separator, most):
                texts = map(self.written, parts)
                return listing(texts, most) if separator is None else separator.join(texts)
            case int() | float():
                return self.number(slot)
        return str(slot)

    @cached_property
    def outcome(self) -> str:
        """What the model predicts, as a noun."""
        return self._of_event("outcome") if self.unit is Unit.POINTS else self.label(self.response)

    @property
    def happening(self) -> str:
        """The rows that have a yes/no outcome's event, as a noun that can follow 'all'."""
        return self._of_event("happening")

    def about(self, event: str | None) -> Self:
        """Gives the words for the figures of one class, if there are several."""
        return self if event in (None, self.event) else replace(self, event=event, event_phrase="")

    def period(self, time: float) -> str:
        """Gives 'after 2 years', or 'at tenure 24' if the unit of time is not known."""
        assert self.aspect is not None
        count, unit = in_largest_unit(time, self.aspect.unit)
        if not unit:
            value = self.amount(self.aspect.time, time, 6)
            return self._phrase("phrases.at_time", name=self.clock, value=value)
        return self._counted(f"after_{unit}", self.number(count, 6))

    @property
    def clock(self) -> str:
        """What the time to an event is called. A name such as 'stop' or 'futime' says no more."""
        assert self.aspect is not None
        name = self.aspect.time
        is_plain = _PLAIN_TIME.search(name) and not self.style(name).label
        return self._phrase("phrases.time") if is_plain else self.label(name)

    def _of_aspect(self, aspect: Aspect, form: str) -> str:
        if aspect.kind == "survival":
            named = {word.casefold() for word in words(f"{aspect.column} {self.event}")}
            kind = "alive" if named & _DEATHS else "there"
            return self._phrase(f"outcomes.{kind}.{form}", period=self.period(aspect.horizon))
        level = self.level(self.response, str(self.event))
        is_top = aspect.kind == "top" and self.event != aspect.classes[-1]
        is_number = level.replace(".", "").lstrip("-").isdecimal()
        kind = ("score" if is_number else "level") + "_or_above" * is_top
        return self._phrase(f"outcomes.{kind}.{form}", name=self.label(self.response), level=level)

    def _of_event(self, form: str) -> str:
        if self.aspect is not None and not self.event_phrase:
            return self._of_aspect(self.aspect, form)
        label = self.label(self.response)
        level = "" if self.event is None else self.level(self.response, self.event)
        truth = self.event is None or truth_of(level)
        if self.event_phrase:
            kind, label = "phrase", self.event_phrase
        elif truth is None and not (level.replace(" ", "").isalpha() and not level.isupper()):
            kind = "level"
        else:
            kind, name = english.event_noun(label if truth is not None else level.lower())
            if truth is None and kind in ("thing", "clause"):
                kind = "marked" if english.is_vague(label) else "level"
            elif truth is False:
                kind = "without" if kind in ("thing", "event", "rate") else "level"
            elif truth and english.is_vague(label) and kind != "rate":
                kind, level = "level", level or "1"
            label = label if kind == "level" else name
        slots = {"name": label, "names": english.plural(label), "level": level}
        return self._phrase(f"outcomes.{kind}.{form}", **slots)

    def style(self, name: str) -> ColumnStyle:
        return self.columns.get(name, _PLAIN)

    def label(self, name: str) -> str:
        return self.style(name).label or english.tidy(name)

    def labels(self, names: Iterable[str], most: int = 4) -> str:
        return listing(map(self.label, dict.fromkeys(names)), most, "other")

    def level(self, name: str, label: str) -> str:
        if own := self.style(name).levels.get(label):
            return own
        return (
            self.say(_MADE_UP_LEVELS[label])
            if label in _MADE_UP_LEVELS
            else english.tidy_level(label)
        )

    def _phrase(self, key: str, **slots: str) -> str:
        """Leaves `{outcome}` empty, since these phrases are what it is made of."""
        nouns = {"row": self.row, "rows": self.rows, **slots}
        return catalogue.filled(self.sentences[key], lambda name: nouns.get(name, ""))

    def number(self, value: float, figures: int = 2) -> str:
        return self.numbers.rounded(value, figures)

    def whole(self, value: float) -> str:
        return self.number(round(value), 15)

    def percent(self, share: float) -> str:
        if 0 < share < 0.005:
            return "<1%"
        return ">99%" if 0.995 <= share < 1 else f"{share:.0%}".replace("-", "−")

    def count(self, cases: float) -> str:
        return f"{self.whole(cases)} {self.row if round(cases) == 1 else self.rows}"

    def is_money(self, name: str) -> bool:
        unit = self.style(name).unit
        return bool(unit) and unicodedata.category(unit[-1]) == "Sc"

    def amount(self, name: str, value: float, figures: int = 2, is_gap: bool = False) -> str:
        shown = value * self.style(name).times
        text = self.number(shown, figures)
        if self.is_money(name) and float(f"{shown:.{figures}g}") % 1 and abs(shown) >= 0.01:
            text = self.numbers.fixed(shown, -2)
        return self._with_unit(name, text, is_gap)

    def _fixed(self, name: str, shown: float, place: int, is_gap: bool = False) -> str:
        place = -2 if place == -1 and self.is_money(name) else place
        return self._with_unit(name, self.numbers.fixed(shown, place), is_gap)

    def _with_unit(self, name: str, text: str, is_gap: bool) -> str:
        unit = self.style(name).unit
        if unit == "%":
            return self._counted("percentage_point", text) if is_gap else f"{text}%"
        if self.is_money(name) and self.numbers.currency_leads:
            return f"−{unit}{text[1:]}" if text.startswith("−") else unit + text
        if text == "1" and unit.isalpha() and unit.endswith("s") and len(unit) > 3:
            unit = unit[:-1]
        return f"{text}{_SPACE}{unit}" if unit else text

    def means(self, *values: float) -> list[str]:
        """Writes values of the outcome, all rounded alike."""
        return [self.mean(each, self.place_of_means(values)) for each in values]

    def place_of_means(self, values: Sequence[float]) -> int:
        style = self.style(self.response)
        shown = [each * (100 if self.unit is Unit.POINTS else style.times) for each in values]
        is_rate = style.unit == "%" and 0 <= min(shown) <= max(shown) <= 100
        return place_for_rates(shown) if is_rate or self.unit is Unit.POINTS else place_for(shown)

    def mean(self, value: float, place: int) -> str:
        if self.unit is Unit.POINTS:
            return f"{self.numbers.fixed(100 * value, 0 if value in (0, 1) else place)}%"
        return self._fixed(self.response, value * self.style(self.response).times, place)

    def size(self, gap: float, place: int | None = None, is_bare: bool = False) -> str:
        """Writes a gap in the outcome without its direction. A bare one leaves out 'points'."""
        shown = abs(gap) * self.gap_times
        place = magnitude(shown) - 1 if place is None else place
        text = self.numbers.fixed(shown, place)
        if self.unit is Unit.PERCENT:
            return f"{text}%"
        if not self.is_in_points:
            is_money = self.is_money(self.response)
            return self._fixed(self.response, shown, place) if is_money or not is_bare else text
        return text if is_bare else self._counted("percentage_point", text)

    @property
    def is_in_points(self) -> bool:
        """Whether a gap in the outcome is one between percentages."""
        is_percentage = self.style(self.response).unit == "%"
        return self.unit is Unit.POINTS or (self.unit is Unit.RESPONSE and is_percentage)

    @property
    def gap_heading(self) -> str:
        return self.say("phrases.gap_in_points" if self.is_in_points else "phrases.gap")

    @property
    def gap_times(self) -> float:
        return self.style(self.response).times if self.unit is Unit.RESPONSE else 1

    def place_of(
        self, estimate: float, low: float, high: float, means: Sequence[float] = ()
    ) -> int:
        """Gives the power of ten for a gap and its range: that of its `means`, if it can."""
        estimate, low, high = (each * self.gap_times for each in (estimate, low, high))
        size = max(abs(estimate), (high - low) / 4)
        first = magnitude(size) - 1
        if means and self.unit is not Unit.PERCENT:
            first = self.place_of_means(means)
        elif self.unit is not Unit.RESPONSE and size >= 3:
            first = max(first, 0)
        return place_for_range(estimate, low, high, first)

    def signed(self, gap: float, place: int | None = None) -> str:
        size = self.size(gap, place, is_bare=True)
        return size if _is_zero(size) else ("−" if gap < 0 else "+") + size

    def change(self, gap: float, place: int | None = None, is_bare: bool = False) -> str:
        size = self.size(gap, place, is_bare)
        return self._phrase("phrases.lower" if gap < 0 else "phrases.higher", size=size)

    def span(self, low: float, high: float, place: int) -> str:
        if low < 0 < high:
            is_bare = self.is_in_points and not _is_zero(self.size(low, place, is_bare=True))
            lower, upper = self._end(low, place, False), self._end(high, place, is_bare)
            return self._phrase("phrases.span", low=lower, high=upper)
        near, far = (self.size(end, place, is_bare=True) for end in sorted((low, high), key=abs))
        if low * high and _is_zero(near):
            near = self._phrase("phrases.barely", zero=self.size(0, 0, is_bare=True))
        return self._phrase("phrases.span", low=near, high=far)

    def _end(self, gap: float, place: int, is_bare: bool) -> str:
        """Writes one end of a range that holds zero."""
        if _is_zero(self.size(gap, place, is_bare=True)):
            return self._phrase("phrases.level")
        return self.change(gap, place, is_bare)

    def _counted(self, noun: str, count: str) -> str:
        return self._phrase(f"phrases.{noun}" if count == "1" else f"phrases.{noun}s", count=count)

    def calendar_of(self, variable: Variable) -> str:
        """Gives 'hour', 'weekday', 'month', 'year' or 'date' if its values are such, or else ''."""
        labels = [each for each in variable.levels if each not in _MADE_UP_LEVELS]
        for kind, position_of in (("month", month_of), ("weekday", weekday_of)):
            if labels and all(position_of(each) is not None for each in labels):
                return kind
        label, (low, high) = self.label(variable.name), variable.bulk
        if variable.is_date or self.style(variable.name).unit:
            return "date" if variable.is_date else ""
        if labels:
            is_clock = all(each[2:] == ":00" for each in labels)
            numbers = [int(each) for each in labels if each.isascii() and each.isdigit()]
            if is_clock or len(numbers) < len(labels):
                return "hour" if is_clock else ""
            low, high = min(numbers), max(numbers)
        if not variable.is_whole:
            return ""
        if label.split(" ")[-1] in ("hour", "hr") and 0 <= low < 13 < high <= 23:
            return "hour"
        if label.split(" ")[-1] == "month" and 1 <= low < high <= 12 and variable.spread <= 11:
            return "month" if variable.levels or variable.spread + 1 >= high else ""
        return "year" if variable.holds_years and "year" in label.casefold() else ""

    def value(self, variable: Variable, value: float, figures: int = 4) -> str:
        name, calendar = variable.name, self.calendar_of(variable)
        label = label_of(variable.as_given(value))
        if variable.shape is Shape.LEVELS and label in self.style(name).levels:
            return self.level(name, label)
        if calendar in ("hour", "month") and label.isascii() and label.isdigit():
            return f"{int(label):02}:00" if calendar == "hour" else MONTHS[(int(label) - 1) % 12]
        if variable.is_flag and (truth := truth_of(label)) is not None:
            return self.say("phrases.yes" if truth else "phrases.no")
        if variable.levels:
            if calendar in ("month", "weekday") and label not in _MADE_UP_LEVELS:
                names, position_of = (
                    (MONTHS, month_of) if calendar == "month" else (WEEKDAYS, weekday_of)
                )
                return names[position_of(label) or 0]
            return self.level(name, label)
        if variable.is_date:
            return date(value)
        if not self.style(name).unit and (variable.holds_years or variable.shape is Shape.LEVELS):
            return f"{value:.0f}" if variable.holds_years else label
        # Enough figures to tell the column's values apart, however large their mean.
        spread = variable.spread
        extra = math.log10(abs(value) / spread) if abs(value) > spread > 0 else 0
        return self.amount(name, value, min(figures + int(extra), 15))

    def heading(self, variable: Variable, value: float) -> str:
        """Gives a value that stands alone, with a capital unless the levels are codes."""
        text, labels = self.value(variable, value), variable.levels[:60]
        are_codes = all(len(x) <= 3 or any(map(str.isdigit, x)) for x in labels) and bool(labels)
        return text if are_codes and not variable.is_flag else capitalised(text)

    def band(self, variable: Variable, band: Band) -> str:
        """Gives '5', '4 to 6', 'under 250' or '250 or more'."""
        low, high, is_closed = band
        if not is_closed and variable.is_whole and not variable.is_date and math.isfinite(low):
            high, is_closed = (math.ceil(high) - 1 if math.isfinite(high) else high), True
        ends = {"low": low, "high": high}
        slots = {key: self.value(variable, x, 6) for key, x in ends.items() if math.isfinite(x)}
        if len(slots) == 2 and low < high and not self.is_money(variable.name):
            slots["low"] = slots["low"].removesuffix(_SPACE + self.style(variable.name).unit)
        kind = "one" if low == high else "_".join(slots) or "any"
        kind += "" if is_closed or "high" not in slots else "_open"
        group = "times" if self.calendar_of(variable) else "numbers"
        return self._phrase(f"bands.{group}.{kind}", **slots)


def _is_zero(text: str) -> bool:
    return not any(digit in text for digit in "123456789")


def date(days: float, finest: str = "minute") -> str:
    """Gives '5 Mar 2024', which reads alike in every country, with any time of day."""
    day, _, time = date_label(days).partition("T")
    year, month, number = day.rsplit("-", 2)
    text = _SPACE.join([str(int(number)), MONTHS[int(month) - 1][:3], year][finest == "month" :])
    return f"{text} {time[:5]}" if time and finest == "minute" else text


def _styles(facts: Naming, given: Mapping[str, ColumnStyle]) -> dict[str, ColumnStyle]:
    """The author's words come first, then those stored in the file, then what a name shows."""
    parted = {name: english.split_unit(name) for name in facts.names}
    uses = Counter(label for label, _ in parted.values())
    found = {
        name: ColumnStyle(label, unit)
        for name, (label, unit) in parted.items()
        if unit and uses[label] == 1 and name not in facts.stored_labels
    }
    found |= {name: ColumnStyle(label) for name, label in facts.stored_labels.items()}
    for name, style in given.items():
        own = found.get(name, _PLAIN)
        unit = style.unit or (own.unit if style.times == 1 else "")
        found[name] = replace(style, label=style.label or own.label, unit=unit)
    for name in facts.percentages:
        style = found.get(name, _PLAIN)
        if style.unit in ("", "%") and style.times == 1:  # 5% was read as 0.05
            found[name] = replace(style, unit="%", times=100)
    return found
