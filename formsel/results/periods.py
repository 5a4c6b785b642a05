"""Units of time, and the periods in them that a reader takes for round."""

from formsel.results.labels import words

ROUND_PERIODS: dict[str, tuple[float, ...]] = {
    "hour": (1, 6, 12, 24, 48, 72),
    "day": (7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650),
    "week": (4, 8, 13, 26, 52, 104),
    "month": (3, 6, 12, 18, 24, 36, 48, 60, 120),
    "year": (1, 2, 3, 5, 10, 15, 20),
}
_PER_YEAR = {"day": 365, "week": 52, "month": 12}
_SPELLINGS = {
    **{each: unit for unit in ROUND_PERIODS for each in (unit, f"{unit}s")},
    **{"hrs": "hour", "wks": "week", "mos": "month", "mths": "month", "yrs": "year"},
}


def unit_in(name: str) -> str:
    """Gives the unit that a name such as 'tenure_months' has, or else ''."""
    known = (_SPELLINGS.get(word.casefold()) for word in reversed(words(name)))
    return next(filter(None, known), "")


def in_largest_unit(time: float, unit: str) -> tuple[float, str]:
    is_years = unit in _PER_YEAR and time and not time % _PER_YEAR[unit]
    return (time / _PER_YEAR[unit], "year") if is_years else (time, unit)
