"""How columns, values and numbers are written for a reader."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from formsel.errors import listing
from formsel.options.style import ColumnStyle, ReportOptions
from formsel.report.numbers import NumberFormat
from formsel.results import catalogue
from formsel.results.effects import Unit
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL, date_label, label_of, words
from formsel.results.messages import Cases, Columns, Joined, Message, Number, Response, Value
from formsel.results.results import Overview
from formsel.results.variables import Shape, Variable

_DURATIONS = (("year", 365), ("month", 30), ("week", 7), ("day", 1), ("hour", 1 / 24))
_MADE_UP_LEVELS = {MISSING_LEVEL: "phrases.missing", POOLED_LEVEL: "phrases.pooled"}
_LONGEST = 70
_PLAIN = ColumnStyle()


def tidy(name: str) -> str:
    """'Overall.Qual' and 'overallQual' become 'overall qual'; 'R&D Spend' keeps its capitals."""
    parts = words(name)
    is_shouted = name.isupper() and (len(parts) > 1 or len(name) > 5)
    return " ".join(w.lower() if w[1:].islower() or is_shouted else w for w in parts) or name


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    if noun == "person":
        return "people"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def _brief(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 21]}…{text[-20:]}"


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

    @classmethod
    def of(cls, facts: Overview, styles: Mapping[str, ColumnStyle], options: ReportOptions) -> Self:
        """`styles` are the author's, under the table's own names."""
        columns = {name: ColumnStyle(label) for name, label in facts.stored_labels.items()}
        for name, style in styles.items():
            columns[name] = replace(style, label=style.label or facts.stored_labels.get(name, ""))
        for name in facts.percentages:
            style = columns.get(name, _PLAIN)
            if style.unit in ("", "%") and style.times == 1:  # 5% was read as 0.05
                columns[name] = replace(style, unit="%", times=100)
        nouns = options.row, options.rows or plural(options.row)
        numbers, sentences = (
            NumberFormat(options.locale),
            catalogue.with_overrides(options.templates),
        )
        found = cls(facts.response, facts.unit, facts.event, *nouns, columns, numbers, sentences)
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
            if name in slots or name not in catalogue.COMMON_SLOTS:
                return self.written(slots[name])
            return str(getattr(self, name))

        return catalogue.filled(self.sentences[key], slot)

    def sentence(self, key: str, /, **slots: Any) -> str:
        return capitalised(self.say(key, **slots))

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
                return (
                    self.rates(value, *beside)[0]
                    if beside
                    else self.level_of_outcome(value, figures)
                )
            case Value(variable, value):
                return self.value(variable, value)
            case Joined(parts, separator, most):
                texts = map(self.written, parts)
                return listing(texts, most) if separator is None else separator.join(texts)
            case int() | float():
                return self.number(slot)
        return str(slot)

    @property
    def outcome(self) -> str:
        """What the model predicts, as a noun."""
        name = self.label(self.response)
        return self._phrase("rate_of", event=self.happening) if self.unit is Unit.POINTS else name

    @property
    def happening(self) -> str:
        """A yes/no outcome's event."""
        name = self.label(self.response)
        return name if self.event is None else f"{name} “{self.level(self.response, self.event)}”"

    def style(self, name: str) -> ColumnStyle:
        return self.columns.get(name, _PLAIN)

    def label(self, name: str) -> str:
        return self.style(name).label or _brief(tidy(name))

    def labels(self, names: Iterable[str], most: int = 4) -> str:
        return listing(map(self.label, dict.fromkeys(names)), most, "other")

    def level(self, name: str, label: str) -> str:
        usual = self.say(_MADE_UP_LEVELS[label]) if label in _MADE_UP_LEVELS else _brief(label)
        return self.style(name).levels.get(label) or usual

    def _phrase(self, key: str, **slots: str) -> str:
        """Leaves `{outcome}` empty, since these phrases are what it is made of."""
        nouns = {"row": self.row, "rows": self.rows, **slots}
        return catalogue.filled(self.sentences[f"phrases.{key}"], lambda name: nouns.get(name, ""))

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

    def amount(self, name: str, value: float, figures: int = 2, is_gap: bool = False) -> str:
        unit, text = self.style(name).unit, self.number(value * self.style(name).times, figures)
        if unit == "%":
            return self._counted("percentage_point", text) if is_gap else f"{text}%"
        if unit and unicodedata.category(unit[-1]) == "Sc" and self.numbers.currency_leads:
            return f"−{unit}{text[1:]}" if text.startswith("−") else unit + text
        if text == "1" and unit.isalpha() and unit.endswith("s") and len(unit) > 3:
            unit = unit[:-1]
        return f"{text}\N{NO-BREAK SPACE}{unit}" if unit else text

    def rates(self, *probabilities: float) -> list[str]:
        """'52 in 100'; in 1,000 or more where 100 would round a rate or their gap away."""
        least = 1e-4 if any(1e-4 < p < 1 - 1e-4 for p in probabilities) else 1e-7
        sizes = [min(p, 1 - p) for p in probabilities if least < p < 1 - least]
        gap = max(probabilities) - min(probabilities)
        finest = min([*sizes, max(gap, 0.002) if gap else 1])
        base = 10 ** max(2, math.ceil(math.log10(1.5 / finest)))
        return [
            self._phrase("rate", count=self.whole(p * base), base=self.whole(base))
            for p in probabilities
        ]

    def level_of_outcome(self, value: float, figures: int = 2) -> str:
        if self.unit is Unit.POINTS:
            return self.rates(value)[0]
        return self.amount(self.response, value, figures)

    def size(self, value: float, figures: int = 2) -> str:
        """A gap in the outcome, without its direction."""
        if self.unit is Unit.RESPONSE:
            return self.amount(self.response, abs(value), figures, is_gap=True)
        return self.number(abs(value), figures) + ("%" if self.unit is Unit.PERCENT else "")

    def signed(self, value: float, figures: int = 2) -> str:
        return ("−" if value < 0 else "+" if value > 0 else "") + self.size(value, figures)

    def change(self, value: float, brief: bool = False) -> str:
        size = self.size(value)
        if self.unit is Unit.POINTS:
            size = self._counted("point" if brief else "percentage_point", size)
        return self._phrase("lower" if value < 0 else "higher", size=size)

    def _counted(self, noun: str, count: str) -> str:
        return self._phrase(noun if count == "1" else f"{noun}s", count=count)

    def figures_for(self, low: float, high: float) -> int:
        """Two, or as many as it takes to tell the ends of a narrow range apart."""
        return next((n for n in range(2, 7) if self.signed(low, n) != self.signed(high, n)), 2)

    def span(self, low: float, high: float) -> str:
        if low < 0 < high:
            return self._phrase("span", low=self.change(low, True), high=self.change(high, True))
        figures = self.figures_for(low, high)
        near, far = (self.size(end, figures) for end in sorted((low, high), key=abs))
        return self._phrase("span", low=near, high=far)

    def value(self, variable: Variable, value: float, figures: int = 4) -> str:
        name = variable.name
        if variable.shape is Shape.LEVELS:
            label = label_of(variable.as_given(value))
            if variable.levels or label in self.style(name).levels:
                return f"“{self.level(name, label)}”"
            if not variable.is_date and not self.style(name).unit:
                return label
        if variable.is_date:
            return date_label(value).replace("T", " ")
        if variable.holds_years and not self.style(name).unit:
            return f"{value:.0f}"
        # Enough figures to tell the column's values apart, however large their mean.
        spread = variable.spread
        extra = math.log10(abs(value) / spread) if abs(value) > spread > 0 else 0
        return self.amount(name, value, min(figures + int(extra), 15))

    def step(self, variable: Variable, start: float, end: float) -> str:
        """'10% higher', '500 higher', '1 year later'."""
        if variable.is_date:
            days = end - start
            noun, length = next((d for d in _DURATIONS if days >= 0.99 * d[1]), _DURATIONS[-1])
            return self._phrase("later", time=self._counted(noun, self.number(days / length)))
        if variable.shape is Shape.LOGGED and self.style(variable.name).step is None:
            percent = self.number(100 * end / start - 100)
            return self._phrase("twice" if percent == "100" else "higher", size=f"{percent}%")
        if variable.holds_years and "year" in self.label(variable.name).casefold():
            return self._phrase("later", time=self._counted("year", self.number(end - start, 4)))
        return self._phrase("higher", size=self.amount(variable.name, end - start, 4, is_gap=True))
