"""Dates as people write them, in days since 1970."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

ORDERS = ("dmy", "mdy", "ymd")
DAY = 86_400

_EPOCH = dt.date(1970, 1, 1).toordinal()
_LONGEST = 60
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:t|,? +|:)(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?([+-][01]\d):?([0-5]\d)$")
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?", re.ASCII)
_EIGHT_DIGITS = re.compile(r"(19|20)\d{6}", re.ASCII)
# What ISO 8601 has beside 2024-01-31T10:30: no punctuation, weeks, days of the year, a lone hour.
_ISO = re.compile(
    r"(?P<year>(?:1[6-9]|2[0-2]|99)\d\d)"
    r"(?:[- ]?w\d\d(?:-?\d)?|-(?P<day>\d{3})|(?P<compact_day>\d{3})(?=t)"
    r"|(?:-\d\d-\d\d|\d{4})(?=[t ]))"
    r"(?P<time>[t ]\d\d[\d:.,+z-]*)?",
    re.ASCII,
)
_DIGITS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>(?:1[6-9]|2[0-2])\d\d)"
_UNAMBIGUOUS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?|[a-z]{3})\2(?P<day>\d\d?)",
        rf"{_YEAR}年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        rf"{_DAY}[-/. ]*{_NAME}[-/, ]*(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}[-/ ]{_DAY}[-/, ]+(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}[-/, ]+{_YEAR}",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",
        rf"{_YEAR}[-/ ]{_NAME}",
        rf"{_YEAR}[-/m](?P<month>\d\d)",
        rf"(?P<month>\d\d?)/{_YEAR}",
        rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}",
    )
)


def days_of(moment: dt.date) -> float:
    """Gives the days since 1970.

    A moment with a time zone counts in UTC, and one without as the clock shows it.
    """
    days = moment.toordinal() - _EPOCH
    if not isinstance(moment, dt.datetime):
        return days
    offset = moment.utcoffset() or dt.timedelta()
    return days + (seconds_of(moment.time()) - offset.total_seconds()) / DAY


def zone_name(zone: dt.tzinfo | None) -> str:
    """Gives its name in the tz database, or else its offset, such as +09:00."""
    if zone is None:
        return ""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return str(name or dt.datetime(2000, 1, 1, tzinfo=zone).isoformat()[19:])


def zone_of(cells: Sequence[object]) -> str:
    """Gives the offset that some dates state. Summer time wins, so that no midnight loses a day."""
    found = (_OFFSET.search(str(cell)) for cell in cells[:: len(cells) // 100 + 1])
    offsets = [f"{each[1]}:{each[2]}" for each in found if each]
    return max(offsets, key=lambda each: int(each.replace(":", "")), default="")


def seconds_of(time: dt.time) -> float:
    return time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6


def date_readings(text: str) -> dict[str, float]:
    """Reads the text in each order of day, month and year that makes it a date, if any does."""
    if not 6 <= len(text) <= _LONGEST:
        return {}
    text = unicodedata.normalize("NFKC", text).lower()
    if (days := _iso_days(text)) is not None:
        return dict.fromkeys(ORDERS, days)
    text, fraction = _without_time(_WEEKDAY.sub("", text))
    readings = {}
    for order, (year, month, day) in _fields(text).items():
        # Two-digit years turn where Excel's do: 29 is 2029, and 30 is 1930.
        century = 0 if len(year) > 2 else 2000 if int(year) < 30 else 1900
        with suppress(ValueError):
            date = dt.date(int(year) + century, _MONTHS.get(month) or int(month), int(day))
            readings[order] = days_of(date) + fraction
    return readings


def days_of_clock(text: str) -> float | None:
    """Reads a duration or a time of day, such as 26:30:00 or 2:15 pm, as a spreadsheet does."""
    if ":" not in text or not (match := _CLOCK.fullmatch(text.lower())):
        return None
    return _seconds(*match.groups("0")) / DAY


def _seconds(hour: str, minute: str, second: str, half: str) -> float:
    hours = int(hour) if half == "0" else int(hour) % 12 + (12 if half == "pm" else 0)
    return (hours * 60 + int(minute)) * 60 + float(second.replace(",", "."))


def days_of_digits(text: str) -> float | None:
    """Reads 20240131, which is a number too, so that only its whole column can show it a date."""
    if _EIGHT_DIGITS.fullmatch(text):
        with suppress(ValueError):
            return days_of(dt.date.fromisoformat(text))
    return None


def _iso_days(text: str) -> float | None:
    if not (match := _ISO.fullmatch(text)):
        return None
    with suppress(ValueError):
        if ordinal := match["day"] or match["compact_day"]:
            date = dt.datetime.strptime(match["year"] + ordinal, "%Y%j").date()
            if date.year != int(match["year"]):
                return None
            text = f"{date}{match['time'] or ''}"
        return days_of(dt.datetime.fromisoformat(text.upper().replace(" W", "-W")))
    return None


def orders_shown(texts: Iterable[str]) -> set[str]:
    """Gives the orders that some text cannot be read without: 31/01/2024 shows one."""
    return {order for each in map(date_readings, texts) if len(each) == 1 for order in each}


def _without_time(text: str) -> tuple[str, float]:
    if not (match := _TIME.search(text)) or int(match[1]) > 24:
        return text, 0.0
    hour, minute, second, half, sign, zone_hours, zone_minutes = match.groups("0")
    offset = (int(zone_hours) * 60 + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return text[: match.start()], (_seconds(hour, minute, second, half) - 60 * offset) / DAY


def _fields(text: str) -> dict[str, tuple[str, str, str]]:
    """Gives the year, month and day under each order that the spelling allows."""
    if match := _DIGITS.fullmatch(text):
        first, mark, second, last = match.groups()
        if mark == "." and len(first + second + last) < 6:
            return {}  # 1.2.10 is a version or a section.
        fields = {"dmy": (last, second, first), "mdy": (last, first, second)}
        if len(first) == len(last) == 2:
            fields["ymd"] = (first, second, last)
        return fields
    for pattern in _UNAMBIGUOUS:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            month = parts.get("month") or str(int(parts["quarter"]) * 3 - 2)
            return dict.fromkeys(ORDERS, (parts["year"], month, parts.get("day", "1")))
    return {}


def customary_orders(text: str) -> tuple[str, ...]:
    """Gives the orders in which anybody writes a date with this one's punctuation."""
    if re.match(r"\d+\.", text):
        return ("dmy",)
    return ("dmy", "mdy") if "/" in text else ORDERS
