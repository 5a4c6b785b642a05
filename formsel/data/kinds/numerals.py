"""Numbers as people write them: 1,234.5, 1.234,5, (12), 12-, $5 and 5%."""

import re
from collections.abc import Iterable
from typing import NamedTuple

CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[£¥¢\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN"
    r"|CZK|HUF|BRL|MXN|ZAR|kr\.?|zł|Kč|Rs\.?)"
)
_LONGEST = 400
_PLAIN = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE | re.ASCII)
_ACCOUNTING_ZERO = re.compile(rf"{CURRENCY} *-|- *{CURRENCY}")
_DRESSED = re.compile(
    rf"(?P<before>(?:[-+( ]|{CURRENCY})*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<exponent>[+-]?\d{1,4}))?"
    rf"(?P<after>(?:[-)% ]|{CURRENCY})*)",
    re.ASCII,
)
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–’\u2009", "--' "
)
_UNGROUPED = {
    ".": str.maketrans("", "", ",' "),
    ",": str.maketrans(",", ".", ".' "),
}
# The third form is Indian grouping, as in 12,34,567.
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?"),
}


class Numeral(NamedTuple):
    readings: dict[str, float]
    """Its value under each decimal mark that fits it."""
    unit: str = ""
    """A currency or a percent sign."""


def numeral(text: str) -> Numeral | None:
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    if _INFINITY.fullmatch(text):
        return Numeral(dict.fromkeys(_DIGITS, float(text)))
    if _ACCOUNTING_ZERO.fullmatch(text):
        return Numeral(dict.fromkeys(_DIGITS, 0.0))
    if not (match := _DRESSED.fullmatch(text)):
        return None
    before, digits, exponent, after = match.groups()
    sign, unit = "", ""
    if before or after:
        signs = (re.sub(r"[^-+(]", "", before), re.sub(r"[^-)]", "", after))
        if signs not in _SIGNS:
            return None
        sign, unit = _SIGNS[signs], re.sub(r"[-+() ]", "", before + after)
    # Shifting the exponent gives the very float that 0.071 does; dividing 7.1 by 100 does not.
    power = int(exponent or 0) - (2 if "%" in unit else 0)
    readings = {
        mark: float(f"{sign}{digits.translate(_UNGROUPED[mark])}e{power}")
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }
    return Numeral(readings, unit) if readings else None


def is_plain(text: str) -> bool:
    """Tells whether the text is a number without any dressing, as a code would be."""
    return len(text) <= _LONGEST and _PLAIN.fullmatch(text) is not None


def marks_shown(texts: Iterable[str]) -> set[str]:
    """Gives the decimal marks that some text needs. 12,5 shows one, but 1,250 does not."""
    texts = list(texts)
    suspects = {
        ".": (text for text in texts if "." in text or "," in text),
        ",": (text for text in texts if "," in text or text.count(".") > 1),
    }
    return {
        mark
        for mark, some in suspects.items()
        if any(each and list(each.readings) == [mark] for each in map(numeral, some))
    }
