"""Writes millions of values as text, with no call of Python for each."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from formsel.support.arrays import Floats, Ints

Texts = Any
"""An Arrow array of the type `TEXT`."""
TEXT = pa.large_string()

_FIGURES, _DECIMALS, _MOST_FIGURES = 4, 2, 15


def by_group(keys: Ints, write: Callable[[int, Ints], Texts]) -> Texts:
    """`write` is given each key and the positions that hold it."""
    if not len(keys):
        return pa.array([], TEXT)
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return pa.concat_arrays([write(int(keys[rows[0]]), rows) for rows in groups]).take(places)


def by_value(values: Any, write: Callable[[Any], str]) -> Texts:
    """Writes each distinct value once."""
    distinct, codes = np.unique(values, return_inverse=True)
    return pa.array(map(write, distinct.tolist()), TEXT).take(codes)


def numerals(
    values: Floats, spread: float, write: Callable[[float, int], str], is_money: bool = False
) -> Texts:
    """Gives what `write(value, figures)` would, to two decimals or four figures if that is finer.

    Money stops at cents. Numbers of one sign, size and count of figures differ only in their
    digits. So two of each such form are written in full, and the rest take their layout.
    """
    sizes = np.abs(values).clip(1e-280)
    finest = _FIGURES - 1 - _power(np.minimum(sizes, spread or np.inf))
    if is_money:
        finest = np.where(sizes >= 0.01, _DECIMALS, finest)
    decimals = np.minimum(np.maximum(finest, _DECIMALS), _MOST_FIGURES - 1 - _power(sizes))
    digits = np.rint(np.abs(values) * 10.0**decimals).astype(np.int64)
    while len(ends_in_zero := np.flatnonzero((digits % 10 == 0) & (digits > 0))):
        digits[ends_in_zero] //= 10
        decimals[ends_in_zero] -= 1
    figures = np.searchsorted(10 ** np.arange(_MOST_FIGURES + 1), digits, side="right")
    is_lone = (digits == 0) | ((digits == 1) & (decimals == 0))  # a unit may be singular at 1

    def of_form(key: int, rows: Ints) -> Texts:
        count = int(figures[rows[0]])
        sign = "-" if values[rows[0]] < 0 else ""

        def written(number: object) -> str:
            return write(float(f"{sign}{number}e{-decimals[rows[0]]}"), max(count, 1))

        if not is_lone[rows[0]]:
            # The texts of 22...2 and 33...3 differ just where the digits go.
            twos, threes = (np.frombuffer(written(x * count).encode(), np.uint8) for x in "23")
            if len(twos) == len(threes) and len(places := np.flatnonzero(twos != threes)) == count:
                return _filled(twos, places, digits[rows])
        return by_value(digits[rows], written)

    # The four things that decide a number's form are packed into one key. Figures are under 32.
    forms = ((decimals * 32 + figures) * 2 + (values < 0)) * 2 + is_lone
    return by_group(forms, of_form)


def _power(sizes: Floats) -> Ints:
    return np.floor(np.log10(sizes)).astype(np.intp)


def _filled(layout: Any, places: Ints, digits: Ints) -> Texts:
    cells = np.tile(layout, (len(digits), 1))
    for place in places[::-1]:
        digits, last = np.divmod(digits, 10)
        cells[:, place] = last + ord("0")
    offsets = np.arange(len(cells) + 1, dtype=np.int64) * len(layout)
    return pa.Array.from_buffers(TEXT, len(cells), [None, *map(pa.py_buffer, (offsets, cells))])
