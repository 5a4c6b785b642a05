"""Numbers in a reader's own notation, and how far to round them.

A *place* is the power of ten to which a number is rounded: 2 for hundreds, and -1 for tenths.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from babel import Locale, UnknownLocaleError
from babel.numbers import format_decimal

from formsel.errors import OptionError
from formsel.support.caching import cached_property


@dataclass(frozen=True)
class NumberFormat:
    locale: str = "en"

    @cached_property
    def _locale(self) -> Locale:
        try:
            return Locale.parse(self.locale.replace("-", "_"))
        except (UnknownLocaleError, ValueError):
            raise OptionError(
                f"locale={self.locale!r} is not known. Try en_US, de_DE or fr_FR."
            ) from None

    @cached_property
    def currency_leads(self) -> bool:
        return str(self._locale.currency_formats["standard"].pattern).startswith("¤")

    def rounded(self, value: float, figures: int) -> str:
        """Rounds to so many significant figures, without trailing zeros."""
        text = f"{value + 0.0:.{figures}g}"
        power = ""
        if float(text) and not 1e-6 <= abs(float(text)) < 1e18:
            text, _, power = f"{float(text):.{figures}e}".partition("e")
        written = format_decimal(Decimal(text), locale=self._locale, decimal_quantization=False)
        return (written + (f"e{int(power)}" if power else "")).replace("-", "−")

    def fixed(self, value: float, place: int) -> str:
        """Rounds to a power of ten, and keeps the trailing zeros."""
        if not -9 <= place <= 15:
            size = magnitude(value) - place + 1
            return self.rounded(value, size) if size > 0 else "0"
        digits = Decimal(f"{round(value, -place) + 0.0:.{max(-place, 0)}f}")
        if place >= 0:
            return str(format_decimal(digits, locale=self._locale)).replace("-", "−")
        pattern = str(self._locale.decimal_formats[None].pattern).partition(".")[0]
        written = format_decimal(digits, f"{pattern}.{'0' * -place}", locale=self._locale)
        return str(written).replace("-", "−")


def magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0


def place_for(values: Sequence[float], figures: int = 3) -> int:
    """Gives one power of ten to round them all to, which shows the smallest and every gap too."""
    sizes = [abs(each) for each in values if each and math.isfinite(each)]
    if not sizes:
        return 0
    place = magnitude(max(sizes)) - figures + 1
    gaps = [abs(a - b) for a in values for b in values if abs(a - b) > 1e-9 * max(sizes)]
    finest = magnitude(min(gaps)) - 1 if gaps else place
    if min(values) > 0:  # on a scale that crosses zero, a value near it is nothing special
        finest = min(finest, max(magnitude(min(sizes)) - 1, place - 1), magnitude(min(sizes)))
    return max(min(place, finest), place - 2)


def place_for_rates(percentages: Sequence[float]) -> int:
    """Whole percentages will do, unless one is near an end of the scale or two are close."""
    sizes = [min(each, 100 - each) for each in percentages if 1e-5 < each < 100 - 1e-5]
    gap = max(percentages) - min(percentages)
    least = min(sizes, default=10.0)
    if least < 0.01 * gap:  # beside a large rate, a tiny one is as good as none
        least = max(least, 0.1)
    place = 0 if least >= 3 else min(magnitude(least), -1)
    if 0.1 * gap < least < 0.3:  # one figure would be too coarse for a small rate that matters
        place -= 1
    return min(place, -1) if 0 < gap < 3 else place


def place_for_range(estimate: float, low: float, high: float, first: int) -> int:
    """Rounds less than to `first` if the range would else lose an end, or seem to reach zero.

    An end that is a tiny part of the range is not worth more figures.
    """
    is_tiny = min(abs(low), abs(high)) < 0.03 * (high - low)
    for place in range(first, first - 4, -1):
        lower, middle, upper = (round(each, -place) for each in (low, estimate, high))
        if lower < middle < upper and (is_tiny or (lower and upper)):
            return place
    return first
