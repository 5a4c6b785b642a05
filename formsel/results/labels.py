"""How values, levels and names are written, by the engine and the report alike."""

import math
import re

import numpy as np

INTERCEPT = "(Intercept)"
MISSING_LEVEL = "(missing)"
POOLED_LEVEL = "(other)"
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}
_WORD_BREAK = re.compile(
    r"_+|(?<!\d)\.|\.(?!\d)|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})"
)


def label_of(value: object) -> str:
    """Gives a value's name as a level, the same whether a code arrives as 4, 4.0 or '4'."""
    if isinstance(value, float | np.floating):
        number = float(value)
        return str(int(number)) if number.is_integer() and abs(number) < 1e19 else f"{number:.15g}"
    return str(value).strip()


def without_number(label: str) -> str:
    """Drops the number by which a label such as '2. Married' is kept in order."""
    return re.sub(r"^\d\d?[.)] +(?=\S)", "", label)


def truth_of(label: str) -> bool | None:
    """Tells whether a label reads as yes or as no. It is None for any other."""
    return _TRUTHS.get(without_number(label).casefold())


def date_label(days: float) -> str:
    """Gives an ISO date, with the time of day if there is one."""
    moment = np.datetime64(round(days * 86_400), "s")
    return str(moment).removesuffix("T00:00:00")


def date_parts(days: float) -> tuple[str, str, str, str]:
    """Gives the day, the month's short name, the year and any time, as in 5, Mar, 2024, 09:30."""
    date, _, time = date_label(days).partition("T")
    year, month, day = date.rsplit("-", 2)
    return str(int(day)), MONTHS[int(month) - 1][:3], year, time[:5]


def words(name: str) -> list[str]:
    """Splits a name into words. 'Overall.Qual', 'overall_qual' and 'overallQual' each have two."""
    return _WORD_BREAK.sub(" ", name).split()


def round_step(spread: float) -> float:
    """Gives whichever of 1, 2, 5, 10, 20 and so on is nearest in ratio."""
    power = math.floor(math.log10(spread))
    steps = (float(f"{digit}e{power}") for digit in (1, 2, 5, 10))
    return min(steps, key=lambda step: abs(math.log(step / spread)))
