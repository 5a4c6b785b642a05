"""Reads `header=`, which says where the column names are and which rows to skip."""

import re
from typing import NamedTuple

import numpy as np

from formsel.errors import OptionError
from formsel.support.arrays import Ints, Mask

HEAD_ROWS = 200
"""How many rows are looked at to work out a file's layout."""
_SPAN = re.compile(r"\s*([1-9]\d{0,11})\s*(?:-\s*([1-9]\d{0,11})\s*)?", re.ASCII)


class GivenRows(NamedTuple):
    names: int
    """The row with the names, counted from 1."""
    listed: tuple[range, ...]
    """That row and those to skip."""

    def lists(self, number: int) -> bool:
        return any(number in span for span in self.listed)

    def among(self, numbers: Ints) -> Mask:
        inside = [(numbers >= each.start) & (numbers < each.stop) for each in self.listed]
        return np.asarray(np.any(inside, axis=0))


def given_rows(header: object) -> GivenRows | None:
    if header is None:
        return None
    parts = header if isinstance(header, list | tuple | range) else str(header).split(",")
    matches = [_SPAN.fullmatch(str(part)) for part in parts]
    spans = tuple(range(int(each[1]), int(each[2] or each[1]) + 1) for each in matches if each)
    if not spans or len(spans) < len(matches) or not all(spans):
        raise OptionError(
            f"header={header!r} must give the row with the column names, counted from 1, and then "
            'any rows to skip, as in 3, "1-3" or "1,4,90-95".'
        )
    if spans[0].start >= HEAD_ROWS:
        raise OptionError(
            f"header= must lie in the first {HEAD_ROWS - 1} rows. Delete those above."
        )
    return GivenRows(spans[0].start, spans)
