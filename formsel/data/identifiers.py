"""Recognises the columns that label a record rather than describe it."""

from collections.abc import Sequence

import numpy as np

from formsel.data.naming import names_a_key, names_a_number, names_a_record, names_a_sequence
from formsel.support.arrays import Floats, Ints

_FEWEST_ROWS = 5
_HEAD = 1_000
_NEARLY_ALL = 0.9


def is_free_text(levels: Sequence[str], counts: Ints) -> bool:
    used = np.flatnonzero(counts)
    if len(used) < _FEWEST_ROWS or len(used) <= counts.sum() / 2:
        return False
    texts = [levels[index] for index in used[:_HEAD]]
    return float(np.mean([len(text.split()) for text in texts])) >= 4


def is_unique_text(counts: Ints, rows: int) -> bool:
    distinct, present = int(np.count_nonzero(counts)), int(counts.sum())
    if distinct >= 20:  # a paired design has two rows a level, and is no identifier
        return distinct > 0.6 * present
    return present >= max(_FEWEST_ROWS, rows / 2) and distinct >= _NEARLY_ALL * present


def may_be_identifier(values: Floats) -> bool:
    """Settles most columns without a full sort. A short chunk's few repeats prove little."""
    head = values[:_HEAD][np.isfinite(values[:_HEAD])]
    return not (head % 1).any() and len(np.unique(head)) >= _NEARLY_ALL * len(head) - 10


def is_numeric_identifier(name: str, values: Floats) -> bool:
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST_ROWS or not _are_distinct_integers(values):
        return False
    if names_a_key(name):
        return True
    if names_a_sequence(name) or are_years(values):
        return False
    same_length = values.min() >= 1_000 and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    return (names_a_number(name) and same_length) or _is_counter(values)


def may_be_ranking(name: str, values: Floats) -> bool:
    """Tells whether a counter is out of order and not named for a record, as a ranking would be."""
    steps = np.diff(values[np.isfinite(values)])
    is_named = names_a_key(name) or names_a_record(name)
    return not (is_named or (steps > 0).all() or (steps < 0).all())


def are_years(values: Floats) -> bool:
    return bool(
        len(values) and 1500 <= values.min() <= values.max() <= 2200 and not (values % 1).any()
    )


def _are_distinct_integers(values: Floats) -> bool:
    return not (values % 1).any() and len(np.unique(values)) >= _NEARLY_ALL * len(values)


def _is_counter(values: Floats) -> bool:
    """Tells whether these whole numbers look like a numbering of the rows.

    A short run such as 10 to 30 may be an experiment's settings, so its start matters.
    """
    if len(values) < 100 and 1 < values.min() < 1_000:
        return False
    steps = np.diff(values)
    if (steps == 1).all() or (steps == -1).all():
        return True
    # The table has been sorted or filtered since its rows were numbered.
    steps = np.diff(np.sort(values))
    return len(values) >= 20 and bool((steps > 0).all() and (steps == 1).mean() >= 0.8)
