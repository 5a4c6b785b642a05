"""Stand-ins for the levels that may be one person, for files that get passed around."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection

from formsel.data.column import Column
from formsel.data.kinds.letter_case import spelling_key

FEWEST_NAMED = 3
"""Rows that a level needs to be named. With two, each could work out the other's outcome."""
_FEWEST_FOR_ADDRESS = 10
_NAMES_NOBODY = re.compile(r".{0,2}|[\d.-]{1,4}|True|False|\((missing|other)\)")
_PREFIX = "(rare "


def is_private(label: str, cases: float) -> bool:
    fewest = _FEWEST_FOR_ADDRESS if "@" in label else FEWEST_NAMED
    return cases < fewest and not _NAMES_NOBODY.fullmatch(label)


def pseudonyms(labels: Collection[str]) -> dict[str, str]:
    """Gives each label a hash that its other spellings share, unless they are labels too."""
    keys = {label: spelling_key(label) for label in labels}
    uses = Counter(keys.values())
    return {label: _hashed(key if uses[key] == 1 else f"={label}") for label, key in keys.items()}


def recognised(column: Column, known: Collection[str]) -> Column:
    """Respells the labels that are known only by their pseudonyms."""
    hidden = {level for level in known if level.startswith(_PREFIX)}
    if not hidden:
        return column
    spellings = {}
    for label in set(column.levels).difference(known):
        hashes = _hashed(f"={label}"), _hashed(spelling_key(label))
        spellings[label] = next((each for each in hashes if each in hidden), label)
    return column.respelt(spellings)


def coded_as(column: Column, levels: Collection[str]) -> Column:
    """Codes the rows by a model's levels. A label that is not among them becomes a gap."""
    return recognised(column.as_categorical(), levels).with_levels(list(levels))


def _hashed(text: str) -> str:
    return f"{_PREFIX}{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]})"
