"""The natural order of labels: of the calendar, of numbered bands, and of common rating scales."""

import math
import re
from collections.abc import Callable, Sequence

from formsel.results.labels import MISSING_LEVEL, MONTHS, POOLED_LEVEL, WEEKDAYS, words

_SEASONS = {"spring": 0, "summer": 1, "autumn": 2, "fall": 2, "winter": 3}
# Labels on one line rank alike. A word such as "very" moves one away from the middle.
_SCALE = """
    -9 never, none, no
    -6 terrible, awful, worst, lowest
    -4 poor, bad, low, small, short, light, mild, weak, junior, basic, bronze, rarely, seldom
    -4 disagree, dissatisfied, unsatisfied, unhappy, unlikely, unimportant, worse, oppose
    -2 fair, occasionally
    -1 below average
     0 average, typical, medium, med, mid, middle, moderate, normal, standard, silver, sometimes
     0 neutral, undecided, neither, same, ok, okay
     1 above average
     4 good, high, large, long, heavy, severe, strong, senior, gold, often, frequently
     4 agree, satisfied, happy, likely, important, support
     7 better, great, premium, platinum, usually
    10 excellent
    16 outstanding, best, highest, always
"""
_RANKS = {
    word: int(rank)
    for rank, rest in (line.split(maxsplit=1) for line in _SCALE.strip().splitlines())
    for word in rest.split(", ")
}
_DEGREES = {
    **dict.fromkeys(("very", "strongly", "highly", "extra", "much"), 1.4),
    **dict.fromkeys(("extremely", "completely", "totally"), 1.45),
    **dict.fromkeys(("somewhat", "fairly", "rather", "mostly", "pretty", "moderately"), 0.6),
    **{"slightly": 0.4, "mildly": 0.4, "quite": 0.8},
}
_NEGATIONS = {"": 1, "at all": 1.5, "very": 0.5, "too": 0.5, "so": 0.5}
_AMOUNTS: dict[str, float] = {
    **{"not at all": -9, "a little": -3, "little": -3, "slightly": -3, "some": 0, "somewhat": 0},
    **{"moderately": 1, "quite a bit": 3, "quite": 3, "a lot": 4, "lot": 4, "very": 5, "much": 5},
    **{"marked": 4, "very much": 6, "a great deal": 8, "extremely": 9, "completely": 10},
}
_NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>(?<![\w.])-\d[\d,]*|\d[\d,]*)(?P<part>\.\d+)?")
_BELOW = re.compile(r"<|≤|inf|\b(under|less|below|fewer|up to)\b")
_LEADING = re.compile(r"[\W_]|inf|\b(under|less|below|fewer|up|to|over|more|above|than|from)\b")
_MOST_NAMED = 12
_MOST_NUMBERED = 53  # the weeks of a year


def natural_order(labels: Sequence[str], is_declared: bool = False) -> list[int] | None:
    """Gives the labels' positions in their order, or None if they have none.

    `is_declared` says that the table gave this order, which counts unless it is the alphabet's.
    """
    last = [at for at, label in enumerate(labels) if label in (MISSING_LEVEL, POOLED_LEVEL)]
    real = {at: label for at, label in enumerate(labels) if at not in last}
    given = list(real.values())
    is_alphabetical = given in (sorted(given), sorted(given, key=str.casefold))
    if is_declared and not is_alphabetical and len(given) <= _MOST_NUMBERED:
        return [*real, *last]
    ranks = _numbered(given)
    readers: tuple[Callable[[str], float | None], ...] = (month_of, weekday_of, _season, rating_of)
    for reader in readers:
        found = [rank for rank in map(reader, given) if rank is not None]
        ranks = found if len(found) == len(given) else ranks
    if ranks is None or len(set(ranks)) < max(len(given), 2):
        return None
    return [at for _, at in sorted(zip(ranks, real, strict=True))] + last


def scale_order(labels: Sequence[str]) -> list[int] | None:
    """Gives the positions of a rating's answers from the lowest up, or None if it is no rating.

    Numbered answers such as '1 - Poor' and '25-34' are one. Bare codes and 'Plan 2' are not.
    """
    ranks = [rank for rank in map(rating_of, labels) if rank is not None]
    if len(set(ranks)) == len(labels):
        return sorted(range(len(labels)), key=ranks.__getitem__)
    stems = (_LEADING.sub("", re.split(r"\d", label.casefold())[0]) for label in labels)
    are_codes = all(label.lstrip("-").isdecimal() for label in labels)
    return None if are_codes or any(stems) else natural_order(labels)


def sounds_like_a_scale(labels: Sequence[str]) -> bool:
    """Tells whether most of these labels have a word of degree or of judgement."""
    known = {*_RANKS, *_DEGREES, *_AMOUNTS} - {"no", "none", "standard", "basic"}
    graded = sum(not known.isdisjoint(words(label.casefold())) for label in labels)
    return 2 * graded > len(labels) or scale_order(labels) is not None


def month_of(label: str) -> int | None:
    return _by_start(label, MONTHS)


def weekday_of(label: str) -> int | None:
    return _by_start(label, WEEKDAYS)


def _by_start(label: str, names: Sequence[str]) -> int | None:
    start = label.rstrip(".").casefold()
    found = (at for at, name in enumerate(names) if name.casefold().startswith(start))
    return next(found, None) if len(start) >= 3 else None


def _season(label: str) -> int | None:
    return _SEASONS.get(label.casefold())


def rating_of(label: str) -> float | None:
    first, *rest = [word.casefold() for word in words(label)] or [""]
    if first == "neither":
        return 0
    if (amount := _AMOUNTS.get(" ".join([first, *rest]))) is not None:
        return amount
    if first == "not" and rest:  # as in 'not very likely'
        rank, degree = _RANKS.get(rest[-1]), _NEGATIONS.get(" ".join(rest[:-1]))
        return None if rank is None or degree is None else -rank * degree
    if first in _DEGREES and (rank := _RANKS.get(" ".join(rest))) is not None:
        return rank * _DEGREES[first]
    return _RANKS.get(" ".join([first, *rest]))


def _numbered(labels: Sequence[str]) -> list[float] | None:
    """Ranks labels such as 'under 25', '25-34' and '35+', or 'Q1' and 'Q2', by their numbers."""
    found = [each for label in labels if (each := _NUMBERED.match(label.casefold()))]
    stems = {_LEADING.sub("", each["before"]) for each in found}
    # Many labels such as 'store 17' are names, whose numbers say nothing.
    most = _MOST_NAMED if any(stems) else _MOST_NUMBERED
    if len(found) < len(labels) or len(stems) != 1 or len(labels) > most:
        return None
    numbers = (float(each["number"].replace(",", "") + (each["part"] or "")) for each in found)
    return [
        math.nextafter(number, -math.inf) if _BELOW.search(each["before"]) else number
        for each, number in zip(found, numbers, strict=True)
    ]
