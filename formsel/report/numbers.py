"""Numbers in a reader's own notation."""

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
        """To so many significant figures, without trailing zeros."""
        text = f"{value + 0.0:.{figures}g}"
        is_plain = not float(text) or 1e-6 <= abs(float(text)) < 1e18
        digits, _, power = (
            (text, "", "") if is_plain else f"{float(text):.{figures}e}".partition("e")
        )
        written = format_decimal(Decimal(digits), locale=self._locale, decimal_quantization=False)
        return (written + (f"e{int(power)}" if power else "")).replace("-", "−")
