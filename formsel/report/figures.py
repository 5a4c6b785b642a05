"""How amounts, means and gaps are written, with their units."""

import unicodedata
from collections.abc import Sequence

from formsel.report.numbers import magnitude, place_for, place_for_range, place_for_rates
from formsel.report.phrasebook import Phrasebook
from formsel.results.effects import Unit
from formsel.support.rounding import significant

SPACE = "\N{NO-BREAK SPACE}"


class Figures(Phrasebook):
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
        if self.is_money(name) and significant(shown, figures) % 1 and abs(shown) >= 0.01:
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
        return f"{text}{SPACE}{unit}" if unit else text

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
    def slack(self) -> int:
        """How many digits a mean may lose in order to be rounded like those beside it."""
        return 0 if self.is_in_points else 1

    @property
    def gap_heading(self) -> str:
        return self._phrase("phrases.gap_in_points" if self.is_in_points else "phrases.gap")

    @property
    def gap_times(self) -> float:
        """The factor that turns a gap into the number that is shown."""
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


def _is_zero(text: str) -> bool:
    return not any(digit in text for digit in "123456789")
