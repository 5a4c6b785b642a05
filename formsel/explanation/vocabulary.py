"""How columns, values and numbers are written for a reader."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from formsel.errors import listing
from formsel.explanation.numbers import NumberFormat
from formsel.explanation.probe import Unit
from formsel.explanation.settings import Shape, Variable
from formsel.options import ColumnStyle
from formsel.tables.column import Kind, date_label, label_of
from formsel.tables.gaps import MISSING_LEVEL, POOLED_LEVEL
from formsel.tables.identifiers import are_years
from formsel.tables.naming import words

_DURATIONS = (("year", 365), ("month", 30), ("week", 7), ("day", 1), ("hour", 1 / 24))
_MADE_UP_LEVELS = {MISSING_LEVEL: "not recorded", POOLED_LEVEL: "other (pooled)"}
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

    @property
    def outcome(self) -> str:
        """What the model predicts, as a noun."""
        name = self.label(self.response)
        return f"the rate of {self.happening}" if self.unit is Unit.POINTS else name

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
        return self.style(name).levels.get(label) or _MADE_UP_LEVELS.get(label) or _brief(label)

    def number(self, value: float, figures: int = 2) -> str:
        return self.numbers.rounded(value, figures)

    def whole(self, value: float) -> str:
        return self.number(round(value), 15)

    def percent(self, share: float) -> str:
        return (
            "<1%"
            if 0 < share < 0.005
            else ">99%"
            if 0.995 <= share < 1
            else f"{share:.0%}".replace("-", "−")
        )

    def count(self, cases: float) -> str:
        return f"{self.whole(cases)} {self.row if round(cases) == 1 else self.rows}"

    def amount(self, name: str, value: float, figures: int = 2, is_gap: bool = False) -> str:
        unit, text = self.style(name).unit, self.number(value * self.style(name).times, figures)
        if unit == "%":
            return text + (" percentage point" + "s" * (text != "1") if is_gap else "%")
        if unit and unicodedata.category(unit[-1]) == "Sc" and self.numbers.currency_leads:
            return "−" * text.startswith("−") + unit + text.removeprefix("−")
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
        return [f"{self.whole(p * base)} in {self.whole(base)}" for p in probabilities]

    def level_of_outcome(self, value: float, figures: int = 2) -> str:
        if self.unit is Unit.POINTS:
            return self.rates(value)[0]
        return self.amount(self.response, value, figures)

    def size(self, value: float, figures: int = 2) -> str:
        """A gap in the outcome, without its direction."""
        if self.unit is Unit.RESPONSE:
            return self.amount(self.response, abs(value), figures, is_gap=True)
        return self.number(abs(value), figures) + "%" * (self.unit is Unit.PERCENT)

    def signed(self, value: float, figures: int = 2) -> str:
        return ("−" if value < 0 else "+" if value > 0 else "") + self.size(value, figures)

    def change(self, value: float, brief: bool = False) -> str:
        size = self.size(value)
        if self.unit is Unit.POINTS:
            size += " percentage" * (not brief) + (" point" if size == "1" else " points")
        return f"{size} {'lower' if value < 0 else 'higher'}"

    def figures_for(self, low: float, high: float) -> int:
        """Two, or as many as it takes to tell the ends of a narrow range apart."""
        return next((n for n in range(2, 7) if self.signed(low, n) != self.signed(high, n)), 2)

    def span(self, low: float, high: float) -> str:
        if low < 0 < high:
            return f"{self.change(low, brief=True)} to {self.change(high, brief=True)}"
        figures = self.figures_for(low, high)
        return " to ".join(self.size(end, figures) for end in sorted((low, high), key=abs))

    def value(self, variable: Variable, value: float, figures: int = 4) -> str:
        name, column = variable.name, variable.column
        if variable.shape is Shape.LEVELS:
            label = label_of(*variable.as_given(np.array([value])))
            if column.levels or label in self.style(name).levels:
                return f"“{self.level(name, label)}”"
            if column.kind is Kind.NUMERIC and not self.style(name).unit:
                return label
        if column.kind is Kind.DATE:
            return date_label(value).replace("T", " ")
        if are_years(variable.observed) and not self.style(name).unit:
            return f"{value:.0f}"
        # Enough figures to tell the column's values apart, however large their mean.
        spread = float(np.ptp(variable.observed))
        extra = math.log10(abs(value) / spread) if abs(value) > spread > 0 else 0
        return self.amount(name, value, min(figures + int(extra), 15))

    def step(self, variable: Variable, start: float, end: float) -> str:
        """'10% higher', '500 higher', '1 year later'."""
        if variable.column.kind is Kind.DATE:
            days = end - start
            noun, length = next((d for d in _DURATIONS if days >= 0.99 * d[1]), _DURATIONS[-1])
            count = self.number(days / length)
            return f"{count} {noun}{'' if count == '1' else 's'} later"
        if variable.shape is Shape.LOGGED and self.style(variable.name).step is None:
            percent = self.number(100 * end / start - 100)
            return "twice as high" if percent == "100" else f"{percent}% higher"
        if are_years(variable.observed) and "year" in self.label(variable.name).casefold():
            return f"{self.number(end - start, 4)} year{'s' * (end - start != 1)} later"
        return f"{self.amount(variable.name, end - start, 4, is_gap=True)} higher"
