"""Tells codes and lists of answers from the numbers that they look like."""

import re
from collections.abc import Collection, Iterable, Mapping

from formsel.data.naming import names_a_code, names_a_key, names_a_number

EXACT_INTEGERS = 2**53
"""From here up, different whole numbers can be one float."""
_NANOSECOND_CLOCK = range(10**18, 22 * 10**17)  # the years 2001 to 2039
_MOST_OPTIONS = 30
_MOST_NAMED_CODES = 100
_LIST = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*")
_LETTERED = re.compile(
    r"[A-Z](?![a-z]{2})[A-Za-z0-9./ _-]*\d[A-Z]?|[a-z]\d+|\d+-?(?:[a-f]|[A-JLN-Z]{1,2})"
)


def are_long_codes(distinct: Collection[int], rows: int) -> bool:
    """Tells whether whole numbers have more digits than any measurement, as accounts do.

    A large amount is round or was a float, and times in nanoseconds seldom repeat.
    """
    if not any(
        abs(each) > EXACT_INTEGERS and each % 1000 and _is_no_float(each) for each in distinct
    ):
        return False
    low, high = min(distinct), max(distinct)
    is_clock = low in _NANOSECOND_CLOCK and high in _NANOSECOND_CLOCK and high - low > 10**9
    return not (is_clock and 2 * len(distinct) > rows)


def _is_no_float(number: int) -> bool:
    return abs(number) < 1e300 and int(float(number)) != number


def are_lists(cells: Iterable[str], has_points: bool = False) -> bool:
    """Tells whether cells such as 1,3 list the options ticked, and are no decimals.

    No option is ticked twice, and those after a comma also occur before one or alone. Half of
    them will do if the cells cannot be decimals, or the table `has_points` for its decimals.
    """
    lists = []
    for cell in cells:
        if not _LIST.fullmatch(cell):
            return False
        lists.append([int(option) for option in cell.split(",")])
    later = {option for each in lists for option in each[1:]}
    if not later or any(len(set(each)) < len(each) or max(each) > _MOST_OPTIONS for each in lists):
        return False
    are_pairs = max(map(len, lists)) == 2
    if are_pairs and later <= {5, 25}:  # halves and quarters
        return False
    seen = len(later & {each[0] for each in lists}) / len(later)
    return seen >= (1 if are_pairs and not has_points else 0.5)


def are_codes(name: str, digits: Collection[str], words: Mapping[str, int]) -> bool:
    """Tells whether distinct whole numbers beside words are codes, and no amounts with a slip.

    Either the words are codes too, as in 17599 and PC 17601, or both the column's name and the
    look of the numbers say so. `words` has the rows of each.
    """
    if not all(map(str.isdecimal, digits)):
        return False
    lettered = sum(rows for word, rows in words.items() if _LETTERED.fullmatch(word))
    if lettered >= max(3, 0.8 * sum(words.values())) or names_a_key(name):
        return True
    are_round = all(each.endswith("00") for each in digits)
    have_one_length = len(set(map(len, digits))) == 1
    if names_a_code(name):
        return not are_round and (
            have_one_length or len(digits) <= _MOST_NAMED_CODES or lettered > 0
        )
    return names_a_number(name) and all(len(each) >= 5 for each in (*digits, *words))
