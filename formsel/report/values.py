"""How a variable's values and bands are written, as dates, hours, levels or amounts."""

import math

from formsel.report.english import capitalised
from formsel.report.figures import SPACE, Figures
from formsel.report.phrasebook import MADE_UP_LEVELS
from formsel.results.actuals import Band
from formsel.results.labels import MONTHS, WEEKDAYS, date_parts, label_of, truth_of
from formsel.results.ordering import month_of, weekday_of
from formsel.results.variables import Shape, Variable


class Values(Figures):
    def calendar_of(self, variable: Variable) -> str:
        """Gives 'hour', 'weekday', 'month', 'year' or 'date' if its values are such, or else ''."""
        labels = [each for each in variable.levels if each not in MADE_UP_LEVELS]
        for kind, position_of in (("month", month_of), ("weekday", weekday_of)):
            if labels and all(position_of(each) is not None for each in labels):
                return kind
        label = self.label(variable.name)
        low, high = variable.bulk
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
        name = variable.name
        calendar = self.calendar_of(variable)
        label = label_of(variable.as_given(value))
        if variable.shape is Shape.LEVELS and label in self.style(name).levels:
            return self.level(name, label)
        if calendar in ("hour", "month") and label.isascii() and label.isdigit():
            return f"{int(label):02}:00" if calendar == "hour" else MONTHS[(int(label) - 1) % 12]
        if variable.is_flag and (truth := truth_of(label)) is not None:
            return self._phrase("phrases.yes" if truth else "phrases.no")
        if variable.levels:
            if calendar in ("month", "weekday") and label not in MADE_UP_LEVELS:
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
        text = self.value(variable, value)
        labels = variable.levels[:60]
        are_codes = all(len(x) <= 3 or any(map(str.isdigit, x)) for x in labels) and bool(labels)
        return text if are_codes and not variable.is_flag else capitalised(text)

    def band(self, variable: Variable, band: Band) -> str:
        """Gives '5', '4 to 6', 'under 250' or '250 or more'."""
        low, high, is_closed = band
        if not is_closed and variable.is_whole and not variable.is_date and math.isfinite(low):
            high = math.ceil(high) - 1 if math.isfinite(high) else high
            is_closed = True
        ends = {"low": low, "high": high}
        slots = {key: self.value(variable, x, 6) for key, x in ends.items() if math.isfinite(x)}
        if len(slots) == 2 and low < high and not self.is_money(variable.name):
            slots["low"] = slots["low"].removesuffix(SPACE + self.style(variable.name).unit)
        kind = "one" if low == high else "_".join(slots) or "any"
        kind += "" if is_closed or "high" not in slots else "_open"
        group = "times" if self.calendar_of(variable) else "numbers"
        return self._phrase(f"bands.{group}.{kind}", **slots)


def date(days: float, finest: str = "minute") -> str:
    """Gives '5 Mar 2024', which reads alike in every country, with any time of day."""
    day, month, year, time = date_parts(days)
    text = SPACE.join([month, year] if finest == "month" else [day, month, year])
    return f"{text} {time}" if time and finest == "minute" else text
